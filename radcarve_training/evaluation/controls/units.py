"""The best fixed list of units."""

from collections import Counter
from collections.abc import Sequence
from itertools import combinations

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.feature_extraction.text import TfidfVectorizer

from radcarve.anatomy.regions import RegionSet, jaccard
from radcarve_training.data.set_scores import HIT
from radcarve_training.data.supervision import Target
from radcarve_training.evaluation.bootstrap import Array
from radcarve_training.evaluation.controls.search import climb

_SETS, _BLENDED, _TEXTS_A_SET, _BINDING_IMAGES = 30, 8, 3, 400


def fixed_sets(images: Sequence[Sequence[Target]]) -> list[RegionSet]:
    """For F1@0.5. A set between two common ones can hit either, so unions and intersections are tried as well."""
    counts = Counter(target.regions for targets in images for target in targets)
    common = [regions for regions, _ in counts.most_common(_SETS)]
    blends = [blend for a, b in combinations(common[:_BLENDED], 2) for blend in (a | b, a & b) if blend]
    candidates, column = list(dict.fromkeys(common + blends)), {regions: at for at, regions in enumerate(counts)}
    overlaps = np.array([[jaccard(candidate, regions) for regions in counts] for candidate in candidates])
    columns = Counter(tuple(sorted(column[target.regions] for target in targets)) for targets in images)
    return [candidates[at] for at in _best_rows(overlaps, overlaps, columns)]


def fixed_units(images: Sequence[Sequence[Target]], sets: Sequence[RegionSet]) -> list[Target]:
    """For binding F1@0.5, from these sets and the commonest ones, each with the commonest texts that it would hit.

    The search matches texts by TF-IDF, since a neural affinity over the training split would take far longer.
    """
    counts = Counter(target for targets in images for target in targets)
    if not counts:
        return []
    common = Counter(target.regions for target in counts.elements()).most_common(_BLENDED)
    candidates = []
    for regions in dict.fromkeys([*sets, *(regions for regions, _ in common)]):
        near = (target for target, _ in counts.most_common() if jaccard(target.regions, regions) >= HIT)
        texts = list(dict.fromkeys(target.statements for target in near))[:_TEXTS_A_SET]
        candidates += [Target(regions, statements) for statements in texts]
    images = images[:_BINDING_IMAGES]
    column = {target: at for at, target in enumerate(dict.fromkeys(each for targets in images for each in targets))}
    words = TfidfVectorizer(token_pattern=r"\w+|\S").fit([target.text for target in column])
    ours, theirs = (words.transform([target.text for target in side]) for side in (candidates, column))
    overlaps = np.array([[jaccard(each.regions, target.regions) for target in column] for each in candidates])
    columns = Counter(tuple(column[target] for target in targets) for targets in images)
    return [candidates[at] for at in _best_rows((ours @ theirs.T).toarray(), overlaps, columns)]


def _best_rows(affinity: Array, overlaps: Array, images: Counter[tuple[int, ...]]) -> tuple[int, ...]:
    """The candidates (rows) with the best F1 over images, each of which is given as its targets' columns."""
    hit = (overlaps >= HIT).tolist()
    flat = [column for columns in images for column in columns]
    spread, ends = affinity[:, flat] if flat else affinity, np.cumsum([len(columns) for columns in images]).tolist()
    targets = sum(len(columns) * count for columns, count in images.items())

    def f1(rows: tuple[int, ...]) -> float:
        chosen, hits = spread[list(rows)], 0
        for (columns, count), end in zip(images.items(), ends, strict=True):
            ours, theirs = linear_sum_assignment(chosen[:, end - len(columns) : end], maximize=True)
            hits += count * sum(hit[rows[a]][columns[b]] for a, b in zip(ours.tolist(), theirs.tolist(), strict=True))
        return 2 * hits / (len(rows) * images.total() + targets)

    return climb(range(len(affinity)), f1)
