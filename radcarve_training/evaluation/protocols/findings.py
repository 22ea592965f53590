"""The findings that the final text states, against the reference: F1, false reassurance, and the worst reports."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from radcarve.language.reading import read
from radcarve.language.sentences import split_sentences
from radcarve.language.vocabulary import Vocabulary
from radcarve.scoring.comparison import Findings, compare, match_sides
from radcarve_training.data import mesh
from radcarve_training.data.sample import Sample
from radcarve_training.evaluation.controls import WHOLE_REPORT, Labels, best_for_micro_f1
from radcarve_training.evaluation.predictions import Prediction
from radcarve_training.evaluation.reference import Reference, Truth, families, family_sides, flags_lungs, lesions_of
from radcarve_training.evaluation.results import ScoreRow, ScoreTable, WorstCase
from radcarve_training.evaluation.trial import Counts, Outputs, Trial, judged

Select = Callable[[Findings], Labels]
"""The labels that are scored, of some findings."""


def findings(trial: Trial) -> Iterator[ScoreTable]:
    reference, said = trial.reference, trial.with_controls(trial.stated)
    # A finding that the system never stated must have its row, or its misses would be in no figure.
    met = (*trial.stated, *(truth.findings for truth in reference.truths if truth))
    names = frozenset(trial.assessed or ()).union(*(families(each, trial.vocabulary) for each in met))
    left_out = reference.truths.count(None)
    against = f"Against {reference.name}" + (f"; images without them are left out ({left_out})." if left_out else ".")
    yield trial.table(
        "findings",
        "Cardiomegaly, effusion and opacity",
        _three_findings(trial, said, headline="Micro-F1, three findings"),
        f"What the system lists, or else its final text as the rule-based labeller reads it. {against}",
        "An uncertain finding counts as stated. A review sentence states none, and a refused image has no text.",
    )
    yield trial.table(
        "each-finding",
        "F1 for each finding that the system or the reference has",
        sorted((_family_row(trial, said, name) for name in sorted(names)), key=lambda row: -row.count),
        f"{against} The fixed report always states the finding.",
    )
    if reference.coded:
        said = trial.with_controls([truth.findings if truth else {} for truth in reference.written.truths])
        others = sorted((trial.assessed or names).difference(*mesh.GROUPS.values()))
        rows = (_family_row(trial, said, name) for name in others if reference.covering(name).coded)
        yield trial.table(
            "labeller",
            "The rule-based labeller's agreement with the codes",
            [*_three_findings(trial, said), *rows],
            "Here the system is the radiologist: the labeller reads their own Findings and Impression, and is scored "
            "against the codes. This is about the most that a report can score in the tables above.",
            "A coded finding that the reading leaves unknown counts as missed, as it would for any system.",
        )


def _fixed_groups(reference: Reference) -> Labels:
    examples = [(WHOLE_REPORT, mesh.groups_of(truth.findings)) for truth in reference.training]
    return best_for_micro_f1(examples).get(WHOLE_REPORT, frozenset())


def _three_findings(trial: Trial, said: Outputs[Findings], headline: str | None = None) -> Iterator[ScoreRow]:
    counts = _counts(trial.reference, said, mesh.groups_of, _fixed_groups(trial.reference))
    images = sum(truth is not None for truth in trial.reference.truths)
    yield trial.f1("Micro-F1", counts, images, headline=headline)
    yield from trial.precision_recall("", counts, images)
    for group in mesh.GROUPS:
        yield _label_row(trial, trial.reference, said, f"F1, {group}", group, mesh.groups_of)


def _family_row(trial: Trial, said: Outputs[Findings], family: str) -> ScoreRow:
    reference = trial.reference.covering(family)
    name = family.capitalize() + ("" if reference is trial.reference else " (no code: against the report)")
    name += " (not assessed)" if trial.assessed and family not in trial.assessed else ""
    return _label_row(trial, reference, said, name, family, lambda found: families(found, trial.vocabulary))


def _label_row(
    trial: Trial, reference: Reference, said: Outputs[Findings], name: str, label: str, select: Select
) -> ScoreRow:
    counts = _counts(reference, said, lambda found: select(found) & {label}, frozenset({label}))
    row = trial.f1(name, counts, counted="positive images")
    hits, stated, expected = map(sum, zip(*counts["system"], strict=True))
    few = f"too few ({hits} of {expected} found, {stated - hits} false)"
    return row.model_copy(update={"unavailable": few}) if row.unavailable else row


def _counts(reference: Reference, said: Outputs[Findings], select: Select, fixed: Labels) -> Outputs[Counts]:
    vocabulary = reference.cohort.vocabulary

    def count(ours: Findings, truth: Truth | None, choose: Select = select) -> Counts:
        if truth is None:
            return 0, 0, 0
        stated, expected = choose(truth.scored(ours, vocabulary)), select(truth.findings)
        return compare(dict.fromkeys(stated), dict.fromkeys(expected), vocabulary).counts

    always = [count(dict.fromkeys(fixed), truth, frozenset) for truth in reference.truths]
    return judged(count, said, reference.truths) | {"fixed": always}


def safety(trial: Trial) -> Iterator[ScoreTable]:
    reference, row = trial.reference, partial(trial.share, better="lower")
    flags = [flags_lungs(prediction, trial.vocabulary) for prediction in trial.predictions]
    flagged = trial.with_controls(flags, bool(_fixed_groups(reference) & {"opacity", "effusion"}))

    def missed(flag: bool, truth: Truth | None) -> list[bool]:
        return [not flag] if truth and "opacity" in mesh.groups_of(truth.findings) else []

    def alarmed(flag: bool, truth: Truth | None) -> list[bool]:
        return [flag] if truth and truth.normal else []

    def denials(name: str, implied: bool) -> ScoreRow:
        if not any(prediction.not_assessed for prediction in trial.predictions):
            return ScoreRow(name=name, unavailable="the system lists no finding as not assessed")
        denied = [_denies(prediction, trial.vocabulary, implied) for prediction in trial.predictions]
        return row(name, lambda answer: [answer], trial.with_controls(denied, False), headline=not implied)

    yield trial.table(
        "safety",
        "False reassurance",
        [
            row("Missed opacities, with no review mark", missed, flagged, reference.truths, headline=True),
            row("False alarms in normal lungs", alarmed, flagged, reference.truths, headline=True),
            denials("Denies a not-assessed finding", implied=False),
            denials("Implies that one is absent by calling a part normal", implied=True),
        ],
        "A report flags the lungs when it states a lung or pleural finding, or marks a lung region for review. A "
        f"refused image flags nothing. Opacity and normal are by {reference.name}.",
        "The fixed report is the one with the best micro-F1. Any fixed report has one of the first two rates at 100%.",
    )


def _denies(prediction: Prediction, vocabulary: Vocabulary, implied: bool) -> bool:
    mentions = (each for sentence in split_sentences(prediction.claims) for each in read(sentence, vocabulary).mentions)
    denied = {each.finding for each in mentions if each.status == "absent" and each.implied == implied}
    return not denied.union(map(vocabulary.family_of, denied)).isdisjoint(prediction.not_assessed)


FAULTS = ("false normal", "wrong side", "missed finding", "false finding", "refused")
"""Worst first."""
_EACH = 6


def worst_cases(trials: Sequence[Trial]) -> Iterator[WorstCase]:
    """A few of each fault in each corpus, those with the most findings wrong first."""
    corpora = [
        sorted(
            filter(None, map(partial(_worst_fault, trial), trial.cohort.frontals, trial.predictions, trial.stated)),
            key=lambda each: -each[0],
        )
        for trial in trials
    ]
    for fault in FAULTS:
        for cases in corpora:
            yield from [case for _, case in cases if case.fault == fault][:_EACH]


def _worst_fault(trial: Trial, sample: Sample, prediction: Prediction, said: Findings) -> tuple[int, WorstCase] | None:
    """The image under its worst fault, with how many findings have that fault."""
    vocabulary = trial.vocabulary
    # A mined label is too often the one at fault.
    labels = {name: label.present for name, label in sample.findings.items() if label.source == "people"}
    if truth := trial.reference.truth(sample):
        ours, theirs = mesh.groups_of(truth.scored(said, vocabulary)), mesh.groups_of(truth.findings)
        sides = family_sides(truth.findings, vocabulary)
        impression = " ".join(statement.text for statement in sample.impression)
        text = f"{sample.report} Impression: {impression}" if impression else sample.report
    elif labels:
        ours, theirs = families(said, vocabulary).intersection(labels), frozenset(filter(labels.get, labels))
        sides = {each.finding: each.side for each in lesions_of(sample)}
        lists = (("Present", theirs), ("Absent", labels.keys() - theirs))
        text = " ".join(f"{title}: {', '.join(sorted(names))}." for title, names in lists if names)
    else:
        return None
    comparison = compare(dict.fromkeys(ours), dict.fromkeys(theirs), vocabulary)
    marked = "cardiomegaly" in said or "cardiac silhouette" in prediction.review_regions
    faults = {
        "refused": [prediction.refused] if prediction.refused else [],
        "false normal": [] if marked or flags_lungs(prediction, vocabulary) else sorted(comparison.missed),
        "wrong side": [
            f"{name} is on the {sides[name]}, not the {side}"
            for name, side in sorted(family_sides(said, vocabulary).items())
            if match_sides(side, sides.get(name)) == "opposite"
        ],
        "missed finding": sorted(comparison.missed),
        "false finding": sorted(comparison.false),
    }
    if not (fault := next(filter(faults.get, faults), None)):
        return None
    return len(faults[fault]), WorstCase(
        corpus=trial.cohort.name,
        image=sample.id,
        fault=fault,
        detail=", ".join(faults[fault]),
        text=prediction.text,
        reference=text,
        codes=sample.codes,
    )
