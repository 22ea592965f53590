"""Lines of the form "label: answer", in which the label may be a finding that is only asked about."""

from radcarve.language.clauses import JOINTS, LIST_JOINTS, REACH
from radcarve.language.lexicon import Token, any_cues, any_has
from radcarve.language.vocabulary import Vocabulary

_LONGEST_LABEL = 10


def settle_answers(tokens: list[Token], vocabulary: Vocabulary) -> None:
    """Read "Pneumothorax: no" as a denial, and "Heart/mediastinum: the heart is large" as about the heart."""
    start = 0
    for at, token in enumerate(tokens):
        if token.cues("stop"):
            start = at + 1
        elif token.cues("separator", "question") and _is_label(tokens[start : min(at, start + REACH)]):
            _settle_label(tokens, start, at, vocabulary)
        elif token.cues("separator") and at and tokens[at - 1].has("side") and tokens[at - 2].cues("comma", "answer"):
            tokens[at] = token.only("filler")
        elif token.cues("not") and at and tokens[at - 1].cues("verb") and _ends_clause(tokens, at):
            # "Cardiomegaly is present, but edema is not."
            tokens[at] = token.only("negation_after")
        elif token.words == ("negative",) and _opens_denial(tokens, at):
            tokens[at] = token.only("negation")
        elif token.cues("answer_no") and _is_bare_answer(tokens, at) and _follows_label(tokens, at):
            # "Negative" calls a part normal where no finding is asked about.
            asked = any_has(tokens[max(start, at - REACH) : at], "finding", "description")
            if asked or not token.cues("normality"):
                tokens[at] = token.only("negation_after", "answer")


def _ends_clause(tokens: list[Token], at: int) -> bool:
    return all(token.cues("comma", "stop") for token in tokens[at + 1 : at + 2])


def _opens_denial(tokens: list[Token], at: int) -> bool:
    """ "Negative pneumothorax" has lost its "for"."""
    return (not at or tokens[at - 1].cues(*LIST_JOINTS, "stop")) and any_has(tokens[at + 1 : at + 2], "finding")


def _is_label(tokens: list[Token]) -> bool:
    return (
        0 < len(tokens) <= _LONGEST_LABEL
        and any_has(tokens, "anatomy", "finding", "side")
        and not any_cues(tokens, "negation", "negation_after", "normality", "separator", "answer")
    )


def _follows_label(tokens: list[Token], at: int) -> bool:
    """It comes straight after a finding or its place, with at most a mark between them."""
    for token in reversed(tokens[max(at - 3, 0) : at]):
        if token.words == (":",) or token.cues("separator", "question", "answer"):
            return True
        if token.has("finding", "description", "side", "anatomy"):
            return True
        if token.words != ("(",) and not token.cues("verb", "answer_yes"):
            return False
    return False


def _is_bare_answer(tokens: list[Token], at: int) -> bool:
    """Nothing follows it that it could deny instead, as "tension" does in "pneumothorax: no tension"."""
    for token in tokens[at + 1 : at + REACH]:
        if token.cues(*JOINTS) or token.words == (")",):
            break
        if not (token.cues("filler", "preposition", "severity", "verb", "technique") or token.has("side")):
            return False
    return True


def _settle_label(tokens: list[Token], start: int, mark: int, vocabulary: Vocabulary) -> None:
    label, answer = tokens[start:mark], tokens[mark + 1 : mark + REACH]
    first = answer[: next((at for at, token in enumerate(answer) if at and token.cues(*JOINTS)), len(answer))]
    denies = bool(first) and first[0].cues("answer_no") and _is_bare_answer(tokens, mark + 1)
    answered = denies or (bool(first) and first[0].cues("answer_yes", "unanswered"))
    if tokens[mark].cues("question") and not answered:
        return
    asks = any_has(label, "finding", "description")
    repeats = not answered and _findings(label, vocabulary) & _findings(first, vocabulary)
    if asks and (not first or first[0].cues("unanswered") or repeats):
        # The label only asks, so whatever is stated is in the answer.
        label, asks = [token.without("finding", "description") for token in label], False
    elif asks and not answered and any(vocabulary.names_finding(t) or t.cues("negation", "normality") for t in first):
        # In "Cardiomegaly - no edema" the mark parts two statements.
        return
    elif not asks and not any_has(label, "side") and _needs_no_label(label, first, vocabulary):
        label = [token.without("anatomy") for token in label]
    if asks:
        tokens[mark] = tokens[mark].only("filler", "answer")
    else:
        tokens[start:mark] = [token.only("filler") if token.cues(*LIST_JOINTS) else token for token in label]
        tokens[mark] = tokens[mark].only("filler")


def _findings(tokens: list[Token], vocabulary: Vocabulary) -> set[str]:
    return {name for token in tokens if vocabulary.names_finding(token) for name in token.names("finding")}


def _needs_no_label(label: list[Token], answer: list[Token], vocabulary: Vocabulary) -> bool:
    """The label lists organs, and the answer says for itself which of them it is about."""
    several = any_cues(label, *LIST_JOINTS)
    return several and any(token.has("anatomy") or vocabulary.names_finding(token) for token in answer)
