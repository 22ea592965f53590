"""What typed words may mean. One table of cases tests these and the OHIF panel's alike."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

Anatomy = dict[str, dict[str, Any]]

_SIDES, _BOTH = ("right", "left"), ("both", "bilateral", "bilaterally")
_NO_MATCH = 4


def find_regions(anatomy: Anatomy, typed: str) -> list[list[str]]:
    """The regions that "r low", "llz", "RLL" or "aorta" may mean. Each answer is one region, or for "lungs" a pair."""
    whole = _words(typed)
    # "l" and "left" mean the side, and never "lung" or "lower", lest they find a right region.
    first = whole[0] if len(whole) > 1 else "-"
    side = next((name for name in _SIDES if name.startswith(first) or first == f"{name[0]}t"), None)
    words = whole[1:] if side or first in _BOTH else whole

    def rank(region: str, about: dict[str, Any]) -> int:
        if " " in region and re.sub(r"\B\w| ", "", region.replace(" lung zone", " zone")) == " ".join(whole):
            return 1
        if not about["side"]:
            return _rank(whole, region, about["words"])
        if side and side != about["side"]:
            return _NO_MATCH
        with_side = _rank(whole, region, []) if words is whole else _NO_MATCH
        return min(with_side, _rank(words, region.partition(" ")[2], about["words"]))

    found = _best({region: rank(region, about) for region, about in anatomy.items()})
    plural = first in _BOTH or any(_singular(w) != w or re.match("hila$|bi(bas|api|hil)", w) for w in words)
    opposite = anatomy[found[0]]["opposite"] if found else None
    pair = [[found[0], str(opposite)]] if plural and opposite in found[1:] else []
    return pair + [[region] for region in found]


def side_of(anatomy: Anatomy, sentence: str) -> str | None:
    """The one side that a sentence is about, if it is about one."""
    text = f" {' '.join(map(_singular, _words(sentence)))} "
    if re.search(r" (both|either|bi(lateral|bas|api|hil)\w*) ", text):
        return None
    named = {side for side in _SIDES if f" {side} " in text or f" {side[0]}t " in text}
    for about in anatomy.values():
        if any(f" {word} " in text for word in set(about["words"]) - set(anatomy[about["opposite"]]["words"])):
            named.add(about["side"])
    return named.pop() if len(named) == 1 else None


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.lower())


def _singular(word: str) -> str:
    """The word in the singular, as the vocabulary spells it."""
    return word if len(word) < 4 or word.endswith(("ss", "us", "is")) else re.sub("s$", "", re.sub("ies$", "y", word))


def _begin(words: list[str], phrase: str) -> bool:
    """Whether the words begin some of the phrase's, in order."""
    rest = iter(phrase.split())
    return all(any(each.startswith((word, _singular(word))) for each in rest) for word in words)


def _rank(words: list[str], name: str, terms: Sequence[str]) -> int:
    """Lower is better: the name, one of its terms, the start of the name, the start of a term."""
    phrase = " ".join(map(_singular, words))
    fits = [phrase == name, phrase in terms, _begin(words, name), any(_begin(words, term) for term in terms), True]
    return fits.index(True) if words else _NO_MATCH


def _best(ranks: dict[str, int]) -> list[str]:
    """The names that match, best first. The start of a term counts only if nothing else does."""
    worst = 2 if min(ranks.values(), default=_NO_MATCH) < 3 else 3
    return sorted((name for name in ranks if ranks[name] <= worst), key=lambda name: (ranks[name], name.count(" ")))
