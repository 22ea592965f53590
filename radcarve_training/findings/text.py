"""Training text for a model with a finding head: the reports' own sentences, less what the head gives no grounds for.

The head knows of a finding only that it is there, and perhaps its side and zone. A generator that learnt "small
bilateral effusions" would write just that of a large left one.
"""

import re
from collections.abc import Sequence
from functools import lru_cache

from radcarve.language.editing import REDACTED, drop_denials, drop_findings
from radcarve.language.editing.prose import tidy
from radcarve.language.reading import Reading, read
from radcarve.language.vocabulary import Vocabulary

_LONGEST = 16
"""In words. Longer statements hold differentials and advice that a small model garbles."""
_CONNECTIVE = re.compile(r"^(specifically|otherwise|also|additionally|however|in addition),? ", re.IGNORECASE)
_DEPENDENT = re.compile(
    r"^(this|these|it|they|which|findings?|appearance)\b|\b(otherwise|other|remaining)\b", re.IGNORECASE
)
_BOTH_SIDES = re.compile(r"\b(bases|effusions|lobes|apices|zones|angles|hila)\b", re.IGNORECASE)


def sayable(statements: Sequence[str], assessed: tuple[str, ...], vocabulary: Vocabulary) -> tuple[str, ...]:
    """A unit's statements, with one for each assessed finding and none for any other.

    A unit that would be left with nothing keeps its bare denials, for assembly to withhold. Otherwise the generator
    would have to make something up for that set.
    """
    kept: dict[str, str] = {}
    for statement in statements:
        for key, text in _edits(statement, assessed, vocabulary):
            kept.setdefault(key, text)
    bare = (text for text in statements if _is_plain(text, vocabulary) and not read(text, vocabulary).positives)
    return tuple(kept.values()) or tuple(bare)


@lru_cache(maxsize=65536)
def _edits(statement: str, assessed: tuple[str, ...], vocabulary: Vocabulary) -> tuple[tuple[str, str], ...]:
    """What can be learnt from a statement. Each text comes with its finding or, for a denial, with itself."""
    statement = tidy(_CONNECTIVE.sub("", statement))
    stated = dict.fromkeys(mention.finding for mention in read(statement, vocabulary).positives)
    if stated:
        texts = [(name, _only(name, statement, vocabulary)) for name in stated if name in assessed]
    else:
        unassessed = frozenset(name for name in vocabulary.findings if vocabulary.family_of(name) not in assessed)
        denial = drop_denials(statement, unassessed, vocabulary)
        texts = [(denial, denial)] if read(denial, vocabulary).mentions else []
    return tuple((key, text) for key, text in texts if _is_plain(text, vocabulary))


def _only(finding: str, statement: str, vocabulary: Vocabulary) -> str:
    """The statement cut down to one finding, with no size or severity; "" where that cannot be done cleanly."""
    text = drop_findings(statement, vocabulary.findings.keys() - {finding}, vocabulary)
    text = _without_severity(drop_denials(text, vocabulary.findings.keys(), vocabulary), vocabulary)
    reading = read(text, vocabulary)
    alone = len(reading.claims) == 1 and [(each.finding, each.status) for each in reading.mentions] == [
        (finding, "present")
    ]
    fragment = " " not in text and text.rstrip(".").lower() != finding
    if not alone or fragment or reading.mentions[0].side == "both":
        return ""
    return "" if vocabulary.findings[finding].sided and _BOTH_SIDES.search(text) else text


def _without_severity(text: str, vocabulary: Vocabulary) -> str:
    for token in reversed(vocabulary.lexicon.tokens(text)):
        if token.cues("severity") and len(token.words) == 1:
            before, after = text[: token.start], text[token.end :]
            if before.endswith("-") or re.match(r"-|,| (to|and|or|amount|sized?)\b|\W*$", after):
                return ""
            text = before + after
    text = re.sub(r"\b(a) +(?=[aeiou])", r"\1n ", " ".join(text.split()), flags=re.IGNORECASE)
    return tidy(text)


def _is_plain(text: str, vocabulary: Vocabulary) -> bool:
    """It stands by itself, and has no redaction, measurement or qualification."""
    if (
        not text
        or REDACTED in text
        or re.search(r"\d", text)
        or _DEPENDENT.search(text)
        or len(text.split()) > _LONGEST
    ):
        return False
    reading = read(text, vocabulary)
    return _says_something(reading) and not any(claim.clause.cues("severity") for claim in reading.claims)


def _says_something(reading: Reading) -> bool:
    return bool(reading.mentions) or any(claim.normal for claim in reading.claims)
