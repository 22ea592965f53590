"""Whose finding it is. A mass of the breast is not the lung's, and the fracture of a wire is not a bone's."""

from collections.abc import Iterator
from dataclasses import replace

from radcarve.language.clauses import REACH, ahead, behind
from radcarve.language.lexicon import Sense, Token
from radcarve.language.vocabulary import Vocabulary

_OWNING = ("of", "in", "within", "involving", "through", "from")
_OWN_PLACE = {"pleural", "pulmonary", "interstitial", "alveolar", "airspace"}
"""A term with one of these words says for itself where it is."""


def settle_owners(tokens: list[Token], vocabulary: Vocabulary) -> None:
    """Give each finding the name that it has in the part that it is said of."""
    for at, token in enumerate(tokens):
        names = token.names("finding")
        if not names or _OWN_PLACE.intersection(token.words):
            continue
        instead = (
            {"fracture": "broken device"} if names == ["fracture"] and _is_of_hardware(tokens, at, vocabulary) else {}
        )
        for part in (name for owner in _owners(tokens, at, vocabulary) for name in owner.names("anatomy")):
            instead = {old: new for new, own in vocabulary.anatomy[part].instead.items() for old in own} | instead
        if others := [instead[name] for name in names if name in instead]:
            tokens[at] = replace(token, senses=tuple(Sense("finding", name) for name in dict.fromkeys(others)))


def _owners(tokens: list[Token], at: int, vocabulary: Vocabulary) -> Iterator[Token]:
    """The part just before a finding, and the one that it is of or in, unless it is also put in a lung."""

    def is_lung(token: Token) -> bool:
        return any("opacity" in vocabulary.anatomy[part].denies for part in set(token.names("anatomy")) - {"chest"})

    before = behind(tokens, at)
    after = list(ahead(tokens, at + 1))
    in_lung = any(map(is_lung, (*before, *after)))
    for n, token in enumerate(before):
        if token.has("anatomy"):
            # In "over the left breast is a nodule", the breast only says where to look.
            apart = any(each.cues("verb", "subject", "separator") for each in before[:n])
            if not apart or not (in_lung or any(each.cues("preposition") for each in before[n:])):
                yield token
            break
        ends = token.has("finding", "description") or token.cues("normality", "preposition") or token.words == ("by",)
        if ends and not token.cues("severity"):
            break
    link = next((n for n, each in enumerate(after) if each.cues("preposition") or each.words[0] in _OWNING), None)
    if link is None or in_lung:
        return
    # The lungs lie behind the ribs and the breasts, so that only in the abdomen is "over" as good as "in".
    over = after[link].words[0] not in _OWNING
    place = [each for each in after[link + 1 : link + 8] if each.has("anatomy")]
    above = any(each.words[0] in ("above", "near", "adjacent") for each in after[link : link + 2])
    yield from (each for each in place[:2] if not over or (each.names("anatomy") == ["abdomen"] and not above))


def _is_of_hardware(tokens: list[Token], at: int, vocabulary: Vocabulary) -> bool:
    """True for "fractured sternal wire", "fracture of a lead", "lead fracture" and "the wire is fractured"."""

    def is_hardware(token: Token) -> bool:
        return token.words[-1] in vocabulary.cues["hardware"]

    def is_noun(token: Token) -> bool:
        bone = any("fracture" in vocabulary.anatomy[part].denies for part in token.names("anatomy"))
        return bone or is_hardware(token) or token.words == ("sternum",)

    after, participle = list(ahead(tokens, at + 1)), tokens[at].words == ("fractured",)
    noun = next(filter(is_noun, after), None)
    if noun and (participle or after[0].words[0] in _OWNING):
        return is_hardware(noun)
    earlier = next(filter(is_noun, tokens[max(at - REACH, 0) : at][::-1]), None)
    return bool(earlier and is_hardware(earlier) and (participle or earlier is tokens[at - 1]))
