"""Whose finding it is. A mass of the breast is not the lung's, and a healed pneumonia is not today's."""

from collections.abc import Iterator
from dataclasses import replace

from radcarve.language.clauses import JOINTS, REACH, ahead, behind, recent
from radcarve.language.grammar import WORDS
from radcarve.language.lexicon import Token, any_has, names_in
from radcarve.language.vocabulary import Vocabulary

_OWNING = WORDS["owning"]
_HEALED = {"healed", "resected", "excised", "repaired"}


def settle_owners(tokens: list[Token], vocabulary: Vocabulary) -> None:
    """Give each finding the name that it has in the part that it is said of."""
    for at, token in enumerate(tokens):
        names = token.names("finding")
        if not names or WORDS["own_place"].intersection(token.words):
            continue
        broken = names == ["fracture"] and _is_of_hardware(tokens, at, vocabulary)
        instead = {"fracture": "broken device"} if broken else {}
        for part in names_in(_owners(tokens, at), "anatomy"):
            instead = {old: new for new, own in vocabulary.anatomy[part].instead.items() for old in own} | instead
        if others := [instead[name] for name in names if name in instead]:
            tokens[at] = replace(token, senses=tuple(vocabulary.finding_sense(name) for name in dict.fromkeys(others)))


def _owners(tokens: list[Token], at: int) -> Iterator[Token]:
    """The part just before a finding, and the one that it is of or in, unless it is also put in a lung."""
    before = behind(tokens, at)
    after = list(ahead(tokens, at + 1))
    in_lung = bool(set(names_in(before + after, "lung part")) - {"chest"})
    for n, token in enumerate(before):
        if token.has("anatomy"):
            # In "over the left breast is a nodule", the breast only says where to look.
            apart = any_has(before[:n], "verb", "subject", "separator")
            if not apart or not (in_lung or any_has(before[n:], "preposition")):
                yield token
            break
        ends = token.has("finding", "description", "normality", "preposition") or token.words == ("by",)
        if ends and not token.has("severity"):
            break
    link = next((n for n, each in enumerate(after) if each.has("preposition") or each.words[0] in _OWNING), None)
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
    earlier = next(filter(is_noun, recent(tokens, at)[::-1]), None)
    return bool(earlier and is_hardware(earlier) and (participle or earlier is tokens[at - 1]))


def settle_past(tokens: list[Token], vocabulary: Vocabulary) -> None:
    """A healed pneumonia and a resected carcinoma are not there. What they left is some other abnormality."""
    past = False
    for at, token in enumerate(tokens):
        after = list(ahead(tokens, at + 1))
        if names := token.names("finding"):
            gone = past or _has_healed(after)
            if gone and all(vocabulary.findings[name].resolves for name in names):
                tokens[at] = replace(token, senses=(vocabulary.finding_sense("other abnormality"),))
            # "Prior infection or aspiration", and not "prior sternotomy and left effusion".
            past = past and tokens[at] is not token and any_has(tokens[at + 1 : at + 2], "or")
        elif token.has(*JOINTS, "verb", "preposition", "negation", "comparison") and not token.has("or"):
            past = False
        if token.has("treatment") and after and after[0].words in (("for",), ("of",)):
            past = not any_has(tokens[max(at - REACH, 0) : at + REACH], "request", "advice")
        elif token.has("past") and not (token.has("former") and _is_followed_up(tokens, at, after)):
            past = True


def _has_healed(after: list[Token]) -> bool:
    """The words after a finding are those of "pneumonia has healed" or "hernia repair"."""
    words = [each.words[0] for each in after if not each.has("verb", "filler", "reference")]
    return words[:2] == ["in", "past"] or not _HEALED.isdisjoint(words[:1]) or any_has(after[:1], "treatment")


def _is_followed_up(tokens: list[Token], at: int, after: list[Token]) -> bool:
    """It says what became of an earlier finding: "the previous effusion is smaller", "no change in prior opacity"."""
    before = [each for each in recent(tokens, at, 2) if each.words != ("the",)][-1:]
    if before and before[0].has("comparison", "negation"):
        return True
    subject = not before or (before[0].has(*JOINTS) and not before[0].has("explanation", "with"))
    return subject and any_has(after, "comparison", "reference", "negation_after", "answer_yes")
