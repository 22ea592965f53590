import copy
from dataclasses import replace

import pytest
import torch

from radcarve.anatomy.pruning import DIFFICULT, RULES
from radcarve.anatomy.regions import INDEX, REGIONS
from radcarve.models.planner import Planner, PlannerConfig, Plans
from radcarve.models.units import select_units, to_members, to_set
from radcarve_training.trainers.planner_loss import LossWeights, match, planner_loss

BROAD, CROSS, SPECIFIC = slice(0, 8), slice(8, 10), slice(10, 12)
LUNGS, HEART = frozenset({"right lung", "left lung"}), frozenset({"cardiac silhouette"})
CONFIG = PlannerConfig()


def run(planner, evidence):
    return planner(evidence, evidence.pooled)


def moved(before, after, span):
    return not torch.allclose(before.membership[:, :, span], after.membership[:, :, span], atol=1e-5)


def scramble(evidence, region):
    changed = {name: getattr(evidence, name).clone() for name in ("pooled", "inside", "context")}
    for tensor in changed.values():
        tensor[:, INDEX[region]] = 50 * torch.randn_like(tensor[:, 0])
    return replace(evidence, **changed)


def test_an_undetected_region_cannot_change_any_output(network, evidence):
    planner = network.planner
    assert moved(run(planner, evidence), run(planner, scramble(evidence, "trachea")), SPECIFIC)
    evidence.detected[:, INDEX["trachea"]] = False
    before, after = run(planner, evidence), run(planner, scramble(evidence, "trachea"))
    for name in ("existence", "membership", "states"):
        assert torch.equal(getattr(before, name), getattr(after, name))


def test_an_image_with_no_region_plans_nothing(network, evidence):
    evidence.detected[:] = False
    plans = run(network.planner, evidence)
    assert plans.membership.isfinite().all()
    assert select_units(plans, evidence.detected, CONFIG, RULES) == [[], []]


@pytest.mark.parametrize(
    ("changed", "sees"), [(BROAD, [True, True, False]), (CROSS, [False, True, False]), (SPECIFIC, [False, True, True])]
)
def test_only_cross_queries_see_other_banks(network, evidence, changed, sees):
    other = copy.deepcopy(network.planner)
    other.queries.data[changed] += torch.randn_like(other.queries[changed])
    before, after = run(network.planner, evidence), run(other, evidence)
    assert [moved(before, after, span) for span in (BROAD, CROSS, SPECIFIC)] == sees


def test_specific_queries_read_only_difficult_region_tokens(network, evidence):
    tokens = torch.randn(2, 29, 32)
    easy = torch.tensor([region not in DIFFICULT for region in REGIONS])[:, None]
    before, after = (network.planner.decode(v, evidence) for v in (tokens, tokens + easy * torch.randn_like(tokens)))
    assert [moved(before, after, span) for span in (BROAD, CROSS, SPECIFIC)] == [True, True, False]


def test_refinement_feeds_back_the_weighted_sum_after_each_layer_but_the_last(network, evidence):
    planner, tokens, sums = copy.deepcopy(network.planner), torch.randn(2, 29, 32), []
    evidence.detected[:, 3] = False
    planner.feedback.register_forward_pre_hook(lambda _, inputs: sums.append(inputs[0]))
    plans = planner.decode(tokens, evidence)
    assert len(sums) == len(planner.layers) - 1
    expected = sum(plans.membership[0, 1, 0, r].sigmoid() * tokens[1, r] for r in range(29) if r != 3)
    assert torch.allclose(sums[0][1, 0], expected, atol=1e-4)

    planner.config = planner.config.model_copy(update={"refinement": False})
    plain = planner.decode(tokens, evidence)
    assert torch.equal(plain.membership[0], plans.membership[0])
    assert not torch.allclose(plain.membership[1], plans.membership[1])


def plans_of(sets):
    """Confident logits for one layer of one image, from {query: set}."""
    members = to_members(sets.get(query, frozenset()) for query in range(12))[None, None]
    return Plans(members.any(dim=-1) * 20.0 - 10, members * 20.0 - 10, torch.zeros(1, 12, 4))


def test_selection_drops_undetected_regions_before_it_prunes():
    plans = plans_of({0: {"left lung", "left lower lung zone"}, 1: {"right lung", "right apical zone"}, 2: {"spine"}})
    detected = ~to_members([{"left lower lung zone", "spine"}])
    (units,) = select_units(plans, detected, CONFIG, RULES)
    assert [(unit.query, unit.regions) for unit in units] == [(0, {"left lung"}), (1, {"right apical zone"})]


def test_matching_stays_within_a_bank_and_leaves_out_undetected_targets():
    plans = plans_of({0: {"trachea"}, 3: HEART, 5: LUNGS, 11: {"trachea", "svc"}})
    targets = [LUNGS, frozenset({"trachea"}), HEART, frozenset({"spine"})]
    wanted = match(plans.membership, ~to_members([{"spine"}]), [targets], CONFIG)[0, 0]
    assert {query: to_set(row) for query, row in enumerate(wanted) if row.any()} == {
        3: HEART,
        5: LUNGS,
        11: {"trachea"},
    }


def test_the_loss_is_least_for_the_right_sets_in_any_order():
    def loss(sets):
        detected = torch.ones(1, 29, dtype=torch.bool)
        return planner_loss(plans_of(sets), detected, [[LUNGS, HEART]], CONFIG, LossWeights()).item()

    assert loss({0: LUNGS, 1: HEART}) == pytest.approx(loss({7: LUNGS, 2: HEART}))
    assert loss({0: LUNGS, 1: HEART}) < 0.01
    assert min(loss({0: LUNGS}), loss({0: LUNGS, 8: HEART}), loss({0: LUNGS, 1: HEART, 2: HEART})) > 1


def test_without_banks_every_query_sees_every_other():
    planner = Planner(PlannerConfig(width=8, heads=1, banks=False), 4, 4, 1)
    assert list(planner.heads) == ["pool"]
    assert planner.peers.all() and planner.readable.all()
