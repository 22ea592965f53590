"""Cutting a sentence into the vocabulary's phrases, longest first."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from radcarve.language.phrases import WORD, spellings, stem

Kind = Literal["anatomy", "finding", "description", "side", "cue"]


class Sense(NamedTuple):
    kind: Kind
    name: str
    anatomy: tuple[str, ...] = ()
    """For a description, the parts that it can describe."""


@dataclass(frozen=True)
class Token:
    """A phrase of the vocabulary, or one word outside it, which has no senses."""

    start: int
    end: int
    words: tuple[str, ...]
    senses: tuple[Sense, ...] = ()

    def names(self, kind: Kind) -> list[str]:
        return [sense.name for sense in self.senses if sense.kind == kind]

    def has(self, *kinds: Kind) -> bool:
        return any(sense.kind in kinds for sense in self.senses)

    def cues(self, *cues: str) -> bool:
        return any(sense.kind == "cue" and sense.name in cues for sense in self.senses)


class Lexicon:
    def __init__(self, entries: Iterable[tuple[Sense, Iterable[str]]]) -> None:
        senses: dict[tuple[str, ...], dict[Sense, None]] = defaultdict(dict)
        self._longest: dict[str, int] = {}
        for sense, phrases in entries:
            for words in (words for phrase in phrases for words in spellings(phrase)):
                senses[words][sense] = None
                self._longest[words[0]] = max(len(words), self._longest.get(words[0], 1))
        self._senses = {words: tuple(found) for words, found in senses.items()}

    def tokens(self, sentence: str) -> list[Token]:
        matches = list(WORD.finditer(sentence))
        words = tuple(stem(match[0]) for match in matches)
        tokens, at = [], 0
        while at < len(words):
            longest = min(self._longest.get(words[at], 1), len(words) - at)
            length = next((n for n in range(longest, 1, -1) if words[at : at + n] in self._senses), 1)
            phrase = words[at : at + length]
            tokens.append(
                Token(matches[at].start(), matches[at + length - 1].end(), phrase, self._senses.get(phrase, ()))
            )
            at += length
        return tokens
