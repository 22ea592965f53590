"""Whether a finding is put where people boxed it: its stated side, and the peak of its map."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np

from radcarve.anatomy.regions import SIDES
from radcarve.scoring.comparison import Findings, SideMatch, match_sides
from radcarve.scoring.statistics import Array, share
from radcarve_training.evaluation.cohort import LabelledLesion, lesions_of, size_of
from radcarve_training.evaluation.reference import family_sides, group_by_family, is_sided
from radcarve_training.evaluation.results import Column, ScoreRow, ScoreTable
from radcarve_training.evaluation.trial import Trial

Test = Callable[[LabelledLesion, Findings], bool]
"""A question about a lesion, given the side of each family that the text states."""
Peaks = Mapping[str, Array]
"""For each family, x and y as fractions of the image."""


def places(trial: Trial) -> list[ScoreTable]:
    """Nothing for a corpus whose labels have neither boxes nor sides."""
    lesions = [lesions_of(sample) for sample in trial.cohort.frontals]
    if not any(lesions):
        return []
    training = [lesion for sample in trial.cohort.train for lesion in lesions_of(sample)]
    sides = (
        'A box is on the side of the image\'s midline that its centre is on. Where every lesion is boxed, "both" is '
        'wrong for a finding on one side. Where the other side may have an unboxed lesion, "both" cannot be checked: '
        "it is left out of the agreement, and does not count as giving a side. The fixed report states each finding "
        "on its commoner side in training."
    )
    peaks = (
        "The peak counts whether or not the text states the finding. The fixed peak is the centre of a training box "
        "that lies in the most others."
    )
    return [
        trial.table("lesion-sides", "Sides against lesion boxes", list(_sides(trial, lesions, training)), sides),
        trial.table("lesion-peaks", "Peaks against lesion boxes", list(_peaks(trial, lesions, training)), peaks),
    ]


def _sides(
    trial: Trial, lesions: Sequence[Sequence[LabelledLesion]], training: Sequence[LabelledLesion]
) -> Iterator[ScoreRow]:
    vocabulary, seen = trial.cohort.vocabulary, Counter((each.finding, each.side) for each in training)
    said = {column: [family_sides(one, vocabulary) for one in each] for column, each in trial.statements.items()}
    fixed: Findings = {name: "left" if seen[name, "left"] > seen[name, "right"] else "right" for name, _ in seen}
    said["fixed"] = [fixed] * len(lesions)
    sided = [[each for each in own if is_sided(each.finding, vocabulary)] for own in lesions]

    def count(column: Column, *tests: Test) -> list[int]:
        pairs = zip(sided, said[column], strict=True)
        return [sum(all(test(each, ours) for test in tests) for each in own) for own, ours in pairs]

    def row(name: str, hit: Test, *among: Test, headline: bool = False, better: str = "higher") -> ScoreRow:
        hits = {column: (count(column, hit, *among), count(column, *among)) for column in said}
        return _row(trial, name, hits, headline=name if headline else None, better=better)

    def match(lesion: LabelledLesion, ours: Findings) -> SideMatch | None:
        return match_sides(ours.get(lesion.finding), lesion.side)

    def one_sided(lesion: LabelledLesion, _: Findings) -> bool:
        return lesion.side in SIDES

    def stated(lesion: LabelledLesion, ours: Findings) -> bool:
        return lesion.finding in ours

    def has_side(lesion: LabelledLesion, ours: Findings) -> bool:
        return ours.get(lesion.finding) is not None

    def checkable(lesion: LabelledLesion, ours: Findings) -> bool:
        return has_side(lesion, ours) and (lesion.complete or match(lesion, ours) != "wider")

    def agrees(lesion: LabelledLesion, ours: Findings) -> bool:
        return match(lesion, ours) == "same"

    def opposite(lesion: LabelledLesion, ours: Findings) -> bool:
        return match(lesion, ours) == "opposite"

    yield row("Side agrees with the boxes", agrees, one_sided, checkable, headline=True)
    yield row('Side agrees, if "both" is always wrong', agrees, one_sided, has_side)
    yield row("On the opposite side, of those stated", opposite, one_sided, stated, better="lower")
    yield row("A side is given, of the one-sided findings stated", checkable, one_sided, stated, headline=True)
    yield row("A side is given, of all one-sided findings", checkable, one_sided)
    bilateral = "Bilateral findings, where stated, stated as bilateral"
    yield row(bilateral, agrees, lambda lesion, _: lesion.side == "both", stated, headline=True)


def _peaks(
    trial: Trial, lesions: Sequence[Sequence[LabelledLesion]], training: Sequence[LabelledLesion]
) -> Iterator[ScoreRow]:
    own: list[Peaks] = []
    for sample, prediction in zip(trial.cohort.frontals, trial.predictions, strict=True):
        size = (prediction.size or size_of(sample))[::-1] if prediction.peaks else (1, 1)
        own.append(
            {
                family: np.divide(peaks[max(peaks, key=lambda name: prediction.findings.get(name, 0))], size)
                for family, peaks in group_by_family(prediction.peaks, trial.cohort.vocabulary).items()
            }
        )
    peaks: dict[Column, Sequence[Peaks]] = {
        "system": own,
        "fixed": [_fixed_peaks(training)] * len(own),
        "other": [own[donor] for donor in trial.cohort.donors],
    }
    boxed = {lesion.finding for each in lesions for lesion in each if lesion.boxes.size}
    names = sorted(boxed & set().union(*own))

    def row(name: str, among: Sequence[str], headline: str | None = None) -> ScoreRow:
        kept = [[lesion for lesion in each if lesion.finding in among and lesion.boxes.size] for each in lesions]
        hits = {
            column: (
                [
                    sum(lesion.finding in ours and lesion.holds(ours[lesion.finding]) for lesion in theirs)
                    for ours, theirs in zip(each, kept, strict=True)
                ],
                list(map(len, kept)),
            )
            for column, each in peaks.items()
        }
        return _row(trial, name, hits, headline=headline)

    name = "Peak inside a box"
    if not names:
        yield ScoreRow(name=name, unavailable="the system gives no peak for a boxed finding")
        return
    yield row(
        f"{name}, findings that have a side",
        [each for each in names if is_sided(each, trial.cohort.vocabulary)],
        headline=name,
    )
    yield from (row(f"{name}, {finding}", [finding]) for finding in names)


def _fixed_peaks(training: Sequence[LabelledLesion]) -> Peaks:
    by_finding = defaultdict(list)
    for lesion in training:
        if lesion.boxes.size:
            by_finding[lesion.finding].append(lesion.boxes)
    peaks = {}
    for finding, found in by_finding.items():
        boxes = np.concatenate(found)
        centres = (boxes[:, None, :2] + boxes[:, None, 2:]) / 2
        inside = ((boxes[:, :2] <= centres) & (centres <= boxes[:, 2:])).all(axis=-1)
        peaks[finding] = centres[inside.sum(axis=1).argmax(), 0]
    return peaks


def _row(trial: Trial, name: str, hits: Mapping[Column, tuple[list[int], list[int]]], **fields: str | None) -> ScoreRow:
    total = sum(hits["system"][1])
    shares = {column: share(*each) for column, each in hits.items()}
    return trial.row(name, shares, total, counted="findings", **fields)
