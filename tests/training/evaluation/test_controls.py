from functools import partial
from itertools import combinations

import numpy as np
import pytest

from radcarve.scoring.statistics import Tally
from radcarve_training.data.supervision import Target
from radcarve_training.evaluation.cohort import box_iou
from radcarve_training.evaluation.controls import (
    TextSearch,
    best_box,
    best_for_example_f1,
    best_for_micro_f1,
    fixed_sets,
)
from radcarve_training.evaluation.overlap import bleu_metric, rouge_metric

REPORTS = [
    "The heart is normal. The lungs are clear.",
    "The heart is normal. No effusion. The lungs are clear.",
    "The heart is normal. Old rib injury.",
    "A bent spine. The lungs are clear.",
]


@pytest.mark.parametrize("seed", range(5))
def test_no_list_of_findings_beats_the_fixed_one(seed):
    rng = np.random.default_rng(seed)
    rates = rng.random(5) * 0.6
    images = [
        frozenset(name for name, rate in zip("abcde", rates, strict=True) if rng.random() < rate) for _ in range(40)
    ]

    def f1(said):
        return 2 * sum(len(said & each) for each in images) / sum(len(said) + len(each) for each in images)

    assert f1(best_for_micro_f1([(None, each) for each in images])[None]) == max(
        f1(set(each)) for size in range(6) for each in combinations("abcde", size)
    )


def test_example_f1_has_its_own_best_labels():
    key = frozenset()
    assert best_for_example_f1([(key, frozenset("a"))] * 3 + [(key, frozenset("bcd"))] * 2) == {key: {"a"}}


@pytest.mark.parametrize(
    ("fast", "metric"),
    [*((partial(TextSearch.bleu, order=n), bleu_metric(n)) for n in (1, 4)), (TextSearch.rouge_l, rouge_metric())],
)
def test_the_search_scores_as_the_package_does_and_beats_every_whole_report(fast, metric):
    def real(text):
        return Tally(metric.statistics([(text, reference) for reference in REPORTS]), metric.formula).value

    search, text = TextSearch(REPORTS, sentences=10), "The lungs are clear. The heart is big, the spine is normal."
    assert fast(search, search.encode(text)) == pytest.approx(real(text))
    assert real(search.best(fast)) >= max(map(real, REPORTS))


def test_the_fixed_list_may_hold_a_set_that_no_report_has():
    first, second = frozenset({"spine", "trachea"}), frozenset({"spine", "carina"})
    (chosen,) = fixed_sets([[Target(first, ("One.",))], [Target(second, ("Two.",))]])
    assert chosen in (first | second, first & second)


def test_the_fixed_box_beats_the_mean_box():
    boxes = np.array([[0.1, 0.1, 0.4, 0.8]] * 4 + [[0.3, 0.3, 0.9, 1.0]])
    assert box_iou(best_box(boxes), boxes).mean() > box_iou(boxes.mean(axis=0), boxes).mean() + 0.1
