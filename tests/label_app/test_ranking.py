"""Which study the queue gives next, and the weights that undo its preference."""

from itertools import islice

import numpy as np
import pytest

from label_app.learning.weights import weights
from label_app.queue.ranking import Candidate, best_first
from label_app.store.drafts import Profile

UP, DOWN, ACROSS = (0, 1), (0, -1), (1, 0)


def profile(edema, fracture=0.0, appearance=UP):
    return Profile.of({"edema": edema, "fracture": fracture}, appearance)


def label(profile, findings):
    return Candidate(profile, "labelled", findings)


def strangers(profiles):
    return {study: Candidate(each, study) for study, each in profiles.items()}


def best(free, labelled=(), held=(), hunted=None):
    return next(best_first(strangers(free), [*labelled, *(Candidate(each, "held") for each in held)], hunted))


@pytest.mark.parametrize(("known", "wanted"), [("edema", "fracture"), ("fracture", "edema")])
def test_the_default_seeks_the_finding_that_the_model_misses(known, wanted):
    free = {"clear": profile(0.01, 0.01, ()), "edema": profile(0.5, 0, ()), "fracture": profile(0, 0.5, ())}
    labelled = [label(Profile.of({known: 0.9, wanted: 0.05}, ()), {name}) for name in (known, wanted) * 3]
    assert best(free, labelled) == wanted
    assert best(free, labelled, hunted=known) == known


def test_a_finding_that_the_model_does_not_score_is_sought_by_its_look():
    free = {"unlike": profile(0.1, appearance=(0.3, -1)), "like": profile(0.1, appearance=(0.6, 1))}
    labelled = [label(profile(0.1, appearance=UP), {"cavity"})] * 5 + [label(profile(0.1, 0, DOWN), set())] * 5
    assert best(free, labelled) == best(free, labelled, hunted="cavity") == "like"


@pytest.mark.parametrize("finding", [None, "edema"])
def test_a_study_like_one_that_is_held_gives_way(finding):
    free = {"twin": profile(0.5), "other": profile(0.3, appearance=DOWN), "dull": profile(0.001, appearance=ACROSS)}
    assert best(free, hunted=finding) == "twin"
    assert best(free, held=[profile(0.5, appearance=(0.05, 1))], hunted=finding) == "other"


def test_a_further_film_of_a_patient_gives_way():
    films = {"first": (0.5, "a"), "second": (0.45, "a"), "other": (0.3, "b"), "dull": (0.01, "c")}
    free = {study: Candidate(profile(edema, appearance=()), who) for study, (edema, who) in films.items()}
    taken = [Candidate(profile(0.1, appearance=()), "d")]
    assert list(best_first(free, taken)) == ["first", "other", "second", "dull"]
    assert next(best_first(free, [Candidate(profile(0.1, appearance=()), "a")])) == "other"


def test_a_finding_seen_once_does_not_outweigh_one_that_is_often_missed():
    blind = profile(0.2, 0.2, ())
    labelled = [label(blind, {"edema"})] * 8 + [label(blind, {"fracture"})]
    free = {"edema": profile(0.2, 0, ()), "fracture": profile(0, 0.4, ())}
    assert best(free, labelled) == "edema"


def test_drafts_without_an_appearance_or_of_another_encoder_are_still_ranked():
    held = [profile(0.5), profile(0.5, appearance=()), profile(0.5, appearance=(1, 2, 3))]
    assert best({"new": profile(0.1, appearance=DOWN), "old": profile(0.5, appearance=())}, held=held) == "old"
    assert best({"dull": profile(0.1, appearance=()), "old": profile(0.5, appearance=())}, held=held) == "old"


def test_a_model_without_a_head_goes_by_its_planner():
    assert best({"sure": Profile.of({}, UP, 0.2), "unsure": Profile.of({}, DOWN, 3.0)}) == "unsure"


def test_weights_undo_an_enrichment_and_leave_a_random_choice_alone():
    rng = np.random.default_rng(0)
    sick = rng.random(1000) < 0.1
    looks = rng.normal(size=(1000, 30)) + 3 * np.outer(sick, np.eye(30)[0])
    profiles = {str(at): profile(1 / (1 + np.exp(4 - 1.5 * look[0])), 0, look) for at, look in enumerate(looks)}

    def shares(labelled):
        weight, truth = weights(profiles, labelled), sick[list(map(int, labelled))]
        return truth.mean(), np.average(truth, weights=[weight[study] for study in labelled])

    plain, weighted = shares(
        [*dict.fromkeys([*islice(best_first(strangers(profiles), []), 80), *islice(profiles, 80)])]
    )
    assert plain > 0.4 and weighted == pytest.approx(sick.mean(), abs=0.07)
    plain, weighted = shares(list(profiles)[:160])
    assert weighted == pytest.approx(plain, abs=0.04)
    assert set(weights(profiles, profiles).values()) == {1} and weights(profiles, []) == {}
