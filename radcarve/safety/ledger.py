"""The state that assembly's rules share: the sentences in hand, and the account of what was taken out."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from radcarve.imaging.radiograph import Notice
from radcarve.report.record import Withheld


@dataclass(frozen=True)
class Line:
    """A sentence on its way into the report."""

    text: str
    units: tuple[int, ...]


@dataclass
class Ledger:
    """Safety rule 6: whatever a rule withholds or edits is written here, under the rule's name."""

    withheld: list[Withheld] = field(default_factory=list)
    review: set[int] = field(default_factory=set)
    """The units that need review."""
    warnings: list[Notice] = field(default_factory=list)

    def withhold(self, line: Line, rule: str, review: bool = False) -> None:
        self.withheld += [Withheld(text=line.text, unit=unit, rule=rule) for unit in line.units]
        if review:
            self.review.update(line.units)

    def edit(self, line: Line, text: str, rule: str, review: bool = False) -> Line:
        """The line with a new text, which may be empty. The old text is kept as withheld."""
        if text != line.text:
            self.withhold(line, rule, review)
        return replace(line, text=text)

    def warn(self, code: str, message: str, units: Iterable[int] = ()) -> None:
        notice = Notice(code=code, message=message)
        if notice not in self.warnings:
            self.warnings.append(notice)
        self.review.update(units)


def normalised(text: str) -> str:
    """Equal for texts that differ only in case, spacing and trailing periods."""
    return " ".join(text.casefold().split()).rstrip(". ")
