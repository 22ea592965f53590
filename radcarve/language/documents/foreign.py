"""Text that must not be read as a chest radiograph's: another language, or another exam."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from radcarve.language.grammar import WORDS
from radcarve.language.lexicon import Token, any_has, names_in
from radcarve.language.reading import Reading, read
from radcarve.language.vocabulary import Vocabulary

_OTHER_EXAMS = {"elsewhere", "abdomen", "spine", "shoulder", "neck"}
"""The parts that have exams of their own."""
_ANYWHERE = {"bones", "soft tissues"}
_FEWEST_KNOWN = 0.35
"""The least share of a report's words that the vocabulary knows. English reports have about twice that."""
_ENGLISH_ENDING = re.compile(r"(?:ous|ic|ed|ing|ly|ble|ive|tion|dural)$")


@lru_cache(maxsize=16384)
def is_foreign(sentence: str, vocabulary: Vocabulary) -> bool:
    """It has at least as many words of another language as known ones, not counting the findings' Latin names."""
    tokens = vocabulary.lexicon.tokens(sentence)
    if any(token.words[0] in ("dr", "prof") for token in tokens):
        return False
    foreign = sum(map(_is_foreign_word, tokens))
    known = sum(_is_english(token) and not token.has("finding") for token in tokens)
    return foreign >= max(known, 1)


def is_in_another_language(sentences: Sequence[str], vocabulary: Vocabulary) -> bool:
    """A third of its words are in foreign sentences, or too few of them are known to be English."""
    tokens = [token for each in sentences for token in vocabulary.lexicon.tokens(each) if token.words[0].isalpha()]
    tokens = [token for token in tokens if token.words != ("xxxx",)]
    # In "Pneumothorax afwezig", the one word that is not shared may be a denial.
    unknown = [token.words[0] for token in tokens if not _is_known(token)]
    unsure = any_has(tokens, "finding") and not any(_is_english(token) and len(token.words[0]) > 1 for token in tokens)
    if unsure and unknown and not any(map(_ENGLISH_ENDING.search, unknown)):
        return True
    words, known = (sum(len(token.words) for token in own) for own in (tokens, filter(_is_known, tokens)))
    foreign = sum(len(each.split()) for each in sentences if is_foreign(each, vocabulary))
    return (foreign > 0 and 3 * foreign >= words) or (words >= 8 and known < _FEWEST_KNOWN * words)


def _is_foreign_word(token: Token) -> bool:
    return not _is_known(token) and (
        token.has("foreign") or (token.words[0].isalpha() and not token.words[0].isascii())
    )


def _is_known(token: Token) -> bool:
    return any(sense.name != "foreign" for sense in token.senses)


def _is_english(token: Token) -> bool:
    return _is_known(token) and token.words[0].isalpha() and not WORDS["shared"].issuperset(token.words)


def is_title(tokens: Sequence[Token]) -> bool:
    """Whether the words only name an exam, as "Chest, two views" and "XR left knee" do."""
    return any_has(tokens, "technique", "modality") and _only_names(tokens)


def _only_names(tokens: Sequence[Token]) -> bool:
    return all(
        token.has("technique", "modality", "filler", "and", "or", "comma")
        or (token.has("anatomy", "side") and not token.has("finding"))
        or token.words[0] in WORDS["title"]
        or not token.words[0].isalpha()
        for token in tokens
    )


def names_other_exam(tokens: Sequence[Token]) -> bool:
    """Whether an exam's name is that of another part, or of the chest by CT or the like."""
    parts = set(names_in(tokens, "anatomy"))
    if any_has(tokens, "modality"):
        return not any(token.words[-1] in ("xr", "ray", "radiograph") for token in tokens)
    return not _names_chest(tokens) and bool(parts & _OTHER_EXAMS) and parts <= _OTHER_EXAMS | _ANYWHERE


def _names_chest(tokens: Sequence[Token]) -> bool:
    return any(token.words[0] in ("chest", "thorax") for token in tokens)


def is_about_chest(reading: Reading, vocabulary: Vocabulary, part: str = "elsewhere") -> bool:
    """It names a part of the chest, or a finding that this other part cannot have."""
    shared = {name for names in vocabulary.anatomy[part].instead.values() for name in names}
    tokens = [token for claim in reading.claims for token in claim.clause.tokens]
    return (
        bool(set(names_in(tokens, "anatomy")) - _OTHER_EXAMS - _ANYWHERE)
        or any(token.words[0] in WORDS["own_place"] for token in tokens)
        or any(mention.finding not in shared for mention in reading.mentions)
    )


@dataclass
class ExamTracker:
    """Follows which exam the sentences of a report are about, since one text may report several."""

    vocabulary: Vocabulary
    part: str = ""
    """The other part whose label the text is under."""
    titled: bool = False
    """It is under the title of another exam, so that nothing at all is read."""
    chest_title: bool = False
    """The latest title was the chest's, and nothing has been said since."""
    has_chest: bool = False
    has_other: bool = False
    has_abdomen: bool = False
    sweeps: bool = False
    """A sentence calls the whole image normal, or only compares it."""

    @property
    def is_all_other(self) -> bool:
        """Nothing so far is about the chest. Its reports name the abdomen too: "No acute disease. Gastric band"."""
        return not self.has_chest and (self.has_other or (self.has_abdomen and not self.sweeps))

    def is_other(self, sentence: str, header: bool, stated: set[str]) -> bool:
        """Whether the next sentence is another exam's. `stated` are the findings of the chest so far."""
        head, colon, _ = sentence.partition(":")
        tokens = self.vocabulary.lexicon.tokens(head)
        parts = set(names_in(tokens, "anatomy"))
        if tokens and _only_names(tokens) and (parts or _names_chest(tokens) or is_title(tokens)):
            if not names_other_exam(tokens):
                if _names_chest(tokens):
                    self.titled, self.chest_title, self.has_chest = False, True, True
                self.part = self.part if self.titled else ""
            elif (header or is_title(tokens)) and not self.chest_title:
                self.part, self.titled, self.has_other = "elsewhere", True, True
            elif not self.titled:
                self.part = next((part for part in ("elsewhere", "abdomen") if part in parts), "")
            if not colon:
                return self.titled
        if header:
            return False
        reading = read(sentence, self.vocabulary)
        self.chest_title = self.chest_title and not reading.mentions
        parts = {place.part for claim in reading.claims for place in claim.location.places}
        self.has_other |= "elsewhere" in parts
        self.has_abdomen |= "abdomen" in parts
        self.sweeps |= any(claim.sweeping or claim.unknown for claim in reading.claims)
        if self.titled:
            return True
        self.has_chest = self.has_chest or is_about_chest(reading, self.vocabulary)
        if not self.part or (colon and self.part == "abdomen") or is_about_chest(reading, self.vocabulary, self.part):
            return False
        return not reading.mentions or not stated.issuperset(mention.finding for mention in reading.positives)

    def start_impression(self) -> None:
        """One Impression may sum up all the exams."""
        self.titled = self.titled and not self.has_chest
        self.part = "" if self.part == "abdomen" else self.part
