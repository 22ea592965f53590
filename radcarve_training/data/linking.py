"""The linker: a report's sentences become the statements that the generator learns, each with its region set.

A statement is its sentence without what one image cannot show. Where cutting that out would change what the sentence
says, plain sentences take its place, so that the statements always read as the report was written.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from radcarve.anatomy.pruning import with_parents
from radcarve.anatomy.regions import ordered
from radcarve.language.documents.addenda import ReadSentence
from radcarve.language.documents.findings import summarise
from radcarve.language.documents.report import POINTER, read_report
from radcarve.language.documents.table import ReportText
from radcarve.language.editing import clean
from radcarve.language.grammar import tidy
from radcarve.language.lexicon import spellings
from radcarve.language.reading import Mention, Reading, read
from radcarve.language.vocabulary import Vocabulary
from radcarve.report.label import Statement

_OPENINGS = {"present": "", "possible": "possible", "absent": "no"}


@dataclass(frozen=True)
class Linked:
    """A report as training and evaluation use it."""

    entries: tuple[ReadSentence, ...]
    """One for each sentence of the report, in order."""
    vocabulary: Vocabulary

    @property
    def body(self) -> list[ReadSentence]:
        """The Findings, or the Impression where there are none, and then any addenda."""
        found = any(each.section == "findings" and each.written and each.reason != POINTER for each in self.entries)
        main = [each for each in self.entries if each.section == ("findings" if found else "impression")]
        added = [each for each in self.entries if each.section == "addendum" and (each.says or not main)]
        return main + added

    @property
    def text(self) -> str:
        """The body as written, each sentence with a full stop, and with its corrections made."""
        return " ".join(filter(None, (self._text(each) for each in self.body if each.reason != POINTER)))

    @property
    def statements(self) -> tuple[Statement, ...]:
        """The statements of the body, which the generator learns."""
        return self._statements(self.body)

    @property
    def impression(self) -> tuple[Statement, ...]:
        """The Impression's statements, where it stands beside Findings."""
        beside = any(each.section == "findings" for each in self.body)
        return self._statements(each for each in self.entries if beside and each.section == "impression")

    @property
    def unknown(self) -> tuple[str, ...]:
        """The families of findings that the report leaves unknown, by calling them unchanged."""
        families = summarise(self.entries, self.vocabulary.family_of)
        return tuple(sorted(name for name, each in families.items() if each.status == "unknown"))

    def _statements(self, entries: Iterable[ReadSentence]) -> tuple[Statement, ...]:
        return tuple(statement for each in entries for statement in statements_of(each, self.vocabulary))

    def _text(self, entry: ReadSentence) -> str:
        if entry.restated:
            return " ".join(statement.text for statement in self._statements([entry]))
        return entry.written if entry.written.endswith((".", "!", "?")) else f"{entry.written.rstrip(',;')}."


def link_report(report: str, vocabulary: Vocabulary, findings: str = "", impression: str = "") -> Linked:
    """Link a report, given whole or as two sections. Raises ValueError with the reason that it is set aside."""
    return Linked(read_report(ReportText(report, findings, impression), vocabulary), vocabulary)


def statements_of(entry: ReadSentence, vocabulary: Vocabulary) -> tuple[Statement, ...]:
    """What the generator learns from one sentence."""
    if not entry.says:
        return ()
    mentions = entry.mentions
    if not entry.restated:
        text = clean(entry.source, vocabulary)
        written, cleaned = read(entry.source, vocabulary), read(text, vocabulary)
        if _says_the_same(cleaned, written):
            regions = with_parents(entry.referred) or cleaned.regions
            says = any(claim.says for claim in cleaned.claims)
            return (Statement(text=text, regions=ordered(regions)),) if says else ()
        mentions = tuple(each for each in mentions if not each.secondary)
    return tuple(dict.fromkeys(filter(None, (statement_of(each, vocabulary) for each in mentions))))


def _says_the_same(cleaned: Reading, written: Reading) -> bool:
    """It states just the same, denies nothing more, and is prose: "Pneumothorax: no" is not."""

    def said(mentions: Iterable[Mention]) -> set[tuple[str, str, str | None]]:
        return {(each.finding, each.status, each.side) for each in mentions}

    if any(claim.clause.has("answer") for claim in cleaned.claims):
        return False
    return said(cleaned.positives) == said(written.positives) and said(cleaned.denials) <= said(written.denials)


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
