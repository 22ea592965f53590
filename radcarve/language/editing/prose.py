"""Mending a sentence after words or clauses are cut from it."""

import re
from collections.abc import Iterable, Sequence

from radcarve.language.clauses import Clause
from radcarve.language.vocabulary import Rewrite

_MENDS = tuple(
    (re.compile(pattern, re.IGNORECASE), replacement)
    for pattern, replacement in (
        (r"\(\s*\)", ""),
        (r"\s+", " "),
        (r" (?=[,;:.)])|(?<=\() ", ""),
        (r"[,;](?:\s*[,;])+", ","),
        (r"^(?:[\s,;:./-]|(?:and|or|but|with|however|although|though)\b)+", ""),
        (
            r"(?:[\s,;:./-]|\b(?:and|or|but|with|which|the|a|of|to|without|following|after|was|were)\b)+$",
            "",
        ),
        (r"(?:,? but)? (?:only visible|(?:better|best) \w+ed)$", ""),
        (r"\b(is|are)$", r"\1 present"),
        (r"\bthere are no evidence", "there is no evidence"),
        (r"^(there (?:is|are) (?:(?!\b(?:and|which|that)\b)[^,;])+?)(?: also)? (?:is|are) present$", r"\1"),
        (r"^(?:there (?:has|have) )?been (?=\w+ wires)", ""),
        (r"\b(and|or) /", r"\1 "),
        (r"^(?:is|are) (?=most|compatible|consistent|sugg|likely)", "findings are "),
        (r"\bhave$", "are present"),
        (r"\bhas$", "is present"),
        (r"^without\b", "no"),
        (r"\b(is|are|the|a|of|with|no|and),(?= )", r"\1"),
        (r"\b(is|are|the|and|with) \1\b", r"\1"),
        (r"\b(a)n(?= [b-df-gj-np-tvwyz][a-z]{2})(?! (?-i:[A-Z]{2}))", r"\1"),
        (r"\b(a)(?= (?:[aeio]|u(?!ni|s))[a-z]{2})(?<!-a)", r"\1n"),
    )
)


def rewrite(text: str, rewrites: Iterable[Rewrite]) -> str:
    for each in rewrites:
        text = " ".join(each.pattern.sub(each.write, text).split())
    return text


def tidy(text: str) -> str:
    """A capital, a full stop, and no dangling comma or conjunction."""
    for pattern, replacement in _MENDS:
        text = pattern.sub(replacement, text)
    if not re.search(r"[^\W\d_]", text):
        return ""
    if text.count("(") != text.count(")"):
        text = re.sub(r"[()]", "", text)
    return text[0].upper() + text[1:] + ("" if text[-1] in "?!" else ".")


def span(clauses: Sequence[Clause], at: int, sentence: str) -> tuple[int, int]:
    """Where a clause lies, from its joint up to the next one's."""

    def start(clause: Clause) -> int:
        return (clause.lead or clause.tokens)[0].start

    return start(clauses[at]) if at else 0, start(clauses[at + 1]) if at + 1 < len(clauses) else len(sentence)


def without_clauses(sentence: str, clauses: Sequence[Clause], dropped: set[int]) -> str:
    """The other clauses, joined so that each keeps its meaning."""
    text = ""
    for at, clause in enumerate(clauses):
        if at in dropped:
            continue
        start, end = span(clauses, at, sentence)
        piece = sentence[start:end]
        if at - 1 in dropped:
            body = sentence[clause.tokens[0].start : end]
            if clause.continues:
                piece = f", no {body}"
            elif clause.joint in ("explanation", "or") or (not text and clause.joint != "negation"):
                hedged = clause.status == "possible" and not clause.cues("uncertainty")
                piece = f", {'possible ' if hedged else ''}{body}"
            piece = f" {piece}"
        text += piece
    return text
