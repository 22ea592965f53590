"""The findings that a report states, for whatever lists, codes or compares them."""

from dataclasses import dataclass

from radcarve.language.reading import MentionSide, read
from radcarve.language.vocabulary import load_vocabulary
from radcarve.report.audit_record import statements
from radcarve.report.record import ReportRecord, Status


@dataclass(frozen=True)
class StatedFinding:
    name: str
    possible: bool
    side: MentionSide | None = None

    def words(self, sides_in_doubt: bool = False) -> str:
        """Its certainty, name and side, such as "possible nodule or mass, left"."""
        words = ("possible " if self.possible else "") + self.name.replace("_", " ")
        if self.side == "both":
            return f"{words}, both sides"
        return f"{words}, {self.side}{'?' if sides_in_doubt else ''}" if self.side else words


def stated_findings(report: ReportRecord) -> tuple[StatedFinding, ...]:
    """Those that are present, then those that are possible."""
    said = {each.name: (each.status, each.side) for each in report.findings} or _read_from_text(report)
    return tuple(
        StatedFinding(name=name, possible=status == "possible", side=side)
        for wanted in ("present", "possible")
        for name, (status, side) in said.items()
        if status == wanted
    )


def _read_from_text(report: ReportRecord) -> dict[str, tuple[Status, MentionSide | None]]:
    """A model without a finding head lists no findings, though its sentences state some."""
    vocabulary = load_vocabulary()
    mentions = ((each.text, mention) for each in report.sentences for mention in read(each.text, vocabulary).mentions)
    return {name: (each.status, each.side) for name, each in statements(mentions, vocabulary).items()}
