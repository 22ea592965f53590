"""Words whose meaning depends on their neighbours. Each rule here changes senses, and none moves or rewrites a word.

Two cues come only from here: "opening" starts a clause where punctuation is missing, and "answer" marks the answer
of a checklist's line.
"""

import re
from dataclasses import replace

from radcarve.language.checklists import settle_answers
from radcarve.language.clauses import ASIDES, JOINTS, LIST_JOINTS, ahead, recent
from radcarve.language.comparisons import mark_comparisons
from radcarve.language.grammar import is_plural
from radcarve.language.lexicon import Sense, Token, any_has, names_in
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
    tokens = mark_comparisons(vocabulary.lexicon.tokens(sentence), sentence)
    _settle_zones(tokens, vocabulary)
    settle_past(tokens, vocabulary)
    settle_owners(tokens, vocabulary)
    _close_asides(tokens)
    _settle_sides(tokens, sentence)
    _keep_prefixes(tokens)
    _deny_rivals(tokens)
    _undo_endings(tokens)
    settle_answers(tokens)
    _settle_questions(tokens, sentence)
    _limit_denials(tokens)
    _part_run_ons(tokens)
    return [token.without(*_SPENT) if token.has(*_SPENT) else token for token in tokens]


def _settle_zones(tokens: list[Token], vocabulary: Vocabulary) -> None:
    """Keep "lower" as a zone in "mid and lower lungs", and not in "lower thoracic spine"."""
    following: list[str] = []
    for at, token in reversed(list(enumerate(tokens))):
        parts = token.names("anatomy")
        needs = [name for part in parts for name in vocabulary.anatomy[part].before]
        if needs and not set(needs) & set(following):
            tokens[at] = token.without("anatomy")
        elif not needs and not (token.has("side") and not parts) and not token.has(*LIST_JOINTS, "filler"):
            following = parts


def _close_asides(tokens: list[Token]) -> None:
    """A history ends at "shows", and advice at a finding that it takes for granted: "advise CT for the left mass"."""
    aside = ""
    for at, token in enumerate(tokens):
        if aside == "advice" and token.words == ("the",):
            noun = next((t for t in ahead(tokens, at + 1) if t.has("finding") or not t.has("side", "anatomy")), None)
            closes = bool(noun and noun.has("named")) and not tokens[at - 1].has("negation")
        else:
            closes = aside == "history" and token.words[0] in ("show", "demonstrate", "reveal")
        if closes:
            tokens[at] = token.also("opening")
        aside = next((cue for cue in ASIDES if token.has(cue)), "" if token.has("stop", "explanation") else aside)


def _is_greater_side(tokens: list[Token], at: int, sentence: str) -> bool:
    """ "Effusions, larger on the right" are on both sides."""
    before = recent(tokens, at, 8)
    plural = any(each.has("finding") and is_plural(sentence[each.start : each.end]) for each in before)
    words = " ".join(word for each in before for word in each.words)
    return plural and bool(re.search(r"(?:larger|greater|worse|more \w+) (?:on|at|in)(?: the)?$", words))


def _settle_sides(tokens: list[Token], sentence: str) -> None:
    """In "right pneumothorax pushing the heart to the left", nothing is on the left."""
    sided = False
    for at, token in enumerate(tokens):
        if not token.has("side") or token.has("anatomy"):
            continue
        lead = [each.words[0] for each in recent(tokens, at, 2) if each.words != ("the",)][-1:]
        bare = not any_has(ahead(tokens[at : at + 3], 1), "anatomy", "finding")
        # "The tube ends below the left hemidiaphragm" gives a landmark, and not the tube's side.
        passes = lead in (["below"], ["beneath"]) and "support device" in names_in(recent(tokens, at), "finding")
        one = any(
            each.words in (("a",), ("an",)) or (each.has("finding") and not is_plural(sentence[each.start : each.end]))
            for each in tokens[at + 1 : at + 2]
        )
        if one and token.words in (("either",), ("both",)):
            # "Either atelectasis or pneumonia."
            tokens[at] = token.only("filler")
            continue
        if not sided and _is_greater_side(tokens, at, sentence):
            tokens[at] = replace(token, senses=(Sense("side", "both"),))
        elif passes or (sided and bare and lead in (["to"], ["toward"])):
            tokens[at] = token.only()
        elif sided and lead == ["not"] and not any_has(recent(tokens, at), "finding"):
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
        elif token.has(*JOINTS, "negation"):
            said = False
        said = said or token.has("finding", "normality")


def _deny_rivals(tokens: list[Token]) -> None:
    """ "More likely atelectasis than pneumonia" decides against the second."""
    weighs = False
    for at, token in enumerate(tokens[:-1]):
        weighs = weighs or token.has("explanation", "uncertainty")
        if weighs and token.words == ("than",) and tokens[at + 1].has("named"):
            tokens[at] = token.only("negation")


def _undo_endings(tokens: list[Token]) -> None:
    """A finding that has "not yet resolved" is there, and one that "cannot be excluded" may be."""
    for at, token in enumerate(tokens):
        bare = token.has("not") and at and tokens[at - 1].has("verb") and not any(ahead(tokens, at + 1))
        if bare and any_has(recent(tokens, at), "ending"):
            # "The edema has resolved, the effusions have not."
            tokens[at] = token.only("comparison")
        if not token.has("ending", "exclusion"):
            continue
        for earlier in range(at - 1, max(at - 2 - _ADVERBS, -1), -1):
            word = tokens[earlier]
            if word.has("not", "unfulfilled") or (word.has("negation") and not word.has("ending")):
                spent = "neutral" if token.has("exclusion") else "comparison"
                between = tokens[earlier:at]
                tokens[earlier:at] = [t.only("uncertainty" if t.has("uncertainty") else spent) for t in between]
                tokens[at] = token.only("uncertainty" if token.has("exclusion") else spent)
                break
            if word.has("finding", "anatomy", "side", *JOINTS, "separator"):
                break


def _settle_questions(tokens: list[Token], sentence: str) -> None:
    """A hedge between two findings is on the second alone: "left basal opacity ?infection"."""
    stated = denied = False
    for at, token in enumerate(tokens):
        if token.has(*JOINTS, "subject"):
            stated = denied = False
        elif token.has("uncertainty") and (stated or denied):
            closes = token.has("question") and token.start and not sentence[token.start - 1].isspace()
            if closes and not sentence[token.end : token.end + 1].isalnum():
                tokens[at + 1 : at + 2] = [each.also("opening") for each in tokens[at + 1 : at + 2]]
            elif stated and any_has(ahead(tokens, at + 1), "named"):
                tokens[at] = token.also("opening" if denied else "explanation")
                stated = denied = False
        if token.has("uncertainty") and token.has("request") and at:
            # "Rule out pneumonia" asks where it opens a sentence, and hedges after a finding.
            tokens[at] = tokens[at].without("request")
        stated, denied = stated or token.has("named"), denied or token.has("negation")


def _limit_denials(tokens: list[Token]) -> None:
    """A denial does not reach a finding that it takes for granted: "no reduction in the right effusion"."""
    for at, token in enumerate(tokens):
        if not token.has("negation"):
            continue
        clause = list(ahead(tokens, at + 1))
        for link, word in enumerate(clause[:-1]):
            head, rest = clause[:link], clause[link + 1 :]
            if not (word.has("preposition") or word.words in _LINKS) or not any_has(rest, "named"):
                continue
            granted = rest[0].has("definite") and not any_has(rest, "former")
            named = any_has(head, "named")
            if named and granted:
                tokens[at + 1 + link] = word.also("opening")
                break
            if not named and any_has(head, "change"):
                tokens[at : at + 2 + link] = [each.only("comparison") for each in (token, *head, word)]
                break
            # The denial has a noun of its own, which "evidence" is not.
            if granted and head and not head[-1].has("filler", "severity"):
                tokens[at : at + 1 + link] = [each.only("neutral") for each in (token, *head)]
                break


def _part_run_ons(tokens: list[Token]) -> None:
    """Start a clause where its punctuation was lost: "no pneumothorax left pleural effusion"."""
    whole = closed = part = False
    for at, token in enumerate(tokens):
        if token.has(*JOINTS, "subject", "opening"):
            # A list of denials goes on over its joints.
            whole, part, closed = False, False, closed and token.has("or")
        elif whole and closed and _starts_statement(tokens, at):
            tokens[at] = token.also("opening")
            closed = part = False
        normal = token.has("normality") and part
        closed = closed or normal or token.has("negation", *ASIDES) or (token.has("side") and not whole)
        part = part or token.has("anatomy")
        whole = normal or token.has("named") or (whole and token.has("answer_yes"))


def _starts_statement(tokens: list[Token], at: int) -> bool:
    first, clause = tokens[at], list(ahead(tokens, at))
    if first.has("verb", "preposition", "normality", "named"):
        return False
    listed = any_has(tokens[at + len(clause) : at + len(clause) + 1], "or", "comma")
    for token in clause:
        if token.has("preposition") or token.words in _LINKS:
            break
        if token.has("named"):
            return first.has("side", "affirmation", "comparison")
        if set(token.names("description")) & set(tokens[at - 1].names("finding")):
            # "Destructive bone lesion" is one finding.
            return False
        described = token.has("description") and token is clause[-1] and first.names("anatomy") != ["lung"]
        if token.has("normality") or (described and not listed):
            return first.has("anatomy", "definite")
    return False
