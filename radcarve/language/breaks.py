"""Whether a line break ends a statement, or the line was only wrapped.

The words on either side decide, and their case does not. Where they leave it open, a line with room for the next
word was ended on purpose.
"""

import re
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile

from radcarve.language.clauses import ASIDES, JOINTS, LIST_JOINTS
from radcarve.language.grammar import WORDS
from radcarve.language.lexicon import Token, any_has, names_in

_ADJECTIVE = re.compile(r"(?:al|ic|ive|ous|ed|ing|ent|ant|ble|ar|y|ate|ile|like|some|ior|st|\d|^[cm]m|^th)$")
_LONGEST_LABEL = 6
_NEVER_IN_LABEL = (
    *("verb", "subject", "preposition", "stop", "separator", "severity"),
    *("negation", "negation_after", "normality", "answer_yes", "answer_no"),
)


@dataclass(frozen=True)
class Break:
    """The tokens of the statement so far, and those that follow the break. Neither list is empty."""

    before: list[Token]
    after: list[Token]
    full: bool
    """The line had no room for the next word, so it may have been wrapped."""
    prose: bool
    """A full stop comes later, so the writer did not leave it to the line's end to close a statement."""

    def ends_statement(self, inside_phrase: bool) -> bool:
        """`inside_phrase` says that a phrase of the vocabulary runs over the break."""
        if inside_phrase and self.full and self.last.words[-1] not in ("right", "left"):
            return False
        if self._is_answer():
            return not self._goes_on() and (self.label_follows or self._stands_alone()) and not self._repeats_label()
        if self.last.has("separator"):
            return self.label_follows
        if inside_phrase and (self.full or not self.whole) and not self._closes_with_side():
            return False
        if self.label_follows and self.whole and any_has(self.before, "separator") and self.last.has("anatomy"):
            return self.first.has("finding") or not self.is_open()
        if self.is_open() or self._goes_on():
            return False
        only_names = all(token.has("anatomy", "side", "filler", *LIST_JOINTS) for token in self.before)
        if self.label_follows and (self.whole or not only_names):
            return True
        if self.full and self.first.has("question") and self._extends():
            return False
        if self.full and self.prose:
            return self._ends_referral() or (self._is_finished() and self._opens_clearly() and not self._extends())
        if only_names and not self.whole:
            return False  # An organ's heading, or a subject without its verb.
        if not self.whole and self._ends_in_noun():
            return not self.full or self._opens_clearly()
        if not self.whole:
            # "There is no appreciable" waits for its noun, however short its line.
            return not self.full and not any_has(self.clause, "negation", "subject")
        if not self._stands_alone():
            return not self.full and not self.first.has("anatomy", "side")
        return not (self.full and self._extends())

    @property
    def last(self) -> Token:
        return self.before[-1]

    @property
    def first(self) -> Token:
        return self.after[0]

    @cached_property
    def clause(self) -> list[Token]:
        """The tokens since the last joint. A label belongs with its answer."""
        return list(takewhile(lambda token: token.has("separator") or not token.has(*JOINTS), self.before[::-1]))[::-1]

    @cached_property
    def next_clause(self) -> list[Token]:
        return [self.first, *takewhile(lambda token: not token.has(*JOINTS), self.after[1:])]

    @cached_property
    def label_follows(self) -> bool:
        return is_label(self.after)

    @cached_property
    def whole(self) -> bool:
        """The statement so far says something, and is not waiting for its subject."""
        if any_has(self.clause, "anything", "negation_after", "named"):
            return True
        if any_has(self.clause, "normality", "description", "finding"):
            earlier = any_has(self.before, "anatomy", "separator", "technique")
            later = self.first.has("anatomy", "side") and self.last.senses
            return any_has(self.clause, "anatomy", "verb", "separator") or (earlier and not later)
        # What trails a finding is part of it: "effusion, unchanged".
        trails = any_has(self.before[::-1][len(self.clause) :][:1], "comma", "and")
        says = any_has(self.before, "finding", "normality")
        return trails and says and self._opens_clearly() and not self.first.has("anatomy")

    # How the line ends.

    def is_open(self) -> bool:
        """The last word needs another after it, as "no", "of" and "small" do."""
        last = self.last
        if last.words[-1] in WORDS["needs_more"] or last.has(*JOINTS, *ASIDES, "preposition", "subject", "not"):
            return True
        if last.has("verb"):
            return not last.has("answer_yes") or not self.whole
        if last.has("negation"):
            return not last.has("anything") or (self.full and self.first.has("finding"))
        if last.has("side") and not last.has("anatomy"):
            return not self._closes_with_side()
        qualifies = last.has("severity", "affirmation", "modifier", "uncertainty", "nearby")
        return qualifies and not last.has("normality") and not self._is_predicate()

    def _is_finished(self) -> bool:
        """It is whole, and its last word is one that a statement often ends with."""
        if not self.whole:
            return False
        if self.last.has("anatomy"):
            return any_has(self.clause[:-1], "finding", "normality") and not self.first.has("anatomy", "finding")
        if self.last.has("normality", "description"):
            return any_has(self.clause, "anatomy")
        return self.last.has("answer_yes", "anything", "negation_after", "side", "named") or self._opens_anew()

    def _is_predicate(self) -> bool:
        """Its last word is said of a subject before it: "the effusion is small", "trachea central"."""
        rest = self.before[:-1]
        while rest and (rest[-1].has("severity", "filler", "answer_yes") or not rest[-1].senses):
            if rest.pop().words[0] in WORDS["needs_more"]:
                return False
        if not rest or self.last.has("anatomy"):
            return False
        if rest[-1].has("verb") and not rest[-1].has("subject"):
            return not self.first.has("finding") or self.last.has("description") or not self.full
        said = self.last.has("description") and any_has(rest[-2:], "anatomy")
        return said or (self._opens_anew() and not (self.last.has("modifier") and self.first.has("finding")))

    def _is_answer(self) -> bool:
        """It is a finding and a short answer: "Pneumothorax: no", "Effusion: yes, left"."""
        label = list(takewhile(lambda token: not token.has("separator", "question"), self.before))
        if label == self.before:
            bare = any_has(self.before[-2:-1], "finding") and self.last.has("answer_no")
            return bare and (not self.full or self.next_clause[-1].has("answer_no", "answer_yes"))
        answer = self.before[len(label) + 1 :]
        short = all(each.has("answer_no", "answer_yes", "severity", "uncertainty", "comma", "side") for each in answer)
        placed = self.last.has("side") and self.first.has("anatomy") and not self.label_follows
        waits = placed or self.last.has("comma", "question")
        return bool(answer) and short and not waits and any_has(label, "finding", "description")

    def _closes_with_side(self) -> bool:
        """It ends as "effusion on the left" and "clear bilaterally" do."""
        if not self.last.has("side") or len(self.before) < 2:
            return False
        if self.last.words[-1].endswith(("ly", "side")):
            return any_has(self.before, "finding", "normality")
        if self.first.has("anatomy") and not any_has(self.after[:4], "normality", "verb", "separator"):
            return self.first.names("anatomy") == ["heart"] and self.first.words[0] == "heart"
        lead = next((token for token in self.before[-2::-1] if token.words != ("the",)), self.last)
        stated = any_has(self.before[:-1], "finding", "description")
        after_finding = lead.has("named") and (not self.full or not self.first.has("finding"))
        return stated and (lead.words[0] in ("on", "to", "than", ">") or after_finding or self._opens_anew())

    def _ends_in_noun(self) -> bool:
        last = self.last
        if last.has("clinical", "technique", "neutral") or self._opens_anew():
            return True
        if last.has("anatomy") or (last.has("filler") and not last.has("answer_yes")):
            return False
        return last.has("affirmation", "modifier", "severity") or not _ADJECTIVE.search(last.words[-1])

    def _ends_referral(self) -> bool:
        """A referral often ends in its question, "?PTX", and the report begins with the view or as "normal heart"."""
        statement = self.first.has("normality", "named") and any_has(self.after[1:2], "anatomy")
        asked = statement and any_has(self.before[-5:-1], "question")
        begins = asked or self._opens_anew() or any_has(self.after[:2], "technique")
        return self.last.has("clinical") or (any_has(self.before, "clinical") and begins)

    # How the next line begins.

    def _goes_on(self) -> bool:
        """The next word cannot begin a statement."""
        first = self.first
        if first.has("preposition"):
            return not any_has(self.next_clause, "subject")
        if first.has("answer_no") and not first.has("negation_after"):
            return self.last.has("finding") and all(self.full and each.has("comma") for each in self.after[1:2])
        if first.has("negation") and first.words[0] not in ("no", "nil", "nothing"):
            return self.full
        if first.has("stop", "negation_after", "answer_yes", "not") and not self.full and self.whole:
            return not any_has(self.next_clause, "finding", "anatomy")
        return first.words[0] in WORDS["goes_on"] or first.has(*JOINTS, "verb", "not", "negation_after", "answer_yes")

    def _repeats_label(self) -> bool:
        """The answer goes on to name the label's finding: "Effusion: no / pleural effusion"."""
        repeats = set(names_in(self.before, "finding")) & set(names_in(self.next_clause, "finding"))
        return bool(repeats) and not self.label_follows and (self.full or not self.first.has("side"))

    def _opens_anew(self) -> bool:
        """It begins as only a statement does: "there is", "no", "the heart is"."""
        if self.first.words[0] in ("the", "a", "an"):
            return any_has(self.next_clause[:8], "verb")
        return self.first.has("subject") or self.first.words[0] in ("no", "nil") or self.label_follows

    def _opens_clearly(self) -> bool:
        """It stands alone, and begins as a statement often does."""
        first = self.first
        if self._opens_anew() or self.last.has("clinical"):
            return True
        if first.has("anatomy") and not first.has("side") and self.last.has("finding"):
            # "Reticulonodular / interstitial opacities" is one noun, and "effusion / lungs clear" is not.
            return self._stands_alone() and any_has(self.next_clause, "verb", "normality", "description")
        apart = set(first.names("finding")).difference(first.names("lung finding"), first.names("roams"))
        sized = (first.has("affirmation", "severity") or first.words == ("new",)) and not first.has("uncertainty")
        return self._stands_alone() and (first.has("side", "anatomy") or sized or bool(apart))

    def _stands_alone(self) -> bool:
        """It is a statement by itself, and not only the place of the one before."""
        parts: list[Token] = []
        for at, token in enumerate(self.after):
            listed = token.has("side") and self.after[at - 1].has(*LIST_JOINTS)
            if parts and token.has("negation", "subject", "affirmation", "side") and not listed:
                return False
            if token.words == ("-",):
                return self.label_follows
            if token.has("named"):
                return not any_has(parts, "lung part") or token.has("lung finding", "roams", "sided")
            if token.has("normality", "description"):
                return any_has(self.after[:6], "anatomy", "finding")
            if token.has("negation", "subject", "verb", "separator", "finding"):
                return True
            # A joint may be that of "heart and mediastinum are normal" or "mid and lower zone shadowing".
            placed = parts and self.last.has("finding", "anatomy") and self.first.has("side")
            lists = not placed or parts[-1].names("anatomy")[-1] in ("upper", "mid")
            if token.has(*JOINTS) and not (token.has(*LIST_JOINTS) and lists):
                return False
            parts += [token] if token.has("anatomy") else []
        return False

    def _extends(self) -> bool:
        """Both sides could stand alone, yet the second is more likely the rest of the first."""
        last, first, clause = self.last, self.first, self.next_clause
        said = any_has(self.clause, "named", "normality", "verb")
        if last.has("anatomy") and not last.has("description") and first.has("finding") and not said:
            return not self.label_follows
        if last.has("finding") and not last.has("named") and first.has("finding", "anatomy", "side"):
            return not any_has(self.clause, "verb", "separator")
        if first.has("sided") and (last.has("modifier") if last.senses else _ADJECTIVE.search(last.words[-1])):
            return True
        if first.has("uncertainty") and any_has(clause, "lung finding") and not any_has(clause, "side"):
            return not any_has(self.before, "negation") and not any_has(self.clause, "normality")
        # A place that has begun goes on: "opacity in the right lung / base is new".
        goes_on = "lung" in last.names("anatomy") and first.has("lung part")
        return goes_on and not any_has(clause[1:], "finding") and not any_has(clause, "normality")


def is_label(tokens: list[Token]) -> bool:
    """It begins as "Pleural effusion:" and "Bones and soft tissues:" do."""
    heads, zoned = 0, False
    for at, token in enumerate(tokens[: _LONGEST_LABEL + 1]):
        answered = token.has("separator", "question") and any_has(tokens[at + 1 : at + 2], "answer_no", "answer_yes")
        organ = at == 1 and tokens[0].has("anatomy") and not tokens[0].has("modifier", "lung part")
        if token.words == (":",) or answered or (organ and token.words == ("-",)):
            # In "left upper zone Effusion:" the zone is the end of the answer before the label.
            return at > 0 and heads <= 1 and not (zoned and heads)
        zoned = zoned or bool(set(token.names("lung part")) - {"lung"})
        heads = 0 if token.has(*LIST_JOINTS) else heads + token.has("finding")
        placed = heads and token.has("anatomy") and not token.has("finding")
        if token.has(*_NEVER_IN_LABEL) or placed or (at and _are_apart(tokens[at - 1], token)):
            return False
    return False


def _are_apart(first: Token, second: Token) -> bool:
    """They cannot be words of one label, as "left cardiomegaly" and "apical left" cannot."""
    unsided = second.names("finding") != second.names("sided")
    return (first.has("side") and unsided) or (first.has("anatomy") and second.has("side"))
