"""Whether the labels allow a round of training, and how many examples each finding still needs."""

from collections import Counter

import radcarve
from label_app.errors import unknown_finding
from label_app.learning.samples import read_samples
from label_app.store.meaning import families, stated
from label_app.store.workspace import Workspace
from radcarve.errors import RadCarveError
from radcarve.language.reading import read
from radcarve.language.vocabulary import Vocabulary
from radcarve.report.label import Label
from radcarve.util.record import Record
from radcarve_training.data.sample import Sample
from radcarve_training.runs.fine_tuning import patients_by_finding, patients_needed


def obstacle(workspace: Workspace, vocabulary: Vocabulary) -> str | None:
    """Why training cannot start yet, and what to do about it."""
    studies, validation = workspace.catalogue.studies, workspace.catalogue.validation.studies
    if not validation:
        if not workspace.settings.validation_size:
            return "Training is off, as this server sets no study aside to judge a new model."
        return "Training needs images of more patients, so that some unseen ones can be set aside to judge it."
    if left := validation.keys() & set(workspace.unfinished()):
        holders = Counter(who for study, who in workspace.labels.holders().items() if study in left)
        held = "".join(f" {who} holds {count}." for who, count in sorted(holders.items()))
        queued = " The queue gives one as every third study." if holders.total() < len(left) else ""
        return f"{len(left)} of the {len(validation)} validation studies still need a label.{queued}{held}"

    labels = [label for label in workspace.labels.finished() if not label.skip_reason and label.study in studies]
    patients = set(validation.values())
    if not any(_teaches(label) for label in labels if not label.blind and studies[label.study].patient not in patients):
        return "There is no label to train on yet. Accept a study of a patient who is not in the validation set."
    blind = [label for label in labels if label.blind]
    if not blind:
        return "Each validation study was skipped, or its image is gone. Reopen one and label it."
    if not any(label.reviewed.sets for label in blind):
        return "No validation label has reviewed regions. Reopen one and tick them."
    if not any(label.reviewed.text and stated(label, vocabulary) for label in blind):
        return "No validation label states a finding. Reopen one that has a finding and write it in."
    return None


def _teaches(label: Label) -> bool:
    moved = {"changed", "added"} & set(label.changes.boxes.values())
    boxed = (label.reviewed.boxes and moved) or any(lesion.accepted for lesion in label.lesions)
    return bool(label.reviewed.sets or (label.reviewed.text and label.statements) or boxed)


class ExampleCount(Record):
    """How near the labels are to teaching the model one finding."""

    finding: str
    patients: int
    """How many patients have it in a label that training uses."""
    needed: int
    """How many more it takes before training judges it. None are needed for one that the model states."""
    scored: bool
    """The serving model gives it a probability, which a hunt goes by."""
    stated: bool
    """The serving model may put it in a report."""
    summary: str


def count_examples(workspace: Workspace, model: radcarve.Model) -> list[ExampleCount]:
    """The count for each finding that the model can learn, by name."""
    samples = [s for s in read_samples(workspace, model.vocabulary) if isinstance(s, Sample) and s.split == "train"]
    patients = patients_by_finding(samples, model.vocabulary)
    calibration, enough = model.network.calibration, patients_needed()

    def examples(name: str) -> ExampleCount:
        count, scored, stated = len(patients.get(name, ())), name in calibration.sites, name in calibration.assessed
        needed = 0 if stated else max(0, enough - count)
        if stated:
            summary = f"in {count} {'patient' if count == 1 else 'patients'}; the model states it"
        elif needed:
            summary = f"in {count} of the {enough} patients that it takes; {needed} more to find"
        else:
            summary = f"in {count} patients, which is enough; it is stated once a training shows that it is detected"
        clear = {s.patient for s in samples if s.statements and name not in s.unknown} - patients.get(name, set())
        if count and not stated and len(clear) < enough:
            summary += ". Too few labels rule it out: vouch that the rest is absent, where it is"
        summary += "" if scored or count else ". A hunt for it can begin once a label has it"
        return ExampleCount(finding=name, patients=count, needed=needed, scored=scored, stated=stated, summary=summary)

    return [examples(name) for name in _learnable(model)]


def finding_to_hunt(model: radcarve.Model, words: object) -> str:
    """The finding under which the head scores what the words name: "Nodules" gives "nodule or mass"."""
    vocabulary, learnable = model.vocabulary, _learnable(model)
    if not learnable:
        raise RadCarveError("this model has no finding head, so it cannot hunt for a finding")
    if not isinstance(words, str) or not words.strip():
        raise RadCarveError('name the finding to hunt for, such as "pneumothorax"')
    name = " ".join(words.replace("_", " ").lower().split())
    named = [name] if name in vocabulary.findings else [each.finding for each in read(name, vocabulary).positives]
    meant = sorted({vocabulary.family_of(each) for each in named}.intersection(learnable))
    if len(meant) > 1:
        raise RadCarveError(f"hunt for one finding at a time, not for {' and '.join(meant)}")
    if not meant:
        raise unknown_finding(words, learnable)
    return meant[0]


def _learnable(model: radcarve.Model) -> list[str]:
    return sorted(families(model.vocabulary)) if model.network.finding_head else []
