"""The routes by which the two viewers work on one study."""

from typing import Annotated, Any

from fastapi import APIRouter, Body, Response
from pydantic import Field

from label_app.errors import Conflict
from label_app.server import annotators, phrases, search_terms, viewer
from label_app.server.main import LabelApp
from label_app.server.open_study import OpenStudy, send_label
from label_app.store.conflicts import Choice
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


class _Phrase(Record):
    edit: Edit
    phrase: str = Field(max_length=300)
    drawn: bool = False


def editing_routes(app: LabelApp) -> APIRouter:
    router, workspace, drafter = APIRouter(prefix="/radcarve"), app.workspace, app.drafter

    def case(study: str) -> OpenStudy:
        return OpenStudy(drafter, study, annotators.current())

    @router.get("/anatomy")
    def anatomy() -> dict[str, Any]:
        return search_terms.regions(drafter.model.vocabulary, drafter.model.network.config.rules)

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
    def send(study: str, revision: Annotated[int | None, Body(embed=True)] = None) -> dict[str, Any]:
        return send_label(drafter, study, revision)

    @router.post("/check")
    def check(edit: Edit) -> dict[str, Any]:
        return case(edit.study).review(edit)

    @router.post("/phrase")
    def phrase(request: _Phrase) -> phrases.Choices:
        columns = drafter.draft_of(request.edit).image.columns
        return phrases.choices_for(request.phrase, request.edit, columns, drafter.model.vocabulary, request.drawn)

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
