"""The workspace's parts, and the rules that span them."""

from datetime import UTC, datetime

from label_app.errors import Conflict
from label_app.settings import Settings
from label_app.store.catalogue import Catalogue
from label_app.store.drafts import Drafts
from label_app.store.labels import Labels
from label_app.store.versions import Versions
from radcarve.errors import RadCarveError
from radcarve.reporting.label import Edit, Label, changes_between, first_edit, statements_of
from radcarve.reporting.report import Report


class Workspace:
    def __init__(self, settings: Settings) -> None:
        self.settings, self.folder = settings, settings.workspace
        self.catalogue = Catalogue(settings.studies, self.folder)
        self.labels = Labels(self.folder)
        self.drafts = Drafts(self.folder)
        self.versions = Versions(self.folder)

    def refresh(self) -> None:
        """Look for new studies. The validation set grows with them until a model has been judged on it."""
        self.catalogue.refresh()
        if not (self.folder / "verdicts").exists():
            with self.labels.lock:
                seen = {*self.labels.latest, *(study for study, _ in self.labels.work)}
                self.catalogue.set_aside(self.settings.validation_size, seen)

    def is_blind(self, study: str) -> bool:
        return study in self.catalogue.validation.studies

    def scores(self) -> dict[str, float | None]:
        return self.drafts.scores(self.versions.serving().model.sha256)

    def unfinished(self) -> list[str]:
        """The studies that have no label and, as far as is known, can get a draft."""
        scores = self.scores()
        unlabelled = (study for study in self.catalogue.studies if study not in self.labels.latest)
        return [study for study in unlabelled if scores.get(study, 0) is not None]

    def draft_of(self, edit: Edit) -> Report:
        """The draft that an edit started as, once the edit is known to fit it."""
        draft = self.drafts.read(edit.draft, self.catalogue[edit.study].id)
        if not draft or not draft.report:
            raise RadCarveError("draft: that model made no draft of this study; start from the `edit` of /infer/report")
        image = draft.report.image
        for region, (x0, y0, x1, y1) in edit.boxes.items():
            if min(x0, y0) < 0 or x1 > image.columns or y1 > image.rows:
                raise RadCarveError(f"the box of the {region} leaves the image, which is {image.columns}×{image.rows}")
        return draft.report

    def submit(self, edit: Edit, annotator: str) -> Label:
        draft, blind = self.draft_of(edit), self.is_blind(edit.study)
        if not edit.skip_reason:
            if not edit.units:
                raise RadCarveError("a label needs at least one unit; add one, or skip the study")
            if any(not unit.regions for unit in edit.units):
                raise RadCarveError("a unit has no region; give it one, or delete it")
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
            raise Conflict("this study is set aside to judge models, so its sets and text must be the annotator's own")
