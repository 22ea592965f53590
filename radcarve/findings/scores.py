"""The finding head's logits for one image, read as probabilities, calls and regions to review."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import isqrt

import numpy as np
from numpy.typing import NDArray

from radcarve.anatomy.pruning import with_parents
from radcarve.anatomy.regions import INDEX, LUNG_REGIONS, LUNGS, SIDES, Box, RegionSet, Side, opposite, ordered, side_of
from radcarve.findings.calibration import LUNG_ABNORMALITY, Calibration
from radcarve.findings.head import UNSCORED, FindingHead, HeadInput
from radcarve.findings.maps import LesionMap
from radcarve.imaging.preprocess import Frame
from radcarve.language.reading import overlap
from radcarve.language.vocabulary import Vocabulary
from radcarve.models.units import to_set
from radcarve.report.stated import Finding
from radcarve.safety.assessment import Assessment, Call, CallSide, is_lesion

ZONES = ("upper lung zone", "mid lung zone", "lower lung zone")


def nameable(side: CallSide, regions: RegionSet) -> RegionSet:
    """The regions as a sentence can name them: one zone or two that touch, alike on each side, or else the lung."""
    if not regions <= LUNG_REGIONS:
        return regions
    sides = (side,) if side in SIDES else SIDES
    parts = {region.partition(" ")[2] for region in regions}
    zoned = side and parts in ({*ZONES[:2]}, {*ZONES[1:]}, *({zone} for zone in (*ZONES, "apical zone")))
    named = frozenset(f"{each} {part}" for each in sides for part in parts)
    if parts == {"costophrenic angle"} or (zoned and named == regions):
        return named
    return frozenset(f"{each} lung" for each in sides)


@dataclass(frozen=True, eq=False)
class Scores:
    """The finding head's output for one image."""

    logits: NDArray[np.float32]
    """(29, F)"""
    novelty: NDArray[np.float32]
    """(29,)"""
    detected: RegionSet
    calibration: Calibration
    vocabulary: Vocabulary
    maps: Mapping[str, LesionMap] = field(default_factory=dict)
    outside: RegionSet = frozenset()
    """The regions that the image cuts off."""

    def is_focal(self, finding: str) -> bool:
        """Whether the finding lies in one place, and so may have a side."""
        return finding not in self.vocabulary.findings or self.vocabulary.findings[finding].sided

    def sites(self, finding: str, side: Side | None = None) -> RegionSet:
        """The finding's sites that are in the image. One that is not focal, such as low lung volumes, needs all."""
        sites = frozenset(site for site in self.calibration.sites[finding] if side in (None, side_of(site)))
        if self.outside and not self.is_focal(finding) and overlap(sites, self.outside):
            return frozenset()
        return sites - self.outside

    def logit(self, finding: str, regions: RegionSet | None = None) -> float:
        """The logit of the finding anywhere, or in those of its sites that are among the regions."""
        sites = sorted(INDEX[site] for site in self.sites(finding) if regions is None or site in regions)
        column = list(self.calibration.sites).index(finding)
        return float(np.logaddexp.reduce(self.logits[sites, column])) if sites else UNSCORED

    def probability(self, finding: str) -> float:
        return self.calibration.findings[finding].anywhere(self.logit(finding))

    def probabilities_in(self, regions: RegionSet) -> dict[str, float]:
        """The probability of each assessed finding that has a site in, or inside, one of the regions."""
        found = {}
        for finding in self.calibration.assessed:
            sites = self.sites(finding)
            if inside := frozenset(site for site in sites if with_parents(frozenset([site])) & regions):
                anywhere = self.probability(finding)
                in_part = self.calibration.findings[finding].in_part(self.logit(finding, inside))
                found[finding] = anywhere if len(inside) == len(sites) else min(in_part, anywhere)
        return found

    def by_side(self, finding: str) -> tuple[float, float]:
        """The right side's logit and the left's."""
        right, left = (self.logit(finding, self.sites(finding, side)) for side in SIDES)
        return right, left

    def lead(self, finding: str) -> float:
        """The right side's logit less the left's. A side that was not scored gives the other no lead."""
        right, left = self.by_side(finding)
        return right - left if min(right, left) > UNSCORED / 2 else 0.0

    def is_called(self, finding: str) -> bool:
        threshold = self.calibration.findings[finding].threshold
        return threshold is not None and self.probability(finding) >= threshold

    def is_ruled_out(self, finding: str) -> bool:
        """Whether it may be denied, which needs all its sites scored and none cut off."""
        limit, sites = self.calibration.findings[finding].ruled_out, frozenset(self.calibration.sites[finding])
        scored = all(self.logit(finding, frozenset([site])) > UNSCORED / 2 for site in sites)
        return limit is not None and scored and not overlap(sites, self.outside) and self.probability(finding) < limit

    @property
    def detectable(self) -> tuple[str, ...]:
        return self.calibration.assessed

    @property
    def unfamiliarity(self) -> float | None:
        """How unlike the training images the lungs look, where 1 is the most that is still trusted."""
        limit = self.calibration.novelty_threshold
        return max(float(self.novelty[INDEX[lung]]) for lung in LUNGS) / limit if limit else None

    @property
    def is_unfamiliar(self) -> bool:
        return (self.unfamiliarity or 0) > 1

    def unreadable(self) -> RegionSet:
        """The lungs about which the head's silence means nothing: unfamiliar ones, and those with a part unseen."""
        if self.is_unfamiliar:
            return LUNGS  # An unfamiliar image says nothing of which lung is at fault.
        sites = (site for finding in self.calibration.assessed for site in self.sites(finding))
        return with_parents(frozenset(site for site in sites if site not in self.detected)) & LUNGS

    def side(self, finding: str) -> CallSide:
        own, lead = self.calibration.findings[finding], self.lead(finding)
        if own.both_sides is not None and min(self.by_side(finding)) >= own.both_sides:
            return "both"
        if own.side_margin is None or not lead or abs(lead) < own.side_margin:
            return None
        return "right" if lead > 0 else "left"

    def locate(self, finding: str) -> Call:
        """Say no more of where a finding is than its logits support."""
        side, sites = self.side(finding), self.sites(finding)
        if side:
            regions = frozenset[str]().union(*(self._place(finding, each) for each in SIDES if side in (each, "both")))
        else:
            best = max(sorted(sites), key=lambda site: self.logit(finding, frozenset([site, opposite(site)])))
            regions = frozenset([best, opposite(best)])
        regions = nameable(side, regions)
        # Were an undetected member just left out, what remained would point to the other side.
        if not regions <= self.detected and regions <= LUNG_REGIONS:
            regions = with_parents(regions) & LUNGS
        return Call(finding, side, regions, self.probability(finding) < self.calibration.findings[finding].sure)

    def lesion_boxes(self, call: Call) -> list[Box]:
        """The call's boxes, as fractions of the square. A box would claim a side, so a call without one has none."""
        if call.finding not in self.maps or call.side is None:
            return []
        boxes = []
        for side in (each for each in SIDES if call.side in (each, "both")):
            sites = self.sites(call.finding, side)
            named = [INDEX[site] for site in sites if overlap(frozenset([site]), call.regions)]
            boxes += self.maps[call.finding].boxes(named, [INDEX[site] for site in sites], self.calibration.reach.box)
        return boxes

    def findings(self, calls: Sequence[Call], frame: Frame) -> list[Finding]:
        """Each finding's probability and peak, and the regions and boxes of the head's own call for it."""

        def in_source(boxes: Sequence[Sequence[float]]) -> list[list[float]]:
            return frame.to_source(np.reshape(boxes, (-1, 4)) * frame.size).round(1).tolist()

        def finding(name: str) -> Finding:
            fields: dict[str, object] = {"probability": round(self.probability(name), 4)}
            if name in self.maps and self.is_focal(name):
                fields["peak"] = in_source([self.maps[name].peak() * 2])[0][:2]
            if (call := next((call for call in calls if call.finding == name), None)) and call == self.locate(name):
                boxes = [box for box in in_source(self.lesion_boxes(call)) if box[2] > box[0] and box[3] > box[1]]
                fields |= {"regions": ordered(call.regions), "boxes": boxes}
            return Finding.model_validate({"name": name, "status": "undecided", **fields})

        return [finding(name) for name in self.calibration.sites if name != LUNG_ABNORMALITY]

    def assess(self) -> Assessment:
        assessed = self.calibration.assessed
        calls = tuple(self.locate(finding) for finding in assessed if self.is_called(finding))
        # Low lung volumes or a device do not explain a lung that looks abnormal, but a lesion in it does.
        focal = (call.regions for call in calls if is_lesion(call.finding, self.vocabulary))
        explained = with_parents(frozenset[str]().union(*focal)) & LUNGS
        review = self.unreadable() - explained
        if LUNG_ABNORMALITY in self.calibration.findings and self.is_called(LUNG_ABNORMALITY) and not explained:
            abnormal = self.locate(LUNG_ABNORMALITY).regions
            review = review | (with_parents(abnormal) & LUNGS) if review else abnormal
        ruled_out = frozenset(filter(self.is_ruled_out, assessed)) - {call.finding for call in calls}
        return Assessment(
            calls, review & self.detected, frozenset() if self.is_unfamiliar else ruled_out, has_head=True
        )

    def _place(self, finding: str, side: Side) -> RegionSet:
        """The fewest of a side's sites that hold nearly all of its odds."""
        sites = self.sites(finding, side)
        ranked = sorted(sorted(sites), key=lambda site: -self.logit(finding, frozenset([site])))
        for count, share in enumerate(self.calibration.reach.zones, 1):
            if self.logit(finding, frozenset(ranked[:count])) - self.logit(finding, sites) >= np.log(share):
                return frozenset(ranked[:count])
        return sites


def read_scores(
    head: FindingHead,
    inputs: HeadInput,
    calibration: Calibration,
    vocabulary: Vocabulary,
    members: Sequence[int | None] | None = None,
) -> list[Scores]:
    """Each image's scores: the whole ensemble's mean, unless `members` names one member for the image."""
    output, novelty, scores = head(inputs), head.novelty(inputs).cpu().numpy(), []
    for at, member in enumerate(members or [None] * len(novelty)):
        chosen, maps = slice(None) if member is None else slice(member, member + 1), {}
        if output.maps is not None and output.cells is not None:
            grids = (each.cpu().numpy() for each in (output.maps[chosen, at].mean(dim=0), output.cells[at].byte()))
            logits, cells = (each.reshape(len(each), isqrt(each.shape[1]), -1) for each in grids)
            maps = {name: LesionMap(*grid) for name, *grid in zip(head.findings, logits, cells, strict=True)}
        logits, detected = output.logits[chosen, at].mean(dim=0).cpu().numpy(), to_set(inputs.boxes[at].any(dim=1))
        scores.append(Scores(logits, novelty[at], detected, calibration, vocabulary, maps))
    return scores
