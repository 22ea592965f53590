"""The workspace as the home page and the viewers list it. What they say of it is worded here, once for both."""

from functools import lru_cache
from pathlib import PurePosixPath
from typing import Any

from fastapi import APIRouter

from label_app import STRATEGIES
from label_app.learning.readiness import ExampleCount, count_examples
from label_app.server import annotators
from label_app.server.datastore import SUMMARY
from label_app.server.main import LabelApp
from label_app.server.open_study import OpenStudy
from label_app.store.workspace import Workspace


def overview_routes(app: LabelApp, logins: bool, hunted: str | None) -> APIRouter:
    router, workspace, drafter = APIRouter(prefix="/radcarve"), app.workspace, app.drafter
    catalogue, labels, strategy = workspace.catalogue, workspace.labels, workspace.settings.strategy

    def state_of_labels() -> str:
        """It differs after each label, each new model and each rollback."""
        last = [label.time.timestamp() for label in labels.finished()[-1:]]
        return f"{workspace.versions.serving().number} {len(catalogue.studies)} {last}"

    counted = lru_cache(maxsize=1)(lambda _: count_examples(workspace, drafter.model))

    @router.get("/status")
    def status(study: str = "") -> dict[str, Any]:
        """`study` is the one that the viewer has open. `changed` differs whenever the lists below may."""
        serving, annotator, counts = workspace.versions.serving(), annotators.current(), app.datastore().status()
        return {
            "changed": {"labels": state_of_labels(), "drafts": [work.time for work in labels.autosaves(annotator)]},
            "user": annotator if logins else None,
            "strategy": strategy,
            "hunt": hunted,
            "studies": counts,
            "summary": _summary(counts),
            "model": {"number": serving.number, **serving.model.model_dump()},
            "training": app.training_status(),
            "company": {study: OpenStudy(drafter, study, annotator).company()} if study in catalogue.studies else {},
        }

    @router.get("/examples")
    def examples() -> list[ExampleCount]:
        return counted(state_of_labels())

    @router.get("/queues")
    def queues() -> list[dict[str, Any]]:
        """The ways to choose the next study."""
        plain = [name for name in STRATEGIES if name not in ("hunt", "uncertainty") or name == strategy != "hunt"]
        return [{"strategy": name, "finding": None, "title": STRATEGIES[name], "progress": ""} for name in plain] + [
            {
                "strategy": "hunt",
                "finding": each.finding,
                "title": f"hunt for {each.finding}" + (f" ({each.needed} to find)" if each.needed else ""),
                "progress": f"Hunting for {each.finding}. The labels have it {each.summary}.",
            }
            for each in examples()
        ]

    @router.get("/labels")
    def finished() -> list[dict[str, Any]]:
        """The finished labels, newest first."""
        return [
            app.datastore().get_image_info(label.study) | label.model_dump(mode="json", include=SUMMARY)
            for label in reversed(labels.finished())
            if label.study in catalogue.studies
        ]

    @router.get("/unsubmitted")
    def unsubmitted() -> list[dict[str, Any]]:
        """The annotator's autosaves."""
        return [
            app.datastore().get_image_info(work.study) | {"study": work.study, "time": work.time}
            for work in labels.autosaves(annotators.current())
            if work.study in catalogue.studies
        ]

    @router.get("/refused")
    def refused() -> list[dict[str, Any]]:
        """Each file that is not offered, with the reason."""
        failed = {
            s: {"code": "failed", "message": f"{why}; it will be tried again"}
            for s, why in dict(app.worklist.failed).items()
        }
        reasons = failed | {study: why.model_dump() for study, why in workspace.refusals().items()}
        rows = [{"name": catalogue[study].name, **why} for study, why in reasons.items() if study in catalogue.studies]
        return sorted([*rows, *(each.model_dump() for each in catalogue.left_out)], key=lambda row: row["name"])

    @router.get("/damaged")
    def damaged() -> list[dict[str, str]]:
        return [_damage(workspace, PurePosixPath(path)) for path in workspace.damaged()]

    return router


def _summary(counts: dict[str, int]) -> str:
    unoffered = counts["refused"] + counts["left_out"]
    parts = (
        "{files} file" + "s" * (counts["files"] != 1),
        ": {completed} labelled, {skipped} skipped, {remaining} to do",
        " ({unchecked} not checked yet)" if counts["unchecked"] else "",
        f", {unoffered} not offered" if unoffered else "",
        ". Labels whose image is gone: {without_image}" if counts["without_image"] else "",
    )
    return "".join(parts).format(**counts)


def _damage(workspace: Workspace, path: PurePosixPath) -> dict[str, str]:
    """Whose file it was, and what was lost."""
    if len(path.parts) == 1:
        return {"name": path.name.partition(".")[0], "message": "the list was made again", "file": str(path)}
    study, message = path.parts[1].partition("-")[0], "unsubmitted work is unreadable"
    if path.parts[0] == "labels":
        latest = workspace.labels.revision(study)
        now = f"revision {latest} counts now" if latest else "the study is to do again"
        message = f"revision {path.name.partition('.')[0].lstrip('0')} of its label is unreadable; {now}"
    known = workspace.catalogue.studies.get(study)
    return {"name": known.name if known else "an image that is gone", "message": message, "file": str(path)}
