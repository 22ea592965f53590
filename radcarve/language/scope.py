"""How far a denial, a hedge, a history or a request reaches among a sentence's clauses."""

from radcarve.language.clauses import ASIDES, LIST_JOINTS, REACH, Clause
from radcarve.language.lexicon import any_has, names_in


def set_statuses(clauses: list[Clause]) -> None:
    """Mark each clause as present, possible or absent, and as an aside where it is one."""
    _scope_asides(clauses)
    _scope_negation(clauses)
    _scope_uncertainty(clauses)


def _scope_asides(clauses: list[Clause]) -> None:
    for at, clause in enumerate(clauses):
        if clause.has(*ASIDES) or (at and clauses[at - 1].has("request", "advice") and clause.joint == "explanation"):
            clause.aside = True
        elif at and clauses[at - 1].aside and clause.joint in LIST_JOINTS:
            before = clauses[at - 1]
            own = clause.has("verb", "subject", "normality", "negation", "negation_after", "severity", "uncertainty")
            # A comma closes "given the history of cancer, ...", and goes on in "history of COPD, pneumonia".
            closed = clause.joint == "comma" and (_affirms(clause) or (before.joint == "stop" and bool(before.lead)))
            clause.aside = not own and not closed


def _scope_negation(clauses: list[Clause]) -> None:
    for at, clause in enumerate(clauses):
        if clause.has("negation"):
            clause.status = "absent"
        elif clause.has("negation_after") or _says_not(clause):
            clause.status = "absent"
            _deny_backwards(clauses, at)
        elif at and clauses[at - 1].status == "absent" and _continues_denial(clauses, at):
            clause.status, clause.continues = "absent", True


def _says_not(clause: Clause) -> bool:
    """True for "is not enlarged" and "not on the right", and false for "the effusion is not large"."""
    first = next((at for at, token in enumerate(clause.tokens) if token.has("not")), None)
    if first is None or any_has(clause.tokens[:first], "finding"):
        return False
    return bool(clause.elided) or any_has(clause.tokens[first:], "finding", "description", "normality")


def _deny_backwards(clauses: list[Clause], at: int) -> None:
    """In "effusion or pneumothorax is not seen", the verb serves both."""
    plural = any(token.words[0] in ("are", "have", "were") for token in clauses[at].tokens)
    joints: tuple[str, ...] = ("or", "and") if plural or clauses[at].has("answer") else ("or",)
    while at and clauses[at].joint in joints and not clauses[at].elided:
        before = clauses[at - 1]
        if before.status == "absent" or before.has("verb", "subject", "normality", "answer"):
            return
        if clauses[at].joint != "or" and _affirms(before):
            return
        before.status, clauses[at].continues = "absent", True
        at, joints = at - 1, LIST_JOINTS


def _affirms(clause: Clause) -> bool:
    return clause.has("affirmation", "side")


def _continues_denial(clauses: list[Clause], at: int) -> bool:
    """Whether a clause is the next item of a denial. In doubt it is not, since a false denial does more harm."""
    clause, before = clauses[at], clauses[at - 1]
    if clause.has("subject", "normality", "answer") or _ends_in_predicate(clause):
        return False
    if not (before.continues or before.has("negation") or (_says_not(before) and before.tokens[-1].has("finding"))):
        return False
    if clause.elided or before.has("negation_after") or any_has(clause.lead, "separator"):
        return False
    if clause.joint == "or":
        return True
    described = clause.has("verb", "severity", "uncertainty", "comparison")
    if clause.joint == "and" and before.has("ending") and not described:
        # "Resolution of the effusion and the consolidation", but not "... and new consolidation".
        return all(token.senses and (token.has("filler") or not token.has("affirmation")) for token in clause.tokens)
    if clause.joint == "explanation":
        return not any_has(clause.lead, "comma")
    over = before.continues and before.joint == "or" and _closed(clauses, at)
    if clause.joint not in LIST_JOINTS or _affirms(clause) or over:
        return False
    rest = [clause]
    for later in clauses[at + 1 : at + REACH]:
        if later.joint not in LIST_JOINTS or later.has("negation", "subject", "normality"):
            break
        rest.append(later)
    if any(item.joint == "or" for item in rest):
        return True
    if described or clause.has("answer_yes", "reference") or clause.located_after:
        return False
    repeats = set(names_in(clause.tokens, "finding")) & set(names_in(before.tokens, "finding"))
    return clause.has("lung finding") or bool(repeats) or len(rest) > 1


def _ends_in_predicate(clause: Clause) -> bool:
    """ "Heart enlarged" is a statement, where "mediastinal widening" may be an item of a list."""
    last = clause.tokens[-1]
    return clause.joint != "or" and len(clause.tokens) > 1 and last.has("description") and last.words[-1].endswith("ed")


def _closed(clauses: list[Clause], at: int) -> bool:
    """A list that had its "or" is over, unless another "or" follows."""
    return not any(later.joint == "or" for later in clauses[at + 1 : at + REACH])


def _scope_uncertainty(clauses: list[Clause]) -> None:
    for at, clause in enumerate(clauses):
        hedged = any_has(clause.lead + clause.tokens, "uncertainty")
        listed = clause.joint == "comma" and not _affirms(clause) and not _closed(clauses, at)
        follows = at > 0 and (clause.joint == "or" or listed) and clauses[at - 1].status == "possible"
        if clause.status == "present" and (hedged or follows):
            clause.status = "possible"
        # The first of "scar versus atelectasis" is hedged too, as is that of "scar or atelectasis is possible".
        weighs = any_has(clause.lead, "alternative")
        closes = clause.joint == "or" and any(
            token.has("uncertainty") and (token is clause.tokens[-1] or token.words[0] in ("may", "might", "could"))
            for token in clause.tokens[1:] or clause.tokens
        )
        if at and (weighs or closes) and clauses[at - 1].status == "present":
            clauses[at - 1].status = "possible"
