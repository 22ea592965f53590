"""What the finding head learns from a sample: its labels and lesion boxes, and what a rule reads in its report."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from radcarve.anatomy.pruning import with_parents
from radcarve.anatomy.regions import INDEX, LUNGS, REGIONS, SIDES, RegionSet, opposite, ordered, side_of
from radcarve.findings.calibration import LUNG_ABNORMALITY
from radcarve.findings.head import OPPOSITE
from radcarve.findings.scores import ZONES
from radcarve.language.reading import Mention, read
from radcarve.language.vocabulary import Vocabulary
from radcarve.safety.assessment import CallSide, is_lesion
from radcarve_training.data.sample import Sample

Sites = Mapping[str, Sequence[str]]

_ZONES = ordered(f"{side} {zone}" for side in SIDES for zone in ZONES)
_ZONE_OF = {"apical zone": ZONES[0], "hilar structures": ZONES[1], "costophrenic angle": ZONES[2]}
_UNZONED = ("pneumothorax",)
"""It has a side, but lies round the lung and not in a zone of it."""
_HARMLESS = ("granuloma",)
"""Lung findings that do not count as an abnormality to review."""
_COMMON_SITE = 0.15
"""The share of a finding's mentions that makes a region one of its sites, where its site varies."""
_TOUCHED = 0.1
"""The share of a lesion that puts it in a site."""
_ENOUGH_FOR_NORMAL = 3
"""An image is normal when at least this many findings are known, and none is present."""
BAGS = ("right", "left", None)


@dataclass(frozen=True)
class LesionGrid:
    """One finding's lesion boxes, on the head's grid."""

    shares: NDArray[np.float32]
    """(boxes, G²): the share of each box that is in each patch."""
    cells: NDArray[np.int64]
    """(G²,): each patch's site."""


@dataclass(frozen=True)
class FindingTargets:
    """What the head should say of one image, for each of its F findings."""

    bags: NDArray[np.bool_]
    """(3, 29, F). The finding is in at least one site of each bag that is not empty.

    The bags hold the sites on the right, those on the left, and those for which no side is known.
    """
    closed: NDArray[np.bool_]
    """(F,): the finding is known to be in no site outside its bags."""
    known: NDArray[np.bool_]
    """(F,): the finding is known to be present or absent."""
    mined: NDArray[np.bool_]
    """(F,): a program mined the label from a report that we do not have."""
    heat: Mapping[int, NDArray[np.float32]]
    """For each finding with boxes, the (G, G) share of its lesions that is in each patch."""
    normal: bool
    dissent: NDArray[np.float32]
    """(F,): the share of its readers who disagreed with each label, where several read the image."""

    @property
    def present(self) -> NDArray[np.bool_]:
        return np.asarray(self.bags.any(axis=(0, 1)))

    def side(self, column: int) -> CallSide:
        right, left, _ = self.bags[..., column].any(axis=1)
        return "both" if right and left else "right" if right else "left" if left else None

    def mirrored(self) -> "FindingTargets":
        heat = {column: each[:, ::-1].copy() for column, each in self.heat.items()}
        return replace(self, bags=self.bags[[1, 0, 2]][:, OPPOSITE], heat=heat)


def mentions_of(sample: Sample, vocabulary: Vocabulary) -> dict[str, list[Mention]]:
    """The findings that a sample has, by family. A label overrules the report, and is placed by it where it can be."""
    found = defaultdict(list)
    for statement in sample.statements + sample.impression:
        for mention in read(statement.text, vocabulary).positives:
            found[vocabulary.family_of(mention.finding)].append(mention)
    for name, label in sample.findings.items():
        agreeing = [each for each in found.pop(name, []) if label.side in (None, each.side)]
        if label.present:
            found[name] = agreeing or [Mention(name, "present", label.side, frozenset())]
    return dict(found)


def choose_sites(samples: Iterable[Sample], vocabulary: Vocabulary, min_examples: int) -> dict[str, tuple[str, ...]]:
    """The findings with enough examples, commonest first, and the regions in which to score each."""
    images: Counter[str] = Counter()
    places: dict[str, Counter[str]] = defaultdict(Counter)
    for sample in samples:
        found = {name: each for name, each in mentions_of(sample, vocabulary).items() if name in vocabulary.findings}
        images.update([*found, *([LUNG_ABNORMALITY] if any(is_lesion(name, vocabulary) for name in found) else [])])
        for name, mentions in found.items():
            places[name].update({r for m in mentions for region in m.regions for r in (region, opposite(region))})
    sites = {}
    for name, count in images.most_common():
        finding = vocabulary.findings.get(name)
        if count < min_examples or (finding and finding.fallback):
            continue
        if finding is None or (is_lesion(name, vocabulary) and name not in _UNZONED and set(finding.regions) <= LUNGS):
            sites[name] = _ZONES
        elif finding.has_variable_site:
            common = ordered(region for region, seen in places[name].items() if seen >= _COMMON_SITE * count)
            sites[name] = common or finding.regions
        else:
            sites[name] = finding.regions
    return sites


def targets_of(
    sample: Sample, sites: Sites, vocabulary: Vocabulary, lesions: Mapping[str, LesionGrid]
) -> FindingTargets:
    """A report denies whatever it neither states nor calls unchanged. Labels deny only what they say is absent."""
    found, names = mentions_of(sample, vocabulary), list(sites)
    abnormal = [name for name in found if is_lesion(name, vocabulary) and name not in _HARMLESS]
    unknown = set(sample.unknown) - sample.findings.keys()
    if any(is_lesion(name, vocabulary) for name in unknown):
        unknown.add(LUNG_ABNORMALITY)
    normal = not found and not unknown and (bool(sample.statements) or len(sample.findings) >= _ENOUGH_FOR_NORMAL)
    bags, heat = np.zeros((len(BAGS), len(REGIONS), len(sites)), bool), {}
    closed, known, mined = np.zeros((3, len(sites)), bool)
    has_mined = any(each.source == "mined" for each in sample.findings.values())
    for column, name in enumerate(names):
        label = sample.findings.get(name)
        sources = abnormal if name == LUNG_ABNORMALITY else [name] if name in found else []
        for source in sources:
            for side, site in _places(found[source], lesions.get(name), sites[name]):
                bags[BAGS.index(side), INDEX[site], column] = True
        if name in lesions:
            heat[column] = lesions[name].shares.mean(axis=0).reshape(round(len(lesions[name].cells) ** 0.5), -1)
        reported = sample.statements and name not in unknown
        known[column] = bool(label or sources or reported or (name == LUNG_ABNORMALITY and normal))
        closed[column] = known[column] and (label.complete if label and label.boxes else True)
        mined[column] = label.source != "people" if label else name == LUNG_ABNORMALITY and has_mined
    voted = {name: abs(each.present - each.votes) for name, each in sample.findings.items() if each.votes is not None}
    dissent = np.array([voted.get(name, 0) for name in names], np.float32)
    return FindingTargets(bags, closed, known, mined, heat, normal, dissent)


def sites_named(mention: Mention, sites: Sequence[str]) -> RegionSet:
    """The sites where a mention puts its finding; failing that those on its side, and failing that all."""
    parts = (region.partition(" ") for region in mention.regions.difference(sites))
    regions = mention.regions | {f"{side} {_ZONE_OF[part]}" for side, _, part in parts if part in _ZONE_OF}
    exact = [site for site in sites if with_parents(frozenset([site])) & regions]
    return frozenset(exact or [site for site in sites if mention.side and side_of(site) == mention.side] or sites)


def _places(mentions: list[Mention], lesions: LesionGrid | None, sites: Sequence[str]) -> list[tuple[str | None, str]]:
    """Each bag and site that a finding is in. A lesion is on the side that holds most of it."""
    if lesions is None:
        return [(side_of(site) if each.side else None, site) for each in mentions for site in sites_named(each, sites)]
    places: list[tuple[str | None, str]] = []
    for shares in lesions.shares:
        held = {site: shares[lesions.cells == INDEX[site]].sum() for site in sites}
        side = max(BAGS, key=lambda side: sum(share for site, share in held.items() if side_of(site) == side))
        places += [(side, site) for site in sites if side_of(site) == side and held[site] >= _TOUCHED]
    return places
