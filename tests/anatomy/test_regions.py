from collections import Counter

import pytest

from radcarve.anatomy.pruning import DIFFICULT, RULES, bank_of, prune
from radcarve.anatomy.regions import INDEX, REGIONS, check_region, opposite, side_of


def test_regions_are_in_rgrg_order():
    assert len(set(REGIONS)) == 29
    landmarks = ["right lung", "right hemidiaphragm", "left lung", "trachea", "cardiac silhouette", "abdomen"]
    assert [INDEX[region] for region in landmarks] == [0, 7, 8, 16, 24, 28]


def test_the_right_atrium_has_no_side():
    assert side_of("right atrium") is None
    assert opposite("right atrium") == "right atrium"
    assert opposite("left clavicle") == "right clavicle"
    assert Counter(map(side_of, REGIONS)) == {"right": 9, "left": 9, None: 11}


def test_a_misspelt_region_gets_a_suggestion():
    assert check_region(" Left  Lung") == "left lung"
    with pytest.raises(ValueError, match="did you mean 'cardiac silhouette'"):
        check_region("cardiac silhuette")


def test_the_rules_have_the_papers_totals():
    assert Counter(rule.kind for rule in RULES) == {"direct": 13, "ancestor": 4, "overlap": 4}


@pytest.mark.parametrize(
    ("regions", "pruned"),
    [
        ({"left lung", "left lower lung zone"}, {"left lower lung zone"}),
        ({"right lung", "left lower lung zone"}, {"right lung", "left lower lung zone"}),
        ({"mediastinum", "upper mediastinum", "svc"}, {"svc"}),
        ({"cardiac silhouette", "upper mediastinum"}, {"cardiac silhouette", "upper mediastinum"}),
    ],
)
def test_pruning(regions, pruned):
    assert prune(frozenset(regions)) == pruned


def test_pruning_has_no_transitive_closure():
    direct = [rule for rule in RULES if rule.kind == "direct"]
    assert prune(frozenset({"svc", "mediastinum"}), direct) == {"svc", "mediastinum"}


def test_banks():
    assert len(DIFFICULT) == 12
    assert bank_of(frozenset({"right lung", "spine"})) == "broad"
    assert bank_of(frozenset({"right lung", "trachea"})) == "cross"
    assert bank_of(frozenset({"svc", "trachea"})) == "specific"
