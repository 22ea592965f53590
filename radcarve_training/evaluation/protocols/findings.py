"""The findings that the final text states, against the reference: F1, sides, and false reassurance."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

import numpy as np

from radcarve.language.reading import MentionSide
from radcarve.language.vocabulary import Vocabulary
from radcarve.scoring.comparison import Findings, compare, match_sides
from radcarve.scoring.statistics import Tally, f1, share
from radcarve_training.data import mesh
from radcarve_training.evaluation.controls import Labels, best_for_reports
from radcarve_training.evaluation.predictions import Prediction
from radcarve_training.evaluation.reference import Reference, Truth, families, family_sides, flags_lungs, mentions
from radcarve_training.evaluation.results import Column, ScoreRow, ScoreTable
from radcarve_training.evaluation.trial import Trial

Select = Callable[[Findings], Labels]
Statements = Mapping[Column, Sequence[Findings]]


def findings(trial: Trial, reference: Reference) -> list[ScoreTable]:
    vocabulary = trial.cohort.vocabulary
    said = trial.statements
    # A finding that the system never stated must have its row, or its misses would be in no figure.
    truths = (truth.findings for truth in reference.truths if truth)
    names = frozenset(trial.assessed or ()).union(*(families(each, vocabulary) for each in (*said["system"], *truths)))
    left_out = reference.known.count(False)
    against = f"Against {reference.name}" + (f"; images without them are left out ({left_out})." if left_out else ".")
    tables = [
        trial.table(
            "findings",
            "Cardiomegaly, effusion and opacity",
            list(_three_findings(trial, reference, said, headline="Micro-F1, three findings")),
            f"What the system lists, or else its final text as the rule-based labeller reads it. {against}",
            "An uncertain finding counts as stated. A review sentence states none, and a refused image has no text.",
        ),
        trial.table(
            "each-finding",
            "F1 for each finding that the system or the reference has",
            sorted((_family_row(trial, reference, said, name) for name in sorted(names)), key=lambda row: -row.count),
            f"{against} The fixed report always states the finding.",
        ),
    ]
    return [*tables, _agreement(trial, reference, trial.assessed or names)] if reference.coded else tables


def fixed_groups(reference: Reference) -> Labels:
    return best_for_reports(mesh.groups_of(truth.findings) for truth in reference.training)


def _agreement(trial: Trial, reference: Reference, names: Labels) -> ScoreTable:
    written = [truth.findings if truth else {} for truth in Reference(trial.cohort, coded=False).truths]
    said: Statements = {"system": written, "other": [written[donor] for donor in trial.cohort.donors]}
    others = sorted((names & reference.coded_families) - frozenset().union(*mesh.GROUPS.values()))
    rows = [*_three_findings(trial, reference, said), *(_family_row(trial, reference, said, name) for name in others)]
    note = (
        "Here the system is the radiologist: the labeller reads their own Findings and Impression, and is scored "
        "against the codes. This is about the most that a report can score in the tables above."
    )
    return trial.table("labeller", "The rule-based labeller's agreement with the codes", rows, note)


def _three_findings(
    trial: Trial, reference: Reference, said: Statements, headline: str | None = None
) -> Iterator[ScoreRow]:
    counts = _counts(reference, said, mesh.groups_of, fixed_groups(reference))
    yield trial.row(
        "Micro-F1", {column: f1(*each) for column, each in counts.items()}, reference.known, headline=headline
    )
    for name, bottom in (("Precision", 1), ("Recall", 2)):
        shares = {column: share(each[0], each[bottom]) for column, each in counts.items()}
        yield trial.row(name, shares, reference.known)
    for group in mesh.GROUPS:
        yield _f1_row(trial, reference, said, f"F1, {group}", group, mesh.groups_of)


def _family_row(trial: Trial, reference: Reference, said: Statements, family: str) -> ScoreRow:
    vocabulary: Vocabulary = trial.cohort.vocabulary
    own = reference.covering(family)
    name = family.capitalize() + ("" if own is reference else " (no code: against the report)")
    name += " (not assessed)" if trial.assessed and family not in trial.assessed else ""
    return _f1_row(trial, own, said, name, family, lambda found: families(found, vocabulary))


def _f1_row(trial: Trial, reference: Reference, said: Statements, name: str, label: str, select: Select) -> ScoreRow:
    def only(found: Findings) -> Labels:
        return select(found) & {label}

    counts = _counts(reference, said, only, frozenset({label}))
    tallies: dict[Column, Tally] = {column: f1(*each) for column, each in counts.items()}
    row = trial.row(name, tallies, counts["system"][2], counted="positive images")
    hits, stated, expected = counts["system"].sum(axis=1)
    few = f"too few ({hits} of {expected} found, {stated - hits} false)"
    return row.model_copy(update={"unavailable": few}) if row.unavailable else row


def _counts(reference: Reference, said: Statements, select: Select, fixed: Labels) -> dict[Column, np.ndarray]:
    """(3, images): the labels that are right, stated and expected."""
    vocabulary = reference.cohort.vocabulary

    def count(ours: Findings, truth: Truth | None, choose: Select) -> tuple[int, int, int]:
        if truth is None:
            return 0, 0, 0
        labels = choose(truth.scored(ours, vocabulary)), select(truth.findings)
        return compare(dict.fromkeys(labels[0]), dict.fromkeys(labels[1]), vocabulary).counts

    counts = {column: list(map(partial(count, choose=select), each, reference.truths)) for column, each in said.items()}
    counts["fixed"] = [count(dict.fromkeys(fixed), truth, frozenset) for truth in reference.truths]
    return {column: np.array(each).T for column, each in counts.items()}


_SCORED = ("opacity", "pleural effusion")

Test = Callable[[str, MentionSide | None, MentionSide | None], bool]
"""A question about a stated finding, its stated side, and the reference's side."""


def sides(trial: Trial, reference: Reference) -> list[ScoreTable]:
    vocabulary = trial.cohort.vocabulary
    expected = [family_sides(truth.findings, vocabulary) if truth else None for truth in reference.truths]
    said = {column: [family_sides(one, vocabulary) for one in each] for column, each in trial.statements.items()}
    seen = Counter(item for truth in reference.training for item in family_sides(truth.findings, vocabulary).items())
    shown = trial.assessed or {name for each in said["system"] for name in each}
    fixed: Findings = {
        name: "left" if seen[name, "left"] > seen[name, "right"] else "right" for name, _ in seen if name in shown
    }
    said["fixed"] = [fixed] * len(expected)

    def count(found: list[Findings], test: Test) -> list[int]:
        return [
            0 if theirs is None else sum(test(name, side, theirs.get(name)) for name, side in ours.items())
            for ours, theirs in zip(found, expected, strict=True)
        ]

    def row(name: str, among: Test, hit: Test, **fields: str | None) -> ScoreRow:
        shares = {
            column: share(count(found, lambda *each: among(*each) and hit(*each)), count(found, among))
            for column, found in said.items()
        }
        return trial.row(name, shares, count(said["system"], among), counted="findings", **fields)

    def one_sided(_: str, ours: MentionSide | None, theirs: MentionSide | None) -> bool:
        return ours != "both" and match_sides(ours, theirs) in ("same", "opposite")

    def agrees(_: str, ours: MentionSide | None, theirs: MentionSide | None) -> bool:
        return match_sides(ours, theirs) == "same"

    rows = [
        row("Side agrees", one_sided, agrees, headline="Side agrees"),
        row("Side agrees, effusion and opacity", lambda *each: each[0] in _SCORED and one_sided(*each), agrees),
        row(
            "Stated with the side withheld",
            lambda *_: True,
            lambda _, ours, __: ours is None,
            better=None,
            headline="Stated with the side withheld",
        ),
        row("Stated on both sides", lambda *_: True, lambda _, ours, __: ours == "both", better=None),
        row(
            "Stated on one side, of those that the reference has on both",
            lambda _, __, theirs: theirs == "both",
            lambda _, ours, theirs: match_sides(ours, theirs) == "narrower",
            better="lower",
        ),
    ]
    note = (
        f"Agreement is over the findings that the text and {reference.name} both put on one side. Only findings that "
        "commonly have a side count. The fixed report states each on its commoner side in training."
    )
    return [trial.table("sides", "Sides", rows, note)]


def safety(trial: Trial, reference: Reference) -> list[ScoreTable]:
    vocabulary, images = trial.cohort.vocabulary, len(trial.predictions)
    flagged = {
        column: np.array([flags_lungs(prediction, vocabulary) for prediction in predictions])
        for column, predictions in trial.outputs.items()
    }
    flagged["fixed"] = np.full(images, bool(fixed_groups(reference) & {"opacity", "effusion"}))
    opacity = np.array([bool(truth and "opacity" in mesh.groups_of(truth.findings)) for truth in reference.truths])
    normal = np.array([bool(truth and truth.normal) for truth in reference.truths])

    def rate(name: str, hits: dict[Column, np.ndarray], among: np.ndarray, headline: bool = True) -> ScoreRow:
        shares = {column: share(each & among, among) for column, each in hits.items()}
        return trial.row(name, shares, among, better="lower", headline=name if headline else None)

    def denials(name: str, implied: bool) -> ScoreRow:
        if not any(prediction.not_assessed for prediction in trial.predictions):
            return ScoreRow(name=name, unavailable="the system lists no finding as not assessed")
        hits = {
            column: np.array([_denies(each, vocabulary, implied) for each in predictions])
            for column, predictions in trial.outputs.items()
        }
        return rate(name, hits | {"fixed": np.full(images, False)}, np.full(images, True), headline=not implied)

    rows = [
        rate("Missed opacities, with no review mark", {column: ~each for column, each in flagged.items()}, opacity),
        rate("False alarms in normal lungs", flagged, normal),
        denials("Denies a not-assessed finding", implied=False),
        denials("Implies that one is absent by calling a part normal", implied=True),
    ]
    notes = (
        "A report flags the lungs when it states a lung or pleural finding, or marks a lung region for review. A "
        f"refused image flags nothing. Opacity and normal are by {reference.name}.",
        "The fixed report is the one with the best micro-F1. Any fixed report has one of the first two rates at 100%.",
    )
    return [trial.table("safety", "False reassurance", rows, *notes)]


def _denies(prediction: Prediction, vocabulary: Vocabulary, implied: bool) -> bool:
    denied = [
        each for each in mentions(prediction.claims, vocabulary) if each.status == "absent" and each.implied == implied
    ]
    names = {name for each in denied for name in (each.finding, vocabulary.family_of(each.finding))}
    return not names.isdisjoint(prediction.not_assessed)
