"""The linker: a free-text report becomes statements, each with its region set. No sentence is lost on the way."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from radcarve.anatomy.pruning import with_parents
from radcarve.anatomy.regions import LUNG_REGIONS, RegionSet, ordered
from radcarve.language.documents.addenda import NOT_APPLIED, amend
from radcarve.language.documents.entries import Entry, restate
from radcarve.language.documents.sections import Placed, split_report
from radcarve.language.editing import REDACTED, clean
from radcarve.language.reading import Claim, Reading, read
from radcarve.language.vocabulary import Vocabulary
from radcarve.report.label import Statement

LONGEST_REPORT = 50_000
LONGEST_SENTENCE = 2_000
"""In characters. Cleaning is by patterns whose time grows faster than a sentence does."""

NOT_IN_IMAGE = "only a comparison, another view, history or advice"
HEADING = "names a part and says nothing of it"
POINTER = "points to another section"
NO_REGION = "no chest anatomy or finding in the vocabulary"
UNKNOWN = "has anatomy, but no finding and no normal statement; unknown words"
PARTLY = "is labelled, but a clause with anatomy is not; unknown words"
IN_ADVICE = "names a finding only within advice, or as seen on another study"
TOO_LONG = f"over {LONGEST_SENTENCE:,} characters without a full stop"
OUTSIDE = {
    "history": "part of the history or indication",
    "header": "part of the title, technique, comparison or patient details",
    "note": "part of a recommendation, message or signature",
}
"""The sections that are not read, each with the reason that its sentences are listed with."""
_NOT_UNDERSTOOD = (NO_REGION, UNKNOWN, PARTLY, IN_ADVICE, TOO_LONG, NOT_APPLIED)

_REFERENCE = re.compile(r"(?:this|these|it|they|(?:the )?(?:appearance|findings?|differential))\b", re.IGNORECASE)


@dataclass(frozen=True)
class Linked:
    entries: tuple[Entry, ...]
    """One for each sentence of the report, in order."""

    @property
    def body(self) -> list[Entry]:
        """The Findings, or the Impression where there are none, and then any addenda."""
        found = any(each.section == "findings" and each.written and each.reason != POINTER for each in self.entries)
        main = [each for each in self.entries if each.section == ("findings" if found else "impression")]
        added = [each for each in self.entries if each.section == "addendum" and (each.statements or not main)]
        return main + added

    @property
    def text(self) -> str:
        """The body as written, each sentence with a full stop, and with its corrections made."""
        return " ".join(filter(None, (each.text for each in self.body if each.reason != POINTER)))

    @property
    def statements(self) -> tuple[Statement, ...]:
        """Those of the body."""
        return tuple(statement for each in self.body for statement in each.statements)

    @property
    def impression(self) -> tuple[Statement, ...]:
        """The Impression's statements, where it stands beside Findings."""
        if all(each.section != "findings" for each in self.body):
            return ()
        return tuple(
            statement for each in self.entries if each.section == "impression" for statement in each.statements
        )

    @property
    def unlinked(self) -> tuple[tuple[str, str], ...]:
        """Each sentence that is listed, as written, and why."""
        return tuple((each.written, each.reason) for each in self.entries if each.reason and each.written)


def is_understood(entry: Entry) -> bool:
    """Whether a sentence was labelled in full, or was known for one that needs no label."""
    return not entry.reason.startswith(_NOT_UNDERSTOOD)


def link_report(report: str, vocabulary: Vocabulary, findings: str = "", impression: str = "") -> Linked:
    """Link a whole report. `findings` and `impression` are sections that were stored apart, and replace its own.

    Each statement's text is cleaned under safety rule 3. Raises ValueError for a report over `LONGEST_REPORT`.
    """
    if (length := max(len(report), len(findings) + len(impression))) > LONGEST_REPORT:
        raise ValueError(f"the report has {length:,} characters, and the limit is {LONGEST_REPORT:,}")
    apart = split_report(findings, vocabulary, "findings") + split_report(impression, vocabulary, "impression")
    replaced = {each.section for each in apart} & {"findings", "impression"}
    sentences = [each for each in split_report(report, vocabulary) if each.section not in replaced] + apart
    return Linked(tuple(amend(list(_entries(sentences, vocabulary)), vocabulary)))


def _entries(sentences: Iterable[Placed], vocabulary: Vocabulary) -> Iterator[Entry]:
    previous, label, section = read("", vocabulary), "", ""
    for sentence in sentences:
        entry = Entry(sentence.section, sentence.text)
        if sentence.section in OUTSIDE or len(sentence.text) > LONGEST_SENTENCE:
            yield replace(entry, reason=OUTSIDE.get(sentence.section, TOO_LONG))
            continue
        text, label = _under_label(sentence.text, label if section == sentence.section else "", vocabulary)
        entry = _link(entry, text, previous, vocabulary)
        yield entry
        previous = read(entry.statements[-1].text if entry.statements else "", vocabulary)
        section = sentence.section


def _under_label(sentence: str, label: str, vocabulary: Vocabulary) -> tuple[str, str]:
    """ "Left lung:" gives its side to each lung finding after it. Returns the sentence, and the label that goes on."""
    head, colon, _ = sentence.partition(":")
    if colon:
        tokens = vocabulary.lexicon.tokens(head)
        whole = all(token.has("side") or token.names("anatomy") in (["lung"], ["chest"]) for token in tokens)
        sided = whole and any(token.has("side") for token in tokens)
        return sentence, head if sided else ""
    reading = read(sentence, vocabulary)
    findings = [vocabulary.findings[mention.finding] for mention in reading.mentions]
    own_side = any(claim.location.sides for claim in reading.claims) or re.search(r"\blungs\b", sentence, re.IGNORECASE)
    if label and findings and not own_side and all(each.lung and each.sided for each in findings):
        return f"{label}: {sentence}", label
    return sentence, ""


def _link(entry: Entry, sentence: str, previous: Reading, vocabulary: Vocabulary) -> Entry:
    tokens = vocabulary.lexicon.tokens(sentence)
    if any(token.cues("pointer") for token in tokens) and not read(sentence, vocabulary).mentions:
        return replace(entry, reason=POINTER)
    cleaned = clean(sentence, vocabulary)
    written, reading = read(sentence, vocabulary), read(cleaned, vocabulary)
    if _turns_denial(written, reading):
        return replace(restate(entry, written.mentions, "", vocabulary), restated=False)
    unread = [claim for claim in reading.claims if claim.regions and not (claim.mentions or claim.normal)]
    if any(claim.mentions or claim.normal for claim in reading.claims):
        regions = _referred_to(cleaned, reading, previous, vocabulary) or reading.regions
        unknown = _unknown_words(cleaned, [claim for claim in unread if claim.clause.status != "absent"])
        statement = Statement(text=cleaned, regions=ordered(regions))
        reason = unknown and f"{PARTLY}: {unknown}"
        entry = replace(entry, statements=(statement,), mentions=reading.mentions, reason=reason)
    else:
        unknown = _unknown_words(cleaned, reading.claims)
        reason = f"{UNKNOWN}: {unknown}" if unread and unknown else HEADING if unread else NO_REGION
        entry = replace(entry, reason=reason if cleaned else NOT_IN_IMAGE)
    return _with_lost_findings(entry, sentence, written, vocabulary)


def _turns_denial(written: Reading, cleaned: Reading) -> bool:
    """Cutting out "have cleared" has left what it denied as a statement."""
    denied = {each.finding for each in written.denials if not each.implied}
    denied -= {each.finding for each in written.positives}
    return any(each.finding in denied for each in cleaned.positives)


def _with_lost_findings(entry: Entry, sentence: str, written: Reading, vocabulary: Vocabulary) -> Entry:
    """State again what went out with a comparison. List what went out with advice or another study."""
    kept = {each.finding for each in entry.mentions if each.status != "absent"}
    tokens = vocabulary.lexicon.tokens(sentence)
    named = {name for token in tokens if vocabulary.names_finding(token) for name in token.names("finding")}
    lost = [each for each in written.positives if each.finding in named - kept]
    if not lost:
        return entry
    if not _is_on_this_image(sentence, written, vocabulary):
        return replace(entry, reason=IN_ADVICE)
    again = restate(entry, lost, "", vocabulary)
    reason = "" if again.statements and not entry.statements else entry.reason
    return replace(
        entry, statements=entry.statements + again.statements, mentions=entry.mentions + again.mentions, reason=reason
    )


def _is_on_this_image(sentence: str, written: Reading, vocabulary: Vocabulary) -> bool:
    """It says that its finding has not changed, or names it in the present tense before any advice or other study."""
    tokens = [token for claim in written.claims for token in claim.clause.tokens]
    if any(token.cues("neutral") and token.words[0] in ("no", "not") for token in tokens):
        return True
    endings = {token.start for token in tokens if token.cues("ending")}
    unseen = (match.start() for each in vocabulary.unseen for match in each.pattern.finditer(sentence))
    first = min((at for at in unseen if at not in endings), default=len(sentence))
    before = [token for token in tokens if token.start < first]
    return any(map(vocabulary.names_finding, before)) and not any(each.words[0] in ("was", "were") for each in before)


def _unknown_words(sentence: str, claims: Sequence[Claim]) -> str:
    words = (sentence[token.start : token.end] for each in claims for token in each.clause.tokens if not token.senses)
    return ", ".join(dict.fromkeys(word if word == REDACTED else word.lower() for word in words if word[0].isalpha()))


def _referred_to(sentence: str, reading: Reading, previous: Reading, vocabulary: Vocabulary) -> RegionSet:
    """ "This may be atelectasis" is about the part of the lungs that the sentence before it named."""
    refers = _REFERENCE.match(sentence) or any(claim.clause.cues("nearby") for claim in reading.claims)
    located = any(claim.location.places or claim.location.sides for claim in reading.claims)
    lung = reading.positives and all(vocabulary.findings[each.finding].lung for each in reading.mentions)
    if not refers or located or not lung:
        return frozenset()
    return with_parents(LUNG_REGIONS & frozenset().union(*(each.regions for each in previous.positives)))
