"""Each ablation, as a change to a recipe's `model`."""

from typing import Any

SWITCHES: dict[str, dict[str, Any]] = {
    "no-set-binding": {"generator": {"set_binding": False}},
    "no-pruning": {"rules": []},
    "no-refinement": {"planner": {"refinement": False}},
    "no-banks": {"planner": {"banks": False}},
    "hybrid": {"rules": []},  # With the full model's generator, through `generator_from`.
    "merged-overlaps": {"generator": {"set_binding": False, "merge_overlaps": True}},
    "no-placing": {"evidence": {"place_hidden": False}},
    "no-set-token": {"generator": {"set_token": False}},
    "no-local-fusion": {"generator": {"local_fusion": False}},
    **{
        "banks-{}-{}-{}".format(*queries): {"planner": {"queries": queries}}
        for queries in ((4, 2, 2), (12, 2, 2), (10, 1, 1), (6, 3, 3))
    },
}
MAIN = tuple(SWITCHES)[:4]
PUBLISHED_LOSS = {
    "no-set-binding": 0.073,
    "no-pruning": 0.052,
    "no-refinement": 0.054,
    "no-banks": 0.035,
    "hybrid": 0.010,
}
"""What each ablation lost in the paper, in CheXbert micro-14 F1 on Chest ImaGenome."""
