"""A study as the OHIF panel and the Slicer module open it."""

from typing import Any

from label_app.drafter import Drafter
from label_app.rendition import study_uid
from label_app.store.workspace import Workspace
from radcarve.export.outline import Outline
from radcarve.reporting.label import Edit, first_edit
from radcarve.reporting.report import Report
from radcarve.reporting.review import NEEDS_REVIEW

_OF_THE_TEXT = (NEEDS_REVIEW, "contradiction", "empty-report")


def open_case(workspace: Workspace, drafter: Drafter, study: str, annotator: str) -> dict[str, Any]:
    """The annotator's autosave, or else the finished label, or else the serving model's draft."""
    name, blind, label = workspace.catalogue[study].name, workspace.is_blind(study), workspace.labels.latest.get(study)
    autosave = workspace.labels.autosave(study, annotator)
    edit = autosave or (label.edit if label else _least_certain_first(study, drafter.report(study), blind))
    draft = workspace.draft_of(edit)
    notices = [each.message for each in draft.warnings if not (blind and each.code in _OF_THE_TEXT)]
    return {
        "study": study,
        "name": name,
        "viewer_uid": study_uid(study),
        "rows": draft.image.rows,
        "columns": draft.image.columns,
        "blind": blind,
        "edit": edit.model_dump(mode="json"),
        "label": label and label.model_dump(mode="json", include={"revision", "annotator", "time", "skip_reason"}),
        "stale": edit.revision != workspace.labels.revision(study),
        "existence": {} if blind else {unit.id: unit.existence for unit in draft.units},
        "needs_review": [] if blind else [unit.id for unit in draft.units if unit.needs_review],
        "notices": notices,
        "not_assessed": [] if blind else draft.not_assessed,
        "side_labels": Outline.of(draft).side_labels,
        "can_send": bool(workspace.settings.pacs and draft.image.study_uid),
    }


def _least_certain_first(study: str, draft: Report, blind: bool) -> Edit:
    edit, certainty = first_edit(study, draft, blind), {u.id: (not u.needs_review, u.existence) for u in draft.units}
    return edit.model_copy(update={"units": tuple(sorted(edit.units, key=lambda unit: certainty[unit.id]))})
