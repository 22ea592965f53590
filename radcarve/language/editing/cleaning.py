"""Safety rule 3: a sentence claims nothing that one frontal image cannot show."""

import re
from functools import lru_cache

from radcarve.language.editing.prose import rewrite, span, tidy, without_clauses
from radcarve.language.reading import Claim, read
from radcarve.language.sentences import without_list_mark
from radcarve.language.vocabulary import Vocabulary

REDACTED = "XXXX"
_CUT = "§"
_REDACTION = r"(?:[xX]{4,}|_{2,}|\[\*\*.*?\*\*\]|\[redacted\])"
_REDACTIONS = re.compile(rf"{_REDACTION}(?:[\s,/]*{_REDACTION})*", re.IGNORECASE)
_ACRONYM = re.compile(r"\b(?:xxxx|copd|chf|svc|picc|cabg|dish|ij|[tl]\d+)\b")


@lru_cache(maxsize=16384)
def clean(sentence: str, vocabulary: Vocabulary) -> str:
    """Strip comparisons, other views and list numbers, and keep the findings.

    A redaction that the vocabulary cannot mend becomes one `REDACTED`.
    """
    text = without_list_mark(" ".join(re.sub("[§¤]", " ", sentence).split()))
    if text.isupper():
        text = _ACRONYM.sub(lambda match: match[0].upper(), text.capitalize().replace("Xxxx", REDACTED))
    text = (
        re.sub(r"(?<=[a-zA-Z]{3}) [2-9]\.$", ".", text)
        if not re.search(r"(?i)(rib|and|grade|type)s? \d\.$", text)
        else text
    )
    text = rewrite(_REDACTIONS.sub(REDACTED, text), vocabulary.redactions)
    text = rewrite(text, vocabulary.comparisons)
    if _CUT in text or _is_unseen(text, vocabulary):
        text = _drop_emptied_clauses(_trim_unseen(text, vocabulary), vocabulary)
    return tidy(_REDACTIONS.sub(REDACTED, text.replace(_CUT, " ")))


def _is_unseen(text: str, vocabulary: Vocabulary) -> bool:
    return any(each.pattern.search(text) for each in vocabulary.unseen)


def _trim_unseen(text: str, vocabulary: Vocabulary) -> str:
    """Cut "..., recommend CT" off a sentence that has stated its finding by then."""
    for joint in re.finditer(r"[,;(]| (?=which|and|but|as)\b", text):
        head, tail = text[: joint.start()], text[joint.start() :]
        if _is_unseen(head, vocabulary):
            break
        first = re.split(r"[,;]", tail[1:])[0]
        if _is_unseen(first, vocabulary) and not read(tail, vocabulary).mentions and read(head, vocabulary).mentions:
            return head
    return text


def _drop_emptied_clauses(text: str, vocabulary: Vocabulary) -> str:
    claims = read(text, vocabulary).claims
    clauses = [claim.clause for claim in claims]
    dropped: set[int] = set()
    advice = False
    for at, claim in enumerate(claims):
        piece = text[slice(*span(clauses, at, text))]
        # What hangs on a dropped clause goes with it: "removal of the line and tube", "CT to exclude a mass or nodule".
        hangs = advice and (claim.clause.continues or claim.clause.joint in ("or", "explanation"))
        advice = hangs or _is_unseen(piece, vocabulary)
        if advice or (_CUT in piece and not _says_something(claim)):
            dropped.add(at)
    if not any(_says_something(claim) for at, claim in enumerate(claims) if at not in dropped):
        return ""
    return without_clauses(text, clauses, dropped)


def _says_something(claim: Claim) -> bool:
    return bool(claim.mentions or claim.normal)
