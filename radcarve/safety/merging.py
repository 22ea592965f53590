"""Safety rule 2: never lose or flip a finding when sentences are merged."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from radcarve.language.reading import read
from radcarve.language.vocabulary import Vocabulary
from radcarve.safety.facts import facts_of
from radcarve.safety.ledger import Ledger, Line, normalised

Similarity = Callable[[list[str]], Any]
"""Gives the square matrix of scores between texts."""


def merge_exact(lines: Sequence[Line]) -> list[Line]:
    """Keep the first of equal texts, with every unit that wrote it."""
    first: dict[str, Line] = {}
    for line in lines:
        key = normalised(line.text)
        first[key] = _shared(first.get(key, line), line)
    return list(first.values())


def merge_safely(lines: Sequence[Line], vocabulary: Vocabulary, ledger: Ledger) -> list[Line]:
    """Drop a sentence only when the kept ones hold each of its facts."""
    facts = [facts_of(line.text, vocabulary) for line in lines]
    kept = dict(enumerate(lines))
    # The least informative go first, so that of two that say the same, the longer and then the earlier stays.
    for at in sorted(kept, key=lambda at: (len(facts[at]), len(lines[at].text), -at)):
        others = [other for other in kept if other != at]
        if facts[at] and facts[at] <= frozenset().union(*(facts[other] for other in others)):
            ledger.withhold(lines[at], "duplicate")
            dropped = kept.pop(at)
            if (twin := next((other for other in others if facts[other] == facts[at]), None)) is not None:
                kept[twin] = _shared(kept[twin], dropped)
    return list(kept.values())


def merge_as_in_paper(
    lines: Sequence[Line], vocabulary: Vocabulary, ledger: Ledger, similarity: Similarity, threshold: float
) -> list[Line]:
    """Of two sentences that score above the threshold, keep the longer. This can lose a side or a negation."""
    if len(lines) < 2:
        return list(lines)
    scores = similarity([line.text for line in lines])
    kept: list[int] = []
    for at in sorted(range(len(lines)), key=lambda at: -len(lines[at].text)):
        twin = next((other for other in kept if scores[at][other] > threshold), None)
        if twin is None:
            kept.append(at)
        else:
            stated, left = (set(read(lines[each].text, vocabulary).positives) for each in (at, twin))
            ledger.withhold(lines[at], "similar", review=bool(stated - left))
    return [lines[at] for at in sorted(kept)]


def _shared(kept: Line, dropped: Line) -> Line:
    return replace(kept, units=tuple(dict.fromkeys(kept.units + dropped.units)))
