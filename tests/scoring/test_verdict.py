"""A wrong "better" is the worst outcome, so most of these are ways in which a new model must not earn one."""

import random

import pytest
from sklearn.metrics import cohen_kappa_score

from radcarve.language.vocabulary import load_vocabulary
from radcarve.scoring.verdict import Case, Draft, Limits, judge

HEART, AIR, FLUID = "cardiomegaly", "pneumothorax", "pleural effusion"


def verdict(*groups):
    """Each group is a count of patients, then the findings of their reports, of the old drafts and of the new ones."""

    def draft(findings):
        return findings if isinstance(findings, Draft) else Draft(sided(findings))

    def sided(findings):
        return findings if isinstance(findings, dict) else dict.fromkeys(findings)

    rows = [row for count, *row in groups for _ in range(count)]
    return judged([Case(str(at), sided(told), draft(old), draft(new)) for at, (told, old, new) in enumerate(rows)])


def judged(cases):
    return judge(cases, load_vocabulary(), Limits(urgent=(AIR,), wrong_denials=0.15))


NORMAL, GAIN, BOTH = (100, [], [], []), (40, [HEART], [], [HEART]), (10, [HEART], [HEART], [HEART])


def test_a_clear_gain_is_better_and_its_reverse_is_worse():
    better = verdict(NORMAL, GAIN, BOTH)
    assert better.verdict == "better" and verdict(NORMAL, BOTH, (40, [HEART], [HEART], [])).verdict == "worse"
    assert better.kappa.old.value == pytest.approx(cohen_kappa_score([0] * 100 + [1] * 50, [0] * 140 + [1] * 10))


@pytest.mark.parametrize(
    "groups", [[], [NORMAL], [NORMAL, BOTH], [NORMAL, (9, *GAIN[1:])], [NORMAL, BOTH, (5, *GAIN[1:])]]
)
def test_equal_models_and_small_counts_are_undecided(groups):
    assert verdict(*groups).verdict == "undecided"


def test_one_patients_many_images_count_once():
    cases = [Case(str(at), {HEART: None} if at < 12 else {}, Draft({}), Draft({})) for at in range(60)]
    assert judged([*cases, *[Case("0", {HEART: None}, Draft({}), Draft({HEART: None}))] * 50]).verdict == "undecided"


def test_a_model_that_ignores_the_image_gains_f1_and_no_verdict():
    rng, cases = random.Random(0), []
    for at in range(300):
        told, old, new = (dict.fromkeys([HEART] * (rng.random() < rate)) for rate in (0.4, 0.1, 0.9))
        cases.append(Case(str(at), told, Draft(old), Draft(new)))
    found = judged(cases)
    assert (found.f1.standing, found.verdict) == ("better", "undecided")


@pytest.mark.parametrize(
    ("cost", "harm"),
    [
        ([(12, [FLUID], [FLUID], []), (3, [FLUID], [FLUID], [FLUID])], "is worse at pleural effusion"),
        ([(8, [AIR], [AIR], []), (8, [AIR], [AIR], [AIR]), (20, [], [AIR], [])], "misses pneumothorax more often"),
        ([(12, [FLUID], [], Draft({}, frozenset([FLUID])))], "denies more of the reported findings"),
        (
            [(8, {FLUID: "left"}, [], {FLUID: "right"}), (12, *[{FLUID: "left"}] * 3), (9, [FLUID], [], [FLUID])],
            "gives the wrong side more often",
        ),
    ],
)
def test_a_gain_that_costs_something_else_is_not_better(cost, harm):
    found = verdict(NORMAL, GAIN, GAIN, BOTH, *cost)
    assert (found.kappa.standing, found.harms, found.verdict) == ("better", (harm,), "undecided")


@pytest.mark.parametrize(("side", "found", "false"), [("left", 1, 0), (None, 1, 0), ("right", 0, 1), ("both", 1, 1)])
def test_a_wrong_side_is_missed_and_false(side, found, false):
    figures = verdict((1, {"opacity": "left"}, [], {"atelectasis": side}))
    assert (figures.found.new.hits, figures.false.new.hits) == (found, false)


def test_a_finding_that_the_report_leaves_open_is_not_false():
    assert judged([Case("a", {}, Draft({}), Draft({HEART: None}), frozenset([HEART]))]).false.new.total == 0
