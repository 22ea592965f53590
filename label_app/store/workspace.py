"""The workspace's parts, and the rules that span them."""

from datetime import UTC, datetime
from functools import cached_property
from typing import Literal

from label_app.errors import Conflict
from label_app.settings import LabelSettings
from label_app.store.catalogue import Catalogue
from label_app.store.drafts import Drafts, Profile, ProfileOrRefusal
from label_app.store.labels import Labels, stamp_of
from label_app.store.records import DAMAGED
from label_app.store.versions import Version, Versions
from radcarve.errors import RadCarveError
from radcarve.findings.sources import open_source
from radcarve.imaging.radiograph import Notice
from radcarve.language.vocabulary import load_vocabulary
from radcarve.report.label import FORMAT, Edit, Label, changes_between, first_edit, statements_of
from radcarve.report.record import ModelInfo, ReportRecord

Place = Literal["submitted", "draft", "aside"]
"""Where a saved edit has gone. Whichever it is, the server has it."""


class Workspace:
    """The studies, labels, drafts and models of one labelling server."""

    def __init__(self, settings: LabelSettings) -> None:
        self.settings, self.folder = settings, settings.workspace
        self.catalogue = Catalogue(settings.studies, self.folder)
        self.labels = Labels(self.folder)
        self.drafts = Drafts(self.folder)
        self.versions = Versions(self.folder)

    def refresh(self) -> None:
        """Look for new studies."""
        self.catalogue.refresh()
        self.fill_validation()

    def fill_validation(self) -> None:
        """Put other studies in the place of refused ones, and add new ones, until a model has been judged on it."""
        with self.labels.lock:
            # The labels say which studies were set aside, in case the list of them was damaged.
            studies = self.catalogue.studies
            blind = (study for study, label in self.labels.latest.items() if label.blind and study in studies)
            self.catalogue.set_aside({s: studies[s].patient for s in blind} | self.catalogue.validation.studies)
            seen = {*self.labels.latest, *(study for study, _ in self.labels.work)}
            judged = (self.folder / "verdicts").exists()
            size = 0 if judged else self.settings.validation_size
            self.catalogue.set_aside(self.catalogue.choose(size, seen, self.refusals()))

    def is_blind(self, study: str) -> bool:
        return study in self.catalogue.validation.studies

    def drafts_name(self, version: Version) -> str:
        """The name under which its drafts are kept, which differs with the finding source."""
        return version.model.model_copy(update={"findings_from": self._source}).digest

    @cached_property
    def _source(self) -> ModelInfo | None:
        return open_source(self.settings.findings, load_vocabulary()).info if self.settings.findings else None

    def drafted(self) -> dict[str, ProfileOrRefusal]:
        """What the serving model made of each study that it has seen."""
        return self.drafts.outcomes(self.drafts_name(self.versions.serving()))

    def checked(self) -> dict[str, ProfileOrRefusal]:
        """As `drafted`, with an earlier model's word on each study that the serving one has yet to see."""
        outcomes: dict[str, ProfileOrRefusal] = {}
        serving = self.versions.serving()
        for version in sorted(self.versions.all(), key=lambda version: version == serving):
            outcomes |= self.drafts.outcomes(self.drafts_name(version))
        return outcomes

    def profiles(self) -> dict[str, Profile]:
        """The profile of each study in `checked` that is not refused."""
        return {study: outcome for study, outcome in self.checked().items() if isinstance(outcome, Profile)}

    def refusals(self) -> dict[str, Notice]:
        """The unlabelled studies whose image is refused, each with the reason."""
        refused = ((study, outcome) for study, outcome in self.checked().items() if isinstance(outcome, Notice))
        return {
            study: why for study, why in refused if study in self.catalogue.studies and not self.labels.revision(study)
        }

    def unfinished(self) -> list[str]:
        """The studies that have no label and, as far as is known, can get a draft."""
        refused = self.refusals()
        return [study for study in self.catalogue.studies if study not in self.labels.latest and study not in refused]

    def damaged(self) -> list[str]:
        """The files that were damaged and set aside, and that hold something which cannot be made again."""
        patterns = ("labels/*/*", "work/*", "set-aside/*/*", "models.json*", "validation.json*")
        paths = (path for pattern in patterns for path in self.folder.glob(pattern + DAMAGED))
        return sorted(path.relative_to(self.folder).as_posix() for path in paths)

    def draft_of(self, edit: Edit) -> ReportRecord:
        """The draft that an edit started as, once the edit is known to fit it."""
        draft = self.drafts.read(edit.draft, self.catalogue[edit.study].id)
        if not draft or not draft.report:
            raise RadCarveError("draft: that model made no draft of this study; start from the `edit` of /infer/report")
        image = draft.report.image
        for name, (x0, y0, x1, y1) in edit.named_boxes():
            if min(x0, y0) < 0 or x1 > image.columns or y1 > image.rows:
                raise RadCarveError(f"the box of the {name} leaves the image, which is {image.columns}×{image.rows}")
        return draft.report

    def submit(self, edit: Edit, annotator: str) -> Label:
        draft, blind = self.draft_of(edit), self.is_blind(edit.study)
        edit = edit.model_copy(update={"schema_version": FORMAT, "units": edit.filled})
        if not edit.skip_reason:
            if not edit.units and (edit.reviewed.sets or edit.reviewed.text):
                raise RadCarveError("the label has no sentence; add a finding or a normal statement, or skip the study")
            if homeless := next((unit for unit in edit.units if not unit.regions), None):
                raise RadCarveError(f"“{homeless.text}” has no region; give it one, or delete it")
        label = Label(
            **{**dict(edit), "revision": edit.revision + 1},
            annotator=annotator,
            time=datetime.now(UTC),
            image=draft.image,
            model=draft.model,
            blind=blind,
            statements=() if edit.skip_reason else statements_of(edit),
            changes=changes_between(first_edit(edit.study, draft, blind), edit),
        )
        self.labels.add(label)
        return label

    def refuse_if_blind(self, study: str) -> None:
        if self.is_blind(study):
            raise Conflict("this study is set aside to judge models, so its sentences must be the annotator's own")

    def save(self, edit: Edit, annotator: str, final: bool, replaces: str | None = None) -> Place:
        """Store an edit as the label if it is `final`, or else as the annotator's autosave. A repeat is harmless.

        A viewer gives `replaces`, the stamp of the autosave that it last saw. Its edit is set aside if another window
        has saved since then, and stays an autosave if someone has submitted since then.

        Raises:
            Conflict: Without `replaces`, the edit was made from an older revision.
        """
        labels, study, edit = self.labels, edit.study, edit.model_copy(update={"schema_version": FORMAT})
        with labels.lock:
            label, autosave = labels.latest.get(study), labels.autosave(study, annotator)
            stale = edit.revision != labels.revision(study)
            unseen = autosave and replaces not in (None, stamp_of(autosave)) and not autosave.says_the_same(edit)
            is_the_label = label is not None and label.says_the_same(edit)
            if final and stale and label and is_the_label and label.annotator == annotator:
                return "submitted"  # The answer to the first try was lost.
            if unseen:
                labels.set_aside(edit, annotator, replaces)
                return "aside"
            if stale and replaces is None:
                labels.set_aside(edit, annotator)
                labels.check_base(study, edit.revision)
            if final and not stale:
                self.submit(edit, annotator)
            elif is_the_label:
                labels.release(study, annotator)
            else:
                labels.hold(study, annotator, edit, replaces if stale else None)
                return "draft"
            return "submitted"
