"""Which section each sentence of a report belongs to, with or without headings."""

from collections.abc import Sequence
from dataclasses import dataclass

from radcarve.language.documents.foreign import is_title
from radcarve.language.documents.headings import READ, find_headings
from radcarve.language.documents.layout import plain_text
from radcarve.language.reading import read
from radcarve.language.sentences import SplitSentence, sentences_of
from radcarve.language.vocabulary import Section, Vocabulary


@dataclass(frozen=True)
class Placed:
    """A sentence in its section."""

    section: Section
    """Never "remarks", which are findings, "comparison", which is a header, or "signature", which is a note."""
    text: str
    may_be_title: bool = False
    """It is in the header, and not the name of an earlier exam."""


def split_report(report: str, vocabulary: Vocabulary, opening: Section = "header") -> list[Placed]:
    """Every sentence, in order. `opening` is the section that the text begins in, for a text that is only one."""
    if not report.strip():
        return []
    text = plain_text(report)
    headings = find_headings(text, opening, vocabulary)
    ends = [heading.start for heading in headings[1:]] + [len(text)]
    sections = [
        (heading.kind, sentences_of(text, heading.end, end, vocabulary))
        for heading, end in zip(headings, ends, strict=True)
    ]
    saying = [
        at
        for at, (kind, sentences) in enumerate(sections)
        if kind in READ and any(_states(each.text, vocabulary) for each in sentences)
    ]
    main = next((at for at in saying if sections[at][0] == "findings"), -1)
    placed: list[Placed] = []
    reading: Section | None = None
    amends = False
    for at, (kind, sentences) in enumerate(sections):
        if kind in READ:
            # An addendum at the end may have Findings of its own. One at the top is followed by the report itself.
            amends = amends or (kind == "addendum" and reading is not None and reading != "addendum")
            reading = "addendum" if amends else "findings" if kind == "remarks" else kind
            body = 0
        elif at < main and reading in (None, "addendum"):
            body = len(sentences)
        elif kind in ("header", "comparison"):
            reading = None if reading == "addendum" and not amends else reading
            read_on = reading is not None or (at == 0 and not saying)
            # "Comparison: CT, which showed a nodule."
            skipped = int(kind == "comparison" and not read_on and bool(sentences))
            body = skipped + _after_header(sentences[skipped:], read_on, at == 0, vocabulary)
        else:
            body = _after_history(sentences, kind == "history", not saying, vocabulary)
        outside: Section = "note" if kind == "signature" else "header" if kind == "comparison" else kind
        placed += (Placed(outside, each.text, kind == "header") for each in sentences[:body])
        if sentences[body:]:
            reading = reading or "findings"
            placed += (part for each in sentences[body:] for part in _with_title(each.text, reading, vocabulary))
    return placed


def _with_title(sentence: str, section: Section, vocabulary: Vocabulary) -> list[Placed]:
    """ "Chest, two views: left effusion" is a title and a sentence."""
    title, _, rest = sentence.partition(":")
    if not is_title(vocabulary.lexicon.tokens(title)):
        return [Placed(section, sentence)]
    return (
        [Placed("header", title, True), Placed(section, rest.strip())]
        if rest.strip()
        else [Placed("header", sentence, True)]
    )


def _after_header(sentences: Sequence[SplitSentence], read_on: bool, unheaded: bool, vocabulary: Vocabulary) -> int:
    """Where the report proper begins among titles, technique and the like: at the first word on the image."""
    for at, sentence in enumerate(sentences):
        text = sentence.text
        if _is_clinical(text, vocabulary) and not (_is_located(text, vocabulary) or _is_sure(text, vocabulary)):
            continue
        places = {place.part for claim in read(text, vocabulary).claims for place in claim.location.places}
        if _states(text, vocabulary) or places - {"chest"} or (read_on and (unheaded or at)):
            return at
    return len(sentences)


def _after_history(sentences: Sequence[SplitSentence], history: bool, needed: bool, vocabulary: Vocabulary) -> int:
    """Where a body with no heading begins. `needed` says that the report has no other text about the image.

    A referral names findings too, so it takes a new paragraph, or a sentence that only a report would have.
    """
    for at, sentence in enumerate(sentences[1:], 1):
        view = sentence.start == "line" and any(
            t.cues("technique") for t in vocabulary.lexicon.tokens(sentence.text)[:2]
        )
        fresh = history and (view or sentence.start == "paragraph") and not _is_clinical(sentence.text, vocabulary)
        if fresh or (_is_sure(sentence.text, vocabulary) and not _is_clinical(sentence.text, vocabulary)):
            sure = at
            break
    else:
        sure = len(sentences)
    if not history or (sure == len(sentences) and not needed) or (sure < len(sentences) and fresh):
        return sure
    first = sure
    while first > 1 and not _is_clinical(sentences[first - 1].text, vocabulary):
        first -= 1
    stating = [at for at in range(first, sure) if _states(sentences[at].text, vocabulary)]
    lines = [at for at in (*stating, sure) if at < len(sentences) and sentences[at].start != "inline"]
    return min(lines or [at for at in stating if _is_located(sentences[at].text, vocabulary)], default=sure)


def _states(sentence: str, vocabulary: Vocabulary) -> bool:
    return any(claim.mentions or claim.normal or claim.unknown for claim in read(sentence, vocabulary).claims)


def _is_located(sentence: str, vocabulary: Vocabulary) -> bool:
    if sentence.startswith("?"):
        return False
    return any(mention.side and mention.status != "absent" for mention in read(sentence, vocabulary).mentions)


def _is_sure(sentence: str, vocabulary: Vocabulary) -> bool:
    """It names the projection, calls something normal, or describes the image with a verb."""
    if is_title(vocabulary.lexicon.tokens(sentence.partition(":")[0])):
        return True
    return any(
        claim.normal or (claim.mentions and (claim.clause.status == "absent" or claim.clause.cues("subject", "verb")))
        for claim in read(sentence, vocabulary).claims
    )


def _is_clinical(sentence: str, vocabulary: Vocabulary) -> bool:
    """It has a symptom, a question or a past event, as a referral does."""
    tokens = vocabulary.lexicon.tokens(sentence)
    asks = any(token.cues("clinical", "history", "request") for token in tokens) or any(
        token.cues("question") and not any(each.cues("answer_yes", "answer_no") for each in tokens[at + 1 : at + 2])
        for at, token in enumerate(tokens)
    )
    return asks or any(token.cues("former") or token.words == ("known",) for token in tokens[:1])
