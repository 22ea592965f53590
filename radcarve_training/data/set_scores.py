"""Matching predicted region sets to targets."""

from collections.abc import Iterable, Sequence

from scipy.optimize import linear_sum_assignment

from radcarve.anatomy.regions import RegionSet, jaccard

HIT = 0.5
"""The set IoU at which a matched pair counts as right."""


def match_sets(predicted: Sequence[RegionSet], targets: Sequence[RegionSet]) -> list[tuple[int, int, float]]:
    """One-to-one by Jaccard. Each pair is a prediction's index, a target's index, and their set IoU."""
    if not predicted or not targets:
        return []
    overlaps = [[jaccard(regions, target) for target in targets] for regions in predicted]
    rows, columns = linear_sum_assignment(overlaps, maximize=True)
    return [(row, column, overlaps[row][column]) for row, column in zip(rows.tolist(), columns.tolist(), strict=True)]


def set_f1(images: Iterable[tuple[Sequence[RegionSet], Sequence[RegionSet]]]) -> float:
    """F1@0.5, pooled over images, each given as its predicted sets and its targets."""
    hits = total = 0
    for predicted, targets in images:
        hits += sum(overlap >= HIT for _, _, overlap in match_sets(predicted, targets))
        total += len(predicted) + len(targets)
    return 2 * hits / max(total, 1)
