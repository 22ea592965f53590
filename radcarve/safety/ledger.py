"""The state that assembly's rules share: the units, the sentences in hand, and the account of what was taken out."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace

from radcarve.anatomy.pruning import parents_of
from radcarve.anatomy.regions import RegionSet, ordered
from radcarve.language.reading import Mention, read
from radcarve.language.vocabulary import Vocabulary
from radcarve.report.record import Unit, Withheld
from radcarve.report.stated import Sentence
from radcarve.safety.wording import restated


@dataclass(frozen=True)
class Line:
    """A sentence on its way into the report."""

    text: str
    units: tuple[int, ...]
    """The units that wrote it."""
    regions: RegionSet = frozenset()
    """Where it is to be shown, when that is not with one of those units."""


@dataclass
class Ledger:
    """Safety rule 6: whatever a rule withholds or edits is written here, under the rule's name."""

    units: dict[int, Unit]
    vocabulary: Vocabulary
    withheld: list[Withheld] = field(default_factory=list)
    review: set[int] = field(default_factory=set)
    """The units that need review."""

    def regions(self, unit: int) -> RegionSet:
        return frozenset(self.units[unit].regions)

    def stated(self, texts: Iterable[str]) -> list[Mention]:
        return [mention for text in texts for mention in read(text, self.vocabulary).positives]

    def withhold(self, line: Line, rule: str, review: bool = False) -> None:
        self.withheld += [Withheld(text=line.text, unit=unit, rule=rule) for unit in line.units]
        if review:
            self.review.update(line.units)

    def edit(self, line: Line, text: str, rule: str, review: bool = False, losing: Collection[str] = ()) -> list[Line]:
        """The line with a new text, or none if that is empty. The old text is kept as withheld.

        Safety rule 2 holds for every edit: a finding that the new text has lost gets a plain sentence of its own,
        unless the rule names it in `losing`.
        """
        if text == line.text:
            return [line]
        kept = {mention.finding for mention in self.stated([text])}
        lost = [mention for mention in self.stated([line.text]) if mention.finding not in kept]
        self.withhold(line, rule, review or bool(lost))
        texts = [text, *(restated(mention) for mention in lost if mention.finding not in losing)]
        return [replace(line, text=each) for each in texts if each]

    def covering(self, regions: RegionSet, among: Iterable[int]) -> list[int]:
        """Those of the units that hold each of the regions, or what it is part of. The closest comes first."""
        units = (unit for unit in among if covers(self.regions(unit), regions))
        return sorted(units, key=lambda unit: (len(regions - self.regions(unit)), len(self.regions(unit))))

    def sentence(self, text: str, regions: RegionSet, writers: Iterable[int] = (), rule: str | None = None) -> Sentence:
        """A sentence about these regions, tied to the unit that covers them most closely. Adds one if none does."""
        writers = tuple(writers)
        unit = next(iter(self.covering(regions, writers) or self.covering(regions, self.units)), None)
        if unit is None:
            unit = max(self.units, default=0) + 1
            self.units[unit] = Unit(id=unit, regions=ordered(regions), existence=0, text="")
        shown = self.regions(unit) & (regions | parents_of(regions - self.regions(unit)))
        return Sentence(text=text, units=tuple(dict.fromkeys([unit, *writers])), regions=ordered(shown), rule=rule)


def covers(whole: RegionSet, regions: RegionSet) -> bool:
    """Whether each region is in the set, or is part of one that is."""
    return all(region in whole or parents_of(frozenset({region})) & whole for region in regions)


def normalised(text: str) -> str:
    """Equal for texts that differ only in case, spacing and trailing periods."""
    return " ".join(text.casefold().split()).rstrip(". ")
