"""Clauses: the stretches of a sentence within which a side, a zone or a negation holds."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Literal, TypeVar

from radcarve.language.grammar import WORDS
from radcarve.language.lexicon import Token, any_has, names_in

Status = Literal["present", "possible", "absent"]
LIST_JOINTS = ("comma", "and", "or")
JOINTS = ("stop", "explanation", "with", "or", "and", "comma")
"""Strongest first: ", but" is a stop."""
COMPARES = ("comparison", "reference")
ASIDES = ("history", "request", "advice")
T = TypeVar("T")
REACH = 24
"""The most clauses or tokens that a rule looks across, so that time grows in proportion to a sentence's length."""
_LONGEST_CLAUSE = 80


@dataclass
class Clause:
    """A stretch of a sentence with one status."""

    joint: str
    """How it joins the clause before: one of the joint cues, or "negation" where only a negation parts them."""
    lead: list[Token] = field(default_factory=list)
    """The joint's own words."""
    tokens: list[Token] = field(default_factory=list)
    status: Status = "present"
    continues: bool = False
    """It is a later item of a denial: "effusion" in "no pneumothorax or effusion"."""
    aside: bool = False
    """It gives the history or makes a request, so it says nothing of the image."""
    elided: list[Token] = field(default_factory=list)
    """The finding that it leaves unsaid: "effusion" in "no effusion on the left, small on the right"."""

    def has(self, *tags: str) -> bool:
        return any_has(self.tokens, *tags)

    @property
    def excepts(self) -> bool:
        """It speaks only of what the report has not mentioned: "otherwise clear"."""
        return any_has(self.lead + self.tokens, "exception")

    @property
    def states(self) -> bool:
        """It says something of a part, rather than only naming one."""
        if self.elided or self.has(*ASIDES):
            return True
        if self.tokens and self.tokens[-1].has("side") and not self.has("finding", "anatomy"):
            # "Large right" waits for its noun in "large right and small left effusions".
            return self.has("normality")
        return self.has("finding", "description", "normality", "anything")

    @property
    def located_after(self) -> bool:
        """It names a place after its finding, which the items before it then share."""
        first = next((at for at, token in enumerate(self.tokens) if token.has("finding")), len(self.tokens))
        return any_has(self.tokens[first + 1 :], "anatomy", "side")


def split_clauses(tokens: list[Token]) -> list[Clause]:
    """The clauses of a sentence, each still with the status "present"."""
    pieces = _cut(tokens)
    _find_elisions(pieces)
    return _gather(pieces)


def recent(items: list[T], at: int, count: int = REACH) -> list[T]:
    """The last few tokens or clauses before this one, in order."""
    return items[max(at - count, 0) : at]


def ahead(tokens: list[Token], at: int) -> Iterator[Token]:
    """The tokens from here to the end of the clause."""
    for token in tokens[at : at + REACH]:
        if token.has(*JOINTS, "negation", "subject"):
            return
        yield token


def behind(tokens: list[Token], at: int) -> list[Token]:
    """The tokens before this one, nearest first, back to the start of the clause. A label belongs to its clause."""
    return list(takewhile(lambda token: not token.has(*JOINTS) or token.words == (":",), recent(tokens, at)[::-1]))


def _cut(tokens: list[Token]) -> list[Clause]:
    pieces = [Clause("stop")]
    for token in tokens:
        last = pieces[-1]
        if joint := next((joint for joint in JOINTS if token.has(joint)), None):
            if last.tokens:
                pieces.append(Clause(joint, [token]))
            else:
                last.joint = min(last.joint, joint, key=JOINTS.index)
                last.lead.append(token)
        elif last.tokens and token.has("negation") and not (token.has("ending") and last.has("request", "advice")):
            pieces.append(Clause("negation", [], [token]))
        elif token.has("opening") or (token.has("subject", *ASIDES) and _is_whole(last)):
            pieces.append(Clause("stop", [], [token]))
        else:
            last.tokens.append(token)
    return [piece for piece in pieces if piece.tokens]


def _is_whole(piece: Clause) -> bool:
    """It states something, and is not the bare "if" of "if there is concern for a fracture"."""
    return len(piece.tokens) > _LONGEST_CLAUSE or (piece.states and piece.tokens[-1].words != ("if",))


def _find_elisions(pieces: list[Clause]) -> None:
    """Give the finding to a piece that speaks of it for the other side: ", none on the right"."""
    named: list[Token] = []
    sides: set[str] = set()
    denied = False
    for at, piece in enumerate(pieces):
        own = set(names_in(piece.tokens, "side"))
        denies = piece.has("negation", "negation_after", "not")
        if findings := [token for token in piece.tokens if token.has("named")]:
            named, sides, denied = findings[:REACH], own, denies
            continue
        after = pieces[at + 1] if at + 1 < len(pieces) else None
        affirms = piece.has("severity", "answer_yes", "uncertainty", "subject", "comparison")
        affirms = affirms and not denies and piece.joint != "or"
        waits = after and after.joint in ("and", "or") and not piece.has("preposition", "verb")
        whole = piece.has("verb", "subject") or (piece.joint == "stop" and piece.has("comparison"))
        apart = (affirms and not waits and (denied or whole)) or (denies and not denied)
        if named and apart and own and own.isdisjoint(sides) and "both" not in sides and _only_places(piece):
            piece.elided, denied = named, denies
        sides |= own


def _only_places(piece: Clause) -> bool:
    """It has no subject of its own, known or unknown."""
    opening = list(takewhile(lambda token: not token.has("verb", "preposition", "subject"), piece.tokens))
    changes = piece.has("comparison", "ending") and WORDS["steady"].isdisjoint(t.words[0] for t in piece.tokens)
    if piece.has("verb") and any_has(opening, "anatomy") and not changes:
        return False
    if piece.has("finding", "description", "normality", "anything", *ASIDES):
        return False
    return not any(_may_be_subject(token) and not token.has("anatomy") for token in piece.tokens)


def _may_be_subject(token: Token) -> bool:
    word = token.words[0]
    unknown = not token.senses and word.isalpha() and not word.endswith("ly") and word not in ("since", "one")
    return unknown or token.has("anatomy", "neutral")


def _gather(pieces: list[Clause]) -> list[Clause]:
    """Join each piece that states nothing to the neighbour that it belongs with."""
    clauses: list[Clause] = []
    for at, piece in enumerate(pieces):
        after = pieces[at + 1] if at + 1 < len(pieces) else None
        if piece.states or len(piece.tokens) > _LONGEST_CLAUSE:
            clauses.append(piece)
        elif clauses and len(clauses[-1].tokens) <= _LONGEST_CLAUSE and _belongs_before(piece, clauses[-1], after):
            clauses[-1].tokens += piece.lead + piece.tokens
        elif after and _belongs_after(piece, after):
            pieces[at + 1] = Clause(piece.joint, piece.lead, piece.tokens + after.lead + after.tokens)
        else:
            clauses.append(piece)
    return clauses


def _belongs_before(piece: Clause, before: Clause, after: Clause | None) -> bool:
    if piece.joint in ("stop", "negation") or piece.has("negation", "subject"):
        return False
    if piece.has("negation_after"):
        # "Left effusion, now resolved" denies the effusion, and "left effusion, breast shadow absent" does not.
        return not any(map(_may_be_subject, piece.tokens))
    if piece.joint == "explanation":
        return not (after and after.joint in ("and", "or"))
    if piece.joint == "comma" and piece.has(*COMPARES) and not piece.has("preposition", "side"):
        return False
    if piece.has("verb"):
        return piece.joint in ("and", "or") and before.located_after and not piece.tokens[0].has("affirmation")
    if after is None or after.joint not in (*LIST_JOINTS, "negation") or piece.tokens[0].has("preposition"):
        return True
    if piece.joint == "with" or any(token.words == ("than",) for token in piece.tokens):
        return after.joint != "and" or piece.joint != "with"
    return before.located_after and piece.joint != "comma"


def _belongs_after(piece: Clause, after: Clause) -> bool:
    if after.elided or after.has(*ASIDES):
        return False
    if after.joint == "negation":
        return not piece.has("comparison")
    if piece.has("negation_after") or (piece.has("negation") and _names_unknown(piece) and _opens(after)):
        # In "no tension, small left pneumothorax" the denial has its own noun, though not one that we know.
        return False
    if piece.joint == "stop" and piece.tokens[0].has("preposition") and after.joint == "comma" and piece.has("side"):
        # "At the left base, there is an opacity."
        return not after.has("side")
    if after.joint not in LIST_JOINTS or after.has("negation", "subject"):
        return False
    whole = piece.tokens[-1].has("filler") or (piece.tokens[-1].has("anatomy") and not piece.tokens[-1].has("modifier"))
    apart = piece.has(*COMPARES) and not piece.has("negation") and (after.joint == "comma" or (whole and after.states))
    return piece.has("subject") or not (piece.has("verb") or apart)


def _names_unknown(piece: Clause) -> bool:
    return not piece.tokens[-1].senses or piece.tokens[-1].has("anatomy")


def _opens(piece: Clause) -> bool:
    """It begins as a new statement does, and not as the next item of a list."""
    first = piece.tokens[0]
    return piece.joint != "or" and (first.has("affirmation", "side") or piece.has("normality"))
