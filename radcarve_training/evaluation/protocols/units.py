"""The protocols that match units to targets: region sets on Jaccard, and binding on their text alone."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import get_args

import numpy as np
from scipy.optimize import linear_sum_assignment

from radcarve.anatomy.pruning import Bank
from radcarve.anatomy.regions import REGIONS, RegionSet, jaccard
from radcarve.scoring.statistics import f1, ratio, share
from radcarve.util.progress import track
from radcarve_training.data.set_scores import HIT, match_sets
from radcarve_training.data.supervision import Target
from radcarve_training.evaluation.controls import fixed_sets, fixed_units
from radcarve_training.evaluation.observer import Observation
from radcarve_training.evaluation.reference import Reference
from radcarve_training.evaluation.results import Column, ScoreRow, ScoreTable
from radcarve_training.evaluation.scorers.affinity import Affinity
from radcarve_training.evaluation.scorers.panel import Scorers
from radcarve_training.evaluation.trial import Trial

NO_UNITS = "the predictions have no units"


@dataclass(frozen=True)
class Matching:
    """One image's predicted sets, paired one to one with its targets."""

    predicted: Sequence[RegionSet]
    targets: Sequence[RegionSet]
    pairs: Sequence[tuple[int, int, float]]
    """A prediction's index, a target's index, and their set IoU."""

    @classmethod
    def by_jaccard(cls, predicted: Sequence[RegionSet], targets: Sequence[RegionSet]) -> "Matching":
        return cls(predicted, targets, match_sets(predicted, targets))

    @property
    def counts(self) -> tuple[int, int, int]:
        """Hits, predictions and targets."""
        return sum(overlap >= HIT for *_, overlap in self.pairs), len(self.predicted), len(self.targets)


Matchings = Mapping[Column, Sequence[Matching]]


def match_images(trial: Trial, predicted: Sequence[Sequence[RegionSet]]) -> list[Matching]:
    """An image without targets is left out, with its predictions."""
    return [
        Matching.by_jaccard(sets if targets else [], [target.regions for target in targets])
        for sets, targets in zip(predicted, trial.set_targets, strict=True)
    ]


def f1_row(
    trial: Trial,
    name: str,
    matchings: Matchings,
    count: Callable[[Matching], tuple[int, int, int]] = lambda matching: matching.counts,
    headline: str | None = None,
) -> ScoreRow:
    counts = {column: np.array([count(one) for one in each]).T for column, each in matchings.items()}
    tallies = {column: f1(*each) for column, each in counts.items()}
    return trial.row(name, tallies, counts["system"][2], counted="targets", headline=headline)


def overall_rows(trial: Trial, matchings: Matchings, iou: str, headline: str | None) -> Iterator[ScoreRow]:
    yield f1_row(trial, "F1@0.5", matchings, headline=headline)
    counts = {column: np.array([one.counts for one in each]).T for column, each in matchings.items()}
    targets = counts["system"][2]
    for name, bottom in (("Precision@0.5", 1), ("Recall@0.5", 2)):
        shares = {column: share(each[0], each[bottom]) for column, each in counts.items()}
        yield trial.row(name, shares, targets, counted="targets")
    yield _iou_row(trial, iou, matchings, lambda _: True)
    yield _iou_row(trial, f"{iou}, single-region targets", matchings, lambda regions: len(regions) == 1)
    yield _iou_row(trial, f"{iou}, multi-region targets", matchings, lambda regions: len(regions) > 1)
    ratios = {column: ratio(each[1], each[2]) for column, each in counts.items()}
    yield trial.row("Predicted units for each target", ratios, targets, counted="targets", better=None)


def _iou_row(trial: Trial, name: str, matchings: Matchings, keep: Callable[[RegionSet], bool]) -> ScoreRow:
    counts = [sum(map(keep, one.targets)) for one in matchings["system"]]
    tallies = {
        column: ratio([sum(iou for _, at, iou in one.pairs if keep(one.targets[at])) for one in each], counts)
        for column, each in matchings.items()
    }
    return trial.row(name, tallies, counts, counted="targets")


_ONE_LIST = "The fixed list is the best for the overall F1@0.5, not for each row."

Typing = Callable[[RegionSet], str]


def region_sets(trial: Trial, reference: Reference, observations: Sequence[Observation] | None) -> list[ScoreTable]:
    if not any(prediction.units for prediction in trial.predictions) and observations is None:
        return [trial.table("region-sets", "Region sets", unavailable=NO_UNITS)]
    sets = [[unit.members for unit in prediction.units] for prediction in trial.predictions]
    matchings = _with_controls(trial, sets, trial.fixed_sets)
    note = "Against the corpus's sets, which are rule-derived where its reports were linked by `radcarve prepare`."
    by_type = [
        f1_row(trial, f"{bank.capitalize()} sets", matchings, partial(_type_counts, trial.type_of, bank))
        for bank in get_args(Bank)
    ]
    by_region = [
        f1_row(trial, region.capitalize(), matchings, partial(_membership_counts, region))
        for region in REGIONS
        if any(region in regions for one in matchings["system"] for regions in (*one.predicted, *one.targets))
    ]
    overall = list(overall_rows(trial, matchings, "Set IoU", headline="Region-set F1@0.5"))
    return [
        trial.table("region-sets", "Region sets", overall, note, _describe(trial.fixed_sets), _ONE_LIST),
        _abnormal(trial, reference, matchings),
        trial.table("region-sets-by-type", "Region-set F1@0.5 by composition type", by_type, _ONE_LIST),
        trial.table(
            "region-sets-by-bank", "Region-set F1@0.5 by bank", list(_by_bank(trial, sets, observations)), _ONE_LIST
        ),
        _by_layer(trial, observations),
        trial.table("region-sets-by-region", "Membership F1 by region", by_region, _ONE_LIST),
    ]


def _abnormal(trial: Trial, reference: Reference, matchings: Matchings) -> ScoreTable:
    """Normal reports are alike, so a fixed list does well on them. The abnormal ones show what the planner sees."""
    training = (sample for sample in trial.cohort.train if (truth := reference.truth(sample)) and not truth.normal)
    best = fixed_sets([targets for sample in training if (targets := trial.cohort.targets_of(sample))])
    kept = [bool(truth and not truth.normal) for truth in reference.truths]

    def row(name: str, fixed: Sequence[RegionSet], headline: str | None = None) -> ScoreRow:
        own = {**matchings, "fixed": match_images(trial, [fixed] * len(kept))}
        only = {
            column: [one if keep else Matching((), (), ()) for one, keep in zip(each, kept, strict=True)]
            for column, each in own.items()
        }
        return f1_row(trial, name, only, headline=headline)

    rows = [
        row("F1@0.5, against the best list for abnormal images", best, "Region-set F1@0.5, abnormal images"),
        row("F1@0.5, against the best list for all images", trial.fixed_sets),
    ]
    note = f"Images that are not normal by {reference.name}."
    return trial.table("region-sets-abnormal", "Region sets of abnormal images", rows, note, _describe(best))


def _describe(sets: Sequence[RegionSet]) -> str:
    listed = "; ".join("{" + ", ".join(name for name in REGIONS if name in regions) + "}" for regions in sets)
    return f"The fixed list: {listed}." if sets else ""


def _with_controls(
    trial: Trial,
    sets: Sequence[Sequence[RegionSet]],
    fixed: Sequence[RegionSet],
) -> Matchings:
    predicted: dict[Column, Sequence[Sequence[RegionSet]]] = {
        "system": sets,
        "fixed": [fixed] * len(sets),
        "other": [sets[donor] for donor in trial.cohort.donors],
    }
    return {column: match_images(trial, each) for column, each in predicted.items()}


def _membership_counts(region: str, matching: Matching) -> tuple[int, int, int]:
    hits = sum(region in matching.predicted[ours] & matching.targets[theirs] for ours, theirs, _ in matching.pairs)
    return hits, sum(region in each for each in matching.predicted), sum(region in each for each in matching.targets)


def _type_counts(type_of: Typing, wanted: str, matching: Matching) -> tuple[int, int, int]:
    """A prediction has the type of its target in the overall matching, or else of the target that it fits best."""
    types = [type_of(regions) for regions in matching.targets]
    matched = {ours: theirs for ours, theirs, _ in matching.pairs}
    nearest = [
        matched.get(ours, max(range(len(types)), key=lambda theirs: jaccard(regions, matching.targets[theirs])))
        for ours, regions in enumerate(matching.predicted)
    ]
    hits = sum(overlap >= HIT and types[theirs] == wanted for _, theirs, overlap in matching.pairs)
    return hits, sum(types[theirs] == wanted for theirs in nearest), types.count(wanted)


def _by_bank(
    trial: Trial, sets: Sequence[Sequence[RegionSet]], observations: Sequence[Observation] | None
) -> Iterator[ScoreRow]:
    """A set's bank is its query's. A system without banks has each set put in the bank of its composition."""
    banks = [[trial.type_of(regions) for regions in each] for each in sets]
    if observations and not any("pool" in observation.banks for observation in observations):
        banks = [list(observation.banks) for observation in observations]

    def counts(bank: str, matching: Matching) -> tuple[int, int, int]:
        targets = [regions for regions in matching.targets if trial.type_of(regions) == bank]
        return Matching.by_jaccard(matching.predicted, targets).counts

    for bank in get_args(Bank):
        own = [
            [regions for regions, owner in zip(each, owners, strict=True) if owner == bank]
            for each, owners in zip(sets, banks, strict=True)
        ]
        fixed = [regions for regions in trial.fixed_sets if trial.type_of(regions) == bank]
        yield f1_row(trial, f"{bank.capitalize()} bank", _with_controls(trial, own, fixed), partial(counts, bank))


def _by_layer(trial: Trial, observations: Sequence[Observation] | None) -> ScoreTable:
    id, title = "region-sets-by-layer", "Region-set F1@0.5 by layer"
    if observations is None:
        return trial.table(id, title, unavailable="it needs a model")
    rows = []
    for layer in range(max(len(observation.layers) for observation in observations)):
        sets = [list(map(frozenset, each.layers[layer])) if each.layers else [] for each in observations]
        rows.append(f1_row(trial, f"Layer {layer + 1}", _with_controls(trial, sets, trial.fixed_sets)))
    return trial.table(id, title, rows)


_IMAGES_AT_A_TIME = 64

Units = Sequence[Target]


def binding(trial: Trial, scorers: Scorers) -> list[ScoreTable]:
    own = [[Target(unit.members, (unit.text,)) for unit in prediction.units] for prediction in trial.predictions]
    if not any(own):
        return [trial.table("binding", "Binding", unavailable=NO_UNITS)]
    units: dict[Column, Sequence[Units]] = {
        "system": own,
        "fixed": [fixed_units(trial.cohort.training_targets, trial.fixed_sets)] * len(own),
        "other": [own[donor] for donor in trial.cohort.donors],
    }

    def table(name: str, affinity: Affinity | str, note: str = "") -> ScoreTable:
        id, title = f"binding-{name.lower()}", f"Binding, with {name} as the affinity"
        if isinstance(affinity, str):
            return trial.table(id, title, unavailable=affinity)
        matchings: dict[Column, list[Matching]] = {column: [] for column in units}
        for at in track(range(0, len(own), _IMAGES_AT_A_TIME), f"Matching by {name}"):
            span = slice(at, at + _IMAGES_AT_A_TIME)
            for column, each in units.items():
                matchings[column] += match_by_text(each[span], trial.set_targets[span], affinity)
        return trial.table(id, title, list(overall_rows(trial, matchings, "Binding IoU", headline=None)), note)

    return [
        table("CXRFEScore", scorers.cxrfe),
        table(
            "BERTScore", scorers.bert_score, "The paper's affinity is CXRFEScore, so these are not comparable with it."
        ),
    ]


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
