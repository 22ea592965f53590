"""Cutting a sentence into the vocabulary's phrases, longest first, with its short forms written out."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import lru_cache
from typing import Literal, NamedTuple

WORD = re.compile(r"\d+(?:\.\d+)?|[^\W\d_]+|[,;:/()§<>?=&|–—]|(?<!\S)-+(?!\S)")
"""A hyphen is a word only between spaces, so "air-space" and "air space" are one phrase."""

_CHOICE = re.compile(r"\(([^()]*)\)")
_MOST_SPELLINGS = 20_000

_START = re.compile(r"(?<![\w'])(?:[^\W\d_]+|[^\w\s])")
_AMOUNT = re.compile(r"(?:\d|\b(?:x{4}|few|several|one|two|three|four|five))[\s-]+$", re.IGNORECASE)
_APOSTROPHES = str.maketrans("\N{RIGHT SINGLE QUOTATION MARK}`\N{ACUTE ACCENT}", "'''")
_SENTENCE_END = re.compile(r"[.;](?!\d)")
_NEAR = 4


@lru_cache(maxsize=65536)
def stem(word: str) -> str:
    """One spelling for a word's singular and its regular plural, and one for every dash."""
    word = word.casefold()
    if word[0] in "-–—|=":
        return "-"
    if len(word) < 4 or not word.endswith("s") or word.endswith(("ss", "us", "is")):
        return word
    if word.endswith("ies"):
        return word[:-3] + "y"
    return word[:-2] if word.endswith(("sses", "ches", "xes")) else word[:-1]


@lru_cache(maxsize=4096)
def spellings(phrase: str) -> tuple[str, ...]:
    """Every text that a phrase stands for: ``(pleural|) effusion`` gives two."""
    done, pending = [], [phrase]
    while pending:
        text = pending.pop()
        if choice := _CHOICE.search(text):
            options = reversed(choice[1].split("|"))
            pending += [text[: choice.start()] + option + text[choice.end() :] for option in options]
        elif text != "?" and (stray := re.search(r"[()|*?+\[\]\\^$]", text)):
            raise ValueError(f"{phrase!r} has a stray {stray[0]!r}; write plain words, and choices as (one|other)")
        elif WORD.search(text):
            done.append(" ".join(text.split()))
        if len(done) > _MOST_SPELLINGS:
            raise ValueError(f"{phrase!r} has over {_MOST_SPELLINGS} spellings; split it")
    if not done:
        raise ValueError(f"{phrase!r} has no words")
    return tuple(done)


class Sense(NamedTuple):
    """One thing that a phrase can mean."""

    kind: Literal["anatomy", "finding", "description", "side", "cue"]
    name: str
    anatomy: tuple[str, ...] = ()
    """For a description, the parts that it can describe."""
    traits: tuple[str, ...] = ()
    """What the rules ask about a finding or a part: see `Vocabulary.finding_sense` and `Vocabulary.lexicon`."""

    @property
    def tags(self) -> tuple[str, ...]:
        """What a rule can know it by: a cue's name, or else its kind and traits."""
        return (self.name,) if self.kind == "cue" else (self.kind, *self.traits)


@dataclass(frozen=True)
class Token:
    """A phrase of the vocabulary, or one word outside it, which has no senses."""

    start: int
    end: int
    words: tuple[str, ...]
    senses: tuple[Sense, ...] = ()

    def has(self, *tags: str) -> bool:
        """Whether a sense of it has one of these tags."""
        return not _tags(self.senses).isdisjoint(tags)

    def names(self, tag: str) -> list[str]:
        """The findings, parts or sides that it names, of those with this tag."""
        return [sense.name for sense in self.senses if tag in sense.tags]

    def only(self, *cues: str) -> "Token":
        """The same words with no meaning but these cues."""
        return replace(self, senses=tuple(Sense("cue", cue) for cue in cues))

    def also(self, cue: str) -> "Token":
        """The same token with one more cue."""
        return replace(self, senses=(*self.senses, Sense("cue", cue)))

    def without(self, *tags: str) -> "Token":
        """The same words without the senses that have these tags."""
        return replace(self, senses=tuple(sense for sense in self.senses if set(tags).isdisjoint(sense.tags)))


def any_has(tokens: Iterable[Token], *tags: str) -> bool:
    return any(token.has(*tags) for token in tokens)


def names_in(tokens: Iterable[Token], tag: str) -> list[str]:
    return [name for token in tokens for name in token.names(tag)]


@lru_cache(maxsize=4096)
def _tags(senses: tuple[Sense, ...]) -> frozenset[str]:
    return frozenset(tag for sense in senses for tag in sense.tags)


class Abbreviations:
    """A short form matches as a whole word in any case, so "L" is left and "L1" is not."""

    def __init__(self, plain: Mapping[str, str], ambiguous: Mapping[str, Iterable[tuple[str, Iterable[str]]]]) -> None:
        """`ambiguous` gives each meaning with the phrases that must stand near it."""
        meanings: dict[str, list[tuple[str, re.Pattern[str] | None]]] = {
            short: [(words, _any_of(near)) for words, near in own] for short, own in ambiguous.items()
        }
        meanings |= {short: [(words, None)] for short, words in plain.items()}
        self._by_start: dict[str, list[tuple[re.Pattern[str], str, re.Pattern[str] | None]]] = {}
        for short in sorted(meanings, key=len, reverse=True):
            if start := _START.match(short):
                pattern = r"\s+".join(map(re.escape, short.split())) + (r"(?!\w|'\w)" if short[-1] != "/" else "")
                own = self._by_start.setdefault(start[0].casefold(), [])
                own += ((re.compile(pattern, re.IGNORECASE), *each) for each in meanings[short])

    def find(self, text: str) -> Iterator[tuple[int, int, str]]:
        """Where each short form lies, and its meaning."""
        text, end = text.translate(_APOSTROPHES), 0
        for start in _START.finditer(text):
            at, word = start.start(), start[0].casefold()
            if at < end or (word in ("l", "cm") and _AMOUNT.search(text, max(at - 12, 0), at)):
                continue
            for pattern, meaning, near in self._by_start.get(word, ()):
                if (match := pattern.match(text, at)) and (not near or near.search(_around(text, at, match.end()))):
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


def _any_of(phrases: Iterable[str]) -> re.Pattern[str]:
    texts = (re.escape(text) for phrase in phrases for text in spellings(phrase))
    return re.compile(rf"\b(?:{'|'.join(texts)})s?\b", re.IGNORECASE)


def _around(text: str, start: int, end: int) -> str:
    """The few words on either side, within the sentence."""
    before = _SENTENCE_END.split(text[max(start - 80, 0) : start])[-1].split()
    after = _SENTENCE_END.split(text[end : end + 80])[0].split()
    return " ".join((*before[-_NEAR:], "_", *after[:_NEAR]))


class Lexicon:
    """The phrases of a vocabulary, each with its senses. A slip of the keys in a `misspelt` word is forgiven."""

    def __init__(
        self, entries: Iterable[tuple[Sense, Iterable[str]]], abbreviations: Abbreviations, misspelt: Iterable[str] = ()
    ) -> None:
        self.abbreviations, self._misspelt = abbreviations, tuple(misspelt)
        senses: dict[tuple[str, ...], dict[Sense, None]] = defaultdict(dict)
        self._longest: dict[str, int] = {}
        for sense, phrases in entries:
            for text in (text for phrase in phrases for text in spellings(phrase)):
                # A phrase is written out as a sentence is, so one that holds a short form still matches.
                if words := tuple(word for _, _, word in abbreviations.words(text)):
                    senses[words][sense] = None
                    self._longest[words[0]] = max(len(words), self._longest.get(words[0], 1))
        self._senses = {words: tuple(found) for words, found in senses.items()}
        self._words = {word for words in senses for word in words}

    def tokens(self, sentence: str) -> list[Token]:
        """The sentence's tokens, with every sense that they can have."""
        return list(_cached_cut(self, sentence)) if len(sentence) < 500 else self.cut(sentence)

    def cut(self, sentence: str) -> list[Token]:
        """The same, without the cache."""
        found = self.abbreviations.words(sentence)
        words = tuple(word if word in self._words else _respelt(word, self._misspelt) for _, _, word in found)
        tokens, at = [], 0
        while at < len(words):
            longest = min(self._longest.get(words[at], 1), len(words) - at)
            length = next((n for n in range(longest, 1, -1) if words[at : at + n] in self._senses), 1)
            phrase = words[at : at + length]
            tokens.append(Token(found[at][0], found[at + length - 1][1], phrase, self._senses.get(phrase, ())))
            at += length
        return tokens


_cached_cut = lru_cache(maxsize=2048)(Lexicon.cut)


@lru_cache(maxsize=16384)
def _respelt(word: str, known: tuple[str, ...]) -> str:
    close = get_close_matches(word, [each for each in known if each[0] == word[0]], n=1, cutoff=0.88)
    return close[0] if close else word
