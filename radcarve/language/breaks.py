"""Whether a line break ends a statement, or the line was only wrapped.

The words on either side decide, and their case does not. Where they leave it open, a line with room for the next
word was ended on purpose.
"""

import re
from dataclasses import dataclass
from itertools import takewhile

from radcarve.language.clauses import ASIDES, JOINTS, LIST_JOINTS
from radcarve.language.grammar import WORDS
from radcarve.language.lexicon import Token, any_cues, any_has, names_in
from radcarve.language.vocabulary import Vocabulary

_ADJECTIVE = re.compile(r"(?:al|ic|ive|ous|ed|ing|ent|ant|ble|ar|y|ate|ile|like|some|ior|st|\d|^[cm]m|^th)$")
_LONGEST_LABEL = 6


@dataclass(frozen=True)
class Break:
    """The tokens of the statement so far, and those that follow the break. Neither list is empty."""

    before: list[Token]
    after: list[Token]
    full: bool
    """The line had no room for the next word, so it may have been wrapped."""
    prose: bool
    """A full stop comes later, so the writer did not leave it to the line's end to close a statement."""
    vocabulary: Vocabulary

    def ends_statement(self, inside_phrase: bool) -> bool:
        """`inside_phrase` says that a phrase of the vocabulary runs over the break."""
        if inside_phrase and self.full and self.before[-1].words[-1] not in ("right", "left"):
            return False
        if self._answered():
            return not self._goes_on() and (self._label_follows or self._stands_alone()) and not self._repeats_label()
        if self.before[-1].cues("separator"):
            return self._label_follows
        if inside_phrase and (self.full or not self._whole()) and not self._closes_with_side():
            return False
        ends_in_place = any_cues(self.before, "separator") and self.before[-1].has("anatomy")
        if self._label_follows and ends_in_place and self._whole():
            return self.after[0].has("finding") or not self.is_open()
        if self.is_open() or self._goes_on():
            return False
        if self._label_follows and (self._whole() or not self._only_names()):
            return True
        if self.full and self.after[0].cues("question") and self._extends():
            return False
        if self.full and self.prose:
            # A referral often ends in its question, "?PTX", and the report begins with the view or a whole statement.
            asked = any_cues(self.before[-5:-1], "question") and self._has_subject()
            begins = self._opens_anew() or asked or any_cues(self.after[:2], "technique")
            referral = self.before[-1].cues("clinical") or (any_cues(self.before, "clinical") and begins)
            return referral or (self._is_finished() and self._opens_clearly() and not self._extends())
        if not self._whole():
            # "There is no appreciable" waits for its noun, however short its line.
            waits = any_cues(self._clause(), "negation", "subject") and not self._ends_in_noun()
            clear = self._ends_in_noun() and self._opens_clearly()
            return not self._only_names() and (clear or not (self.full or waits))
        if not self._stands_alone():
            return not self.full and not self._next_clause()[0].has("anatomy", "side")
        return not (self.full and self._extends())

    @property
    def _label_follows(self) -> bool:
        return is_label(self.after, self.vocabulary)

    def is_open(self) -> bool:
        """The last word needs another after it, as "no", "of" and "small" do."""
        last = self.before[-1]
        if last.words[-1] in WORDS["needs_more"] or last.cues(*JOINTS, *ASIDES, "preposition", "subject", "not"):
            return True
        if last.cues("verb"):
            return not last.cues("answer_yes") or not self._whole()
        if last.cues("negation"):
            return not last.cues("anything") or (self.full and self.after[0].has("finding"))
        if last.has("side") and not last.has("anatomy"):
            return not self._closes_with_side()
        if last.cues("severity", "affirmation", "modifier", "uncertainty", "nearby") and not last.cues("normality"):
            return not self._is_predicate()
        return False

    def _clause(self) -> list[Token]:
        """The tokens since the last joint. A label belongs with its answer."""
        joints = [at for at, token in enumerate(self.before) if token.cues(*JOINTS) and not token.cues("separator")]
        return self.before[joints[-1] + 1 :] if joints else self.before

    def _next_clause(self) -> list[Token]:
        return [self.after[0], *takewhile(lambda token: not token.cues(*JOINTS), self.after[1:])]

    def _whole(self) -> bool:
        """The statement so far says something, and is not waiting for its subject."""
        clause, last = self._clause(), self.before[-1]
        part = any(token.has("anatomy") or token.cues("separator", "technique") for token in self.before)
        if any(token.cues("anything", "negation_after") or self.vocabulary.names_finding(token) for token in clause):
            return True
        if any(token.cues("normality") or token.has("description", "finding") for token in clause):
            subject = any(token.has("anatomy") or token.cues("verb", "separator") for token in clause)
            return subject or (part and not (self.after[0].has("anatomy", "side") and last.senses))
        # What trails a finding is part of it: "effusion, unchanged".
        trails = len(clause) < len(self.before) and self.before[-len(clause) - 1].cues("comma", "and")
        says = any(token.has("finding") or token.cues("normality") for token in self.before)
        return trails and says and self._opens_clearly() and not self.after[0].has("anatomy")

    def _is_finished(self) -> bool:
        """It is whole, and its last word is one that a statement often ends with."""
        last, clause = self.before[-1], self._clause()
        if last.has("anatomy"):
            said = any(token.has("finding") or token.cues("normality") for token in clause[:-1])
            return said and not self.after[0].has("anatomy", "finding") and self._whole()
        if last.cues("normality") or last.has("description"):
            return any_has(clause, "anatomy") and self._whole()
        ends = last.cues("answer_yes", "anything", "negation_after") or last.has("side") or self._opens_anew()
        return (ends or self.vocabulary.names_finding(last)) and self._whole()

    def _is_predicate(self) -> bool:
        """Its last word is said of a subject before it: "the effusion is small", "trachea central"."""
        rest = self.before[:-1]
        while rest and (rest[-1].cues("severity", "filler", "answer_yes") or not rest[-1].senses):
            if rest.pop().words[0] in WORDS["needs_more"]:
                return False
        if not rest or self.before[-1].has("anatomy"):
            return False
        if rest[-1].cues("verb") and not rest[-1].cues("subject"):
            return not self.after[0].has("finding") or self.before[-1].has("description") or not self.full
        said = self.before[-1].has("description") and any_has(rest[-2:], "anatomy")
        return said or (self._opens_anew() and not (self.before[-1].cues("modifier") and self.after[0].has("finding")))

    def _answered(self) -> bool:
        """It is a finding and a short answer: "Pneumothorax: no", "Effusion: yes, left"."""
        marks = [at for at, token in enumerate(self.before) if token.cues("separator", "question")]
        last = self.before[-1]
        if not marks:
            bare = len(self.before) > 1 and self.before[-2].has("finding") and last.cues("answer_no")
            return bare and (not self.full or self._next_clause()[-1].cues("answer_no", "answer_yes"))
        label, answer = self.before[: marks[0]], self.before[marks[0] + 1 :]
        short = all(
            token.cues("answer_no", "answer_yes", "severity", "uncertainty", "comma") or token.has("side")
            for token in answer
        )
        waits = last.cues("comma", "question") or (
            last.has("side") and self.after[0].has("anatomy") and not self._label_follows
        )
        return bool(answer) and short and not waits and any_has(label, "finding", "description")

    def _repeats_label(self) -> bool:
        """The answer goes on to name the label's finding: "Effusion: no / pleural effusion"."""
        asked = set(names_in(self.before, "finding"))
        named = set(names_in(self._next_clause(), "finding"))
        first = self.after[0]
        return not self._label_follows and bool(asked & named) and (self.full or not first.has("side"))

    def _closes_with_side(self) -> bool:
        """It ends as "effusion on the left" and "clear bilaterally" do."""
        last = self.before[-1]
        if not last.has("side") or len(self.before) < 2:
            return False
        if last.words[-1].endswith("ly") or last.words[-1] == "side":
            return any(token.has("finding") or token.cues("normality") for token in self.before)
        if self.after[0].has("anatomy") and not any_cues(self.after[:4], "normality", "verb", "separator"):
            return self.after[0].names("anatomy") == ["heart"] and self.after[0].words[0] == "heart"
        lead = next((token for token in self.before[-2::-1] if token.words != ("the",)), last)
        stated = any_has(self.before[:-1], "finding", "description")
        after_finding = self.vocabulary.names_finding(lead) and (not self.full or not self.after[0].has("finding"))
        return stated and (lead.words[0] in ("on", "to", "than", ">") or after_finding or self._opens_anew())

    def _only_names(self) -> bool:
        """It is an organ's heading, or a subject without its verb."""
        return all(token.has("anatomy", "side") or token.cues("filler", *LIST_JOINTS) for token in self.before)

    def _ends_in_noun(self) -> bool:
        last = self.before[-1]
        if last.cues("clinical", "technique", "neutral") or self._opens_anew():
            return True
        if last.cues("filler") and not last.cues("answer_yes"):
            return False
        predicate = last.cues("affirmation", "modifier", "severity")
        return not last.has("anatomy") and (predicate or not _ADJECTIVE.search(last.words[-1]))

    def _goes_on(self) -> bool:
        """The next word cannot begin a statement."""
        first = self.after[0]
        if first.cues("preposition"):
            return not any_cues(self._next_clause(), "subject")
        if first.cues("answer_no") and not first.cues("negation_after"):
            rest = self.after[1:2]
            return self.before[-1].has("finding") and (not rest or (self.full and rest[0].cues("comma")))
        if first.cues("negation") and first.words[0] not in ("no", "nil", "nothing"):
            return self.full
        if first.cues("stop", "negation_after", "answer_yes", "not") and not self.full and self._whole():
            return not any_has(self._next_clause(), "finding", "anatomy")
        return first.words[0] in WORDS["goes_on"] or first.cues(*JOINTS, "verb", "not", "negation_after", "answer_yes")

    def _opens_anew(self) -> bool:
        first = self.after[0]
        if first.words[0] in ("the", "a", "an"):
            return any_cues(takewhile(lambda t: not t.cues(*JOINTS), self.after[:8]), "verb")
        return first.cues("subject") or first.words[0] in ("no", "nil") or self._label_follows

    def _opens_clearly(self) -> bool:
        first = self.after[0]
        if self._opens_anew() or self.before[-1].cues("clinical"):
            return True
        findings = self.vocabulary.findings_in([first])
        apart = any(not (each.lung or each.has_variable_site) for each in findings)
        sized = (first.cues("affirmation", "severity") or first.words == ("new",)) and not first.cues("uncertainty")
        if first.has("anatomy") and not first.has("side") and self.before[-1].has("finding"):
            # "Reticulonodular / interstitial opacities" is one noun, and "effusion / lungs clear" is not.
            sized = any(token.cues("verb", "normality") or token.has("description") for token in self._next_clause())
            return sized and self._stands_alone()
        return self._stands_alone() and (first.has("side", "anatomy") or sized or apart)

    def _has_subject(self) -> bool:
        """What follows begins as "normal heart" and "overinflated lungs" do."""
        said = self.after[0].cues("normality") or self.vocabulary.names_finding(self.after[0])
        return said and any_has(self.after[1:2], "anatomy")

    def _stands_alone(self) -> bool:
        """What follows is a statement by itself, and not only the place of the one before."""
        parts: list[Token] = []
        for token in self.after:
            if parts and (token.cues("negation", "subject", "affirmation") or token.has("side")):
                listed = token.has("side") and self.after[self.after.index(token) - 1].cues(*LIST_JOINTS)
                if not listed:
                    return False
            if token.words == ("-",):
                return self._label_follows
            if self.vocabulary.names_finding(token):
                findings = self.vocabulary.findings_in([token])
                in_lung = any(map(self.vocabulary.names_lung, parts))
                return not in_lung or any(each.lung or each.has_variable_site or each.sided for each in findings)
            if token.cues("normality", "negation", "subject", "verb", "separator") or token.has(
                "description", "finding"
            ):
                alone = token.cues("normality") or token.has("description")
                return not alone or any_has(self.after[:6], "anatomy", "finding")
            if token.cues(*JOINTS) and not (token.cues(*LIST_JOINTS) and self._lists_subjects(parts)):
                return False
            parts += [token] if token.has("anatomy") else []
        return False

    def _lists_subjects(self, parts: list[Token]) -> bool:
        """A joint here may be that of "heart and mediastinum are normal" or "mid and lower zone shadowing"."""
        placed = self.before[-1].has("finding", "anatomy") and self.after[0].has("side")
        return not placed or not parts or parts[-1].names("anatomy")[-1] in ("upper", "mid")

    def _extends(self) -> bool:
        """Both sides could stand alone, yet the second is more likely the rest of the first."""
        last, first, clause = self.before[-1], self.after[0], self._next_clause()
        if set(last.names("finding")) & set(first.names("finding")):
            return True
        said = any(self.vocabulary.names_finding(token) or token.cues("normality", "verb") for token in self._clause())
        if last.has("anatomy") and not last.has("description") and first.has("finding") and not said:
            return not self._label_follows
        sideless = not any_has(clause, "side")
        denied = any_cues(self.before, "negation")
        following = self.after[len(clause) : len(clause) + 1]
        if denied and last.has("finding") and first.has("finding") and following and following[0].cues("or", "comma"):
            return sideless and not any_has(self.after[: len(clause) + 6], "side")
        if last.has("finding") and not self.vocabulary.names_finding(last) and first.has("finding", "anatomy", "side"):
            return not any_cues(self._clause(), "verb", "separator")
        in_lung = [self.vocabulary.findings[name].lung for token in clause for name in token.names("finding")]
        adjective = last.cues("modifier") if last.senses else bool(_ADJECTIVE.search(last.words[-1]))
        if adjective and any(self.vocabulary.findings[name].sided for name in first.names("finding")):
            return True
        if last.has("description") and last.cues("modifier") and first.has("side", "anatomy", "finding"):
            return True
        if first.cues("uncertainty") and not denied and sideless and any(in_lung):
            return not any_cues(self._clause(), "normality")
        # A place that has begun goes on: "opacity in the right lung / base is new".
        goes_on = "lung" in last.names("anatomy") and self.vocabulary.names_lung(first)
        return goes_on and not any_has(clause[1:], "finding") and not any_cues(clause, "normality")


def is_label(tokens: list[Token], vocabulary: Vocabulary) -> bool:
    """It begins as "Pleural effusion:" and "Bones and soft tissues:" do."""
    heads = 0
    zoned = False
    for at, token in enumerate(tokens[: _LONGEST_LABEL + 1]):
        answered = any_cues(tokens[at + 1 : at + 2], "answer_no", "answer_yes")
        organ = at == 1 and token.words == ("-",) and tokens[0].has("anatomy") and not tokens[0].cues("modifier")
        organ = organ and not vocabulary.names_lung(tokens[0])
        if token.words == (":",) or (token.cues("separator", "question") and answered) or organ:
            # In "left upper zone Effusion:" the zone is the end of the answer before the label.
            return at > 0 and heads <= 1 and not (zoned and heads)
        zoned = zoned or vocabulary.names_lung(token, but="lung")
        if token.cues("verb", "negation", "normality", "subject", "preposition", "stop", "separator", "severity"):
            return False
        if token.cues("answer_yes", "answer_no", "negation_after") or (
            at and _are_apart(tokens[at - 1], token, vocabulary)
        ):
            return False
        heads = 0 if token.cues("and", "or", "comma") else heads + token.has("finding")
        if heads and token.has("anatomy") and not token.has("finding"):
            return False
    return False


def _are_apart(first: Token, second: Token, vocabulary: Vocabulary) -> bool:
    """They cannot be words of one label, as "left cardiomegaly" and "apical left" cannot."""
    unsided = any(not vocabulary.findings[name].sided for name in second.names("finding"))
    return (first.has("side") and unsided) or (first.has("anatomy") and second.has("side"))
