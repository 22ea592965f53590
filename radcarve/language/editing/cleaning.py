"""Safety rule 3: a sentence claims nothing that one frontal image cannot show."""

import re
from functools import lru_cache

from radcarve.language.clauses import REACH
from radcarve.language.editing.prose import rewrite, span, tidy, without_clauses
from radcarve.language.reading import Claim, read
from radcarve.language.sentences import without_list_mark
from radcarve.language.vocabulary import Vocabulary

REDACTED = "XXXX"
_CUT = "§"
_MOST_PASSES = 4
_REDACTION = r"(?:[xX]{4,}|_{2,}|\[\*\*.*?\*\*\]|\[redacted\])"
_REDACTION_RUN = re.compile(rf"{_REDACTION}(?:[\s/]*{_REDACTION})*", re.IGNORECASE)
_REDACTION_LIST = re.compile(rf"{REDACTED}(?:[\s,/]*{REDACTED})+")
_MARKUP = re.compile(r"[§¤]|<br ?/?>|\[?&lt;|&gt;\]?", re.IGNORECASE)
_NEXT_LIST_NUMBER = re.compile(r"(?<=[a-z]{3})(?<!rib)(?<!ribs)(?<!and)(?<!grade)(?<!type) [2-9]\.$", re.IGNORECASE)
_TAIL = re.compile(r"[,;(]| (?=(?:which|and|but|as|on|since|given|from|than|compared|in comparison)\b)", re.IGNORECASE)
_ACRONYM = re.compile(r"\b(?:xxxx|copd|chf|svc|picc|cabg|dish|ij|[tl]\d+)\b")


@lru_cache(maxsize=16384)
def clean(sentence: str, vocabulary: Vocabulary) -> str:
    """Strip comparisons, other views, history and list numbers, write out short forms, and keep the findings.

    A redaction that the vocabulary cannot mend becomes one `REDACTED`.
    """
    # One edit can bare the context of another, and cleaned text must come through assembly's cleaning unchanged.
    for _ in range(_MOST_PASSES):
        previous, sentence = sentence, _clean_once(sentence, vocabulary)
        if sentence == previous:
            break
    return sentence


def _clean_once(sentence: str, vocabulary: Vocabulary) -> str:
    text = without_list_mark(" ".join(_MARKUP.sub(" ", sentence).split()))
    if text.isupper():
        text = _ACRONYM.sub(lambda match: match[0].upper(), text.lower())
    text = vocabulary.lexicon.abbreviations.expand(text)
    text = _REDACTION_RUN.sub(REDACTED, _NEXT_LIST_NUMBER.sub(".", text))
    text = rewrite(text, vocabulary.redactions)
    text = rewrite(text, vocabulary.comparisons)
    if _CUT in text or _is_unseen(text, vocabulary) or any(each.clause.aside for each in read(text, vocabulary).claims):
        text = _drop_emptied_clauses(_trim_unseen(text, vocabulary), vocabulary)
    return tidy(_REDACTION_LIST.sub(REDACTED, text.replace(_CUT, " ")))


def _is_unseen(text: str, vocabulary: Vocabulary) -> bool:
    return any(each.pattern.search(text) for each in vocabulary.unseen)


def _trim_unseen(text: str, vocabulary: Vocabulary) -> str:
    """Cut "..., recommend CT" off a sentence that has stated its finding by then."""
    stated = {mention.finding for mention in read(text, vocabulary).positives}
    for joint in reversed(list(_TAIL.finditer(text))[-REACH:]):
        head, tail = text[: joint.start()], text[joint.start() :]
        if _is_unseen(head, vocabulary) or not _is_unseen(tail, vocabulary) or read(tail, vocabulary).mentions:
            continue
        if stated and stated == {mention.finding for mention in read(head, vocabulary).positives}:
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
        advice = hangs or claim.clause.aside or _is_unseen(piece, vocabulary)
        # In "stable left upper lobe with scarring", the emptied clause is where the finding is.
        joint = clauses[at + 1].joint if at + 1 < len(claims) else ""
        locates = (claim.location.sides and joint == "with") or (claim.location.places and joint == "explanation")
        if advice or (_CUT in piece and not _says_something(claim) and not locates):
            dropped.add(at)
    if not any(_says_something(claim) for at, claim in enumerate(claims) if at not in dropped):
        return ""
    return without_clauses(text, clauses, dropped)


def _says_something(claim: Claim) -> bool:
    return bool(claim.mentions or claim.normal)
