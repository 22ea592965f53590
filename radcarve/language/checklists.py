"""Lines of the form "label: answer", in which the label may be a finding that is only asked about."""

from radcarve.language.clauses import JOINTS, LIST_JOINTS, REACH, recent
from radcarve.language.lexicon import Token, any_has, names_in

_LONGEST_LABEL = 10
_LABELS = ("anatomy", "finding", "side")


def settle_answers(tokens: list[Token]) -> None:
    """Read "Pneumothorax: no" as a denial, and "Heart/mediastinum: the heart is large" as about the heart."""
    start = 0
    for at, token in enumerate(tokens):
        after = tokens[at + 1 : at + 2]
        if token.has("stop"):
            start = at + 1
        elif token.has("separator", "question") and _is_label(tokens[start : min(at, start + REACH)]):
            _settle_label(tokens, start, at)
        elif token.has("separator") and at and tokens[at - 1].has("side") and tokens[at - 2].has("comma", "answer"):
            tokens[at] = token.only("filler")
        elif token.has("not") and at and tokens[at - 1].has("verb") and all(t.has("comma", "stop") for t in after):
            # "Cardiomegaly is present, but edema is not."
            tokens[at] = token.only("negation_after")
        elif token.words == ("negative",) and any_has(after, "finding") and _opens(tokens, at):
            # "Negative pneumothorax" has lost its "for".
            tokens[at] = token.only("negation")
        elif token.has("answer_no") and _is_bare_answer(tokens, at) and _follows_label(tokens, at):
            # "Negative" calls a part normal where no finding is asked about.
            asked = any_has(tokens[max(start, at - REACH) : at], "finding", "description")
            if asked or not token.has("normality"):
                tokens[at] = token.only("negation_after", "answer")


def _opens(tokens: list[Token], at: int) -> bool:
    return not at or tokens[at - 1].has(*LIST_JOINTS, "stop")


def _is_label(tokens: list[Token]) -> bool:
    return (
        0 < len(tokens) <= _LONGEST_LABEL
        and any_has(tokens, *_LABELS)
        and not any_has(tokens, "negation", "negation_after", "normality", "separator", "answer")
    )


def _follows_label(tokens: list[Token], at: int) -> bool:
    """It comes straight after a finding or its place, with at most a mark between them."""
    for token in reversed(recent(tokens, at, 3)):
        if token.words == (":",) or token.has("separator", "question", "answer", *_LABELS, "description"):
            return True
        if token.words != ("(",) and not token.has("verb", "answer_yes"):
            return False
    return False


def _is_bare_answer(tokens: list[Token], at: int) -> bool:
    """Nothing follows it that it could deny instead, as "tension" does in "pneumothorax: no tension"."""
    for token in tokens[at + 1 : at + REACH]:
        if token.has(*JOINTS) or token.words == (")",):
            break
        if not token.has("filler", "preposition", "severity", "verb", "technique", "side"):
            return False
    return True


def _settle_label(tokens: list[Token], start: int, mark: int) -> None:
    label, answer = tokens[start:mark], tokens[mark + 1 : mark + REACH]
    first = answer[: next((at for at, token in enumerate(answer) if at and token.has(*JOINTS)), len(answer))]
    denies = any_has(first[:1], "answer_no") and _is_bare_answer(tokens, mark + 1)
    answered = denies or any_has(first[:1], "answer_yes", "unanswered")
    if tokens[mark].has("question") and not answered:
        return
    asks = any_has(label, "finding", "description")
    lists_organs = not asks and not any_has(label, "side") and any_has(label, *LIST_JOINTS)
    repeats = not answered and set(names_in(label, "named")) & set(names_in(first, "named"))
    if asks and (not first or first[0].has("unanswered") or repeats):
        # The label only asks, so whatever is stated is in the answer.
        label, asks = [token.without("finding", "description") for token in label], False
    elif asks and not answered and any_has(first, "named", "negation", "normality"):
        # In "Cardiomegaly - no edema" the mark parts two statements.
        return
    elif lists_organs and any_has(first, "anatomy", "named"):
        # The answer says for itself which of them it is about.
        label = [token.without("anatomy") for token in label]
    if asks:
        tokens[mark] = tokens[mark].only("filler", "answer")
    else:
        tokens[start:mark] = [token.only("filler") if token.has(*LIST_JOINTS) else token for token in label]
        tokens[mark] = tokens[mark].only("filler")
