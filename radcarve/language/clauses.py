"""Clauses: the stretches of a sentence within which a side, a zone or a negation holds."""

from dataclasses import dataclass, field, replace
from typing import Literal

from radcarve.language.lexicon import Token
from radcarve.language.vocabulary import Vocabulary

Status = Literal["present", "uncertain", "absent"]
LIST_JOINTS = ("comma", "and", "or")
_JOINTS = ("stop", "explanation", "with", "or", "and", "comma")
"""Strongest first: ", but" is a stop."""


@dataclass
class Clause:
    joint: str
    """How it joins the clause before: one of the joint cues, or "negation" where only a negation parts them."""
    lead: list[Token] = field(default_factory=list)
    """The joint's own words."""
    tokens: list[Token] = field(default_factory=list)
    status: Status = "present"
    continues: bool = False
    """It is a later item of a denial: "effusion" in "no pneumothorax or effusion"."""

    def cues(self, *cues: str) -> bool:
        return any(token.cues(*cues) for token in self.tokens)

    @property
    def excepts(self) -> bool:
        """It speaks only of what the report has not mentioned: "otherwise clear"."""
        return any(token.cues("exception") for token in self.lead + self.tokens)

    @property
    def states(self) -> bool:
        """It says something of a part, rather than only naming one."""
        if self.tokens and self.tokens[-1].has("side") and not any(t.has("finding", "anatomy") for t in self.tokens):
            # "Large right" waits for its noun in "large right and small left effusions".
            return self.cues("normality")
        return any(token.has("finding", "description") or token.cues("normality", "anything") for token in self.tokens)

    @property
    def located_after(self) -> bool:
        """It names a place after its finding, which the items before it then share."""
        first = next((at for at, token in enumerate(self.tokens) if token.has("finding")), len(self.tokens))
        return any(token.has("anatomy", "side") for token in self.tokens[first + 1 :])


def split_clauses(sentence: str, vocabulary: Vocabulary) -> list[Clause]:
    clauses = _gather(_cut(_settle_zones(vocabulary.lexicon.tokens(sentence), vocabulary)))
    _scope_negation(clauses, vocabulary)
    _scope_uncertainty(clauses)
    return clauses


def _settle_zones(tokens: list[Token], vocabulary: Vocabulary) -> list[Token]:
    """Keep "lower" as a zone in "mid and lower lungs", and not in "lower thoracic spine"."""
    following: list[str] = []
    for at, token in reversed(list(enumerate(tokens))):
        parts = token.names("anatomy")
        needs = [name for part in parts for name in vocabulary.anatomy[part].before]
        if needs and not set(needs) & set(following):
            tokens[at] = replace(token, senses=tuple(sense for sense in token.senses if sense.kind != "anatomy"))
        elif not needs and not (token.has("side") and not parts) and not token.cues(*LIST_JOINTS, "filler"):
            following = parts
    return tokens


def _cut(tokens: list[Token]) -> list[Clause]:
    pieces = [Clause("stop")]
    for token in tokens:
        last = pieces[-1]
        if joint := next((joint for joint in _JOINTS if token.cues(joint)), None):
            if last.tokens:
                pieces.append(Clause(joint, [token]))
            else:
                last.joint = min(last.joint, joint, key=_JOINTS.index)
                last.lead.append(token)
        elif last.tokens and token.cues("negation"):
            pieces.append(Clause("negation", [], [token]))
        elif last.states and token.cues("subject"):
            pieces.append(Clause("stop", [], [token]))
        else:
            last.tokens.append(token)
    return [piece for piece in pieces if piece.tokens]


def _gather(pieces: list[Clause]) -> list[Clause]:
    """Join each piece that states nothing to the neighbour that it belongs with."""
    clauses: list[Clause] = []
    for at, piece in enumerate(pieces):
        after = pieces[at + 1] if at + 1 < len(pieces) else None
        if piece.states:
            clauses.append(piece)
        elif clauses and _belongs_before(piece, clauses[-1], after):
            clauses[-1].tokens += piece.lead + piece.tokens
        elif after and _belongs_after(piece, after):
            pieces[at + 1] = Clause(piece.joint, piece.lead, piece.tokens + after.lead + after.tokens)
        else:
            clauses.append(piece)
    return clauses


def _belongs_before(piece: Clause, before: Clause, after: Clause | None) -> bool:
    if piece.joint in ("stop", "negation") or piece.cues("negation", "subject"):
        return False
    if piece.joint == "explanation":
        return not (after and after.joint in ("and", "or"))
    if piece.joint == "comma" and _compared(piece) and not piece.cues("preposition") and not _has_side(piece):
        return False
    if piece.joint == "and" and _compared(piece) and _has_side(piece) and not before.cues("normality", "negation"):
        # "The left effusion is smaller and the right is larger."
        return not any(token.has("anatomy") for token in piece.tokens) or before.located_after
    if piece.cues("verb"):
        return piece.joint in ("and", "or") and before.located_after and not piece.tokens[0].cues("affirmation")
    if after is None or after.joint not in (*LIST_JOINTS, "negation") or piece.tokens[0].cues("preposition"):
        return True
    if piece.joint == "with" or any(token.words == ("than",) for token in piece.tokens):
        return after.joint != "and" or piece.joint != "with"
    return before.located_after and piece.joint != "comma"


def _compared(piece: Clause) -> bool:
    """A comparison was cut from it, so it had a predicate of its own."""
    return any(token.words == ("§",) for token in piece.tokens)


def _has_side(clause: Clause) -> bool:
    return any(token.has("side") for token in clause.tokens)


def _belongs_after(piece: Clause, after: Clause) -> bool:
    compared = _compared(piece)
    if after.joint == "negation":
        return not compared
    if after.joint not in LIST_JOINTS or after.cues("negation", "subject"):
        return False
    return piece.cues("subject") or not (piece.cues("verb") or (compared and after.joint == "comma"))


def _scope_negation(clauses: list[Clause], vocabulary: Vocabulary) -> None:
    for at, clause in enumerate(clauses):
        if clause.cues("negation"):
            clause.status = "absent"
        elif clause.cues("negation_after") or _says_not(clause):
            clause.status = "absent"
            _deny_backwards(clauses, at)
        elif at and clauses[at - 1].status == "absent" and _continues_denial(clauses, at, vocabulary):
            clause.status, clause.continues = "absent", True


def _says_not(clause: Clause) -> bool:
    """True for "is not enlarged", and false for "the effusion is not large"."""
    first = next((at for at, token in enumerate(clause.tokens) if token.cues("not")), None)
    if first is None or any(token.has("finding") for token in clause.tokens[:first]):
        return False
    return any(token.has("finding", "description") or token.cues("normality") for token in clause.tokens[first:])


def _deny_backwards(clauses: list[Clause], at: int) -> None:
    """In "effusion or pneumothorax is not seen", the verb serves both."""
    plural = any(token.words[0] in ("are", "have", "were") for token in clauses[at].tokens)
    joints: tuple[str, ...] = ("or", "and") if plural else ("or",)
    while at and clauses[at].joint in joints:
        before = clauses[at - 1]
        if before.cues("verb", "subject", "normality") or (clauses[at].joint != "or" and _affirms(before)):
            return
        before.status, clauses[at].continues = "absent", True
        at, joints = at - 1, LIST_JOINTS


def _affirms(clause: Clause) -> bool:
    return clause.cues("affirmation") or _has_side(clause)


def _continues_denial(clauses: list[Clause], at: int, vocabulary: Vocabulary) -> bool:
    """Whether a clause is the next item of a denial. In doubt it is not, since a false denial does more harm."""
    clause, before = clauses[at], clauses[at - 1]
    if clause.cues("subject", "normality") or not (before.continues or before.cues("negation")):
        return False
    if clause.joint == "or":
        return True
    if clause.joint == "explanation":
        return not any(token.cues("comma") for token in clause.lead)
    if (
        clause.joint not in LIST_JOINTS
        or _affirms(clause)
        or (before.continues and before.joint == "or" and _closed(clauses, at))
    ):
        return False
    rest = [clause]
    for later in clauses[at + 1 :]:
        if later.joint not in LIST_JOINTS or later.cues("negation", "subject", "normality"):
            break
        rest.append(later)
    if any(item.joint == "or" for item in rest):
        return True
    if clause.cues("severity") or clause.cues("verb"):
        return False
    findings = [name for token in clause.tokens for name in token.names("finding")]
    denied = {name for token in before.tokens for name in token.names("finding")}
    return any(vocabulary.findings[name].lung or name in denied for name in findings) or len(rest) > 1


def _closed(clauses: list[Clause], at: int) -> bool:
    """A list that had its "or" is over, unless another "or" follows."""
    return not any(later.joint == "or" for later in clauses[at + 1 :])


def _scope_uncertainty(clauses: list[Clause]) -> None:
    for at, clause in enumerate(clauses):
        hedged = any(token.cues("uncertainty") for token in clause.lead + clause.tokens)
        follows = at > 0 and clause.joint == "or" and clauses[at - 1].status == "uncertain"
        if clause.status == "present" and (hedged or follows):
            clause.status = "uncertain"
