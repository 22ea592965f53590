"""Open-i's MeSH codes, such as ``Pulmonary Atelectasis/base/right``, as our findings.

The collection's own coders gave the codes, so they are a reference that owes nothing to our vocabulary.
"""

from collections.abc import Iterable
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


def sides(codes: Iterable[str]) -> dict[str, MentionSide | None]:
    """Each coded finding, with its side over all its codes. ``normal``, and a code that is none of ours, give none."""
    found: dict[str, MentionSide | None] = {}
    for code in codes:
        heading, *qualifiers = (" ".join(part.lower().split()) for part in code.split("/"))
        keys = {heading, *(f"{name}/{qualifier}" for name in (heading, "*") for qualifier in qualifiers)}
        if heading == "implanted medical device" and _JOINTS.intersection(qualifiers):
            keys = {"surgical instruments"}
        if heading == "mass" and {"mediastinum", "paratracheal"}.intersection(qualifiers):
            keys = {"mediastinal mass"}
        for finding in (finding for finding, known in _CODES.items() if keys.intersection(known)):
            found[finding] = joint_side([found.get(finding), *map(_SIDES.get, qualifiers)])
    return found


def groups_of(findings: Iterable[str]) -> frozenset[str]:
    """The scored groups that these findings fall in."""
    names = set(findings)
    return frozenset(group for group, members in GROUPS.items() if members & names)
