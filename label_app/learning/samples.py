"""Labels as training samples, and as a corpus for `radcarve train` and `radcarve evaluate`."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import radcarve
from label_app.errors import NotFound
from label_app.learning.weights import weights
from label_app.store import checks, meaning
from label_app.store.workspace import Workspace
from radcarve.anatomy.regions import SIDES
from radcarve.language.editing import clean
from radcarve.language.reading import Mention
from radcarve.language.vocabulary import Vocabulary
from radcarve.report.label import Label, LesionBox, Statement, statements_of
from radcarve_training.data.corpus import CorpusManifest, write_corpus
from radcarve_training.data.readers.common import Skipped
from radcarve_training.data.sample import FindingLabel, Sample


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
            # Where a statement and its denial were both stored, the statement is the one that somebody added.
            edit = meaning.without_contradictions(label.edit, vocabulary)
            statements = statements_of(edit) if label.reviewed.text else ()
            yield Sample(
                id=label.study,
                image=image,
                split="val" if label.blind else "train",
                patient=study.patient,
                boxes=label.boxes if label.reviewed.boxes else {},
                outlined=drawn if label.reviewed.boxes else (),
                report=" ".join(statement.text for statement in statements),
                statements=_cleaned(statements, vocabulary),
                sets=tuple(unit.regions for unit in edit.units) if label.reviewed.sets else None,
                findings=lesions_by_family(label, vocabulary),
                unknown=_unknown(label, workspace, vocabulary),
            )


def weighted_samples(workspace: Workspace, vocabulary: Vocabulary) -> list[Sample | Skipped]:
    """As `read_samples`, with weights that undo the queue's preference. The validation set was drawn at random."""
    items = list(read_samples(workspace, vocabulary))
    profiles = {study: each for study, each in workspace.profiles().items() if not workspace.is_blind(study)}
    weight = weights(profiles, {item.id for item in items if isinstance(item, Sample)} & profiles.keys())
    return [
        item.model_copy(update={"weight": weight.get(item.id, 1)}) if isinstance(item, Sample) else item
        for item in items
    ]


def _unknown(label: Label, workspace: Workspace, vocabulary: Vocabulary) -> tuple[str, ...]:
    """A blind label is a whole report, and so is one whose annotator vouched for the rest."""
    if label.reviewed.text and (label.blind or label.reviewed.rest):
        return ()
    draft = workspace.drafts.read(label.draft, label.study)
    return meaning.left_open(label, draft.report if draft else None, vocabulary)


def lesions_by_family(label: Label, vocabulary: Vocabulary) -> dict[str, FindingLabel]:
    """The lesions that the annotator drew, moved or accepted."""
    by_family = defaultdict(list)
    for lesion in label.lesions:
        if lesion.accepted:
            by_family[vocabulary.family_of(lesion.finding)].append(lesion)
    return {
        family: FindingLabel(
            present=True,
            boxes=tuple(lesion.box for lesion in lesions),
            complete=_are_all(lesions, family, label, vocabulary),
        )
        for family, lesions in by_family.items()
    }


def _are_all(lesions: list[LesionBox], family: str, label: Label, vocabulary: Vocabulary) -> bool:
    """Whether the reviewed text states nothing of the family that lacks a box, and no proposal was left undecided."""
    mentions = [each for each in meaning.stated(label, vocabulary) if vocabulary.family_of(each.finding) == family]
    undecided = any(not each.accepted and vocabulary.family_of(each.finding) == family for each in label.lesions)

    def is_boxed(mention: Mention) -> bool:
        own = [each for each in lesions if mention.finding == family or each.finding in (mention.finding, family)]
        reached = {side for each in own for side in checks.sides_of_lesion(each, label, label.image.columns)}
        return bool(own) and reached >= set(SIDES if mention.side == "both" else filter(None, [mention.side]))

    return label.reviewed.text and bool(mentions) and not undecided and all(map(is_boxed, mentions))


def _cleaned(statements: tuple[Statement, ...], vocabulary: Vocabulary) -> tuple[Statement, ...]:
    """Under safety rule 3, as all training text is."""
    texts = ((clean(statement.text, vocabulary), statement.regions) for statement in statements)
    return tuple(Statement(text=text, regions=regions) for text, regions in texts if text)


def export(workspace: Workspace, output: Path) -> dict[str, Any]:
    vocabulary = radcarve.load(workspace.versions.folder(workspace.versions.serving()), "cpu").vocabulary
    return write_corpus(
        weighted_samples(workspace, vocabulary), CorpusManifest(kind="labels", vocabulary=vocabulary), output
    )
