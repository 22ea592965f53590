"""The sets that stand in for a pair's own in the intervention protocol."""

import random
from collections.abc import Iterator
from dataclasses import dataclass

from radcarve.anatomy.pruning import RULES
from radcarve.anatomy.regions import RegionSet, ordered
from radcarve_training.data.supervision import Target
from radcarve_training.evaluation.cohort import Cohort, digest

RANDOM_SETS = 5


@dataclass(frozen=True)
class Intervention:
    pair: Target
    singles: list[RegionSet]
    left_out: list[RegionSet]
    random: list[RegionSet]
    """Empty when too few unrelated regions are well localised."""


def interventions(cohort: Cohort, image: int, localised: RegionSet, seed: int) -> Iterator[Intervention]:
    """One for each well-localised multi-region pair of the image."""
    ties = [{rule.child, rule.parent} for rule in cohort.rules or RULES if rule.kind == "direct"]
    for pair in cohort.pairs[image]:
        members = ordered(pair.regions)
        if len(members) < 2 or not pair.regions <= localised:
            continue
        unrelated = ordered(localised.difference(members, *(tie for tie in ties if tie & pair.regions)))
        rng = random.Random(digest(seed, cohort.frontals[image].id, members))
        draws = RANDOM_SETS if len(unrelated) >= len(members) else 0
        yield Intervention(
            pair,
            singles=[frozenset({member}) for member in members],
            left_out=[pair.regions - {member} for member in members],
            random=[frozenset(rng.sample(unrelated, len(members))) for _ in range(draws)],
        )
