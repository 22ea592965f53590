"""The one definition of a stated finding: a report's sentences are read once, when it is made, into these records."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple, get_args

from radcarve.anatomy.regions import LUNG_REGIONS, Box, Region, RegionSet, ordered
from radcarve.language.reading import Mention, Reading, joint_side, read
from radcarve.language.vocabulary import Vocabulary
from radcarve.util.record import Record

Status = Literal["present", "possible", "absent", "undecided"]
Part = Literal["lungs", "pleura", "heart", "mediastinum", "bones", "abdomen", "devices", "other"]
"""The headings of a report's findings, in the order in which a reader gets them."""
Kind = Literal["sure", "unsure", "review", "normal"]
KINDS: tuple[Kind, ...] = get_args(Kind)
"""What a sentence can be, in the order in which a reader gets them."""

NEEDS_REVIEW = "needs-review"
"""The rule, and the warning's code, of the sentence that asks the reader to look at some regions."""
NOTHING_STATED = "No finding detected. This does not rule one out."

_PART_OF_FINDING: dict[str, Part] = {
    **dict.fromkeys(("pleural effusion", "pneumothorax", "pleural thickening", "costophrenic blunting"), "pleura"),
    **dict.fromkeys(("fracture", "dislocation", "bone lesion", "chest wall deformity"), "bones"),
    **dict.fromkeys(("support device", "surgical change", "broken device", "foreign body"), "devices"),
    **dict.fromkeys(("subcutaneous emphysema", "soft tissue abnormality"), "other"),
}
_REGIONS_OF_PART: dict[Part, RegionSet] = {
    "lungs": LUNG_REGIONS,
    "pleura": frozenset({"right hemidiaphragm", "left hemidiaphragm"}),
    "heart": frozenset({"cardiac silhouette", "right atrium", "cavoatrial junction"}),
    "mediastinum": frozenset({"mediastinum", "upper mediastinum", "aortic arch", "svc", "trachea", "carina"}),
    "bones": frozenset({"spine", "right clavicle", "left clavicle"}),
    "abdomen": frozenset({"abdomen"}),
}


class Sentence(Record):
    """One sentence of a report, with the regions that it is about and what it says."""

    text: str
    units: tuple[int, ...]
    """Every unit that wrote it. Viewers show it with the first."""
    regions: tuple[Region, ...] = ()
    """The members of the first unit's set that it is shown with, which leaves out the other side's."""
    rule: str | None = None
    """The safety rule that wrote this sentence, when the generator did not."""
    findings: tuple[str, ...] = ()
    """The names of the report's findings that it states, as present or possible."""
    denies: tuple[str, ...] = ()
    """The names of those that it denies."""
    part: Part = "other"
    """The heading under which it is shown."""
    kind: Kind = "normal"
    """It states a finding for sure, says something else that is not normal, asks for review, or only reassures."""


class Finding(Record):
    """What a report says of one finding."""

    name: str
    status: Status
    probability: float | None = None
    """None unless a finding head or another model scored it."""
    side: Literal["right", "left", "both"] | None = None
    regions: tuple[Region, ...] = ()
    boxes: tuple[Box, ...] = ()
    """The lesion's boxes, in the source image's pixels."""
    peak: tuple[float, float] | None = None
    """x and y of the likeliest point on the finding's map, whatever its status."""

    @property
    def possible(self) -> bool:
        return self.status == "possible"

    @property
    def is_stated(self) -> bool:
        return self.status in ("present", "possible")

    def words(self, sides_in_doubt: bool = False) -> str:
        """Its certainty, name and side, such as "possible nodule or mass, left"."""
        words = ("possible " if self.possible else "") + self.name.replace("_", " ")
        if self.side == "both":
            return f"{words}, both sides"
        return f"{words}, {self.side}{'?' if sides_in_doubt else ''}" if self.side else words


class Conclusions(NamedTuple):
    """The fields of a report that follow from its sentences."""

    sentences: tuple[Sentence, ...]
    findings: tuple[Finding, ...]
    impression: str
    not_assessed: tuple[str, ...]


def conclude(
    sentences: Sequence[Sentence],
    scored: Sequence[Finding],
    vocabulary: Vocabulary,
    meant: Mapping[Mention, str] | None = None,
) -> Conclusions:
    """Read the final sentences. The text decides each finding's status and side.

    `scored` are a finding head's findings, with their probabilities and boxes. A mention takes the name of its family
    where the head scores only that, as "consolidation" becomes "opacity". A sentence that was written to order is
    in `meant`, under what it says.
    """
    known = {finding.name: finding for finding in scored}
    mentions: dict[str, list[Mention]] = {name: [] for name in known}
    named = []

    def name_of(mention: Mention) -> str:
        family = vocabulary.family_of(mention.finding)
        return family if family in known and mention.finding not in known else mention.finding

    for sentence in sentences:
        reading = read("" if sentence.rule == NEEDS_REVIEW else sentence.text, vocabulary)
        ordered_as = tuple(mention for mention, text in (meant or {}).items() if text == sentence.text)
        reading = replace(reading, mentions=ordered_as or reading.mentions)
        said = [mention for mention in reading.mentions if not mention.secondary]
        for mention in said:
            mentions.setdefault(name_of(mention), []).append(mention)
        stated = tuple(dict.fromkeys(name_of(mention) for mention in said if mention.status != "absent"))
        denied = tuple(dict.fromkeys(name_of(mention) for mention in said if mention.status == "absent"))
        fields = {
            "findings": stated,
            "denies": denied,
            "part": _part(sentence, reading),
            "kind": _kind(sentence, reading),
        }
        named.append(sentence.model_copy(update=fields))

    findings = tuple(_finding(known.get(name), name, own) for name, own in mentions.items())
    notable = sorted((each for each in named if each.kind != "normal"), key=lambda each: KINDS.index(each.kind))
    settled = {name for name, own in mentions.items() if _settles(own)}
    return Conclusions(
        tuple(named),
        findings,
        " ".join(sentence.text for sentence in notable) or NOTHING_STATED,
        tuple(name for name in _families(vocabulary) if name not in settled),
    )


def only_reassures(reading: Reading) -> bool:
    """Whether a sentence only denies findings or calls parts normal. Unknown words may state anything."""
    return not reading.positives and any(claim.says or claim.clause.status == "absent" for claim in reading.claims)


def _finding(scored: Finding | None, name: str, mentions: Sequence[Mention]) -> Finding:
    finding = scored or Finding(name=name, status="undecided")
    if not (stated := [mention for mention in mentions if mention.status != "absent"]):
        return finding.model_copy(update={"status": "absent" if _settles(mentions) else "undecided"})
    return finding.model_copy(
        update={
            "status": "present" if any(mention.status == "present" for mention in stated) else "possible",
            "side": joint_side(mention.side for mention in stated),
            "regions": finding.regions or ordered(region for mention in stated for region in mention.regions),
        }
    )


def _settles(mentions: Iterable[Mention]) -> bool:
    """Whether they speak of both sides. "Left pleural effusion" says nothing of the right."""
    sides = {mention.side for mention in mentions}
    return bool(sides & {None, "both"}) or sides == {"right", "left"}


def _kind(sentence: Sentence, reading: Reading) -> Kind:
    if sentence.rule == NEEDS_REVIEW:
        return "review"
    if any(mention.status == "present" for mention in reading.mentions):
        return "sure"
    return "normal" if only_reassures(reading) else "unsure"


def _families(vocabulary: Vocabulary) -> list[str]:
    families = {vocabulary.family_of(name) for name, finding in vocabulary.findings.items() if not finding.fallback}
    return [name for name in vocabulary.findings if name in families]


def _part(sentence: Sentence, reading: Reading) -> Part:
    """By the first finding that it states or denies, or else by the regions that it is shown with."""
    first = next(iter(reading.positives or reading.mentions), None)
    if first and first.finding in _PART_OF_FINDING:
        return _PART_OF_FINDING[first.finding]
    regions = first.regions if first else reading.regions or frozenset(sentence.regions)
    return next((part for part, own in _REGIONS_OF_PART.items() if own & regions), "other")
