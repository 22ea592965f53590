"""The findings that the final text states, against the reference."""

from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np

from radcarve.language.vocabulary import Vocabulary
from radcarve_training.data import mesh
from radcarve_training.evaluation.bootstrap import Tally, f1, share
from radcarve_training.evaluation.controls.labels import Labels, best_for_reports
from radcarve_training.evaluation.labeller import Findings, families
from radcarve_training.evaluation.reference import Reference
from radcarve_training.evaluation.results import Column, Row, Table
from radcarve_training.evaluation.trial import Trial

Select = Callable[[Findings], Labels]
Statements = Mapping[Column, Sequence[Findings]]


def findings(trial: Trial, reference: Reference) -> list[Table]:
    vocabulary = trial.cohort.vocabulary
    said = trial.statements
    names = trial.assessed
    if names is None:
        names = frozenset().union(*(families(each, vocabulary) for each in said["system"]))
    left_out = reference.known.count(False)
    against = f"Against {reference.name}" + (f"; images without them are left out ({left_out})." if left_out else ".")
    tables = [
        trial.table(
            "findings",
            "Cardiomegaly, effusion and opacity",
            list(_three_findings(trial, reference, said, headline="Micro-F1, three findings")),
            f"The final text, as the rule-based labeller reads it. {against}",
            "An uncertain finding counts as stated. A review sentence states none, and a refused image has no text.",
        ),
        trial.table(
            "each-finding",
            "F1 for each finding that the " + ("system states" if trial.assessed is None else "model assesses"),
            sorted((_family_row(trial, reference, said, name) for name in sorted(names)), key=lambda row: -row.count),
            f"{against} The fixed report always states the finding.",
        ),
    ]
    return [*tables, _agreement(trial, reference, names)] if reference.coded else tables


def fixed_groups(reference: Reference) -> Labels:
    return best_for_reports(mesh.groups_of(truth.findings) for truth in reference.training)


def _agreement(trial: Trial, reference: Reference, names: Labels) -> Table:
    written = [truth.findings if truth else {} for truth in Reference(trial.cohort, coded=False).truths]
    said: Statements = {"system": written, "other": [written[donor] for donor in trial.cohort.donors]}
    others = sorted((names & reference.coded_families) - frozenset().union(*mesh.GROUPS.values()))
    rows = [*_three_findings(trial, reference, said), *(_family_row(trial, reference, said, name) for name in others)]
    note = (
        "Here the system is the radiologist: the labeller reads their own Findings and Impression, and is scored "
        "against the codes. This is about the most that a report can score in the tables above."
    )
    return trial.table("labeller", "The rule-based labeller's agreement with the codes", rows, note)


def _three_findings(trial: Trial, reference: Reference, said: Statements, headline: str | None = None) -> Iterator[Row]:
    expected = reference.labels(mesh.groups_of)
    counts = _counts(said, mesh.groups_of, fixed_groups(reference), expected)
    yield trial.row(
        "Micro-F1", {column: f1(*each) for column, each in counts.items()}, reference.known, headline=headline
    )
    for name, bottom in (("Precision", 1), ("Recall", 2)):
        shares = {column: share(each[0], each[bottom]) for column, each in counts.items()}
        yield trial.row(name, shares, reference.known)
    for group in mesh.GROUPS:
        yield _f1_row(trial, reference, said, f"F1, {group}", group, mesh.groups_of)


def _family_row(trial: Trial, reference: Reference, said: Statements, family: str) -> Row:
    vocabulary: Vocabulary = trial.cohort.vocabulary
    own = reference.covering(family)
    name = family.capitalize() + ("" if own is reference else " (no code: against the report)")
    return _f1_row(trial, own, said, name, family, lambda found: families(found, vocabulary))


def _f1_row(trial: Trial, reference: Reference, said: Statements, name: str, label: str, select: Select) -> Row:
    def only(found: Findings) -> Labels:
        return select(found) & {label}

    counts = _counts(said, only, frozenset({label}), reference.labels(only))
    tallies: dict[Column, Tally] = {column: f1(*each) for column, each in counts.items()}
    return trial.row(name, tallies, counts["system"][2], counted="positive images")


def _counts(
    said: Statements, select: Select, fixed: Labels, expected: Sequence[Labels | None]
) -> dict[Column, np.ndarray]:
    """(3, images): the labels that are right, stated and expected."""
    labels = {column: list(map(select, each)) for column, each in said.items()}
    labels["fixed"] = [fixed] * len(expected)
    return {
        column: np.array(
            [
                (0, 0, 0) if theirs is None else (len(ours & theirs), len(ours), len(theirs))
                for ours, theirs in zip(each, expected, strict=True)
            ]
        ).T
        for column, each in labels.items()
    }
