"""The routes that MONAI Label lacks, under /radcarve."""

from typing import Any

from fastapi import APIRouter, Response

from label_app import annotators, checks, rendition
from label_app.app.datastore import SUMMARY
from label_app.app.main import RadCarveApp
from label_app.cases import open_case
from label_app.sending import send_label
from radcarve.anatomy.regions import REGIONS, opposite, side_of
from radcarve.reporting.label import Edit


def panel_routes(app: RadCarveApp, logins: bool) -> APIRouter:
    router, workspace, drafter = APIRouter(prefix="/radcarve"), app.workspace, app.drafter

    @router.get("/status")
    def status() -> dict[str, Any]:
        serving = workspace.versions.serving()
        return {
            "user": annotators.current() if logins else None,
            "strategy": workspace.settings.strategy,
            "studies": app.datastore().status(),
            "model": {"number": serving.number, **serving.model.model_dump()},
            "training": app.training_status(),
        }

    @router.get("/anatomy")
    def anatomy() -> dict[str, Any]:
        rules = drafter.model.network.config.rules
        return {
            region: {
                "side": side_of(region),
                "opposite": opposite(region),
                "parents": [rule.parent for rule in rules if rule.child == region],
            }
            for region in REGIONS
        }

    @router.get("/labels")
    def labels() -> list[dict[str, Any]]:
        """Newest first."""
        return [
            app.datastore().get_image_info(label.study) | label.model_dump(mode="json", include=SUMMARY)
            for label in reversed(workspace.labels.finished())
            if label.study in workspace.catalogue.studies
        ]

    @router.get("/refused")
    def refused() -> list[dict[str, Any]]:
        model, studies = workspace.versions.serving().model.sha256, workspace.catalogue.studies
        names = (study for study, score in workspace.scores().items() if score is None and study in studies)
        drafts = ((study, workspace.drafts.read(model, study)) for study in names)
        return [
            {"name": studies[s].name, **draft.refusal.model_dump()} for s, draft in drafts if draft and draft.refusal
        ]

    @router.get("/studies/{study}")
    def case(study: str) -> dict[str, Any]:
        return open_case(workspace, drafter, study, annotators.current())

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
        return checks.warnings(edit, workspace.draft_of(edit).image.columns, drafter.model.vocabulary)

    return router
