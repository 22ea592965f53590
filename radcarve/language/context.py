"""Words whose meaning depends on their neighbours. Each rule here changes senses, and none moves or rewrites a word.

Two cues come only from here: "opening" starts a clause where punctuation is missing, and "answer" marks the answer
of a checklist's line.
"""

import re
from dataclasses import replace

from radcarve.language.checklists import settle_answers
from radcarve.language.clauses import ASIDES, JOINTS, LIST_JOINTS, REACH, ahead
from radcarve.language.comparisons import mark_comparisons
from radcarve.language.grammar import is_plural
from radcarve.language.lexicon import Sense, Token, any_cues, any_has
from radcarve.language.owners import settle_owners, settle_past
from radcarve.language.vocabulary import Vocabulary

_LINKS = (("of",), ("to",))
_ADVERBS = 4
"""The most words that may stand between "not" and what it undoes: "has not yet been fully excluded"."""
_SPENT = (
    *("answer_no", "unanswered", "unfulfilled", "change", "definite", "former"),
    *("clinical", "technique", "modifier", "correction", "replacement"),
    *("past", "treatment", "hardware", "misspelt", "modality", "foreign"),
)
"""Cues that mean nothing to a clause. A word with no other sense is unknown there, so two sentences that differ in
it are never merged."""


def tokens_in_context(sentence: str, vocabulary: Vocabulary) -> list[Token]:
    """The sentence's tokens, each with only the senses that it has where it stands."""
    tokens = mark_comparisons(vocabulary.lexicon.tokens(sentence), sentence, vocabulary)
    _settle_zones(tokens, vocabulary)
    settle_past(tokens, vocabulary)
    settle_owners(tokens, vocabulary)
    _close_asides(tokens, vocabulary)
    _settle_sides(tokens, sentence)
    _keep_prefixes(tokens)
    _deny_rivals(tokens, vocabulary)
    _undo_endings(tokens)
    settle_answers(tokens, vocabulary)
    _settle_questions(tokens, sentence, vocabulary)
    _limit_denials(tokens, vocabulary)
    _part_run_ons(tokens, vocabulary)
    return [token.without_cues(*_SPENT) if token.cues(*_SPENT) else token for token in tokens]


def _settle_zones(tokens: list[Token], vocabulary: Vocabulary) -> None:
    """Keep "lower" as a zone in "mid and lower lungs", and not in "lower thoracic spine"."""
    following: list[str] = []
    for at, token in reversed(list(enumerate(tokens))):
        parts = token.names("anatomy")
        needs = [name for part in parts for name in vocabulary.anatomy[part].before]
        if needs and not set(needs) & set(following):
            tokens[at] = token.without("anatomy")
        elif not needs and not (token.has("side") and not parts) and not token.cues(*LIST_JOINTS, "filler"):
            following = parts


def _close_asides(tokens: list[Token], vocabulary: Vocabulary) -> None:
    """A history ends at "shows", and advice at a finding that it takes for granted: "advise CT for the left mass"."""
    aside = ""
    for at, token in enumerate(tokens):
        if aside == "advice" and token.words == ("the",):
            noun = next((t for t in ahead(tokens, at + 1) if t.has("finding") or not t.has("side", "anatomy")), None)
            closes = bool(noun and vocabulary.names_finding(noun)) and not tokens[at - 1].cues("negation")
        else:
            closes = aside == "history" and token.words[0] in ("show", "demonstrate", "reveal")
        if closes:
            tokens[at] = token.also("opening")
        aside = next((cue for cue in ASIDES if token.cues(cue)), "" if token.cues("stop", "explanation") else aside)


def _is_one_finding(token: Token, sentence: str) -> bool:
    singular = token.has("finding") and not is_plural(sentence[token.start : token.end])
    return singular or token.words in (("a",), ("an",))


def _is_greater_side(tokens: list[Token], at: int, sentence: str) -> bool:
    """ "Effusions, larger on the right" are on both sides."""
    before = tokens[max(at - 8, 0) : at]
    plural = any(each.has("finding") and is_plural(sentence[each.start : each.end]) for each in before)
    words = " ".join(word for each in before for word in each.words)
    return plural and bool(re.search(r"(?:larger|greater|worse|more \w+) (?:on|at|in)(?: the)?$", words))


def _settle_sides(tokens: list[Token], sentence: str) -> None:
    """In "right pneumothorax pushing the heart to the left", nothing is on the left."""
    sided = False
    for at, token in enumerate(tokens):
        if not token.has("side") or token.has("anatomy"):
            continue
        lead = [each.words[0] for each in tokens[max(at - 2, 0) : at] if each.words != ("the",)][-1:]
        bare = not any_has(ahead(tokens[at : at + 3], 1), "anatomy", "finding")
        # "The tube ends below the left hemidiaphragm" gives a landmark, and not the tube's side.
        passes = lead in (["below"], ["beneath"]) and any(
            "support device" in t.names("finding") for t in tokens[max(at - REACH, 0) : at]
        )
        after = tokens[at + 1 : at + 2]
        if token.words in (("either",), ("both",)) and any(_is_one_finding(each, sentence) for each in after):
            # "Either atelectasis or pneumonia."
            tokens[at] = token.only("filler")
            continue
        if not sided and _is_greater_side(tokens, at, sentence):
            tokens[at] = replace(token, senses=(Sense("side", "both"),))
        elif passes or (sided and bare and lead in (["to"], ["toward"])):
            tokens[at] = token.only()
        elif sided and lead == ["not"] and not any_has(tokens[max(at - REACH, 0) : at], "finding"):
            # "Left, but not right, effusion" names its finding only after both sides.
            first = max((n + 1 for n in range(max(at - 4, 0), at) if tokens[n].has("side")), default=at + 1)
            tokens[first : at + 1] = [each.only() for each in tokens[first : at + 1]]
        sided = True


def _keep_prefixes(tokens: list[Token]) -> None:
    """ "Post" parts two clauses in "no pneumothorax post biopsy", and not in "no post-biopsy pneumothorax".

    A finding after "non", as in "non-cavitating mass", is none.
    """
    said = False
    for at, token in enumerate(tokens):
        if token.words == ("post",) and not said:
            tokens[at] = token.only()
        elif at and tokens[at - 1].words == ("non",) and len(token.words) == 1:
            tokens[at] = token.without("finding", "description")
        elif token.cues(*JOINTS, "negation"):
            said = False
        said = said or token.has("finding") or token.cues("normality")


def _deny_rivals(tokens: list[Token], vocabulary: Vocabulary) -> None:
    """ "More likely atelectasis than pneumonia" decides against the second."""
    weighs = False
    for at, token in enumerate(tokens[:-1]):
        weighs = weighs or token.cues("explanation", "uncertainty")
        if weighs and token.words == ("than",) and vocabulary.names_finding(tokens[at + 1]):
            tokens[at] = token.only("negation")


def _undo_endings(tokens: list[Token]) -> None:
    """A finding that has "not yet resolved" is there, and one that "cannot be excluded" may be."""
    for at, token in enumerate(tokens):
        bare = token.cues("not") and at and tokens[at - 1].cues("verb") and not any(ahead(tokens, at + 1))
        if bare and any_cues(tokens[max(at - REACH, 0) : at], "ending"):
            # "The edema has resolved, the effusions have not."
            tokens[at] = token.only("comparison")
        if not token.cues("ending", "exclusion"):
            continue
        for earlier in range(at - 1, max(at - 2 - _ADVERBS, -1), -1):
            word = tokens[earlier]
            if word.cues("not", "unfulfilled") or (word.cues("negation") and not word.cues("ending")):
                spent = "neutral" if token.cues("exclusion") else "comparison"
                tokens[earlier:at] = [
                    t.only("uncertainty" if t.cues("uncertainty") else spent) for t in tokens[earlier:at]
                ]
                tokens[at] = token.only("uncertainty" if token.cues("exclusion") else spent)
                break
            if word.has("finding", "anatomy", "side") or word.cues(*JOINTS, "separator"):
                break


def _settle_questions(tokens: list[Token], sentence: str, vocabulary: Vocabulary) -> None:
    """A hedge between two findings is on the second alone: "left basal opacity ?infection"."""
    stated = denied = False
    for at, token in enumerate(tokens):
        if token.cues(*JOINTS, "subject"):
            stated = denied = False
        elif token.cues("uncertainty") and (stated or denied):
            closes = token.cues("question") and token.start and not sentence[token.start - 1].isspace()
            closes = closes and not sentence[token.end : token.end + 1].isalnum()
            if closes:
                if at + 1 < len(tokens):
                    tokens[at + 1] = tokens[at + 1].also("opening")
            elif stated and any(map(vocabulary.names_finding, ahead(tokens, at + 1))):
                tokens[at] = token.also("opening" if denied else "explanation")
                stated = denied = False
        if token.cues("uncertainty") and token.cues("request") and at:
            # "Rule out pneumonia" asks where it opens a sentence, and hedges after a finding.
            tokens[at] = tokens[at].without_cues("request")
        stated, denied = stated or vocabulary.names_finding(token), denied or token.cues("negation")


def _limit_denials(tokens: list[Token], vocabulary: Vocabulary) -> None:
    """A denial does not reach a finding that it takes for granted: "no reduction in the right effusion"."""
    for at, token in enumerate(tokens):
        if not token.cues("negation"):
            continue
        clause = list(ahead(tokens, at + 1))
        for link, word in enumerate(clause[:-1]):
            head, rest = clause[:link], clause[link + 1 :]
            if not (word.cues("preposition") or word.words in _LINKS) or not any(map(vocabulary.names_finding, rest)):
                continue
            granted = rest[0].cues("definite") and not any_cues(rest, "former")
            if any(map(vocabulary.names_finding, head)):
                if granted:
                    tokens[at + 1 + link] = word.also("opening")
                    break
            elif any_cues(head, "change"):
                tokens[at : at + 2 + link] = [each.only("comparison") for each in (token, *head, word)]
                break
            elif granted and _has_noun(head):
                tokens[at : at + 1 + link] = [each.only("neutral") for each in (token, *head)]
                break


def _has_noun(tokens: list[Token]) -> bool:
    """It ends in a word that does more than "evidence" does."""
    return bool(tokens) and not tokens[-1].cues("filler", "severity")


def _part_run_ons(tokens: list[Token], vocabulary: Vocabulary) -> None:
    """Start a clause where its punctuation was lost: "no pneumothorax left pleural effusion"."""
    whole = closed = part = False
    for at, token in enumerate(tokens):
        if token.cues(*JOINTS, "subject", "opening"):
            # A list of denials goes on over its joints.
            whole, part, closed = False, False, closed and token.cues("or")
        elif whole and closed and _starts_statement(tokens, at, vocabulary):
            tokens[at] = token.also("opening")
            closed = part = False
        normal = token.cues("normality") and part
        closed = closed or normal or token.cues("negation", *ASIDES) or (token.has("side") and not whole)
        part = part or token.has("anatomy")
        whole = normal or vocabulary.names_finding(token) or (whole and token.cues("answer_yes"))


def _starts_statement(tokens: list[Token], at: int, vocabulary: Vocabulary) -> bool:
    first, clause = tokens[at], list(ahead(tokens, at))
    if first.cues("verb", "preposition", "normality") or vocabulary.names_finding(first):
        return False
    after = tokens[at + len(clause) : at + len(clause) + 1]
    listed = bool(after) and after[0].cues("or", "comma")
    for token in clause:
        if token.cues("preposition") or token.words in _LINKS:
            break
        if vocabulary.names_finding(token):
            return first.has("side") or first.cues("affirmation", "comparison")
        if set(token.names("description")) & set(tokens[at - 1].names("finding")):
            # "Destructive bone lesion" is one finding.
            return False
        described = token.has("description") and token is clause[-1] and first.names("anatomy") != ["lung"]
        if token.cues("normality") or (described and not listed):
            return first.has("anatomy") or first.cues("definite")
    return False
