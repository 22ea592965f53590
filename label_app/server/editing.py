"""The routes under /radcarve by which the two viewers work on one study."""

from typing import Any

from fastapi import APIRouter, Response

from label_app import annotators, rendition
from label_app.app.main import RadCarveApp
from label_app.cases import Case
from label_app.conflicts import Choice
from label_app.errors import Conflict
from label_app.sending import send_label
from radcarve.report.label import Edit
from radcarve.util.record import Record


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


def editing_routes(app: RadCarveApp) -> APIRouter:
    router, workspace, drafter = APIRouter(prefix="/radcarve"), app.workspace, app.drafter

    def case(study: str) -> Case:
        return Case(drafter, study, annotators.current())

    @router.get("/studies/{study}")
    def view(study: str) -> dict[str, Any]:
        return case(study).view()

    @router.post("/studies/{study}")
    def open_study(study: str) -> dict[str, Any]:
        return case(study).open()

    @router.get("/studies/{study}/pixels")
    def pixels(study: str) -> Response:
        array = rendition.pixels(drafter.radiograph(workspace.catalogue[study].id))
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
