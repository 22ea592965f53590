"""What someone else's report says of each finding."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from radcarve.language.documents.addenda import ReadSentence
from radcarve.language.documents.report import OUTSIDE, is_understood, read_report
from radcarve.language.documents.table import ReportText
from radcarve.language.reading import Mention, MentionSide, joint_side
from radcarve.language.vocabulary import Vocabulary


@dataclass(frozen=True)
class ReadFinding:
    """One finding, over all the sentences of a report."""

    status: Literal["present", "possible", "absent", "unknown"]
    """It is unknown where the report only calls that part unchanged, or names the finding only as another's look."""
    side: MentionSide | None
    sentence: str
    """As written: the sentences that state it, or else the one that denies it or leaves it unknown."""


@dataclass(frozen=True)
class ReportFindings:
    """A report's findings. One that the report does not mention is in neither mapping."""

    families: dict[str, ReadFinding] = field(default_factory=dict)
    """The findings by family, so that atelectasis counts as an opacity."""
    exact: dict[str, ReadFinding] = field(default_factory=dict)
    """The findings under the vocabulary's own names."""
    words: int = 0
    understood_words: int = 0
    problem: str | None = None
    """Why the report is set aside."""


def read_findings(text: ReportText | str, vocabulary: Vocabulary) -> ReportFindings:
    """Read a report's Findings, Impression and addenda."""
    text = ReportText(text) if isinstance(text, str) else text
    try:
        entries = [entry for entry in read_report(text, vocabulary) if entry.section not in OUTSIDE]
    except ValueError as error:
        return ReportFindings(problem=str(error))
    if not any(entry.says or entry.unknown for entry in entries):
        return ReportFindings(problem="no sentence of the report was understood" if entries else "the report is empty")
    return ReportFindings(
        summarise(entries, vocabulary.family_of),
        summarise(entries, str),
        words=sum(len(entry.written.split()) for entry in entries),
        understood_words=sum(len(entry.written.split()) for entry in entries if is_understood(entry)),
    )


def summarise(entries: Iterable[ReadSentence], name_of: Callable[[str], str]) -> dict[str, ReadFinding]:
    """What the sentences come to, under the name that `name_of` gives each finding."""
    said: dict[str, list[tuple[str, Mention]]] = {}
    unknown: dict[str, str] = {}
    for entry in entries:
        for name in sorted(entry.unknown):
            unknown.setdefault(name_of(name), entry.written)
        for mention in entry.mentions:
            if not mention.secondary:
                said.setdefault(name_of(mention.finding), []).append((entry.written, mention))
            elif mention.status != "absent":
                unknown.setdefault(name_of(mention.finding), entry.written)
    return {name: _summed(name, said.get(name, []), unknown.get(name)) for name in {**said, **unknown}}


def _summed(name: str, mentions: Sequence[tuple[str, Mention]], unknown: str | None) -> ReadFinding:
    if stated := [(sentence, mention) for sentence, mention in mentions if mention.status != "absent"]:
        return ReadFinding(
            "present" if any(mention.status == "present" for _, mention in stated) else "possible",
            joint_side(mention.side for _, mention in stated),
            " ".join(dict.fromkeys(sentence for sentence, _ in stated)),
        )
    # "No consolidation" leaves other opacities open, and "no left effusion" the right one.
    sides = {mention.side for _, mention in mentions if mention.finding == name}
    if unknown is not None and None not in sides and sides != {"right", "left"}:
        return ReadFinding("unknown", None, unknown)
    return ReadFinding("absent", None, min(mentions, key=lambda pair: pair[1].implied)[0])
