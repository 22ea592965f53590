"""Whether things are put in the right place: a region's box, a finding's stated side, and the peak of its map."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from radcarve.anatomy.regions import SIDES, ordered
from radcarve.language.reading import MentionSide
from radcarve.scoring.comparison import Findings, SideMatch, match_sides
from radcarve.scoring.statistics import Array
from radcarve_training.data.sample import Sample
from radcarve_training.evaluation.cohort import overlaps, size_of
from radcarve_training.evaluation.predictions import Prediction
from radcarve_training.evaluation.reference import LabelledLesion, family_sides, group_by_family, is_sided, lesions_of
from radcarve_training.evaluation.results import ScoreRow, ScoreTable
from radcarve_training.evaluation.trial import Outputs, Trial, judged

_ORGANS = {"Lung": {"right lung", "left lung"}, "Heart": {"cardiac silhouette"}}

Lesions = Sequence[LabelledLesion]


def boxes(trial: Trial) -> list[ScoreTable]:
    samples = trial.cohort.frontals
    if not any(prediction.boxes or prediction.refused for prediction in trial.predictions):
        return [trial.table("boxes", "Boxes", unavailable="the predictions have no boxes")]
    found = judged(overlaps, trial.boxes, trial.true_boxes)

    def row(name: str, chosen: Sequence[set[str]], **fields: Any) -> ScoreRow:
        return trial.mean(name, lambda iou, own: map(iou.get, ordered(own)), found, chosen, counted="boxes", **fields)

    outlined = [sample.boxes.keys() & sample.outlined for sample in samples]
    accepted = [set() if each.refused else regions for each, regions in zip(trial.predictions, outlined, strict=True)]
    rows = []
    for organ, regions in _ORGANS.items():
        rows.append(row(f"{organ} IoU", [regions & each for each in outlined], headline=True))
        if accepted != outlined:
            rows.append(row(f"{organ} IoU, accepted images alone", [regions & each for each in accepted]))
    for region in ordered(set().union(*outlined) - _ORGANS["Heart"]):
        rows.append(row(f"IoU, {region}", [{region} & each for each in outlined]))
    rows.append(row("IoU with rule-derived boxes", [sample.boxes.keys() - sample.outlined for sample in samples]))
    note = (
        "Against boxes that people drew or outlined, unless the row says otherwise. An undetected region and a refused "
        "image score 0. The fixed box is the training split's mean, moved to its best mean IoU there."
    )
    return [trial.table("boxes", "Boxes", [each for each in rows if each.count], note)]


class _Sides(NamedTuple):
    """The sides that a text and the reference give one finding."""

    finding: str
    ours: MentionSide | None
    theirs: MentionSide | None
    stated: bool = True
    complete: bool = True
    """The reference rules out the other side."""

    @property
    def match(self) -> SideMatch | None:
        return match_sides(self.ours, self.theirs)

    def agree(self) -> bool:
        return self.match == "same"

    def checkable(self) -> bool:
        return self.ours is not None and (self.complete or self.match != "wider")


Test = Callable[[_Sides], bool]


def _side_rows(trial: Trial, pairs: Outputs[list[_Sides]]) -> Callable[..., ScoreRow]:
    """Gives what makes a row: the share that passes one test, of the findings that pass all the others."""

    def row(name: str, hit: Test, *among: Test, **fields: Any) -> ScoreRow:
        def judge(own: list[_Sides]) -> Iterator[bool]:
            return (hit(each) for each in own if all(test(each) for test in among))

        return trial.share(name, judge, pairs, counted="findings", **fields)

    return row


def _stated_sides(trial: Trial, training: Iterable[tuple[str, MentionSide | None]]) -> Outputs[Findings]:
    """The fixed report states each finding of the training split on its commoner side."""
    seen = Counter(training)
    fixed: Findings = {name: "left" if seen[name, "left"] > seen[name, "right"] else "right" for name, _ in seen}
    return trial.with_controls([family_sides(each, trial.vocabulary) for each in trial.stated], fixed)


def sides(trial: Trial) -> list[ScoreTable]:
    """The stated findings' sides, against those of the codes or the report."""
    vocabulary, reference = trial.vocabulary, trial.reference
    shown = trial.assessed or {name for each in trial.stated for name in family_sides(each, vocabulary)}
    training = (item for truth in reference.training for item in family_sides(truth.findings, vocabulary).items())
    said = _stated_sides(trial, (item for item in training if item[0] in shown))

    def paired(ours: Findings, theirs: Findings | None) -> list[_Sides]:
        return [] if theirs is None else [_Sides(name, side, theirs.get(name)) for name, side in ours.items()]

    def one_sided(each: _Sides) -> bool:
        return each.ours in SIDES and each.theirs in SIDES

    expected = [family_sides(truth.findings, vocabulary) if truth else None for truth in reference.truths]
    row, scored = _side_rows(trial, judged(paired, said, expected)), ("opacity", "pleural effusion")
    narrower = "Stated on one side, of those that the reference has on both"
    rows = [
        row("Side agrees", _Sides.agree, one_sided, headline=True),
        row("Side agrees, effusion and opacity", _Sides.agree, one_sided, lambda each: each.finding in scored),
        row("Stated with the side withheld", lambda each: each.ours is None, better=None, headline=True),
        row("Stated on both sides", lambda each: each.ours == "both", better=None),
        row(narrower, lambda each: each.match == "narrower", lambda each: each.theirs == "both", better="lower"),
    ]
    note = (
        f"Agreement is over the findings that the text and {reference.name} both put on one side. Only findings that "
        "commonly have a side count. The fixed report states each on its commoner side in training."
    )
    return [trial.table("sides", "Sides", rows, note)]


def lesions(trial: Trial) -> Iterator[ScoreTable]:
    """Sides and peaks against people's lesion boxes. Nothing for a corpus whose labels have neither boxes nor sides."""
    if not any(expected := [lesions_of(sample) for sample in trial.cohort.frontals]):
        return
    training = [lesion for sample in trial.cohort.train for lesion in lesions_of(sample)]
    yield trial.table(
        "lesion-sides",
        "Sides against lesion boxes",
        _lesion_sides(trial, expected, training),
        'A box is on the side of the image\'s midline that its centre is on. Where every lesion is boxed, "both" is '
        'wrong for a finding on one side. Where the other side may have an unboxed lesion, "both" cannot be checked: '
        "it is left out of the agreement, and does not count as giving a side. The fixed report states each finding "
        "on its commoner side in training.",
    )
    yield trial.table(
        "lesion-peaks",
        "Peaks against lesion boxes",
        _peaks(trial, expected, training),
        "The peak counts whether or not the text states the finding. The fixed peak is the centre of a training box "
        "that lies in the most others.",
    )


def _lesion_sides(trial: Trial, expected: Sequence[Lesions], training: Lesions) -> Iterator[ScoreRow]:
    def paired(ours: Findings, theirs: Lesions) -> list[_Sides]:
        sided = (each for each in theirs if is_sided(each.finding, trial.vocabulary))
        return [_Sides(x.finding, ours.get(x.finding), x.side, x.finding in ours, x.complete) for x in sided]

    def one_sided(each: _Sides) -> bool:
        return each.theirs in SIDES

    def stated(each: _Sides) -> bool:
        return each.stated

    said = _stated_sides(trial, ((each.finding, each.side) for each in training))
    row = _side_rows(trial, judged(paired, said, expected))
    yield row("Side agrees with the boxes", _Sides.agree, one_sided, _Sides.checkable, headline=True)
    yield row('Side agrees, if "both" is always wrong', _Sides.agree, one_sided, lambda each: each.ours is not None)
    opposite = "On the opposite side, of those stated"
    yield row(opposite, lambda each: each.match == "opposite", one_sided, stated, better="lower")
    yield row("A side is given, of the one-sided findings stated", _Sides.checkable, one_sided, stated, headline=True)
    yield row("A side is given, of all one-sided findings", _Sides.checkable, one_sided)
    bilateral = "Bilateral findings, where stated, stated as bilateral"
    yield row(bilateral, _Sides.agree, lambda each: each.theirs == "both", stated, headline=True)


def _peaks(trial: Trial, expected: Sequence[Lesions], training: Lesions) -> list[ScoreRow]:
    def peaks_of(sample: Sample, prediction: Prediction) -> dict[str, Array]:
        """For each family, the x and y of its likeliest member, as fractions of the image."""
        size = (prediction.size or size_of(sample))[::-1] if prediction.peaks else (1, 1)
        return {
            family: np.divide(peaks[max(peaks, key=lambda name: prediction.findings.get(name, 0))], size)
            for family, peaks in group_by_family(prediction.peaks, trial.vocabulary).items()
        }

    own = list(map(peaks_of, trial.cohort.frontals, trial.predictions))
    boxed = {lesion.finding for each in expected for lesion in each if lesion.boxes.size}
    title, names = "Peak inside a box", sorted(boxed & set().union(*own))
    if not names:
        return [ScoreRow(name=title, unavailable="the system gives no peak for a boxed finding")]
    fixed = {}
    for name in {lesion.finding for lesion in training if lesion.boxes.size}:
        drawn = np.concatenate([lesion.boxes for lesion in training if lesion.finding == name])
        centres = (drawn[:, :2] + drawn[:, 2:]) / 2
        fixed[name] = centres[_inside(centres[:, None], drawn).sum(axis=1).argmax()]

    def row(name: str, among: Sequence[str], **fields: Any) -> ScoreRow:
        def judge(ours: Mapping[str, Array], theirs: Lesions) -> Iterator[bool]:
            kept = (each for each in theirs if each.finding in among and each.boxes.size)
            return (each.finding in ours and bool(_inside(ours[each.finding], each.boxes).any()) for each in kept)

        return trial.share(f"{title}, {name}", judge, trial.with_controls(own, fixed), expected, **fields)

    sided = [name for name in names if is_sided(name, trial.vocabulary)]
    first = row("findings that have a side", sided, counted="findings", headline=title)
    return [first, *(row(name, [name], counted="findings") for name in names)]


def _inside(points: Array, boxes: Array) -> Array:
    """Whether (..., 2) points are in (..., 4) boxes, which broadcast."""
    return ((boxes[..., :2] <= points) & (points <= boxes[..., 2:])).all(axis=-1)
