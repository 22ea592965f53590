"""Training text for a model with a finding head: the reports' own sentences, less what the head gives no grounds for.

The head knows of a finding only that it is there, and perhaps its side and zone. A generator that learnt "small
bilateral effusions" would write just that of a large left one.
"""

import re
from collections.abc import Collection, Sequence
from functools import lru_cache
from itertools import islice

from radcarve.anatomy.regions import LUNG_REGIONS, RegionSet
from radcarve.findings.tokens import UnitCalls
from radcarve.language.editing import REDACTED, drop_denials, drop_findings
from radcarve.language.grammar import tidy
from radcarve.language.reading import Claim, Mention, Reading, overlap, read
from radcarve.language.vocabulary import Vocabulary
from radcarve.safety.denials import without_denials
from radcarve.safety.wording import DENIALS, plain_sentence, says_exactly

_LONGEST = 16
"""The most words in a statement. Longer ones hold differentials and advice that a small model garbles."""
_CONNECTIVE = re.compile(r"^(specifically|otherwise|also|additionally|however|in addition),? ", re.IGNORECASE)
_DEPENDENT = re.compile(
    r"^(this|these|it|they|which|findings?|appearance)\b|\b(otherwise|other|remaining)\b", re.IGNORECASE
)


def supported_sentences(
    statements: Sequence[str],
    regions: RegionSet,
    unit_calls: UnitCalls,
    deniable: Collection[str],
    vocabulary: Vocabulary,
) -> tuple[str, ...]:
    """A unit's text: a sentence for each of its calls, then each denial that the head could support, once.

    A call takes a report's sentence where that says exactly the same, and otherwise one that a rule composes. A unit
    that would be left with nothing keeps a bare denial, for assembly to withhold. Otherwise the generator would have to
    make something up for that set.
    """
    stating = [text for statement in statements for text in _findings(statement, vocabulary)]
    texts = [
        next((text for text in stating if says_exactly(text, call, vocabulary)), plain_sentence(call))
        for call in unit_calls.stated
    ]
    open_ = frozenset(deniable).difference(unit_calls.elsewhere, (call.finding for call in unit_calls.stated))
    for statement in statements:
        denial = _denial(statement, open_, vocabulary)
        if any(overlap(mention.regions, regions) for mention in read(denial, vocabulary).mentions):
            texts.append(denial)
            open_ -= {vocabulary.family_of(mention.finding) for mention in read(denial, vocabulary).mentions}
    bare = (text for text in statements if _is_plain(text, vocabulary) and not read(text, vocabulary).positives)
    return tuple(texts) or tuple(islice((text for text in bare if not (deniable and _reassures(text, vocabulary))), 1))


@lru_cache(maxsize=65536)
def _findings(statement: str, vocabulary: Vocabulary) -> tuple[str, ...]:
    """A sentence for each finding that a statement has."""
    statement = tidy(_CONNECTIVE.sub("", statement))
    stated = dict.fromkeys(mention.finding for mention in read(statement, vocabulary).positives)
    return tuple(_only(name, statement, vocabulary) for name in stated)


@lru_cache(maxsize=65536)
def _denial(statement: str, deniable: frozenset[str], vocabulary: Vocabulary) -> str:
    """The statement cut down to the denials that are allowed, or "". Clear lungs become the denial of an opacity."""
    statement = tidy(_CONNECTIVE.sub("", statement))
    if read(statement, vocabulary).positives:
        return ""
    text = without_denials(
        statement, lambda denial, _: vocabulary.family_of(denial.finding) not in deniable, vocabulary
    )
    if _reassures(text, vocabulary):
        text = without_denials(text, _calls_lungs_normal, vocabulary) or DENIALS["opacity"] * ("opacity" in deniable)
    return text if _is_plain(text, vocabulary) and read(text, vocabulary).mentions else ""


def _calls_lungs_normal(denial: Mention, claim: Claim) -> bool:
    """As "the lungs are clear" and "no acute abnormality" do, which deny every lung finding at once."""
    return denial.implied and bool(claim.normal & LUNG_REGIONS) and denial.finding != "costophrenic blunting"


def _reassures(text: str, vocabulary: Vocabulary) -> bool:
    return any(_calls_lungs_normal(each, claim) for claim in read(text, vocabulary).claims for each in claim.mentions)


def _only(finding: str, statement: str, vocabulary: Vocabulary) -> str:
    """The statement cut down to one finding, with no size or severity; "" where that cannot be done cleanly."""
    text = drop_findings(statement, vocabulary.findings.keys() - {finding}, vocabulary)
    return _without_severity(drop_denials(text, vocabulary.findings.keys(), vocabulary), vocabulary)


def _without_severity(text: str, vocabulary: Vocabulary) -> str:
    for token in reversed(vocabulary.lexicon.tokens(text)):
        if token.has("severity") and len(token.words) == 1:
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
    return _says_something(reading) and not any(claim.clause.has("severity") for claim in reading.claims)


def _says_something(reading: Reading) -> bool:
    return bool(reading.mentions) or any(claim.normal for claim in reading.claims)
