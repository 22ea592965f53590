"""Labels as training samples."""

from collections.abc import Iterator

from label_app.errors import NotFound
from label_app.store.workspace import Workspace
from radcarve.language.editing import clean
from radcarve.language.vocabulary import Vocabulary
from radcarve.reporting.label import Label, Statement
from radcarve_training.data.readers.common import Skipped
from radcarve_training.data.sample import Sample


def read_samples(workspace: Workspace, vocabulary: Vocabulary) -> Iterator[Sample | Skipped]:
    """The validation set's labels are the val split. Other images of its patients are in no split."""
    catalogue = workspace.catalogue
    for number, label in enumerate(workspace.labels.finished(), 1):
        try:
            study, image = catalogue[label.study], catalogue.path(label.study)
        except NotFound:
            yield Skipped(number, label.study, "its image is no longer among the studies")
            continue
        if label.skip_reason:
            yield Skipped(number, label.study, f"skipped by the annotator: {label.skip_reason}")
        elif not label.blind and study.patient in catalogue.validation.studies.values():
            yield Skipped(number, label.study, "its patient is in the validation set")
        else:
            drawn = tuple(region for region, change in label.changes.boxes.items() if change in ("changed", "added"))
            yield Sample(
                id=label.study,
                image=image,
                split="val" if label.blind else "train",
                patient=study.patient,
                boxes=label.boxes if label.reviewed.boxes else {},
                outlined=drawn if label.reviewed.boxes else (),
                report=" ".join(statement.text for statement in label.statements) if label.reviewed.text else "",
                statements=_cleaned(label, vocabulary) if label.reviewed.text else (),
                sets=tuple(unit.regions for unit in label.units) if label.reviewed.sets else None,
            )


def _cleaned(label: Label, vocabulary: Vocabulary) -> tuple[Statement, ...]:
    """Under safety rule 3, as all training text is."""
    texts = ((clean(statement.text, vocabulary), statement.regions) for statement in label.statements)
    return tuple(Statement(text=text, regions=regions) for text, regions in texts if text)
