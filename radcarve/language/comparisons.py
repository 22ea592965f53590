"""The words of a sentence that speak of another time or another image.

They get the cue "comparison" where they say that something has changed or has not, and "reference" where they only
point elsewhere. No word that names a finding, a side or a part is ever hidden by them.
"""

import re
from bisect import bisect_left, bisect_right

from radcarve.language.clauses import ahead, behind, recent
from radcarve.language.grammar import WORDS
from radcarve.language.lexicon import Token, any_has, names_in

_STUDY = r"(?:(?:chest|portable|pa|ap) )*(?:stud(?:y|ies)|exam\w*|radiographs?|films?|imag(?:es?|ing)|x-?rays?|views?)"
_SCAN = r"(?:(?:chest|abdominal) )?(?:ct|mri|pet|ultrasound|scan)(?: (?:of the )?(?:chest|abdomen|thorax|scan))*"
_EARLIER = r"(?:(?:most|recent|prior|previous|comparison|last|earlier|preceding|old|outside|yesterday.s) ){1,4}"
_MONTH = r"(?:january|february|march|april|may(?= \d)|june|july|august|september|october|november|december)"
_DATE = (
    rf"(?:\d{{1,4}}[/.-]\d\d?[/.-]\d{{1,4}}|(?:\d\d? )?{_MONTH}(?: \d\d?,?)?(?: \d{{4}})?|(?:19|20)\d\d|\d\d?:\d\d"
    r"|yesterday|this morning|earlier(?: today)?|last (?:night|week|month|year)|\w+ (?:hour|day|week|month|year)s? ago)"
)
_ALONE = r"(?=\W*$|[,;:)]| (?:and|with|there|is|are)\b)"
_OTHER = (
    rf"(?:the |an? |patient.s )?(?:(?:{_EARLIER}(?:xxxx )?(?:{_STUDY}|{_SCAN})|{_SCAN}"
    rf"|{_STUDY}(?=(?: of| from| dated)? (?:{_DATE}|xxxx))"
    rf"|(?:priors?|previous(?:ly)?|comparison|before)(?: xxxx)?{_ALONE})"
    rf"(?:,?(?: of| from| dated| on| at)? (?:{_DATE}|xxxx)){{0,3}}|{_DATE})"
)
_LATERAL = r"(?:both )?(?:the )?(?:(?:pa|ap|frontal) and )?(?:(?:right |left )?lateral decubitus|lateral|decubitus)"
_VIEW = (
    r"(?:(?:both|the|an?|this|these|today.s|current|present|single|two|\d|pa|ap|frontal|lateral|and|portable|mobile"
    rf"|supine|upright|semi-?\w+|erect|follow-?up|repeat|xxxx) ){{1,6}}(?:{_STUDY}|projections?)"
)
_SEEN = (
    r"(?:not )?(?:(?:as|also|only|best|better|well|more|most|clearly) ){0,3}"
    r"(?:seen|visuali[sz]ed|noted|demonstrated|appreciated|identified|evident|visible|described|present|apparent)"
    r" (?:only |best )?"
)
_SLIGHT = r"(?:(?:an?|slight|mild|minimal|some|significant|marked|substantial|appreciable|further|interval|xxxx) ){0,4}"
_MEASURE = r"(?:size|number|appearance|position|extent|degree|configuration|contour)"
_CHANGE = (
    r"(?:increase|decrease|reduction|improvement|worsening|progression|deterioration|development|placement|insertion"
    r"|persistence|re-?demonstration)"
)
_SPANS = {
    "history": [rf"(?:{_EARLIER}{_STUDY}|{_SCAN}) (?:showed|demonstrated|revealed)"],
    "reference": [
        rf"(?:(?:as |when )?compared (?:to|with)|(?:in )?comparison (?:is made )?(?:to|with)|relative to|since"
        rf"|(?:(?<=stable )|(?<=ed ))from) (?:{_OTHER}|xxxx(?: {_STUDY})?)",
        rf"(?:from|than(?: on| in)?|to|versus|(?:{_SEEN})?(?:on|in)) {_OTHER}|(?=not){_SEEN}(?:previously|before)",
        rf"{_SEEN}{_DATE}",
        rf"(?:{_SEEN})?(?:both )?(?:on|in) {_LATERAL}(?: {_STUDY}| projections?|{_ALONE})(?: only)?",
        rf"(?:on|in) {_VIEW}(?: only)?|{_VIEW}(?: of the chest)?(?: again)? (?:show|demonstrate|reveal)s?",
        rf"{_LATERAL} {_STUDY}(?: of the chest)?|{_EARLIER}{_STUDY}|(?:on|upon|after) (?:\w+ )?review",
    ],
    "comparison": [
        r"(?:there (?:has been|is|are) )?"
        rf"(?:(?:no|without|little) {_SLIGHT}(?:changes? in|change of|{_CHANGE} (?:in|of))"
        rf"|{_SLIGHT}(?:interval change in|{_CHANGE} (?:in|of)(?! (?:the )?(?:size of the )?(?:heart|cardiac))))"
        rf"(?: (?:the )?{_MEASURE}(?: (?:and|or) {_MEASURE})? of)?(?: the)?",
        rf"(?:stable|unchanged|similar|decreased|increased(?! size of the (?:heart|cardiac))) {_MEASURE} of(?: the)?",
        r"(?<=been )(?:placed|inserted)",
    ],
}
_PATTERNS = {cue: re.compile(rf"\b(?:{'|'.join(own)})(?!\w)", re.IGNORECASE) for cue, own in _SPANS.items()}


def mark_comparisons(tokens: list[Token], sentence: str) -> list[Token]:
    """The tokens, with each phrase that points to another image, or tells of a change, joined into one."""
    for cue, pattern in _PATTERNS.items():
        for match in pattern.finditer(sentence):
            first = bisect_right(tokens, match.start(), key=lambda token: token.end)
            span = tokens[first : bisect_left(tokens, match.end(), key=lambda token: token.start)]
            if any_has(span, "named") or set(names_in(span, "anatomy")) - {"chest", "abdomen"}:
                continue
            joined = Token(span[0].start, span[-1].end, tuple(word for token in span for word in token.words))
            cues = ("affirmation", *(["subject"] if span[0].has("subject") else ())) if cue == "comparison" else ()
            tokens[first : first + len(span)] = [joined.only(cue, *cues)]
    for at, token in enumerate(tokens):
        if token.has("comparison") and len(token.words) == 1:
            tokens[at], before = _settle_degree(tokens, at), tokens[at - 1]
            adverb = before.has("severity") and before.words[0].endswith("ly")
            if at and tokens[at].has("comparison") and (adverb or before.words == ("both",)):
                tokens[at - 1] = before.only("reference")
        elif token.words in (("was",), ("were",)) and (subject := behind(tokens, at)):
            # "A nodule was seen on the earlier CT" says nothing of this image, unless it is "the" nodule.
            then = (tokens[0], *(() if subject[-1].has("definite") else tokens[at + 1 : at + 2]))
            images = [each for each in then if each.has("reference") and {"on", "in"} & set(each.words[:2])]
            if any(WORDS["earlier_image"].intersection(each.words) for each in images):
                tokens[at - len(subject)] = subject[-1].also("history")
    return tokens


def _settle_degree(tokens: list[Token], at: int) -> Token:
    """ "Increased" tells of a change in "the effusion has increased", and not in "increased lung markings"."""
    token, before, after = tokens[at], behind(tokens, at), list(ahead(tokens, at + 1))
    plain = token.without("comparison")
    if token.words[0] in ("worse", "better", "larger", "smaller", "bigger") and any_has(after[:3], "side"):
        return plain if after[0].words[0] in ("than", "on", "in", "at") else token
    if token.words == ("less",):
        return token if after and after[0].has("finding") else plain
    if not token.has("description"):
        return token
    noun = next((each for each in after if each.has("finding", "preposition")), None)
    if noun and noun.has("named"):
        return plain if noun.names("appearance") == noun.names("finding") else token
    if after and (after[0].has("anatomy", "finding") or not after[0].senses):
        return plain
    subject = before if any_has(before, "anatomy") else recent(tokens, at)
    if any_has(subject, "named"):
        return token.without("description")
    changes = any(each.words[0] in ("has", "have") for each in before) or any_has(after, "reference")
    return token if changes else plain
