"""The regions, with the words by which an annotator may search for each."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

from radcarve.anatomy.pruning import Rule
from radcarve.anatomy.regions import REGIONS, opposite, side_of
from radcarve.language.lexicon import WORD, spellings, stem
from radcarve.language.vocabulary import Vocabulary


def regions(vocabulary: Vocabulary, rules: Sequence[Rule]) -> dict[str, dict[str, Any]]:
    """Each region's side, opposite, parents and words. Words are in the singular, and name no side."""
    return {
        region: {
            "side": side_of(region),
            "opposite": opposite(region),
            "parents": [rule.parent for rule in rules if rule.child == region],
            "words": _words_of(region, vocabulary),
        }
        for region in REGIONS
    }


@lru_cache(maxsize=128)
def _words_of(region: str, vocabulary: Vocabulary) -> list[str]:
    words, side = [], side_of(region)
    for part in vocabulary.anatomy.values():
        if region in part.regions and (side is None or part.side in (None, side)):
            after = _spelt(term for name in part.before for term in vocabulary.anatomy[name].terms)
            words += [f"{term} {word}".strip() for term in _spelt(part.terms) for word in after or [""]]
    return sorted(set(words))


def _spelt(phrases: Iterable[str]) -> list[str]:
    return sorted({" ".join(map(stem, WORD.findall(text))) for phrase in phrases for text in spellings(phrase)})
