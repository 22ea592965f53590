"""The finding head's logits for one image, read as probabilities, calls and regions to review."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp

from radcarve.anatomy.pruning import with_parents
from radcarve.anatomy.regions import INDEX, LUNG_REGIONS, SIDES, RegionSet, Side, opposite, side_of
from radcarve.findings.calibration import LUNG_ABNORMALITY, Calibration
from radcarve.findings.head import UNSCORED
from radcarve.reporting.assessment import Assessment, Call

LUNGS: RegionSet = frozenset(f"{side} lung" for side in SIDES)
_SURE_OF_ZONE = 0.6
"""The share of a finding's odds that one zone must hold to be named."""


@dataclass(frozen=True, eq=False)
class Scores:
    logits: NDArray[np.float32]
    """(29, F)"""
    novelty: NDArray[np.float32]
    """(29,)"""
    detected: RegionSet
    calibration: Calibration

    def logit(self, finding: str, regions: RegionSet | None = None) -> float:
        """Of the finding anywhere, or in those of its sites that are among the regions."""
        sites = [INDEX[site] for site in self.calibration.sites[finding] if regions is None or site in regions]
        return float(logsumexp(self.logits[sites, list(self.calibration.sites).index(finding)])) if sites else -np.inf

    def probability(self, finding: str) -> float:
        return self.calibration.findings[finding].anywhere(self.logit(finding))

    def probabilities_in(self, regions: RegionSet) -> dict[str, float]:
        """Of each assessed finding that has a site in, or inside, one of the regions."""
        found = {}
        for finding in self.calibration.assessed:
            sites = self.calibration.sites[finding]
            if inside := frozenset(site for site in sites if with_parents(frozenset([site])) & regions):
                anywhere = self.probability(finding)
                in_part = self.calibration.findings[finding].in_part(self.logit(finding, inside))
                found[finding] = anywhere if len(inside) == len(sites) else min(in_part, anywhere)
        return found

    def lead(self, finding: str) -> float:
        """The right side's logit less the left's. A side that was not scored gives the other no lead."""
        sites = self.calibration.sites[finding]
        right, left = (self.logit(finding, frozenset(s for s in sites if side_of(s) == side)) for side in SIDES)
        return right - left if min(right, left) > UNSCORED / 2 else 0.0

    def is_called(self, finding: str) -> bool:
        threshold = self.calibration.findings[finding].threshold
        return threshold is not None and self.probability(finding) >= threshold

    def unreadable(self) -> RegionSet:
        """The lungs about which the head's silence means nothing: unfamiliar ones, and those with a part unseen."""
        limit = self.calibration.novelty_threshold
        if limit is not None and any(self.novelty[INDEX[lung]] > limit for lung in LUNGS):
            return LUNGS  # An unfamiliar image says nothing of which lung is at fault.
        sites = (site for finding in self.calibration.assessed for site in self.calibration.sites[finding])
        return with_parents(frozenset(site for site in sites if site not in self.detected)) & LUNGS

    def locate(self, finding: str) -> Call:
        """Say no more of where a finding is than its logits support."""
        margin, lead = self.calibration.findings[finding].side_margin, self.lead(finding)
        side: Side | None = None
        if margin is not None and abs(lead) >= margin:
            side = "right" if lead > 0 else "left"
        sites = [site for site in self.calibration.sites[finding] if side is None or side_of(site) == side]
        places = [frozenset([site] if side else [site, opposite(site)]) for site in sites]
        best = max(places, key=lambda place: self.logit(finding, place))
        share = np.exp(self.logit(finding, best) - self.logit(finding, frozenset(sites)))
        # Were an undetected member just left out, what remained would point to the other side.
        if (share < _SURE_OF_ZONE or not best <= self.detected) and LUNG_REGIONS.issuperset(sites):
            best = with_parents(best) & LUNGS
        return Call(finding, side, best & self.detected or best)

    def assess(self) -> Assessment:
        assessed = self.calibration.assessed
        review: RegionSet = frozenset()
        if LUNG_ABNORMALITY in self.calibration.findings and self.is_called(LUNG_ABNORMALITY):
            review = self.locate(LUNG_ABNORMALITY).regions
        if unreadable := self.unreadable():
            review = unreadable | (with_parents(review) & LUNGS)
        calls = tuple(self.locate(finding) for finding in assessed if self.is_called(finding))
        return Assessment(calls, review & self.detected, frozenset(assessed))
