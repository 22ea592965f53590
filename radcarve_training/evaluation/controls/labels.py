"""The best findings to state for every image, or for every region set."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from radcarve.anatomy.regions import RegionSet
from radcarve_training.evaluation.controls.search import climb

Labels = frozenset[str]
WHOLE_REPORT: RegionSet = frozenset()
"""The key of a text that is not about one region set."""


def best_for_micro_f1(examples: Sequence[tuple[RegionSet, Labels]]) -> dict[RegionSet, Labels]:
    """The exact optimum: taken by falling prevalence, a label helps while its prevalence is over half the F1."""
    sizes = Counter(key for key, _ in examples)
    positives = Counter((key, label) for key, labels in examples for label in sorted(labels))
    chosen: dict[RegionSet, Labels] = defaultdict(frozenset)
    hits, total = 0, positives.total()
    for (key, label), count in sorted(positives.items(), key=lambda item: -item[1] / sizes[item[0][0]]):
        if count / sizes[key] <= hits / total:
            break
        hits, total = hits + count, total + sizes[key]
        chosen[key] |= {label}
    return dict(chosen)


def best_for_example_f1(examples: Sequence[tuple[RegionSet, Labels]]) -> dict[RegionSet, Labels]:
    grouped: dict[RegionSet, Counter[Labels]] = defaultdict(Counter)
    for key, labels in examples:
        grouped[key][labels] += 1

    def best(counts: Counter[Labels]) -> Labels:
        def score(chosen: tuple[str, ...]) -> float:
            return sum(count * example_f1(frozenset(chosen), labels) for labels, count in counts.items())

        return frozenset(climb(sorted(frozenset().union(*counts)), score))

    return {key: best(counts) for key, counts in grouped.items()}


def best_for_reports(examples: Iterable[Labels]) -> Labels:
    return best_for_micro_f1([(WHOLE_REPORT, labels) for labels in examples]).get(WHOLE_REPORT, frozenset())


def example_f1(predicted: Labels, expected: Labels) -> float:
    return 2 * len(predicted & expected) / max(len(predicted) + len(expected), 1)
