"""What someone else's report says of each finding."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from radcarve.language.documents.linking import OUTSIDE, is_understood, link_report
from radcarve.language.documents.table import ReportText
from radcarve.language.reading import Mention, MentionSide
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
    """By family, so that atelectasis counts as an opacity."""
    exact: dict[str, ReadFinding] = field(default_factory=dict)
    """By the vocabulary's own names."""
    words: int = 0
    understood_words: int = 0
    problem: str | None = None
    """Why the report is set aside."""


def read_findings(text: ReportText | str, vocabulary: Vocabulary) -> ReportFindings:
    """Read a report's Findings, Impression and addenda."""
    text = ReportText(text) if isinstance(text, str) else text
    try:
        linked = link_report(text.report, vocabulary, text.findings, text.impression)
    except ValueError as error:
        return ReportFindings(problem=str(error))
    entries = [entry for entry in linked.entries if entry.section not in OUTSIDE]
    if not any(entry.statements for entry in entries):
        return ReportFindings(problem="no sentence of the report was understood" if entries else "the report is empty")
    families: dict[str, list[tuple[str, Mention]]] = {}
    exact: dict[str, list[tuple[str, Mention]]] = {}
    for entry in entries:
        for mention in entry.mentions:
            families.setdefault(vocabulary.family_of(mention.finding), []).append((entry.written, mention))
            exact.setdefault(mention.finding, []).append((entry.written, mention))
    return ReportFindings(
        {name: _summed(own) for name, own in families.items()},
        {name: _summed(own) for name, own in exact.items()},
        words=sum(len(entry.written.split()) for entry in entries),
        understood_words=sum(len(entry.written.split()) for entry in entries if is_understood(entry)),
    )


def _summed(mentions: Sequence[tuple[str, Mention]]) -> ReadFinding:
    if stated := [(sentence, mention) for sentence, mention in mentions if mention.status != "absent"]:
        sides = {mention.side for _, mention in stated if mention.side}
        return ReadFinding(
            "present" if any(mention.status == "present" for _, mention in stated) else "possible",
            "both" if len(sides) > 1 else next(iter(sides), None),
            " ".join(dict.fromkeys(sentence for sentence, _ in stated)),
        )
    return ReadFinding("absent", None, min(mentions, key=lambda pair: pair[1].implied)[0])
