"""Which section each sentence of a report belongs to. A heading's word inside a sentence is not a heading."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import cast

from radcarve.language.documents.foreign import is_title
from radcarve.language.documents.layout import HARD_BREAK, is_full, plain_text
from radcarve.language.grammar import WORDS
from radcarve.language.lexicon import Token, any_has
from radcarve.language.reading import read
from radcarve.language.sentences import SplitSentence, sentences_of
from radcarve.language.vocabulary import Section, Vocabulary

READ: tuple[Section, ...] = ("findings", "remarks", "impression", "addendum")
"""The sections that speak of the image."""

_QUALIFIER = r"(?:\s*\((?:s|[^()]{2,40})\)|\s+dated\s[^:.]{1,30}(?::\d\d)*(?=:)"
_QUALIFIER += r"|(?:\s+(?:on|at|[ap]m|[\#\d][\d/.-]{0,10}(?::\d\d){0,2})){1,6}(?=\s*:))?"
_MARK = re.compile(
    rf"""{_QUALIFIER}(?:(?P<colon>\s*:(?:\s*-+(?=\s)|-)?)
    | (?P<dash>[^\S\n]*(?:[–—]|-+(?=\s)|=+))
    | (?P<alone>[.\]]?(?=[^\S\n]*(?:[\n{HARD_BREAK}]|$)))
    | (?P<stop>[.\]])
    | (?=\s))""",
    re.VERBOSE | re.IGNORECASE,
)
_ORNAMENT = re.compile(r"(?:[^\S\n\u2028]|[#*=_\[•-]|\b\d[.)])*\Z")
_WINDOW = 60


@dataclass(frozen=True)
class Placed:
    """A sentence in its section."""

    section: Section
    """Never "remarks", which are findings, "comparison", which is a header, or "signature", which is a note."""
    text: str
    may_be_title: bool = False
    """It is in the header, and not the name of an earlier exam."""


def split_report(report: str, vocabulary: Vocabulary, opening: Section = "header") -> list[Placed]:
    """Every sentence, in order. `opening` is the section that the text begins in, for a text that is only one."""
    if not report.strip():
        return []
    text = plain_text(report)
    headings = find_headings(text, opening, vocabulary)
    ends = [heading.start for heading in headings[1:]] + [len(text)]
    sections = [
        (heading.kind, sentences_of(text, heading.end, end, vocabulary))
        for heading, end in zip(headings, ends, strict=True)
    ]
    saying = [
        at
        for at, (kind, sentences) in enumerate(sections)
        if kind in READ and any(_states(each.text, vocabulary) for each in sentences)
    ]
    main = next((at for at in saying if sections[at][0] == "findings"), -1)
    placed: list[Placed] = []
    reading: Section | None = None
    amends = False
    for at, (kind, sentences) in enumerate(sections):
        if kind in READ:
            # An addendum at the end may have Findings of its own. One at the top is followed by the report itself.
            amends = amends or (kind == "addendum" and reading is not None and reading != "addendum")
            reading = "addendum" if amends else "findings" if kind == "remarks" else kind
            body = 0
        elif at < main and reading in (None, "addendum"):
            body = len(sentences)
        elif kind in ("header", "comparison"):
            reading = None if reading == "addendum" and not amends else reading
            read_on = reading is not None or (at == 0 and not saying)
            # "Comparison: CT, which showed a nodule."
            skipped = int(kind == "comparison" and not read_on and bool(sentences))
            body = skipped + _after_header(sentences[skipped:], read_on, at == 0, vocabulary)
        else:
            body = _after_history(sentences, kind == "history", not saying, vocabulary)
        outside: Section = "note" if kind == "signature" else "header" if kind == "comparison" else kind
        placed += (Placed(outside, each.text, kind == "header") for each in sentences[:body])
        if sentences[body:]:
            reading = reading or "findings"
            placed += (part for each in sentences[body:] for part in _with_title(each.text, reading, vocabulary))
    return placed


@lru_cache(maxsize=16384)
def _with_title(sentence: str, section: Section, vocabulary: Vocabulary) -> Sequence[Placed]:
    """ "Chest, two views: left effusion" is a title and a sentence."""
    title, _, rest = sentence.partition(":")
    if not is_title(vocabulary.lexicon.tokens(title)):
        return [Placed(section, sentence)]
    if not rest.strip():
        return [Placed("header", sentence, True)]
    return [Placed("header", title, True), Placed(section, rest.strip())]


def _after_header(sentences: Sequence[SplitSentence], read_on: bool, unheaded: bool, vocabulary: Vocabulary) -> int:
    """Where the report proper begins among titles, technique and the like: at the first word on the image."""
    for at, sentence in enumerate(sentences):
        text = sentence.text
        if _is_clinical(text, vocabulary) and not (_is_located(text, vocabulary) or _is_sure(text, vocabulary)):
            continue
        placed = any(claim.location.parts for claim in read(text, vocabulary).claims)
        if _states(text, vocabulary) or placed or (read_on and (unheaded or at)):
            return at
    return len(sentences)


def _after_history(sentences: Sequence[SplitSentence], history: bool, needed: bool, vocabulary: Vocabulary) -> int:
    """Where a body with no heading begins. `needed` says that the report has no other text about the image.

    A referral names findings too, so it takes a new paragraph, or a sentence that only a report would have.
    """
    sure = len(sentences)
    for at, sentence in enumerate(sentences[1:], 1):
        if _is_clinical(sentence.text, vocabulary):
            continue
        view = sentence.start == "line" and any_has(vocabulary.lexicon.tokens(sentence.text)[:2], "technique")
        if history and (view or sentence.start == "paragraph"):
            return at
        if _is_sure(sentence.text, vocabulary):
            sure = at
            break
    if not history or (sure == len(sentences) and not needed):
        return sure
    first = sure
    while first > 1 and not _is_clinical(sentences[first - 1].text, vocabulary):
        first -= 1
    stating = [at for at in range(first, sure) if _states(sentences[at].text, vocabulary)]
    lines = [at for at in (*stating, sure) if at < len(sentences) and sentences[at].start != "inline"]
    return min(lines or [at for at in stating if _is_located(sentences[at].text, vocabulary)], default=sure)


def _states(sentence: str, vocabulary: Vocabulary) -> bool:
    return any(claim.says or claim.unknown for claim in read(sentence, vocabulary).claims)


def _is_located(sentence: str, vocabulary: Vocabulary) -> bool:
    if sentence.startswith("?"):
        return False
    return any(mention.side and mention.status != "absent" for mention in read(sentence, vocabulary).mentions)


def _is_sure(sentence: str, vocabulary: Vocabulary) -> bool:
    """It names the projection, calls something normal, or describes the image with a verb."""
    if is_title(vocabulary.lexicon.tokens(sentence.partition(":")[0])):
        return True
    return any(
        claim.normal or (claim.mentions and (claim.clause.status == "absent" or claim.clause.has("subject", "verb")))
        for claim in read(sentence, vocabulary).claims
    )


def _is_clinical(sentence: str, vocabulary: Vocabulary) -> bool:
    """It has a symptom, a question or a past event, as a referral does."""
    tokens = vocabulary.lexicon.tokens(sentence)
    asks = any_has(tokens, "clinical", "history", "request") or any(
        token.has("question") and not any_has(tokens[at + 1 : at + 2], "answer_yes", "answer_no")
        for at, token in enumerate(tokens)
    )
    return asks or any(token.has("former") or token.words == ("known",) for token in tokens[:1])


@dataclass(frozen=True)
class Heading:
    """A section's heading, and where it lies in the text."""

    kind: Section
    start: int
    end: int
    """Where its section's text begins."""


def find_headings(text: str, opening: Section, vocabulary: Vocabulary) -> list[Heading]:
    """The headings of a plain text, in order, after one of no length for the section that it opens with."""
    headings = [Heading(opening, 0, 0)]
    for token in vocabulary.heading_lexicon.tokens(text):
        current = headings[-1]
        if not token.senses or token.start < current.end:
            continue
        kind = cast(Section, token.senses[0].name)
        before = text[max(current.end, token.start - _WINDOW) : token.start]
        ornament = _ORNAMENT.search(before)
        assert ornament
        before, start = before[: ornament.start()], token.start - len(ornament[0])
        mark = _MARK.match(text, token.end)
        if kind == "signature":
            if before.strip() and _begins(text, start, before, current, kind, vocabulary):
                headings.append(Heading(kind, token.start, token.start))
        elif mark and _is_heading(text, token, mark, before, start, current, vocabulary):
            # "Correction:" stays in its sentence, since it tells a finding that moves from one that is added.
            corrects = kind == "addendum" and vocabulary.lexicon.tokens(token.words[0])[0].has("correction")
            headings.append(Heading(kind, start, token.start if corrects else mark.end()))
    return headings


def _is_heading(
    text: str, token: Token, mark: re.Match[str], before: str, start: int, current: Heading, vocabulary: Vocabulary
) -> bool:
    kind, plain = cast(Section, token.senses[0].name), token.words[-1] in WORDS["plain_heading"]
    if not _begins(text, start, before, current, kind, vocabulary):
        # An export that lost its line ends leaves "... no effusion IMPRESSION: ...".
        sure = plain or current.kind not in READ
        return bool(mark["colon"]) and sure and not _leads_in(before, current, kind, vocabulary)
    if mark["colon"] or (mark["dash"] and (plain or current.kind not in READ or kind in READ)):
        return True
    wrapped = before.strip() and not before.rstrip().endswith((".", "!", "?", ":")) and _was_full(text, start)
    if mark["alone"] is not None and not wrapped and not is_full(text, mark.end()):
        return True
    if not plain and not (mark["alone"] is not None and (len(token.words) > 1 or kind in READ)):
        return False
    after = vocabulary.lexicon.tokens(text[mark.end() : mark.end() + _WINDOW])
    if mark["stop"] or (mark["alone"] or "").endswith(".") or not after:
        return not wrapped
    first = after[0]
    if first.has("verb", "preposition", "explanation", "with", "comma", "and", "or") or first.words[0] in ("of", "to"):
        return first.words == ("-",)
    if kind not in READ:
        return current.kind not in READ
    return mark["alone"] is not None or not first.words[0].endswith("ed") or bool(first.senses)


def _begins(text: str, start: int, before: str, current: Heading, kind: Section, vocabulary: Vocabulary) -> bool:
    """It stands where a sentence could begin."""
    if not before.strip() or before.rstrip().endswith((".", "!", "?")):
        return True
    if not before.endswith(("\n", HARD_BREAK)):
        return False
    return not _was_full(text, start) or not _leads_in(before, current, kind, vocabulary)


def _was_full(text: str, start: int) -> bool:
    before = text[max(start - _WINDOW, 0) : start]
    gap = before[len(before.rstrip()) :]
    return gap.count("\n") == 1 and is_full(text, start - len(gap))


def _leads_in(before: str, current: Heading, kind: Section, vocabulary: Vocabulary) -> bool:
    """The words before it need it, as "no acute" needs "findings"."""
    tokens = vocabulary.lexicon.tokens(before)
    if not tokens:
        return False
    last = tokens[-1]
    if last.words[-1] in WORDS["needs_more"] or last.has("preposition", "with", "and", "or", "definite", "pointer"):
        return True
    if last.words[-1] in ("see", "following", "given"):
        return True
    if current.kind not in READ or kind in ("impression", "addendum"):
        return False
    answers = len(tokens) > 1 and tokens[-2].has("separator")
    return last.has("modifier", "severity", "negation", "history") and not answers
