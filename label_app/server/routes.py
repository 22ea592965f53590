"""The routes under /radcarve, by which the two viewers see the workspace and work on one study."""

from typing import Any

from fastapi import APIRouter, Response

from label_app.errors import Conflict
from label_app.learning.readiness import ExampleCount, count_examples
from label_app.server import annotators, search_terms, viewer
from label_app.server.datastore import SUMMARY
from label_app.server.main import LabelApp
from label_app.server.open_study import OpenStudy, send_label
from label_app.store.conflicts import Choice
from radcarve.report.label import Edit
from radcarve.util.record import Record


def panel_routes(app: LabelApp, logins: bool, hunted: str | None) -> APIRouter:
    router, workspace, drafter = APIRouter(prefix="/radcarve"), app.workspace, app.drafter

    @router.get("/status")
    def status(study: str = "") -> dict[str, Any]:
        """`study` is the one that the viewer has open."""
        serving, known = workspace.versions.serving(), study in workspace.catalogue.studies
        return {
            "user": annotators.current() if logins else None,
            "strategy": workspace.settings.strategy,
            "hunt": hunted,
            "studies": app.datastore().status(),
            "model": {"number": serving.number, **serving.model.model_dump()},
            "training": app.training_status(),
            "company": {study: OpenStudy(drafter, study, annotators.current()).company()} if known else {},
        }

    @router.get("/anatomy")
    def anatomy() -> dict[str, Any]:
        return search_terms.regions(drafter.model.vocabulary, drafter.model.network.config.rules)

    @router.get("/findings")
    def findings() -> dict[str, list[str]]:
        return search_terms.findings(drafter.model.vocabulary)

    @router.get("/examples")
    def examples() -> list[ExampleCount]:
        return count_examples(workspace, drafter.model)

    @router.get("/labels")
    def labels() -> list[dict[str, Any]]:
        """The finished labels, newest first."""
        return [
            app.datastore().get_image_info(label.study) | label.model_dump(mode="json", include=SUMMARY)
            for label in reversed(workspace.labels.finished())
            if label.study in workspace.catalogue.studies
        ]

    @router.get("/unsubmitted")
    def unsubmitted() -> list[dict[str, Any]]:
        """The annotator's autosaves."""
        return [
            app.datastore().get_image_info(work.study) | {"study": work.study, "time": work.time}
            for work in workspace.labels.autosaves(annotators.current())
            if work.study in workspace.catalogue.studies
        ]

    @router.get("/refused")
    def refused() -> list[dict[str, Any]]:
        """Each file that is not offered, with the reason."""
        studies = workspace.catalogue.studies
        failed = {
            s: {"code": "failed", "message": f"{why}; it will be tried again"}
            for s, why in dict(app.worklist.failed).items()
        }
        reasons = failed | {study: why.model_dump() for study, why in workspace.refusals().items()}
        rows = [{"name": studies[study].name, **why} for study, why in reasons.items() if study in studies]
        return sorted(
            [*rows, *(each.model_dump() for each in workspace.catalogue.left_out)], key=lambda row: row["name"]
        )

    @router.get("/damaged")
    def damaged() -> list[str]:
        return workspace.damaged()

    return router


class _Save(Record):
    edit: Edit
    final: bool
    replaces: str
    annotator: str
    """Who made the edit. A browser's login is shared by its tabs, and may have changed since."""


class _Combine(Record):
    mine: Edit
    stamp: str
    choices: dict[str, Choice]


def editing_routes(app: LabelApp) -> APIRouter:
    router, workspace, drafter = APIRouter(prefix="/radcarve"), app.workspace, app.drafter

    def case(study: str) -> OpenStudy:
        return OpenStudy(drafter, study, annotators.current())

    @router.get("/studies/{study}")
    def view(study: str) -> dict[str, Any]:
        return case(study).view()

    @router.post("/studies/{study}")
    def open_study(study: str) -> dict[str, Any]:
        return case(study).open()

    @router.get("/studies/{study}/pixels")
    def pixels(study: str) -> Response:
        array = viewer.pixels(drafter.radiograph(workspace.catalogue[study].id))
        shape = {"X-Rows": str(array.shape[0]), "X-Columns": str(array.shape[1])}
        return Response(array.tobytes(), headers=shape, media_type="application/octet-stream")

    @router.post("/studies/{study}/send")
    def send(study: str) -> dict[str, str]:
        return {"sop_instance_uid": send_label(workspace, drafter, study)}

    @router.post("/check")
    def check(edit: Edit) -> dict[int, list[str]]:
        return case(edit.study).warnings(edit)

    @router.post("/save")
    def save(request: _Save) -> dict[str, Any]:
        if request.annotator != annotators.current():
            raise Conflict(f"this edit is {request.annotator}'s, but {annotators.current()} is logged in")
        receipt = case(request.edit.study).save(request.edit, request.final, request.replaces)
        if request.final:
            app.train_if_due()
        return receipt

    @router.post("/compare")
    def compare(mine: Edit) -> dict[str, Any]:
        return case(mine.study).compare(mine)

    @router.post("/combine")
    def combine(request: _Combine) -> dict[str, Any]:
        return case(request.mine.study).combine(request.mine, request.stamp, request.choices)

    return router
