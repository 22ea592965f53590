"""Finding a report's headings. A heading's word inside a sentence is not one."""

import re
from dataclasses import dataclass
from typing import cast

from radcarve.language.breaks import NEEDS_MORE
from radcarve.language.documents.layout import HARD_BREAK, is_full
from radcarve.language.lexicon import Token
from radcarve.language.vocabulary import Section, Vocabulary

READ: tuple[Section, ...] = ("findings", "remarks", "impression", "addendum")
"""The sections that speak of the image."""

_PLAIN = {"finding", "impression", "conclusion", "opinion", "addendum", "indication", "history", "technique"}
_PLAIN |= {"comparison", "information", "detail"}
"""The last words of headings that seldom begin a sentence, and so need no mark after them."""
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
            corrects = kind == "addendum" and vocabulary.lexicon.tokens(token.words[0])[0].cues("correction")
            headings.append(Heading(kind, start, token.start if corrects else mark.end()))
    return headings


def _is_heading(
    text: str, token: Token, mark: re.Match[str], before: str, start: int, current: Heading, vocabulary: Vocabulary
) -> bool:
    kind, plain = cast(Section, token.senses[0].name), token.words[-1] in _PLAIN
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
    if first.cues("verb", "preposition", "explanation", "with", "comma", "and", "or") or first.words[0] in ("of", "to"):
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
    if last.words[-1] in NEEDS_MORE or last.cues("preposition", "with", "and", "or", "definite", "pointer"):
        return True
    if last.words[-1] in ("see", "following", "given"):
        return True
    if current.kind not in READ or kind in ("impression", "addendum"):
        return False
    answers = len(tokens) > 1 and tokens[-2].cues("separator")
    return last.cues("modifier", "severity", "negation", "history") and not answers
