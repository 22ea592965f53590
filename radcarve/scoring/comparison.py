"""The one comparison of stated findings with those of a reference."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from radcarve.language.documents.findings import ReadFinding
from radcarve.language.reading import MentionSide, joint_side
from radcarve.language.vocabulary import Vocabulary

Findings = Mapping[str, MentionSide | None]
"""Each finding that is, or may be, present, with its side if one is given."""
SideMatch = Literal["same", "opposite", "wider", "narrower", "unstated"]
"""A stated side beside the reference's. "wider" is both sides for one, and "narrower" is one side for both."""
SidePolicy = Literal["apart", "required"]
"""With "apart", a finding is found on any side, and sides are scored by themselves. With "required", one on the
opposite side is both missed and false, and one on both sides that the reference has on one is found and also false."""


class Comparison(NamedTuple):
    """How the findings stated for one image or study differ from the reference's, by family."""

    found: frozenset[str]
    missed: frozenset[str]
    false: frozenset[str]
    sides: Mapping[str, SideMatch]
    """For each family that both have, and that the reference gives a side."""

    @property
    def counts(self) -> tuple[int, int, int]:
        """How many are right, stated and expected: the parts of an F1."""
        return len(self.found), len(self.found) + len(self.false), len(self.found) + len(self.missed)


def compare(stated: Findings, reference: Findings, vocabulary: Vocabulary, sides: SidePolicy = "apart") -> Comparison:
    """Each finding counts under its family, so that atelectasis finds an opacity."""
    ours, theirs = by_family(stated, vocabulary), by_family(reference, vocabulary)
    shared = frozenset(ours.keys() & theirs.keys())
    matches = {name: match for name in sorted(shared) if (match := match_sides(ours[name], theirs[name]))}
    lost = {name for name, match in matches.items() if sides == "required" and match == "opposite"}
    extra = {name for name, match in matches.items() if sides == "required" and match == "wider"}
    found = shared - lost
    return Comparison(found, frozenset(theirs) - found, frozenset(ours) - found | extra, matches)


def stated_in(findings: Mapping[str, ReadFinding]) -> Findings:
    """Those that a text calls present or possible."""
    return {name: each.side for name, each in findings.items() if each.status in ("present", "possible")}


def match_sides(stated: MentionSide | None, reference: MentionSide | None) -> SideMatch | None:
    """None when the reference gives no side."""
    if not (stated and reference):
        return "unstated" if reference else None
    if stated == reference:
        return "same"
    return "wider" if stated == "both" else "narrower" if reference == "both" else "opposite"


def by_family(findings: Findings, vocabulary: Vocabulary) -> dict[str, MentionSide | None]:
    """Each family with its side, which only the findings that commonly have one contribute to."""
    families: dict[str, MentionSide | None] = {}
    for name, side in findings.items():
        family, known = vocabulary.family_of(name), vocabulary.findings.get(name)
        families[family] = joint_side((families.get(family), side if known and known.sided else None))
    return families
