import pytest

from label_app.queue.ranking import best
from label_app.store.drafts import Profile

UP, DOWN, ACROSS = (0, 1), (0, -1), (1, 0)


def profile(edema, fracture=0.0, appearance=UP):
    return Profile.of({"edema": edema, "fracture": fracture}, appearance)


def test_uncertainty_takes_the_least_sure_and_a_hunt_the_likeliest():
    free = {"clear": profile(0.01), "unsure": profile(0.5, 0.4), "sure": profile(0.95)}
    assert (best(free, []), best(free, [], "edema"), best(free, [], "fracture")) == ("unsure", "sure", "unsure")
    assert best(free, [], "cavity") == "unsure"


@pytest.mark.parametrize("finding", [None, "edema"])
def test_a_study_like_one_that_is_taken_gives_way(finding):
    free = {"twin": profile(0.5), "other": profile(0.3, appearance=DOWN), "dull": profile(0.001, appearance=ACROSS)}
    assert best(free, [], finding) == "twin"
    assert best(free, [profile(0.5, appearance=(0.05, 1))], finding) == "other"


def test_drafts_without_an_appearance_or_of_another_encoder_are_still_ranked():
    taken = [profile(0.5), profile(0.5, appearance=()), profile(0.5, appearance=(1, 2, 3))]
    assert best({"new": profile(0.1, appearance=DOWN), "old": profile(0.5, appearance=())}, taken) == "old"
    assert best({"dull": profile(0.1, appearance=()), "old": profile(0.5, appearance=())}, taken) == "old"


def test_a_model_without_a_head_goes_by_its_planner():
    assert best({"sure": Profile.of({}, UP, 0.2), "unsure": Profile.of({}, DOWN, 3.0)}, []) == "unsure"
