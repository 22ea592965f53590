"""Cutting a sentence into the vocabulary's phrases, longest first."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal, NamedTuple

from radcarve.language.abbreviations import Abbreviations
from radcarve.language.phrases import spellings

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
        return not _kinds(self.senses).isdisjoint(kinds)

    def cues(self, *cues: str) -> bool:
        return not _cues(self.senses).isdisjoint(cues)

    def only(self, *cues: str) -> "Token":
        """The same words with no meaning but these cues."""
        return replace(self, senses=tuple(Sense("cue", cue) for cue in cues))

    def without(self, *kinds: Kind) -> "Token":
        """The same words without their senses of these kinds."""
        return replace(self, senses=tuple(sense for sense in self.senses if sense.kind not in kinds))


@lru_cache(maxsize=4096)
def _kinds(senses: tuple[Sense, ...]) -> frozenset[str]:
    return frozenset(sense.kind for sense in senses)


@lru_cache(maxsize=4096)
def _cues(senses: tuple[Sense, ...]) -> frozenset[str]:
    return frozenset(sense.name for sense in senses if sense.kind == "cue")


class Lexicon:
    def __init__(self, entries: Iterable[tuple[Sense, Iterable[str]]], abbreviations: Abbreviations) -> None:
        self.abbreviations = abbreviations
        senses: dict[tuple[str, ...], dict[Sense, None]] = defaultdict(dict)
        self._longest: dict[str, int] = {}
        for sense, phrases in entries:
            for text in (text for phrase in phrases for text in spellings(phrase)):
                # A phrase is written out as a sentence is, so one that holds a short form still matches.
                if words := tuple(word for _, _, word in abbreviations.words(text)):
                    senses[words][sense] = None
                    self._longest[words[0]] = max(len(words), self._longest.get(words[0], 1))
        self._senses = {words: tuple(found) for words, found in senses.items()}

    def tokens(self, sentence: str) -> list[Token]:
        found = self.abbreviations.words(sentence)
        words = tuple(word for _, _, word in found)
        tokens, at = [], 0
        while at < len(words):
            longest = min(self._longest.get(words[at], 1), len(words) - at)
            length = next((n for n in range(longest, 1, -1) if words[at : at + n] in self._senses), 1)
            phrase = words[at : at + length]
            tokens.append(Token(found[at][0], found[at + length - 1][1], phrase, self._senses.get(phrase, ())))
            at += length
        return tokens
