"""A report's sentence with what was made of it, and the plain sentences that take its place when it is overruled."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from radcarve.anatomy.regions import ordered
from radcarve.language.editing.prose import tidy
from radcarve.language.phrases import spellings
from radcarve.language.reading import Mention, conflict, read
from radcarve.language.vocabulary import Section, Vocabulary
from radcarve.report.label import Statement

_OPENINGS = {"present": "", "possible": "possible", "absent": "no"}


@dataclass(frozen=True)
class Entry:
    section: Section
    written: str
    """The sentence as the report has it. It is empty for a finding that a user added."""
    statements: tuple[Statement, ...] = ()
    """What training learns. Each reads by itself as its part of `mentions`."""
    mentions: tuple[Mention, ...] = ()
    reason: str = ""
    """Why it is listed: it has no statement, a part of it was not understood, or it was overruled."""
    restated: bool = False
    """Its statements no longer say what was written."""

    @property
    def text(self) -> str:
        """What the report says here, once corrected."""
        if self.restated:
            return " ".join(statement.text for statement in self.statements)
        return self.written if self.written.endswith((".", "!", "?")) else f"{self.written.rstrip(',;')}."


def restate(entry: Entry, mentions: Iterable[Mention], reason: str, vocabulary: Vocabulary) -> Entry:
    """The entry with these findings in place of its own."""
    statements = tuple(dict.fromkeys(filter(None, (statement_of(each, vocabulary) for each in mentions))))
    said = tuple(mention for each in statements for mention in read(each.text, vocabulary).mentions)
    return replace(entry, statements=statements, mentions=said, reason=reason, restated=True)


def overrule(entry: Entry, winners: Sequence[Mention], moves: bool, reason: str, vocabulary: Vocabulary) -> Entry:
    """The entry without what contradicts the winners. With `moves`, a finding on the other side contradicts too."""

    def loses(mention: Mention, winner: Mention) -> bool:
        if (mention.status == "absent") != (winner.status == "absent"):
            denial, positive = (mention, winner) if mention.status == "absent" else (winner, mention)
            return conflict(denial, positive, vocabulary) and (
                not positive.side or denial.side in (None, positive.side)
            )
        moved = mention.finding == winner.finding and {mention.side, winner.side} == {"right", "left"}
        return moves and moved and mention.status != "absent"

    kept = [mention for mention in entry.mentions if not any(loses(mention, winner) for winner in winners)]
    for mention in entry.mentions:
        # To deny one side of a bilateral finding leaves the other.
        denied = {each.side for each in winners if each.status == "absent" and each.finding == mention.finding}
        if mention in kept and mention.side == "both" and (sides := {"right", "left"} - denied) != {"right", "left"}:
            kept.remove(mention)
            kept += [replace(mention, side=side, regions=frozenset()) for side in ("right", "left") if side in sides]
    return entry if tuple(kept) == entry.mentions else restate(entry, kept, reason, vocabulary)


def statement_of(mention: Mention, vocabulary: Vocabulary) -> Statement | None:
    """The plainest sentence that reads as this finding, status and side, and in these regions if one can."""
    close = None
    for text in _wordings(mention, vocabulary):
        reading = read(text, vocabulary)
        said = [(each.finding, each.status) for each in reading.mentions]
        if said == [(mention.finding, mention.status)] and reading.mentions[0].side in (mention.side, None):
            statement = Statement(text=text, regions=ordered(reading.regions))
            exact = not mention.regions or reading.mentions[0].regions == mention.regions
            if exact and reading.mentions[0].side == mention.side:
                return statement
            close = close or statement
    return close


def _wordings(mention: Mention, vocabulary: Vocabulary) -> Iterator[str]:
    finding = vocabulary.findings[mention.finding]
    names = [mention.finding, *(spellings(term)[-1] for term in finding.terms[:3])]
    names += (f"{spellings(each.words[0])[0]} {each.anatomy[0]}" for each in finding.described)
    side = {None: "", "both": "bilateral"}.get(mention.side, mention.side)
    regions = ordered(mention.regions)
    unsided = dict.fromkeys(region.removeprefix("right ").removeprefix("left ") for region in regions)
    for name in names:
        opening = _OPENINGS[mention.status]
        yield tidy(f"{opening} {side} {name}")
        if regions:
            yield tidy(f"{opening} {name} in the {' and '.join(regions if mention.side else unsided)}")
            yield tidy(f"{opening} {side} {name} in the {' and '.join(unsided)}")
