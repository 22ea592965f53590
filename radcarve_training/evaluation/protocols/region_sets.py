"""The region-set protocol: the planner's sets against the targets, matched on Jaccard."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import get_args

from radcarve.anatomy.banks import Bank
from radcarve.anatomy.regions import REGIONS, RegionSet, jaccard
from radcarve_training.data.set_scores import HIT
from radcarve_training.evaluation.controls.units import fixed_sets
from radcarve_training.evaluation.observation import Observation
from radcarve_training.evaluation.protocols.matching import (
    NO_UNITS,
    Matching,
    Matchings,
    f1_row,
    match_images,
    overall_rows,
)
from radcarve_training.evaluation.reference import Reference
from radcarve_training.evaluation.results import Column, Row, Table
from radcarve_training.evaluation.trial import Trial

_ONE_LIST = "The fixed list is the best for the overall F1@0.5, not for each row."

Typing = Callable[[RegionSet], str]


def region_sets(trial: Trial, reference: Reference, observations: Sequence[Observation] | None) -> list[Table]:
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


def _abnormal(trial: Trial, reference: Reference, matchings: Matchings) -> Table:
    """Normal reports are alike, so a fixed list does well on them. The abnormal ones show what the planner sees."""
    training = (sample for sample in trial.cohort.train if (truth := reference.truth(sample)) and not truth.normal)
    best = fixed_sets([targets for sample in training if (targets := trial.cohort.targets_of(sample))])
    kept = [bool(truth and not truth.normal) for truth in reference.truths]

    def row(name: str, fixed: Sequence[RegionSet], headline: str | None = None) -> Row:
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
) -> Iterator[Row]:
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


def _by_layer(trial: Trial, observations: Sequence[Observation] | None) -> Table:
    id, title = "region-sets-by-layer", "Region-set F1@0.5 by layer"
    if observations is None:
        return trial.table(id, title, unavailable="it needs a model")
    rows = []
    for layer in range(max(len(observation.layers) for observation in observations)):
        sets = [list(map(frozenset, each.layers[layer])) if each.layers else [] for each in observations]
        rows.append(f1_row(trial, f"Layer {layer + 1}", _with_controls(trial, sets, trial.fixed_sets)))
    return trial.table(id, title, rows)
