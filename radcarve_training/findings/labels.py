"""Rule-derived finding labels for the finding head, read from each report's statements."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from radcarve.anatomy.pruning import with_parents
from radcarve.anatomy.regions import INDEX, REGIONS, SIDES, opposite, ordered, side_of
from radcarve.findings.calibration import LUNG_ABNORMALITY
from radcarve.findings.scores import LUNGS
from radcarve.language.reading import Mention, read
from radcarve.language.vocabulary import Vocabulary
from radcarve_training.data.sample import Sample

_ZONES = ordered(
    f"{side} {zone}"
    for side in SIDES
    for zone in ("apical zone", "upper lung zone", "mid lung zone", "lower lung zone", "hilar structures")
)
_COMMON_SITE = 0.15
"""The share of a variably sited finding's mentions that makes a region one of its sites."""
BAGS = ("right", "left", None)


@dataclass(frozen=True)
class FindingTargets:
    bags: Tensor
    """(3, 29, F) bool. The finding is in at least one site of each bag that is not empty, and in no site outside them.

    The bags hold the sites named on the right, those on the left, and those named with no side.
    """
    normal: bool
    """The report states nothing at all."""


def positives(sample: Sample, vocabulary: Vocabulary, ignored: Iterable[str] = ()) -> dict[str, list[Mention]]:
    """The findings that a report states, by family. `ignored` ones do not count as a lung abnormality."""
    found = defaultdict(list)
    for statement in sample.statements + sample.impression:
        for mention in read(statement.text, vocabulary).positives:
            family = vocabulary.family_of(mention.finding)
            found[family].append(mention)
            if vocabulary.findings[family].lung and vocabulary.findings[family].sided and family not in ignored:
                found[LUNG_ABNORMALITY].append(mention)
    return found


def choose_sites(samples: Iterable[Sample], vocabulary: Vocabulary, min_examples: int) -> dict[str, tuple[str, ...]]:
    """The findings with enough examples, commonest first, and the regions in which to score each."""
    images: Counter[str] = Counter()
    places: dict[str, Counter[str]] = defaultdict(Counter)
    for sample in samples:
        for name, mentions in positives(sample, vocabulary).items():
            images[name] += 1
            places[name].update(
                ordered(r for m in mentions for region in m.regions for r in (region, opposite(region)))
            )
    sites = {}
    for name, count in images.most_common():
        finding = vocabulary.findings.get(name)
        if count < min_examples or (finding and finding.fallback):
            continue
        if finding is None or (finding.lung and finding.sided and LUNGS.issuperset(finding.regions)):
            sites[name] = _ZONES
        elif finding.has_variable_site:
            common = ordered(region for region, seen in places[name].items() if seen >= _COMMON_SITE * count)
            sites[name] = common or finding.regions
        else:
            sites[name] = finding.regions
    return sites


def label(
    sample: Sample, sites: Mapping[str, Sequence[str]], vocabulary: Vocabulary, ignored: Iterable[str]
) -> FindingTargets:
    found = positives(sample, vocabulary, ignored)
    bags = torch.zeros(len(BAGS), len(REGIONS), len(sites), dtype=torch.bool)
    for column, name in enumerate(sites):
        for mention in found.get(name, ()):
            for site in _named(mention, sites[name]):
                bags[BAGS.index(side_of(site) if mention.side else None), INDEX[site], column] = True
    return FindingTargets(bags, normal=not found)


def _named(mention: Mention, sites: Sequence[str]) -> list[str]:
    """The sites where a mention puts its finding; failing that those on its side, and failing that all."""
    regions = mention.regions | {
        f"{side} lower lung zone" for side in SIDES if f"{side} costophrenic angle" in mention.regions
    }
    exact = [site for site in sites if with_parents(frozenset([site])) & regions]
    return exact or [site for site in sites if mention.side and side_of(site) == mention.side] or list(sites)
