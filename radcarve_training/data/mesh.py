"""Open-i's MeSH codes, such as ``Pulmonary Atelectasis/base/right``, as our findings.

The collection's own coders gave the codes, so they are a reference that owes nothing to our vocabulary.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from radcarve.language.reading import MentionSide, joint_side
from radcarve.util.files import read_mapping

GROUPS: dict[str, frozenset[str]] = {
    "cardiomegaly": frozenset({"cardiomegaly"}),
    "effusion": frozenset({"pleural effusion"}),
    "opacity": frozenset({"opacity", "atelectasis", "consolidation", "edema"}),
}
"""The three scored groups, each with the findings that count towards it."""

_CODES: dict[str, list[str]] = read_mapping(Path(__file__).with_suffix(".yaml"))
CODED: frozenset[str] = frozenset(_CODES)
"""The findings for which the codes can be a reference."""

_JOINTS = {"humerus", "shoulder", "clavicle"}
"""A device implanted here is orthopaedic hardware, which is a surgical change and supports nothing."""

_SIDES: dict[str, MentionSide] = {"right": "right", "left": "left", "bilateral": "both"}


@dataclass(frozen=True)
class MeshFinding:
    """A finding that a code gives, with its side."""

    finding: str
    side: MentionSide | None


def parse(codes: Iterable[str]) -> tuple[MeshFinding, ...]:
    """One entry for each finding of each code. ``normal``, and a code that is none of our findings, give none."""
    found = []
    for code in codes:
        heading, *qualifiers = (" ".join(part.lower().split()) for part in code.split("/"))
        keys = {heading, *(f"{name}/{qualifier}" for name in (heading, "*") for qualifier in qualifiers)}
        side = joint_side(_SIDES.get(qualifier) for qualifier in qualifiers)
        if heading == "implanted medical device" and _JOINTS.intersection(qualifiers):
            keys = {"surgical instruments"}
        if heading == "mass" and {"mediastinum", "paratracheal"}.intersection(qualifiers):
            keys = {"mediastinal mass"}
        found += [MeshFinding(finding, side) for finding, known in _CODES.items() if keys.intersection(known)]
    return tuple(found)


def sides(codes: Iterable[str]) -> dict[str, MentionSide | None]:
    """Each coded finding, with its side over all its codes."""
    coded = parse(codes)
    return {each.finding: joint_side(other.side for other in coded if other.finding == each.finding) for each in coded}


def groups_of(findings: Iterable[str]) -> frozenset[str]:
    """The scored groups that these findings fall in."""
    names = set(findings)
    return frozenset(group for group, members in GROUPS.items() if members & names)
