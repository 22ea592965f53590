"""Reading a whole report, each sentence as it was written. No sentence is lost on the way."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from radcarve.anatomy.regions import LUNG_REGIONS, RegionSet
from radcarve.language.clauses import COMPARES
from radcarve.language.documents import foreign
from radcarve.language.documents.addenda import NOT_APPLIED, ReadSentence, amend
from radcarve.language.documents.layout import decode
from radcarve.language.documents.sections import Placed, split_report
from radcarve.language.documents.table import ReportText
from radcarve.language.editing import REDACTED, unredacted
from radcarve.language.lexicon import any_has
from radcarve.language.reading import Claim, Reading, conflict, joint_side, read
from radcarve.language.vocabulary import Rewrite, Vocabulary

LONGEST_REPORT = 50_000
LONGEST_SENTENCE = 2_000
"""In characters, once any markup is gone."""

NOT_IN_IMAGE = "only a comparison, another view, history or advice"
HEADING = "names a part and says nothing of it"
POINTER = "points to another section"
OTHER_EXAM = "is about another exam"
NO_REGION = "no chest anatomy or finding in the vocabulary"
UNKNOWN = "has anatomy, but no finding and no normal statement; unknown words"
PARTLY = "is labelled, but a clause with anatomy is not; unknown words"
IN_ADVICE = "names a finding only within advice, or as seen on another study"
FOREIGN = "is not in the vocabulary's language"
TOO_LONG = f"over {LONGEST_SENTENCE:,} characters without a full stop"
OUTSIDE = {
    "history": "part of the history or indication",
    "header": "part of the title, technique, comparison or patient details",
    "note": "part of a recommendation, message or signature",
}
"""The sections that are not read, each with the reason that its sentences are listed with."""
_NOT_UNDERSTOOD = (NO_REGION, UNKNOWN, PARTLY, IN_ADVICE, FOREIGN, TOO_LONG, NOT_APPLIED)

_REFERENCE = re.compile(r"(?:this|these|it|they|(?:the )?(?:appearances?|findings?|differential))\b", re.IGNORECASE)


def read_report(
    text: ReportText, vocabulary: Vocabulary, redactions: tuple[Rewrite, ...] = ()
) -> tuple[ReadSentence, ...]:
    """An entry for each sentence, with the addenda applied. `redactions` mend those of one particular source.

    Raises:
        ValueError: The report is set aside, for the reason given.
    """
    (report, exam), (findings, _), (impression, _) = map(decode, (text.report, text.findings, text.impression))
    if (length := max(len(report), len(findings) + len(impression))) > LONGEST_REPORT:
        raise ValueError(f"the report has {length:,} characters, and the limit is {LONGEST_REPORT:,}")
    apart = split_report(findings, vocabulary, "findings") + split_report(impression, vocabulary, "impression")
    replaced = {each.section for each in apart} & {"findings", "impression"}
    sentences = [each for each in split_report(report, vocabulary) if each.section not in replaced] + apart
    body = [each.text for each in sentences if each.section not in OUTSIDE]
    if foreign.is_in_another_language(body or [each.text for each in sentences if each.may_be_title], vocabulary):
        raise ValueError(f"the report {FOREIGN}")
    exams = foreign.ExamTracker(vocabulary)
    entries = list(_entries(sentences, exams, vocabulary.redactions + redactions, vocabulary))
    if exams.is_all_other or foreign.names_other_exam(vocabulary.lexicon.tokens(text.exam or exam)):
        raise ValueError(f"the report {OTHER_EXAM}, not a chest radiograph")
    entries = amend(entries, vocabulary)
    if text.pieced and _contradicts_itself(entries, vocabulary):
        raise ValueError("its rows contradict each other; keep the final report, or add a column `status` or `line`")
    return tuple(entries)


def is_understood(entry: ReadSentence) -> bool:
    """Whether a sentence was labelled in full, or was known for one that needs no label."""
    return not entry.reason.startswith(_NOT_UNDERSTOOD)


def _contradicts_itself(entries: Sequence[ReadSentence], vocabulary: Vocabulary) -> bool:
    """It states a lung finding on one side here and on the other there, or both states and denies a finding."""
    stated = {each for entry in entries for each in entry.mentions if each.status != "absent"}
    sides = {(each.finding, each.side) for each in stated if vocabulary.findings[each.finding].lung}
    denials = {
        mention
        for entry in entries
        for claim in read(entry.source, vocabulary).claims
        for mention in claim.mentions
        if mention in entry.mentions and mention.status == "absent" and not (claim.sweeping or claim.clause.excepts)
    }
    return any(side == "left" and (name, "right") in sides for name, side in sides) or any(
        conflict(denial, each, vocabulary) and denial.side in (None, each.side) for denial in denials for each in stated
    )


def _entries(
    sentences: Iterable[Placed], exams: foreign.ExamTracker, redactions: tuple[Rewrite, ...], vocabulary: Vocabulary
) -> Iterator[ReadSentence]:
    previous, label, stated = ReadSentence("header", ""), "", set[str]()
    for sentence in sentences:
        entry = ReadSentence(sentence.section, sentence.text)
        if sentence.section != previous.section:
            label = ""
            if sentence.section == "impression":
                exams.start_impression()
        if sentence.section in OUTSIDE or len(sentence.text) > LONGEST_SENTENCE:
            if sentence.may_be_title:
                exams.is_other(sentence.text, True, stated)
            entry = replace(entry, reason=OUTSIDE.get(sentence.section, TOO_LONG))
        elif exams.is_other(sentence.text, False, stated):
            entry = replace(entry, reason=OTHER_EXAM)
        elif foreign.is_foreign(sentence.text, vocabulary):
            entry = replace(entry, reason=FOREIGN)
        else:
            text, label = _under_label(unredacted(sentence.text, redactions), label, vocabulary)
            entry = _refer_back(_read(replace(entry, source=text), vocabulary), previous, vocabulary)
            stated.update(mention.finding for mention in entry.mentions if mention.status != "absent")
        yield entry
        previous = entry


def _under_label(sentence: str, label: str, vocabulary: Vocabulary) -> tuple[str, str]:
    """ "Left lung:" gives its side to each lung finding after it. Returns the sentence, and the label that goes on."""
    head, colon, _ = sentence.partition(":")
    if colon:
        tokens = vocabulary.lexicon.tokens(head)
        whole = all(token.has("side") or token.names("anatomy") in (["lung"], ["chest"]) for token in tokens)
        sided = whole and any_has(tokens, "side")
        return sentence, head if sided else ""
    reading = read(sentence, vocabulary)
    findings = [vocabulary.findings[mention.finding] for mention in reading.mentions]
    own_side = any(claim.location.sides for claim in reading.claims) or re.search(r"\blungs\b", sentence, re.IGNORECASE)
    if label and findings and not own_side and all(each.lung and each.sided for each in findings):
        return f"{label}: {sentence}", label
    return sentence, ""


def _read(entry: ReadSentence, vocabulary: Vocabulary) -> ReadSentence:
    reading = read(entry.source, vocabulary)
    unknown = frozenset[str]().union(*(claim.unknown for claim in reading.claims))
    normal: RegionSet = frozenset().union(*(claim.normal for claim in reading.claims))
    reason = _reason(entry.source, reading)
    return replace(entry, mentions=reading.mentions, normal=normal, unknown=unknown, reason=reason)


def _reason(sentence: str, reading: Reading) -> str:
    """Why the sentence is listed, or "" if all of it is labelled."""
    claims = reading.claims
    unread = [claim for claim in claims if claim.regions and not (claim.says or claim.unknown)]
    if any(claim.says for claim in claims):
        words = _unknown_words(sentence, [claim for claim in unread if claim.clause.status != "absent"])
        return words and f"{PARTLY}: {words}"
    if any(claim.clause.has("pointer") for claim in claims):
        return POINTER
    asides = [token for claim in claims if claim.clause.aside for token in claim.clause.tokens]
    if any_has(asides, "named"):
        return IN_ADVICE
    if asides or any(claim.clause.has(*COMPARES) for claim in claims):
        return NOT_IN_IMAGE
    words = _unknown_words(sentence, claims)
    return f"{UNKNOWN}: {words}" if unread and words else HEADING if unread else NO_REGION


def _unknown_words(sentence: str, claims: Sequence[Claim]) -> str:
    words = (sentence[token.start : token.end] for each in claims for token in each.clause.tokens if not token.senses)
    return ", ".join(dict.fromkeys(word if word == REDACTED else word.lower() for word in words if word[0].isalpha()))


def _refer_back(entry: ReadSentence, previous: ReadSentence, vocabulary: Vocabulary) -> ReadSentence:
    """ "This may be atelectasis" is about the part of the lungs that the sentence before it named."""
    reading = read(entry.source, vocabulary)
    refers = _REFERENCE.match(entry.source) or any(claim.clause.has("nearby") for claim in reading.claims)
    located = any(claim.location.places or claim.location.sides for claim in reading.claims)
    lung = reading.positives and all(vocabulary.findings[each.finding].lung for each in reading.mentions)
    earlier = [each for each in previous.mentions if each.status != "absent" and each.regions & LUNG_REGIONS]
    if not refers or located or not lung or not earlier:
        return entry
    regions = LUNG_REGIONS & frozenset().union(*(each.regions for each in earlier))
    side = joint_side(each.side for each in earlier)
    mentions = tuple(
        replace(each, side=side, regions=regions)
        if each.status != "absent" and vocabulary.findings[each.finding].sided
        else each
        for each in entry.mentions
    )
    return replace(entry, mentions=mentions, referred=regions)
