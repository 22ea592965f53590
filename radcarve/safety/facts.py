"""What a sentence asserts, in a form that is equal only when two sentences mean the same."""

from typing import NamedTuple

from radcarve.anatomy.regions import SIDES, RegionSet
from radcarve.language.lexicon import Token
from radcarve.language.reading import Claim, Mention, read
from radcarve.language.vocabulary import Vocabulary

_PLAIN_PREPOSITIONS = {("in",), ("at",), ("on",), ("within",)}


class Fact(NamedTuple):
    finding: str
    status: str
    side: str | None
    regions: RegionSet
    terms: tuple[str, ...]
    """The finding's own words, where they matter: a pacemaker is not a chest tube."""
    qualifiers: tuple[str, ...]
    """Severity, numbers and every word outside the vocabulary, in order."""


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
        if _qualifies(token) or (token.cues("normality") and not claim.normal):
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
    if token.cues("preposition"):
        return token.words not in _PLAIN_PREPOSITIONS
    if token.cues("severity", "uncertainty", "neutral", "nearby", "not"):
        return True
    return not token.senses or (token.cues("affirmation") and not token.cues("filler"))
