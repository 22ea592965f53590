"""Safety rule 2: never lose or flip a finding when sentences are merged."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from radcarve.language.reading import read
from radcarve.language.vocabulary import Vocabulary
from radcarve.reporting.draft import Draft, Ledger, normalised
from radcarve.reporting.facts import facts_of

Similarity = Callable[[list[str]], Any]
"""Gives the square matrix of scores between texts."""


def merge_exact(drafts: Sequence[Draft]) -> list[Draft]:
    """Keep the first of equal texts, with every unit that wrote it."""
    first: dict[str, Draft] = {}
    for draft in drafts:
        key = normalised(draft.text)
        first[key] = _shared(first.get(key, draft), draft)
    return list(first.values())


def merge_safely(
    drafts: Sequence[Draft], vocabulary: Vocabulary, ledger: Ledger, similarity: Similarity | None, threshold: float
) -> list[Draft]:
    """Drop a sentence only when the kept ones hold each of its facts. A similarity can only forbid a merge."""
    facts = [facts_of(draft.text, vocabulary) for draft in drafts]
    scores = similarity([draft.text for draft in drafts]) if similarity and len(drafts) > 1 else None
    kept = dict(enumerate(drafts))
    # The least informative go first, so that of two that say the same, the longer and then the earlier stays.
    for at in sorted(kept, key=lambda at: (len(facts[at]), len(drafts[at].text), -at)):
        others = [other for other in kept if other != at and (scores is None or scores[at][other] > threshold)]
        if facts[at] and facts[at] <= frozenset().union(*(facts[other] for other in others)):
            ledger.withhold(drafts[at], "duplicate")
            dropped = kept.pop(at)
            if (twin := next((other for other in others if facts[other] == facts[at]), None)) is not None:
                kept[twin] = _shared(kept[twin], dropped)
    return list(kept.values())


def merge_as_in_paper(
    drafts: Sequence[Draft], vocabulary: Vocabulary, ledger: Ledger, similarity: Similarity, threshold: float
) -> list[Draft]:
    """Of two sentences that score above the threshold, keep the longer. This can lose a side or a negation."""
    if len(drafts) < 2:
        return list(drafts)
    scores = similarity([draft.text for draft in drafts])
    kept: list[int] = []
    for at in sorted(range(len(drafts)), key=lambda at: -len(drafts[at].text)):
        twin = next((other for other in kept if scores[at][other] > threshold), None)
        if twin is None:
            kept.append(at)
        else:
            stated, left = (set(read(drafts[each].text, vocabulary).positives) for each in (at, twin))
            ledger.withhold(drafts[at], "similar", review=bool(stated - left))
    return [drafts[at] for at in sorted(kept)]


def _shared(kept: Draft, dropped: Draft) -> Draft:
    return replace(kept, units=tuple(dict.fromkeys(kept.units + dropped.units)))
