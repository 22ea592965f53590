"""Safety rule 2: never lose or flip a finding when sentences are merged."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from radcarve.anatomy.regions import SIDES, RegionSet
from radcarve.language.lexicon import Token
from radcarve.language.reading import Claim, Mention, read
from radcarve.language.vocabulary import Vocabulary
from radcarve.safety.ledger import Ledger, Line, normalised

Similarity = Callable[[list[str]], Any]
"""Gives the square matrix of scores between texts."""
_PLAIN_PREPOSITIONS = {("in",), ("at",), ("on",), ("within",)}


class Fact(NamedTuple):
    """What a sentence asserts, in a form that is equal only when two sentences mean the same."""

    finding: str
    status: str
    side: str | None
    regions: RegionSet
    terms: tuple[str, ...]
    """The finding's own words, where they matter: a pacemaker is not a chest tube."""
    qualifiers: tuple[str, ...]
    """Severity, numbers and every word outside the vocabulary, in order."""


def merge_exact(lines: Sequence[Line]) -> list[Line]:
    """Keep the first of equal texts, with every unit that wrote it."""
    first: dict[str, Line] = {}
    for line in lines:
        key = normalised(line.text)
        first[key] = _shared(first.get(key, line), line)
    return list(first.values())


def merge_safely(lines: Sequence[Line], ledger: Ledger) -> list[Line]:
    """Drop a sentence only when the kept ones hold each of its facts."""
    facts = [facts_of(line.text, ledger.vocabulary) for line in lines]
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


def keep_closest(lines: Sequence[Line], ledger: Ledger) -> list[Line]:
    """Drop a sentence that was written from a whole organ, when the unit of the part that it names has the same thing.

    Both units are taught to state it. Where they differ in its size, the draft would seem to have two.
    """
    facts = [facts_of(line.text, ledger.vocabulary) for line in lines]

    def is_held(fact: Fact, line: Line) -> bool:
        return any(fact.regions & ledger.regions(unit) for unit in line.units)

    close = [fact for line, own in zip(lines, facts, strict=True) for fact in own if is_held(fact, line)]

    def is_same(one: Fact, other: Fact) -> bool:
        """Outside the lungs a finding has kinds: a pacemaker is not a catheter."""
        finding = ledger.vocabulary.findings.get(one.finding)
        is_alike = finding and (finding.lung or one.terms == other.terms) and one.regions & other.regions
        return bool(is_alike) and (one.finding, one.status, one.side) == (other.finding, other.status, other.side)

    def is_outranked(fact: Fact, line: Line) -> bool:
        is_stated = fact.status in ("present", "possible")
        return is_stated and not is_held(fact, line) and any(is_same(fact, each) for each in close)

    kept = []
    for line, own in zip(lines, facts, strict=True):
        if own and all(is_outranked(fact, line) for fact in own):
            ledger.withhold(line, "closer-unit", review=True)
        else:
            kept.append(line)
    return kept


def merge_as_in_paper(lines: Sequence[Line], ledger: Ledger, similarity: Similarity, threshold: float) -> list[Line]:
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
            stated, left = (set(ledger.stated([lines[each].text])) for each in (at, twin))
            ledger.withhold(lines[at], "similar", review=bool(stated - left))
    return [lines[at] for at in sorted(kept)]


def _shared(kept: Line, dropped: Line) -> Line:
    return replace(
        kept, units=tuple(dict.fromkeys(kept.units + dropped.units)), regions=kept.regions or dropped.regions
    )


def facts_of(sentence: str, vocabulary: Vocabulary) -> frozenset[Fact]:
    facts: set[Fact] = set()
    for claim in read(sentence, vocabulary).claims:
        facts.update(_fact(mention, claim, vocabulary) for mention in claim.mentions)
        if claim.normal:
            # A part that denies no finding is still said to be normal.
            parts = [place for place in claim.location.places if not vocabulary.anatomy[place.part].denies]
            words = _qualifiers(claim, False, vocabulary)
            facts.update(Fact(place.part, "normal", None, place.regions(vocabulary), (), words) for place in parts)
        elif not claim.mentions:
            words = tuple(word for token in claim.clause.lead + claim.clause.tokens for word in token.words)
            facts.add(Fact("", claim.clause.status, None, claim.regions, (), words))
    return frozenset(facts)


def _fact(mention: Mention, claim: Claim, vocabulary: Vocabulary) -> Fact:
    finding = vocabulary.findings[mention.finding]
    denied = mention.status == "absent"
    interchangeable = mention.implied or finding.synonyms or (denied and finding.lung)
    tokens = [token for token in claim.clause.tokens if token.has("finding", "description")]
    terms = () if interchangeable else tuple(word for token in tokens for word in token.words if word != "pleural")
    qualifiers = _qualifiers(claim, not denied and not finding.synonyms, vocabulary)
    if claim.sweeping:
        qualifiers += ("chest",)
    return Fact(mention.finding, mention.status, mention.side, mention.regions, terms, qualifiers)


def _qualifiers(claim: Claim, exact: bool, vocabulary: Vocabulary) -> tuple[str, ...]:
    """With `exact`, the parts that it names too, since a region set does not tell a clavicle from a humerus."""
    tokens = claim.clause.tokens
    # "Large right and small left" is not "small right and large left", so two sides keep their place among the words.
    two_sides = sum(token.has("side") for token in tokens) > 1
    stray_side = any(each.status != "absent" and each.side is None for each in claim.mentions)
    words = ["otherwise"] if claim.clause.excepts else []
    if claim.clause.joint == "or" and claim.clause.status != "absent":
        words.append("or")
    for token in tokens:
        parts = token.names("anatomy")
        if _qualifies(token) or (token.has("normality") and not claim.normal):
            words += (word.removesuffix("ly") for word in token.words)
        elif parts and all("opacity" in vocabulary.anatomy[part].denies for part in parts):
            # "Basilar" and "lung base" are one place.
            words += (part for part in parts if part != "lung" and (exact or two_sides))
        elif token.has("side"):
            words += token.words if two_sides or stray_side else ()
        elif parts and (exact or token.words[0] in SIDES):
            words += token.words
    return tuple(words)


def _qualifies(token: Token) -> bool:
    if token.has("preposition"):
        return token.words not in _PLAIN_PREPOSITIONS
    if token.has("severity", "uncertainty", "neutral", "nearby", "not"):
        return True
    return not token.senses or (token.has("affirmation") and not token.has("filler"))
