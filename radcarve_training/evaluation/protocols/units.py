"""The protocols that match units to targets: region sets on Jaccard, and binding on their text alone."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from operator import attrgetter
from typing import Any, get_args

import numpy as np
from scipy.optimize import linear_sum_assignment

from radcarve.anatomy.pruning import Bank
from radcarve.anatomy.regions import REGIONS, RegionSet, jaccard, ordered
from radcarve.scoring.statistics import ratio
from radcarve.util.progress import track
from radcarve_training.data.set_scores import HIT, match_sets
from radcarve_training.data.supervision import Target
from radcarve_training.evaluation.controls import fixed_sets, fixed_units
from radcarve_training.evaluation.results import Column, ScoreRow, ScoreTable
from radcarve_training.evaluation.scorers import Affinity
from radcarve_training.evaluation.trial import NEEDS_MODEL, Counts, Outputs, Trial, judged

NO_UNITS = "the predictions have no units"
_ONE_LIST = "The fixed list is the best for the overall F1@0.5, not for each row."
_IMAGES_AT_A_TIME = 64
_COUNTS = attrgetter("counts")

Sets = Sequence[RegionSet]
Units = Sequence[Target]


@dataclass(frozen=True)
class Matching:
    """One image's predicted sets, paired one to one with its targets."""

    predicted: Sets
    targets: Sets
    pairs: Sequence[tuple[int, int, float]]
    """A prediction's index, a target's index, and their set IoU."""

    @classmethod
    def by_jaccard(cls, predicted: Sets, targets: Sets) -> "Matching":
        return cls(predicted, targets, match_sets(predicted, targets))

    @property
    def counts(self) -> Counts:
        return sum(overlap >= HIT for *_, overlap in self.pairs), len(self.predicted), len(self.targets)

    def overlaps(self, keep: Callable[[RegionSet], bool]) -> list[float]:
        """The set IoU of each target that is kept, 0 when it is unmatched."""
        matched = {theirs: overlap for _, theirs, overlap in self.pairs}
        return [matched.get(at, 0.0) for at, regions in enumerate(self.targets) if keep(regions)]


def _region_counts(region: str, matching: Matching) -> Counts:
    hits = sum(region in matching.predicted[ours] & matching.targets[theirs] for ours, theirs, _ in matching.pairs)
    return hits, sum(region in each for each in matching.predicted), sum(region in each for each in matching.targets)


def type_counts(type_of: Callable[[RegionSet], str], wanted: str, matching: Matching) -> Counts:
    """A prediction has the type of its target, or else of the target that it fits best."""
    types = [type_of(regions) for regions in matching.targets]
    matched = {ours: theirs for ours, theirs, _ in matching.pairs}
    nearest = [
        matched.get(ours, max(range(len(types)), key=lambda theirs: jaccard(regions, matching.targets[theirs])))
        for ours, regions in enumerate(matching.predicted)
    ]
    hits = sum(overlap >= HIT and types[theirs] == wanted for _, theirs, overlap in matching.pairs)
    return hits, sum(types[theirs] == wanted for theirs in nearest), types.count(wanted)


def _bank_counts(type_of: Callable[[RegionSet], str], bank: str, matching: Matching) -> Counts:
    """The predictions, matched afresh with the targets of one bank alone."""
    return Matching.by_jaccard(matching.predicted, [each for each in matching.targets if type_of(each) == bank]).counts


def match_images(trial: Trial, own: Sequence[Sets], fixed: Sets, targets: Sequence[Units] = ()) -> Outputs[Matching]:
    """An image without targets is left out, with its predictions."""

    def match(sets: Sets, expected: Units) -> Matching:
        return Matching.by_jaccard(sets if expected else [], [target.regions for target in expected])

    return judged(match, trial.with_controls(own, fixed), targets or trial.set_targets)


def f1_row(
    trial: Trial, name: str, matchings: Outputs[Matching], count: Callable[..., Counts] = _COUNTS, **fields: Any
) -> ScoreRow:
    return trial.f1(name, judged(count, matchings), counted="targets", **fields)


def overall_rows(trial: Trial, matchings: Outputs[Matching], iou: str, headline: str | None) -> Iterator[ScoreRow]:
    counts, targets = judged(_COUNTS, matchings), sum(map(len, trial.set_targets))
    yield f1_row(trial, "F1@0.5", matchings, headline=headline)
    yield from trial.precision_recall("@0.5", counts, targets, counted="targets")
    for name, keep in (
        (iou, lambda regions: True),
        (f"{iou}, single-region targets", lambda regions: len(regions) == 1),
        (f"{iou}, multi-region targets", lambda regions: len(regions) > 1),
    ):
        yield trial.mean(name, partial(Matching.overlaps, keep=keep), matchings, counted="targets")
    ratios = {column: ratio(*np.transpose(each)[1:]) for column, each in counts.items()}
    yield trial.row("Predicted units for each target", ratios, targets, counted="targets", better=None)


def region_sets(trial: Trial) -> Iterator[ScoreTable]:
    sets = [[unit.members for unit in prediction.units] for prediction in trial.predictions]
    if not any(sets) and not trial.observations:
        yield trial.table("region-sets", "Region sets", unavailable=NO_UNITS)
        return
    matchings = match_images(trial, sets, trial.fixed_sets)
    note = "Against the corpus's sets, which are rule-derived where its reports were linked by `radcarve prepare`."
    rows: Iterable[ScoreRow] = overall_rows(trial, matchings, "Set IoU", headline="Region-set F1@0.5")
    yield trial.table("region-sets", "Region sets", rows, note, _describe(trial.fixed_sets), _ONE_LIST)
    yield _abnormal(trial, sets)
    counters = {bank: partial(type_counts, trial.type_of, bank) for bank in get_args(Bank)}
    rows = [f1_row(trial, f"{bank.capitalize()} sets", matchings, count) for bank, count in counters.items()]
    yield trial.table("region-sets-by-type", "Region-set F1@0.5 by composition type", rows, _ONE_LIST)
    yield trial.table("region-sets-by-bank", "Region-set F1@0.5 by bank", _by_bank(trial, sets), _ONE_LIST)
    unavailable = None if trial.observations else NEEDS_MODEL
    yield trial.table("region-sets-by-layer", "Region-set F1@0.5 by layer", _by_layer(trial), unavailable=unavailable)
    rows = [
        f1_row(trial, region.capitalize(), matchings, partial(_region_counts, region))
        for region in REGIONS
        if any(region in regions for one in matchings["system"] for regions in (*one.predicted, *one.targets))
    ]
    yield trial.table("region-sets-by-region", "Membership F1 by region", rows, _ONE_LIST)


def _abnormal(trial: Trial, sets: Sequence[Sets]) -> ScoreTable:
    """Normal reports are alike, so a fixed list does well on them. The abnormal ones show what the planner sees."""
    reference = trial.reference
    training = (sample for sample in trial.cohort.train if (truth := reference.truth(sample)) and not truth.normal)
    best = fixed_sets([targets for sample in training if (targets := trial.cohort.targets_of(sample))])
    pairs = zip(trial.set_targets, reference.truths, strict=True)
    kept = [each if truth and not truth.normal else [] for each, truth in pairs]

    def row(images: str, fixed: Sets, headline: str | None = None) -> ScoreRow:
        matchings = match_images(trial, sets, fixed, kept)
        return f1_row(trial, f"F1@0.5, against the best list for {images} images", matchings, headline=headline)

    rows = [row("abnormal", best, "Region-set F1@0.5, abnormal images"), row("all", trial.fixed_sets)]
    note = f"Images that are not normal by {reference.name}."
    return trial.table("region-sets-abnormal", "Region sets of abnormal images", rows, note, _describe(best))


def _describe(sets: Sets) -> str:
    listed = "; ".join("{" + ", ".join(ordered(regions)) + "}" for regions in sets)
    return f"The fixed list: {listed}." if sets else ""


def _by_bank(trial: Trial, sets: Sequence[Sets]) -> Iterator[ScoreRow]:
    """A set's bank is its query's. A system without banks has each set put in the bank of its composition."""
    banks = [list(observation.banks) for observation in trial.observations]
    if not banks or any("pool" in each for each in banks):
        banks = [list(map(trial.type_of, each)) for each in sets]
    for bank in get_args(Bank):
        own = [
            [regions for regions, owner in zip(each, owners, strict=True) if owner == bank]
            for each, owners in zip(sets, banks, strict=True)
        ]
        fixed = [regions for regions in trial.fixed_sets if trial.type_of(regions) == bank]
        count = partial(_bank_counts, trial.type_of, bank)
        yield f1_row(trial, f"{bank.capitalize()} bank", match_images(trial, own, fixed), count)


def _by_layer(trial: Trial) -> Iterator[ScoreRow]:
    for layer in range(max((len(each.layers) for each in trial.observations), default=0)):
        sets = [list(map(frozenset, each.layers[layer])) if each.layers else [] for each in trial.observations]
        yield f1_row(trial, f"Layer {layer + 1}", match_images(trial, sets, trial.fixed_sets))


def binding(trial: Trial) -> list[ScoreTable]:
    own = [[Target(unit.members, (unit.text,)) for unit in prediction.units] for prediction in trial.predictions]
    if not any(own):
        return [trial.table("binding", "Binding", unavailable=NO_UNITS)]
    units = trial.with_controls(own, fixed_units(trial.cohort.training_targets, trial.fixed_sets))

    def table(name: str, affinity: Affinity | str, note: str = "") -> ScoreTable:
        id, title = f"binding-{name.lower()}", f"Binding, with {name} as the affinity"
        if isinstance(affinity, str):
            return trial.table(id, title, unavailable=affinity)
        matchings: dict[Column, list[Matching]] = {column: [] for column in units}
        for at in track(range(0, len(own), _IMAGES_AT_A_TIME), f"Matching by {name}"):
            span = slice(at, at + _IMAGES_AT_A_TIME)
            for column, each in units.items():
                matchings[column] += match_by_text(each[span], trial.set_targets[span], affinity)
        return trial.table(id, title, overall_rows(trial, matchings, "Binding IoU", headline=None), note)

    note = "The paper's affinity is CXRFEScore, so these are not comparable with it."
    return [table("CXRFEScore", trial.scorers.cxrfe), table("BERTScore", trial.scorers.bert_score, note)]


def match_by_text(predicted: Sequence[Units], expected: Sequence[Units], affinity: Affinity) -> list[Matching]:
    """For each image, the one-to-one matching with the most affinity. There is no threshold."""
    images = [(units if targets else [], targets) for units, targets in zip(predicted, expected, strict=True)]
    scores = iter(affinity([(unit.text, each.text) for units, targets in images for unit in units for each in targets]))
    matchings = []
    for units, targets in images:
        matrix = np.array([[next(scores) for _ in targets] for _ in units]).reshape(len(units), len(targets))
        rows, columns = linear_sum_assignment(matrix, maximize=True)
        ours, theirs = [unit.regions for unit in units], [target.regions for target in targets]
        pairs = [(a, b, jaccard(ours[a], theirs[b])) for a, b in zip(rows.tolist(), columns.tolist(), strict=True)]
        matchings.append(Matching(ours, theirs, pairs))
    return matchings
