"""Splitting report text into sentences. A line, a bullet or a checklist's entry is one too."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal

from radcarve.language.breaks import Break, is_label
from radcarve.language.documents.layout import HARD_BREAK, is_full, plain_text
from radcarve.language.lexicon import Token, any_has
from radcarve.language.vocabulary import Vocabulary, load_vocabulary

Start = Literal["paragraph", "line", "inline"]

_NUMBER = r"(?:\d{1,2}[.)](?!\d)|\(\d{1,2}\)|\(?(?:[a-h]|i{1,3}|iv|v)\)(?=\s))"
_BULLET = r"(?:[-–—](?!ve\b|\d)|[*•·▪●◦]|[>o](?=\s))+"
_LIST_MARK = re.compile(rf"(?:(?:{_BULLET}|{_NUMBER})[\s,]*)+", re.IGNORECASE)
_GAP = re.compile(
    rf"""(?<=[.!?])(?:>\]|["”])?\s+
    | (?<=[^\W_]{{2}}[.!])(?=[^\W\d_]) | (?<=[^\W\d_]{{2}}[.!])(?={_NUMBER}\s)   # a missing space
    | (?<!\s)\s+(?=[•▪●◦]|\d{{1,2}}\)\s)
    | (?<!\s)[^\S\n{HARD_BREAK}]*[\n{HARD_BREAK}]\s*
    | (?<!\s)\s+(?=[^\s:][^:.\n]{{0,40}}:)(?<=[^\W\d_]\s) | (?<=[,;|])\s+(?=[^\s:][^:.\n]{{0,40}}:)   # perhaps a label
    """,
    re.VERBOSE | re.IGNORECASE,
)
_TITLE = re.compile(r"\b(?:dr|drs|prof|mr|mrs|ms|vs|v|approx|e\.g|i\.e|cf|incl|c\.p|a\.p|p\.a)\.$", re.IGNORECASE)
_WORD_AND_STOP = re.compile(r"[^\s.]{1,12}\.$")
_WINDOW = 160
"""The characters on each side of a break that can decide it."""


@dataclass(frozen=True)
class SplitSentence:
    """A sentence cut from a text, with the kind of break before it."""

    text: str
    start: Start
    """What it is the first sentence of."""


def split_sentences(text: str, vocabulary: Vocabulary | None = None) -> list[str]:
    """The sentences, on one line each, without list numbers and bullets.

    The vocabulary, by default the built-in one, tells a wrapped line from a finished one.
    """
    text = plain_text(text)
    return [each.text for each in sentences_of(text, 0, len(text), vocabulary or load_vocabulary())]


def without_list_mark(sentence: str) -> str:
    sentence = sentence.strip()
    mark = _LIST_MARK.match(sentence)
    return sentence[mark.end() :] if mark else sentence


def sentences_of(text: str, begin: int, end: int, vocabulary: Vocabulary) -> list[SplitSentence]:
    """The sentences of a stretch of plain text. The rest of the text shows how long its lines can be."""
    sentences: list[SplitSentence] = []
    lead = ""
    for sentence, listed in _pieces(text, begin, end, vocabulary):
        if not listed:
            lead = ""
        elif sentences and sentences[-1].text.endswith(":") and len(sentences[-1].text) < _WINDOW:
            # "No evidence of:" and "Left lung:" hold for each item of the list under them.
            heading = sentences.pop()
            lead, sentence = f"{heading.text} ", replace(sentence, start=heading.start)
        if re.search(r"[^\W\d_]", sentence.text):
            sentences.append(replace(sentence, text=lead + sentence.text))
    return sentences


def _pieces(text: str, begin: int, end: int, vocabulary: Vocabulary) -> Iterator[tuple[SplitSentence, bool]]:
    """Each sentence, and whether it is an item of a list."""
    body = text[begin:end]
    done = len(body) - len(body.lstrip())
    start, parts = _start(body[:done]), list[str]()
    for gap in (*_GAP.finditer(body, done), None):
        parts.append(body[done : gap.start() if gap else None])
        joint = None
        if gap:
            done = gap.end()
            before = " ".join("".join(parts[-_WINDOW:])[-_WINDOW:].split())
            joint = _joint(before, gap[0], body[done : done + _WINDOW], is_full(text, begin + gap.start()), vocabulary)
        if joint is not None:
            parts.append(joint)
            continue
        whole = " ".join("".join(parts).split()).rstrip("| ")
        yield SplitSentence(without_list_mark(whole), start), bool(_LIST_MARK.match(whole))
        start, parts = _start(gap[0] if gap else ""), []


def _start(gap: str) -> Start:
    breaks = gap.count("\n") + gap.count(HARD_BREAK)
    return "paragraph" if gap.count("\n") > 1 else "line" if breaks else "inline"


def _joint(before: str, gap: str, after: str, full: bool, vocabulary: Vocabulary) -> str | None:
    """What stands for the gap inside a sentence, or None where the sentence ends."""
    if re.fullmatch(_NUMBER, before) or _TITLE.search(before):
        return " "
    if before.endswith((".", "!", ">]")):
        return " " if _stops_short_form(before, after, vocabulary) else None
    broken, mark = _start(gap) != "inline", _LIST_MARK.match(after)
    following = re.split(r"(?<=\w[\w)\"'”])[.!](?!\d)", after, maxsplit=1)[0]
    tokens = vocabulary.lexicon.tokens
    left, right = tokens(without_list_mark(before)), tokens(following[mark.end() :] if mark else following)
    if not left or not right:
        return None if broken and left else " "
    if before.endswith("?") and before[-2:-1].strip():
        return " " if _answers(right, following) else None
    full = full and gap.count("\n") == 1 and HARD_BREAK not in gap
    if mark:
        if not broken:
            return " " if before.count("(") > before.count(")") or mark[0][0] in "-–—>o(" else None
        # Wrapping can bring the dash of "Consolidation - nil" to the start of a line, unless the list has that dash.
        if not full or after[0] not in "-–—>" or before[0] == after[0] or before.endswith(":"):
            return None
        places = _follows_finding_label(left) and left[-1].has("answer_yes") and right[0].has("side")
        goes_on = places or _answers(right, following) or not Break(left, right, True, True).ends_statement(False)
        return " " if goes_on else None
    if right[0].has("side") and is_label(right[:2]) and any_has(left, "separator"):
        # "Right: none" and "Left: small" answer the label above them.
        return " " if left[-1].has("comma") else ", "
    alone = right[0].has("side") and "\n" in following[right[0].end : right[0].end + 1]
    if broken and full and alone and right[1:] and right[1].has("finding") and _follows_finding_label(left):
        # A side on a line of its own ends the answer above it, and does not begin the label below.
        return " "
    if before.endswith("|") and ":" in before and is_label(right):
        return None
    qualifies = right[0].has("side") and left[-1].has("comma") and left[-2:][0].has("answer_yes")
    if _follows_answer(left) and is_label(right) and not qualifies:
        return None
    if not broken:
        return " "
    if re.search(r"\w-$", before) and full and not right[0].has("answer_no", "answer_yes", "and", "or"):
        return ""
    prose = following != after or (len(after) == _WINDOW and "," in after)
    prose = prose and not re.match(_BULLET, before)
    inside = _in_one_phrase(before, following, vocabulary)
    if Break(left, right, full, prose).ends_statement(inside):
        return None
    heading = all(token.has("anatomy", "side", "and", "or") for token in left) and left[-1].has("anatomy")
    return ": " if heading and not full and not inside and not right[0].has("verb", "and", "or", "comma") else " "


def _in_one_phrase(before: str, after: str, vocabulary: Vocabulary) -> bool:
    return any(token.start < len(before) < token.end for token in vocabulary.lexicon.tokens(f"{before} {after}"))


def _stops_short_form(before: str, after: str, vocabulary: Vocabulary) -> bool:
    """The stop is that of "Rt." in "Rt. effusion", and does not end the sentence as in "effusion on the rt."."""
    word = _WORD_AND_STOP.search(before)
    if not word or not after:
        return False
    found = vocabulary.lexicon.abbreviations.find(f"{word[0]} {after[:20]}")
    ends = [end for start, end, _ in found if start < len(word[0]) - 1 <= end]
    if not ends or ends[0] > len(word[0]):
        return bool(ends)
    left, right = vocabulary.lexicon.tokens(before), vocabulary.lexicon.tokens(after)
    if right and not right[0].has("side") and _in_one_phrase(before, after, vocabulary):
        return True
    return bool(left and right) and Break(left, right, True, True).is_open()


def _answers(tokens: list[Token], text: str) -> bool:
    """After a question, "No." is its answer and "No effusion." is not."""
    if tokens[0].has("answer_yes"):
        return True
    rest = tokens[1:]
    ends = not rest or not tokens[0].has("negation") or rest[0].has("comma", "stop", "filler") or is_label(rest)
    return tokens[0].has("answer_no") and (ends or (rest[0].has("finding") and "?" in text[: rest[0].end + 1]))


def _follows_finding_label(tokens: list[Token]) -> bool:
    return any(a.has("finding") and b.has("separator", "question") for a, b in pairwise(tokens))


def _follows_answer(tokens: list[Token]) -> bool:
    """It is a label with its answer, so that another label begins a new entry even on the same line."""
    if not any_has(tokens[:-1], "separator"):
        return False
    asked = any_has(tokens[:-1], "finding")
    last = tokens[-1]
    return last.words[0] in (",", ";") or last.has("answer_yes", "normality") or (asked and last.has("answer_no"))
