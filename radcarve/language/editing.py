"""Edits of one sentence. Each gives a whole sentence back, or "" when nothing is left."""

import re
from collections.abc import Collection, Sequence
from functools import lru_cache

from radcarve.language.clauses import COMPARES, LIST_JOINTS, Clause
from radcarve.language.grammar import MENDS, is_plural, rewrite, tidy
from radcarve.language.lexicon import Token, any_has
from radcarve.language.reading import Claim, Reading, read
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

_OPENING = re.compile(r"(?:\s+(?:\w+\s+)?(?:evidence|signs?|findings?)\s+(?:of|for|to suggest))?\s*", re.IGNORECASE)
_CLOSING = re.compile(
    r"(?:\s+(?:is|are))?(?:\s+(?:seen|identified|present|noted|demonstrated|visualized|evident|appreciated))?[\s.]*$",
    re.IGNORECASE,
)
_SINGULAR = {"are": "is", "appear": "appears"}


@lru_cache(maxsize=16384)
def clean(sentence: str, vocabulary: Vocabulary) -> str:
    """Safety rule 3: a sentence claims nothing that one frontal image cannot show.

    Comparisons, other views, history, advice and list numbers are cut, and short forms are written out. A redaction
    that the vocabulary cannot mend becomes one `REDACTED`.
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
    cuts = [token for each in claims for token in each.clause.tokens if token.has(*COMPARES)]
    if (cuts or dropped) and not any(claim.says for at, claim in enumerate(claims) if at not in dropped):
        return ""
    for token in cuts:
        text = text[: token.start] + "§".ljust(token.end - token.start) + text[token.end :]
    text = " ".join(_without_clauses(text, claims, dropped).split())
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
        later = claims[at + 1 : at + 2] if not any(each.clause.has("negation") for each in group) else ()
        gone = any(each.clause.has("ending") for each in (*group, *(c for c in later if c.clause.continues)))
        return gone or bool(claim.unknown) or any(token.words[:2] == ("no", "longer") for token in clause.tokens)
    # In "stable left upper lobe with scarring", the emptied clause is where the finding is.
    locates = any(
        after.says
        and after.clause.status != "absent"
        and not after.clause.has("anatomy", "side")
        and set(claim.location.places) & set(after.location.places)
        for after in claims[at + 1 : at + 2]
    )
    return clause.has(*COMPARES) and not claim.says and not locates


def drop_denials(sentence: str, findings: Collection[str], vocabulary: Vocabulary) -> str:
    """The sentence without its denials of these findings.

    No stated finding is ever lost: where the two cannot be parted, the sentence comes back unchanged.
    """
    before = read(sentence, vocabulary)
    if not any(_denies(claim, findings) for claim in before.claims):
        return sentence
    for edit in (_drop_items, _keep_positives):
        text = edit(sentence, findings, vocabulary)
        after = read(text, vocabulary)
        if _stated(after) == _stated(before) and not any(_denies(claim, findings) for claim in after.claims):
            return text if any(claim.says for claim in after.claims) else ""
    return sentence


def drop_sides(sentence: str, vocabulary: Vocabulary) -> str:
    """The sentence with no side, stated ("left") or implied ("lingula")."""
    text = sentence
    for token in reversed(vocabulary.lexicon.tokens(sentence)):
        words = sentence[token.start : token.end]
        if implied := [part for name in token.names("anatomy") if (part := vocabulary.anatomy[name]).side]:
            words = re.sub("^(?:right|left) ", "", implied[0].regions[0])
        elif token.has("side"):
            words = words[2:] if token.has("anatomy") else "the" if token.words == ("both",) else "§"
        text = text[: token.start] + words + text[token.end :]
    return sentence if text == sentence else tidy(rewrite(rewrite(text, MENDS["side"]), vocabulary.unsided))


def drop_findings(sentence: str, findings: Collection[str], vocabulary: Vocabulary) -> str:
    """The sentence without the clauses that state these findings, or "" where the cut would change the rest."""
    before = read(sentence, vocabulary)
    dropped = {
        at
        for at, claim in enumerate(before.claims)
        if any(mention.status != "absent" and mention.finding in findings for mention in claim.mentions)
    }
    if not dropped:
        return sentence
    # "Otherwise clear" means nothing once its exception is gone.
    dropped |= {at for at, claim in enumerate(before.claims) if claim.normal and claim.clause.excepts}
    text = tidy(_without_clauses(sentence, before.claims, dropped))
    expected = {mention for at, claim in enumerate(before.claims) if at not in dropped for mention in claim.mentions}
    found = {mention for claim in read(text, vocabulary).claims for mention in claim.mentions}
    return text if found and found == expected else ""


def _without_clauses(sentence: str, claims: Sequence[Claim], dropped: set[int]) -> str:
    """The other clauses, joined so that each keeps its meaning. Each runs from its joint up to the next one's."""
    clauses = [claim.clause for claim in claims]
    starts = [0, *((clause.lead or clause.tokens)[0].start for clause in clauses[1:]), len(sentence)]
    text = ""
    for at, clause in enumerate(clauses):
        if at in dropped:
            continue
        start, end = starts[at : at + 2]
        piece = sentence[start:end]
        if at - 1 in dropped:
            body = sentence[clause.tokens[0].start : end]
            if clause.continues:
                piece = f", no {body}"
            elif clause.joint in ("explanation", "or") or (not text and clause.joint != "negation"):
                hedged = clause.status == "possible" and not clause.has("uncertainty")
                piece = f", {'possible ' if hedged else ''}{body}"
            piece = f" {piece}"
        text += piece
    return text


def _denies(claim: Claim, findings: Collection[str]) -> bool:
    return any(mention.status == "absent" and mention.finding in findings for mention in claim.mentions)


def _stated(reading: Reading) -> set[tuple[str, str, str | None]]:
    return {(mention.finding, mention.status, mention.side) for mention in reading.positives}


def _keep_positives(sentence: str, findings: Collection[str], vocabulary: Vocabulary) -> str:
    claims = read(sentence, vocabulary).claims
    dropped = {at for at, claim in enumerate(claims) if claim.normal or claim.clause.status == "absent"}
    return tidy(_without_clauses(sentence, claims, dropped))


def _drop_items(sentence: str, findings: Collection[str], vocabulary: Vocabulary) -> str:
    # From the end, so that an edit leaves the earlier clauses where they were.
    claims = read(sentence, vocabulary).claims
    text, last = sentence, len(claims)
    for at in reversed(range(len(claims))):
        if claims[at].clause.continues:
            continue
        group, last = claims[at:last], at
        if any(_denies(claim, findings) for claim in group):
            start = group[0].clause.tokens[0].start
            end = group[-1].clause.tokens[-1].end
            if group[0].clause.has("negation"):
                shorter = _shorten_list(sentence, group, findings)
            else:
                shorter = _shorten_subject(sentence, group[0].clause, findings, vocabulary)
            if shorter:
                text = text[:start] + shorter + text[end:]

    claims = read(text, vocabulary).claims
    dropped = {at for at, claim in enumerate(claims) if _denies(claim, findings)}
    return tidy(_without_clauses(text, claims, dropped))


def _shorten_list(sentence: str, group: Sequence[Claim], findings: Collection[str]) -> str:
    """ "No A, B or C is seen" without B, or "" when no item is left."""
    first = group[0].clause
    cue = next(token for token in first.tokens if token.has("negation"))
    opening = _OPENING.match(sentence, cue.end)
    assert opening
    items: list[str] = []
    dropped = False
    closing = ""
    for claim in group:
        clause = claim.clause
        text = sentence[opening.end() if clause is first else clause.tokens[0].start : clause.tokens[-1].end]
        ending = _CLOSING.search(text)
        assert ending
        text, closing = text[: ending.start()], ending[0]
        explains = clause is not first and clause.joint == "explanation"
        dropped = _denies(claim, findings) or (explains and dropped)
        if not dropped and explains:
            items[-1] += f" {sentence[clause.lead[0].start : clause.lead[-1].end]} {text}"
        elif not dropped and text:
            items.append(text)
    if not items:
        return ""
    if closing.split()[:1] in (["is"], ["are"]):
        closing = re.sub(r"\b(?:is|are)\b", "are" if is_plural(items[-1]) else "is", closing)
    return sentence[first.tokens[0].start : opening.end()] + _listed(items, "or") + closing


def _shorten_subject(sentence: str, clause: Clause, findings: Collection[str], vocabulary: Vocabulary) -> str:
    """ "The heart and mediastinum are normal" without the mediastinum, or "" when no part is left."""
    tokens = clause.tokens
    parts = [at for at, token in enumerate(tokens) if token.has("anatomy")]
    if not parts:
        return ""
    ends = (at for at in range(parts[0], len(tokens)) if tokens[at].has("verb", "normality"))
    end = next(ends, len(tokens))
    begin = max((at + 1 for at in range(parts[0]) if tokens[at].has("normality")), default=0)
    if parts[-1] >= end:
        return ""

    subjects: list[list[Token]] = [[]]
    for token in tokens[begin:end]:
        if token.has(*LIST_JOINTS):
            subjects.append([])
        else:
            subjects[-1].append(token)
    items = [text for subject in subjects if (text := _subject(sentence, subject, findings, vocabulary))]
    if not items:
        return ""
    if tokens[begin].words == ("the",) and not items[0].lower().startswith("the "):
        items[0] = f"{sentence[tokens[begin].start : tokens[begin].end]} {items[0]}"
    items[-1] = re.sub(r"\b(?:cardiac|mediastinal|hilar)$", r"\g<0> contours", items[-1], flags=re.IGNORECASE)
    predicate = sentence[tokens[end].start : tokens[-1].end] if end < len(tokens) else ""
    if len(items) == 1 and not is_plural(items[0]):
        predicate = re.sub(r"^(?:are|appear)\b", lambda verb: _SINGULAR[verb[0]], predicate)
    return f"{sentence[tokens[0].start : tokens[begin].start]}{_listed(items, 'and')} {predicate}".strip()


def _subject(sentence: str, tokens: list[Token], findings: Collection[str], vocabulary: Vocabulary) -> str:
    if not any_has(tokens, "anatomy"):
        return ""
    text = sentence[tokens[0].start : tokens[-1].end]
    for token in tokens:
        for part in (vocabulary.anatomy[name] for name in token.names("anatomy")):
            denied = [name for name in part.denies if name in findings]
            if len(denied) == 1 and denied[0] in part.without:
                text = text.replace(sentence[token.start : token.end], part.without[denied[0]])
            elif denied:
                return ""
    return text


def _listed(items: list[str], conjunction: str) -> str:
    return f" {conjunction} ".join(filter(None, (", ".join(items[:-1]), items[-1])))
