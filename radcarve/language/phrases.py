"""The words of a text, and the phrase notation of the vocabulary."""

import re
from functools import lru_cache

WORD = re.compile(r"\d+(?:\.\d+)?|[^\W\d_]+|[,;:/()§<>?=&|–—]|(?<!\S)-+(?!\S)")
"""A hyphen is a word only between spaces, so "air-space" and "air space" are one phrase."""

_CHOICE = re.compile(r"\(([^()]*)\)")
_MOST_SPELLINGS = 20_000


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
