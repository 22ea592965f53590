"""A study as the OHIF panel and the Slicer module open it, save it, resolve a conflict and send it to the PACS."""

from collections.abc import Mapping
from typing import Any

from label_app.errors import Conflict, PacsError
from label_app.queue.drafter import Drafter
from label_app.server.viewer import study_uid
from label_app.store import checks, conflicts, meaning
from label_app.store.labels import stamp_of
from radcarve.export.dicom.objects import label_document, result_datasets
from radcarve.export.dicom.source import can_refer_to
from radcarve.export.outline import Outline
from radcarve.net.exchange import Refused, Unavailable
from radcarve.net.sending import connect
from radcarve.report.label import Edit, LabelUnit, first_edit, shown_units
from radcarve.report.record import ReportRecord
from radcarve.report.stated import NEEDS_REVIEW

_OF_THE_TEXT = (NEEDS_REVIEW, "empty-report")


class OpenStudy:
    """One study as one annotator sees and edits it. Raises NotFound."""

    def __init__(self, drafter: Drafter, study: str, annotator: str) -> None:
        self.drafter, self.workspace, self.labels = drafter, drafter.workspace, drafter.workspace.labels
        self.study, self.name, self.annotator = study, self.workspace.catalogue[study].name, annotator

    def open(self) -> dict[str, Any]:
        """The same as `view`, and the study is held for the annotator unless it is finished or someone else's."""
        self.view()  # An image that is refused is held for nobody.
        if not self.labels.revision(self.study):
            self.labels.hold(self.study, self.annotator)
        with self.labels.lock:
            self.labels.share(self.study, self.annotator)
            return self.view()

    def view(self) -> dict[str, Any]:
        """The annotator's autosave, or else the finished label, or else the serving model's draft."""
        with self.labels.lock:
            autosave, label = self.labels.autosave(self.study, self.annotator), self.labels.latest.get(self.study)
            summary = self._label()
        edit = autosave or (label.edit if label else self._start(self.drafter.report(self.study)))
        draft, blind = self.drafter.draft_of(edit), self.workspace.is_blind(self.study)
        sources = {} if blind else {shown.id: unit for unit, shown in shown_units(draft)}
        return {
            "study": self.study,
            "name": self.name,
            "annotator": self.annotator,
            "viewer_uid": study_uid(self.study),
            "rows": draft.image.rows,
            "columns": draft.image.columns,
            "blind": blind,
            "edit": edit,
            "place": "draft" if autosave else "submitted" if label else "untouched",
            "stamp": stamp_of(autosave),
            "label": summary,
            "stale": edit.revision != (label.revision if label else 0),
            "aside": [{"time": work.time, "edit": work.edit} for work in self.labels.aside(self.study, self.annotator)],
            "company": self.company(),
            "last_blind_units": self._last_blind_units() if blind else (),
            "needs_review": [shown for shown, unit in sources.items() if unit.needs_review],
            "notices": [each.message for each in draft.warnings if not (blind and each.code in _OF_THE_TEXT)],
            "side_labels": Outline.of(draft).side_labels,
            "can_send": bool(self.workspace.settings.pacs and draft.image.study_uid),
            **self.review(edit),
        }

    def save(self, edit: Edit, final: bool, replaces: str) -> dict[str, Any]:
        """Where the edit is now, and the revision and stamp that the viewer's next save builds on."""
        review = self.review(edit)
        with self.labels.lock:
            place = self.workspace.save(edit, self.annotator, final, replaces)
            latest = self.labels.revision(self.study)
            revision = latest if place == "submitted" else edit.revision
            return {
                "place": place,
                "revision": revision,
                "stamp": stamp_of(edit) if place == "draft" else replaces if place == "aside" else "",
                "conflict": place == "aside" or revision != latest,
                "label": self._label(),
                **review,
            }

    def review(self, edit: Edit) -> dict[str, Any]:
        """An edit's `warnings` by unit id, what it leaves `unknown` unless vouched for, and an `offer` to mend it."""
        draft, vocabulary = self.drafter.draft_of(edit), self.drafter.model.vocabulary
        found = checks.warnings(edit, draft.image.columns, vocabulary)
        holder = self.labels.holders().get(self.study, self.annotator)
        if holder != self.annotator:
            found.setdefault(checks.WHOLE, []).append(f"This study is held for {holder}, who may be working on it.")
        if (label := self.labels.latest.get(self.study)) and label.skip_reason:
            found.setdefault(checks.WHOLE, []).append("This study was skipped. To accept it makes it a label.")
        mended = meaning.without_contradictions(edit, vocabulary)
        cut = [f"“{each}”" for each in meaning.sentences(edit) if each not in meaning.sentences(mended)]
        return {
            "warnings": found,
            "unknown": () if self.workspace.is_blind(self.study) else meaning.left_open(edit, draft, vocabulary),
            "offer": {"text": f"Replace {' and '.join(cut)}", "edit": mended} if cut else None,
        }

    def company(self) -> str:
        """Who else has opened the study and does not hold it, as a sentence; or nothing."""
        known = (self.annotator, self.labels.holders().get(self.study))
        works = (work for work in self.labels.current_work() if work.study == self.study)
        return " ".join(
            f"{work.annotator} has {'unsubmitted changes to' if work.edit else 'also opened'} this study."
            for work in works
            if work.annotator not in known
        )

    def compare(self, mine: Edit) -> dict[str, Any]:
        """How `mine` differs from the version that is in its way."""
        theirs, whose, is_own = self._theirs(mine)
        # Nobody else ever had the annotator's autosaves.
        shared = self.labels.shared_base(mine, self.annotator) if is_own else None
        base = shared or self.labels.read(self.study, mine.revision) or self._start(self.drafter.draft_of(mine))
        found = conflicts.differences(base, mine, theirs)
        return {"mine": mine, "theirs": theirs, "whose": whose, "stamp": stamp_of(theirs), "differences": found}

    def combine(self, mine: Edit, stamp: str, choices: Mapping[str, conflicts.Choice]) -> dict[str, Any]:
        """Save the chosen parts of the two as the annotator's autosave. Both versions are kept whole as well."""
        self.drafter.draft_of(mine)
        with self.labels.lock:
            theirs, autosave = self._theirs(mine)[0], self.labels.autosave(self.study, self.annotator)
            if stamp_of(theirs) != stamp:
                raise Conflict("the other version has changed again; look at the two once more")
            combined = conflicts.combine(mine, theirs, choices)
            for version in filter(None, (autosave, mine)):
                if not version.says_the_same(combined):
                    self.labels.set_aside(version, self.annotator)
            self.labels.share(self.study, self.annotator)  # The other window still has it.
            self.workspace.save(combined, self.annotator, False, stamp_of(autosave))
        return self.view()

    def _theirs(self, mine: Edit) -> tuple[Edit, str, bool]:
        """The version in the way, its name, and whether it is the annotator's own."""
        autosave, label = self.labels.autosave(self.study, self.annotator), self.labels.latest.get(self.study)
        if autosave and (autosave.revision == self.labels.revision(self.study) or not autosave.says_the_same(mine)):
            return autosave, "Your other draft", True
        if label:
            skipped = f", skipped: {label.skip_reason}" if label.skip_reason else ""
            return (
                label.edit,
                f"Revision {label.revision} by {label.annotator}{skipped}",
                label.annotator == self.annotator,
            )
        return self._start(self.drafter.draft_of(mine)), "The model's draft", False

    def _start(self, draft: ReportRecord) -> Edit:
        """The draft's units that have text, least certain first."""
        edit = first_edit(self.study, draft, self.workspace.is_blind(self.study))
        certainty = {shown.id: (not unit.needs_review, unit.existence) for unit, shown in shown_units(draft)}
        units = sorted((unit for unit in edit.units if unit.text), key=lambda unit: certainty[unit.id])
        return edit.model_copy(update={"units": tuple(units)})

    def _label(self) -> dict[str, Any] | None:
        label = self.labels.latest.get(self.study)
        fields = {"revision", "annotator", "time", "skip_reason"}
        return label.model_dump(mode="json", include=fields) | {"edit": label.edit} if label else None

    def _last_blind_units(self) -> tuple[LabelUnit, ...]:
        own = (label for label in reversed(self.labels.finished()) if label.annotator == self.annotator)
        return next((label.units for label in own if label.blind and not label.skip_reason), ())


def send_label(drafter: Drafter, study: str, revision: int | None) -> dict[str, Any]:
    """Send the latest label, if that is `revision`. Its draft goes too, so that the reference to that resolves."""
    workspace = drafter.workspace
    pacs, label = workspace.settings.pacs, workspace.labels.latest.get(workspace.catalogue[study].id)
    if pacs is None:
        raise Conflict("this server has no PACS to send to")
    if label is None or label.skip_reason:
        raise Conflict("the study has no finished label")
    if revision not in (None, label.revision):
        raise Conflict(f"nothing was sent: {label.annotator} has since saved revision {label.revision}; open it first")
    radiograph = drafter.radiograph(study)
    if not can_refer_to(radiograph.header):
        raise Conflict("the image is not DICOM, so an SR has nothing to refer to")
    draft = None if label.blind else result_datasets(drafter.draft_of(label), radiograph, roles=["sr"])["sr"]
    objects = [*([draft] if draft else []), label_document(label, radiograph.header, draft)]
    try:
        with connect(pacs, "RADCARVE", objects) as send:
            for dataset in objects:
                send(dataset)
    except (Unavailable, Refused) as error:
        raise PacsError(f"the PACS did not take the label: {error}") from None
    message = f"Revision {label.revision} is in the PACS."
    return {"revision": label.revision, "message": message, "sop_instance_uid": str(objects[-1].SOPInstanceUID)}
