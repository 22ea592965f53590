"""The findings that labels can teach a model, and how many examples each still needs."""

import radcarve
from label_app.errors import unknown_finding
from label_app.learning.samples import read_samples
from label_app.store.workspace import Workspace
from radcarve.errors import RadCarveError
from radcarve.language.reading import read
from radcarve.util.record import Record
from radcarve_training.data.sample import Sample
from radcarve_training.runs.fine_tuning import patients_by_finding, patients_needed


class Examples(Record):
    finding: str
    patients: int
    """Those who have it in a label that training uses."""
    needed: int
    """How many more it takes before training judges it. None are needed for one that the model states."""
    scored: bool
    """The serving model gives it a probability, which a hunt goes by."""
    stated: bool
    """The serving model may put it in a report."""
    summary: str


def count_examples(workspace: Workspace, model: radcarve.Model) -> list[Examples]:
    """For each finding that the model can learn, by name."""
    samples = (each for each in read_samples(workspace, model.vocabulary) if isinstance(each, Sample))
    patients = patients_by_finding((each for each in samples if each.split == "train"), model.vocabulary)
    calibration, enough = model.network.calibration, patients_needed()

    def examples(name: str) -> Examples:
        count, scored, stated = len(patients.get(name, ())), name in calibration.sites, name in calibration.assessed
        needed = 0 if stated else max(0, enough - count)
        if stated:
            summary = f"in {count} {'patient' if count == 1 else 'patients'}; the model states it"
        elif needed:
            summary = f"in {count} of the {enough} patients that it takes; {needed} more to find"
        else:
            summary = f"in {count} patients, which is enough; it is stated once a training shows that it is detected"
        summary += "" if scored else ". Until a trained model scores it, a hunt goes by uncertainty"
        return Examples(finding=name, patients=count, needed=needed, scored=scored, stated=stated, summary=summary)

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
    families = sorted({vocabulary.family_of(each) for each in named}.intersection(learnable))
    if len(families) > 1:
        raise RadCarveError(f"hunt for one finding at a time, not for {' and '.join(families)}")
    if not families:
        raise unknown_finding(words, learnable)
    return families[0]


def _learnable(model: radcarve.Model) -> list[str]:
    findings = model.vocabulary.findings.items() if model.network.finding_head else ()
    return sorted({model.vocabulary.family_of(name) for name, finding in findings if not finding.fallback})
