"""Shorthand, contractions and common misspellings, and the words that they stand for."""

import re
from collections.abc import Iterator, Mapping

from radcarve.language.phrases import WORD, stem

_START = re.compile(r"(?<![\w'])(?:[^\W\d_]+|[^\w\s])")
_LITRES = re.compile(r"\d\s+$")
APOSTROPHES = str.maketrans("\N{RIGHT SINGLE QUOTATION MARK}`\N{ACUTE ACCENT}", "'''")


class Abbreviations:
    """A short form matches as a whole word in any case, so "L" is left and "L1" is not."""

    def __init__(self, meanings: Mapping[str, str]) -> None:
        self._by_start: dict[str, list[tuple[re.Pattern[str], str]]] = {}
        for short in sorted(meanings, key=len, reverse=True):
            if start := _START.match(short):
                pattern = r"\s+".join(map(re.escape, short.split())) + (r"(?!\w|'\w)" if short[-1] != "/" else "")
                entry = (re.compile(pattern, re.IGNORECASE), meanings[short])
                self._by_start.setdefault(start[0].casefold(), []).append(entry)

    def find(self, text: str) -> Iterator[tuple[int, int, str]]:
        """Where each short form lies, and its meaning."""
        text, end = text.translate(APOSTROPHES), 0
        for start in _START.finditer(text):
            at = start.start()
            if at < end or (start[0] in "lL" and _LITRES.search(text, max(at - 4, 0), at)):
                continue
            for pattern, meaning in self._by_start.get(start[0].casefold(), ()):
                if match := pattern.match(text, at):
                    end = match.end()
                    yield at, end, meaning
                    break

    def expand(self, text: str) -> str:
        """The text with each short form written out."""
        pieces, done = [], 0
        for start, end, meaning in self.find(text):
            pieces += [text[done:start], meaning, " " if text[end : end + 1].isalnum() else ""]
            done = end + (text[end : end + 2] == ". ")
        return "".join(pieces) + text[done:]

    def words(self, text: str) -> list[tuple[int, int, str]]:
        """Each word's start, end and stem. The words that a short form stands for all lie where it does."""
        words, done = [], 0
        for start, end, meaning in (*self.find(text), (len(text), len(text), "")):
            words += [(word.start(), word.end(), stem(word[0])) for word in WORD.finditer(text, done, start)]
            words += [(start, end, stem(word)) for word in WORD.findall(meaning)]
            done = end
        return words
