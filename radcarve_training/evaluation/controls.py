"""The best boxes, findings, region sets, units and texts that ignore the image, chosen on the training split."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cache
from itertools import combinations, islice
from typing import TypeVar

import numpy as np
from rapidfuzz.distance import LCSseq
from rapidfuzz.process import cdist
from scipy.optimize import linear_sum_assignment, minimize
from sklearn.feature_extraction.text import TfidfVectorizer

from radcarve.anatomy.regions import RegionSet, jaccard
from radcarve.language.sentences import split_sentences
from radcarve.scoring.statistics import Array
from radcarve_training.data.sample import Sample
from radcarve_training.data.set_scores import HIT
from radcarve_training.data.supervision import Target
from radcarve_training.evaluation.cohort import Boxes, as_fractions, box_iou, size_of
from radcarve_training.evaluation.overlap import METEOR_ALPHA, bleu, tokens

T = TypeVar("T", bound=Hashable)


def climb(candidates: Sequence[T], score: Callable[[tuple[T, ...]], float]) -> tuple[T, ...]:
    """Grow a list of candidates while that raises the score; then drop or replace one, and go on until nothing does."""
    score = cache(score)

    def insertions(items: tuple[T, ...]) -> Iterator[tuple[T, ...]]:
        new = max(candidates, key=lambda candidate: score((*items, candidate)))
        return ((*items[:at], new, *items[at:]) for at in range(len(items), -1, -1))

    def changes(items: tuple[T, ...]) -> Iterator[tuple[T, ...]]:
        for at in range(len(items)):
            yield items[:at] + items[at + 1 :]
            yield from ((*items[:at], candidate, *items[at + 1 :]) for candidate in candidates)

    best: tuple[T, ...] = ()
    while candidates:
        tops = (max(moves(best), key=score, default=best) for moves in (insertions, changes))
        if (better := next((top for top in tops if score(top) > score(best)), None)) is None:
            break
        best = better
    return best


_IMAGES = 200  # Each is opened for its size.


def fixed_boxes(train: Sequence[Sample]) -> Boxes:
    examples: dict[str, list[Array]] = {}
    for sample in islice((sample for sample in train if sample.boxes), _IMAGES):
        for region, box in as_fractions(sample.boxes, size_of(sample)).items():
            examples.setdefault(region, []).append(box)
    return {region: best_box(np.stack(boxes)) for region, boxes in examples.items()}


def best_box(boxes: Array) -> Array:
    """The mean of (N, 4) boxes, moved to where its mean IoU with them is highest."""
    return minimize(lambda box: -box_iou(box, boxes).mean(), boxes.mean(axis=0), method="Nelder-Mead").x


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
    return chosen


def best_for_example_f1(examples: Sequence[tuple[RegionSet, Labels]]) -> dict[RegionSet, Labels]:
    grouped: dict[RegionSet, Counter[Labels]] = defaultdict(Counter)
    for key, labels in examples:
        grouped[key][labels] += 1

    def best(counts: Counter[Labels]) -> Labels:
        def score(chosen: tuple[str, ...]) -> float:
            return sum(count * example_f1(frozenset(chosen), labels) for labels, count in counts.items())

        return frozenset(climb(sorted(frozenset().union(*counts)), score))

    return {key: best(counts) for key, counts in grouped.items()}


def example_f1(predicted: Labels, expected: Labels) -> float:
    return 2 * len(predicted & expected) / max(len(predicted) + len(expected), 1)


_SETS, _BLENDED, _TEXTS_A_SET, _BINDING_IMAGES = 30, 8, 3, 400


def fixed_sets(images: Sequence[Sequence[Target]]) -> list[RegionSet]:
    """The best list for F1@0.5. A set between two common ones can hit either, so their blends are tried too."""
    counts = Counter(target.regions for targets in images for target in targets)
    common = [regions for regions, _ in counts.most_common(_SETS)]
    blends = [blend for a, b in combinations(common[:_BLENDED], 2) for blend in (a | b, a & b) if blend]
    candidates, column = list(dict.fromkeys(common + blends)), {regions: at for at, regions in enumerate(counts)}
    overlaps = np.array([[jaccard(candidate, regions) for regions in counts] for candidate in candidates])
    columns = Counter(tuple(sorted(column[target.regions] for target in targets)) for targets in images)
    return [candidates[at] for at in _best_rows(overlaps, overlaps, columns)]


def fixed_units(images: Sequence[Sequence[Target]], sets: Sequence[RegionSet]) -> list[Target]:
    """The best units for binding F1@0.5: these sets and the commonest, each with the texts that it would hit most.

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


_ROUGE_REFERENCES, _ROUGE_BETA = 500, 1.2


class TextSearch:
    """Finds the best fixed text, made of the references' commonest sentences.

    A search tries thousands of texts, so it scores them with fast forms of the metrics, on strings that have a
    character for each word. The real metric then chooses among the winners, and gives every figure that is shown.
    """

    def __init__(self, references: Sequence[str], sentences: int) -> None:
        self._characters: dict[str, str] = {}
        self._references = list(map(self.encode, references))
        self._lengths = np.array(list(map(len, self._references)))
        self._holders = Counter(gram for words in self._references for gram in _numbered_grams(words, 4))
        counts = Counter(sentence for text in references for sentence in split_sentences(text))
        self._words = {sentence: self.encode(sentence) for sentence, _ in counts.most_common(sentences)}

    def encode(self, text: str) -> str:
        return "".join(self._characters.setdefault(word, chr(len(self._characters))) for word in tokens(text))

    def best(self, score: Callable[["TextSearch", str], float]) -> str:
        def score_sentences(sentences: tuple[str, ...]) -> float:
            return score(self, "".join(self._words[each] for each in sentences)) if sentences else 0

        return " ".join(climb(list(self._words), score_sentences))

    def bleu(self, words: str, order: int) -> float:
        count = len(self._references)
        guesses = [max(len(words) - size, 0) * count for size in range(order)]
        return float(bleu(np.array([len(words) * count, self._lengths.sum(), *self._matches(words, order), *guesses])))

    def weighted_recall(self, words: str) -> float:
        """METEOR's mean of precision and recall, on exact words alone."""
        written = len(words) * len(self._references)
        return self._matches(words, 1)[0] / (METEOR_ALPHA * self._lengths.sum() + (1 - METEOR_ALPHA) * written)

    def rouge_l(self, words: str) -> float:
        (common,) = cdist([words], self._references[:_ROUGE_REFERENCES], scorer=LCSseq.similarity)
        weight = _ROUGE_BETA**2
        return float(np.mean((1 + weight) * common / (len(words) + weight * self._lengths[:_ROUGE_REFERENCES])))

    def _matches(self, words: str, order: int) -> list[int]:
        """Clipped n-gram matches summed over the references: a gram's k-th use matches in those that have k."""
        matches = [0] * order
        for gram in _numbered_grams(words, order):
            matches[len(gram[0]) - 1] += self._holders.get(gram, 0)
        return matches


def _numbered_grams(words: str, order: int) -> Iterator[tuple[str, int]]:
    grams = Counter(words[at : at + size] for size in range(1, order + 1) for at in range(len(words) - size + 1))
    return ((gram, use) for gram, count in grams.items() for use in range(count))
