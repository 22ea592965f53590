"""Safety rule 3: a sentence claims nothing that one frontal image cannot show."""

import re
from functools import lru_cache

from radcarve.language.editing.dropping import without_clauses
from radcarve.language.grammar import MENDS, rewrite, tidy
from radcarve.language.reading import Claim, read
from radcarve.language.sentences import without_list_mark
from radcarve.language.vocabulary import Rewrite, Vocabulary

REDACTED = "XXXX"
_MOST_PASSES = 4
_REDACTION = r"(?:[xX]{4,}|_{2,}|\[\*\*.*?\*\*\]|\[redacted\])"
_REDACTION_RUN = re.compile(rf"{_REDACTION}(?:[\s/]*{_REDACTION})*", re.IGNORECASE)
_REDACTION_LIST = re.compile(rf"{REDACTED}(?:[\s,/]*{REDACTED})+")
_MARKUP = re.compile(r"[§¶]|<br ?/?>|\[?&lt;|&gt;\]?", re.IGNORECASE)
_NEXT_LIST_NUMBER = re.compile(r"(?<=[a-z]{3})(?<!rib)(?<!ribs)(?<!and)(?<!grade)(?<!type) [2-9]\.$", re.IGNORECASE)
_ACRONYM = re.compile(r"\b(?:xxxx|copd|chf|svc|picc|cabg|dish|ij|[tl]\d+)\b")


@lru_cache(maxsize=16384)
def clean(sentence: str, vocabulary: Vocabulary) -> str:
    """Cut comparisons, other views, history, advice and list numbers, and write out short forms.

    A redaction that the vocabulary cannot mend becomes one `REDACTED`.
    """
    # One edit can bare the context of another, and cleaned text must come through assembly's cleaning unchanged.
    for _ in range(_MOST_PASSES):
        previous, sentence = sentence, _clean_once(sentence, vocabulary)
        if sentence == previous:
            break
    return sentence


def unredacted(sentence: str, redactions: tuple[Rewrite, ...]) -> str:
    """The sentence with each redaction mended, or else written as one `REDACTED`."""
    text = _REDACTION_RUN.sub(REDACTED, sentence)
    return rewrite(text, redactions) if REDACTED in text else text


def _clean_once(sentence: str, vocabulary: Vocabulary) -> str:
    text = without_list_mark(" ".join(_MARKUP.sub(" ", sentence).split()))
    if text.isupper():
        text = _ACRONYM.sub(lambda match: match[0].upper(), text.lower())
    text = _NEXT_LIST_NUMBER.sub(".", vocabulary.lexicon.abbreviations.expand(text))
    text = rewrite(unredacted(text, vocabulary.redactions), vocabulary.comparisons)
    claims = read(text, vocabulary).claims
    dropped = {at for at in range(len(claims)) if _is_unseen(claims, at)}
    cuts = [token for each in claims for token in each.clause.tokens if token.cues("comparison", "reference")]
    if (cuts or dropped) and not any(claim.says for at, claim in enumerate(claims) if at not in dropped):
        return ""
    for token in cuts:
        text = text[: token.start] + "§".ljust(token.end - token.start) + text[token.end :]
    text = " ".join(without_clauses(text, claims, dropped).split())
    return tidy(_REDACTION_LIST.sub(REDACTED, rewrite(text, MENDS["comparison"])))


def _is_unseen(claims: tuple[Claim, ...], at: int) -> bool:
    """Whether a clause is history or advice, tells of something that has gone, or only compares."""
    claim, clause = claims[at], claims[at].clause
    if clause.aside:
        return True
    if clause.status == "absent":
        group = [claim]
        while group[-1].clause.continues and at - len(group) >= 0:
            group.append(claims[at - len(group)])
        later = claims[at + 1 : at + 2] if not any(each.clause.cues("negation") for each in group) else ()
        gone = any(each.clause.cues("ending") for each in (*group, *(c for c in later if c.clause.continues)))
        return gone or bool(claim.unknown) or any(token.words[:2] == ("no", "longer") for token in clause.tokens)
    # In "stable left upper lobe with scarring", the emptied clause is where the finding is.
    locates = any(
        after.says
        and after.clause.status != "absent"
        and not after.clause.has("anatomy", "side")
        and set(claim.location.places) & set(after.location.places)
        for after in claims[at + 1 : at + 2]
    )
    return clause.cues("comparison", "reference") and not claim.says and not locates
