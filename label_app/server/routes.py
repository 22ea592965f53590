"""The routes under /radcarve that describe the workspace as a whole."""

from typing import Any

from fastapi import APIRouter

from label_app import annotators, search_terms
from label_app.app.datastore import SUMMARY
from label_app.app.main import RadCarveApp
from label_app.cases import Case
from label_app.learning.examples import Examples, count_examples


def panel_routes(app: RadCarveApp, logins: bool, hunted: str | None) -> APIRouter:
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
            "company": {study: Case(drafter, study, annotators.current()).company()} if known else {},
        }

    @router.get("/anatomy")
    def anatomy() -> dict[str, Any]:
        return search_terms.regions(drafter.model.vocabulary, drafter.model.network.config.rules)

    @router.get("/findings")
    def findings() -> dict[str, list[str]]:
        return search_terms.findings(drafter.model.vocabulary)

    @router.get("/examples")
    def examples() -> list[Examples]:
        return count_examples(workspace, drafter.model)

    @router.get("/labels")
    def labels() -> list[dict[str, Any]]:
        """Newest first."""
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
