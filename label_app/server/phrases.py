"""From what an annotator types, such as "small left pneumothorax", to the sentence, its regions and its lesion."""

from collections.abc import Iterator
from functools import lru_cache

from label_app.store import checks, meaning
from radcarve.anatomy.pruning import prune
from radcarve.anatomy.regions import SIDES, Region, ordered, side_of
from radcarve.language.lexicon import spellings, stem
from radcarve.language.reading import Mention, overlap, read
from radcarve.language.sentences import split_sentences
from radcarve.language.vocabulary import Vocabulary
from radcarve.report.label import Edit, LabelUnit, new_id
from radcarve.util.record import Record

_MOST_CHOICES = 5


class Choice(Record):
    """One reading of a phrase."""

    text: str
    regions: tuple[Region, ...] = ()
    replaces: tuple[str, ...] = ()
    """The sentences that it contradicts or makes more exact, which are cut from `edit`."""
    edit: Edit
    unit: int | None = None
    """The unit that has the sentence."""
    finding: str | None = None
    """The finding whose lesion is to be drawn next."""
    pending: bool = False
    """It names no side, so nothing is added yet. Asked again once the lesion is drawn, it takes the side of that."""


class Choices(Record):
    choices: tuple[Choice, ...] = ()
    problem: str = ""
    """Why there is no choice."""


def choices_for(phrase: str, edit: Edit, columns: int, vocabulary: Vocabulary, drawn: bool = False) -> Choices:
    """What the phrase may mean, best first. Its last word need not be finished.

    With `drawn`, the edit's last lesion is the one that the phrase was waiting for.
    """
    typed = _written_out(phrase, vocabulary)
    finished = any(claim.says for claim in read(typed, vocabulary).claims)
    texts = [typed] if finished else list(_completions(typed, vocabulary))[:_MOST_CHOICES]
    found = [_choice(text, edit, columns, vocabulary, drawn) for text in texts]
    if choices := tuple(each for each in found if isinstance(each, Choice)):
        return Choices(choices=choices)
    return Choices(problem=str(found[0]) if found else "Name a finding, as in “small left pneumothorax”.")


def _choice(words: str, edit: Edit, columns: int, vocabulary: Vocabulary, drawn: bool) -> Choice | str:
    """The choice, or why the words cannot be added."""
    positives = read(words, vocabulary).positives
    first = next((each for each in positives if not each.secondary), None)
    finding = first.finding if first else None
    if first and _lacks_a_side(first, vocabulary):
        if not (drawn and edit.lesions):
            return Choice(text=_sentence(words), edit=edit, finding=finding, pending=True)
        words, finding = _on_side(words, checks.side_of_lesion(edit.lesions[-1], edit, columns), vocabulary), None

    text = _sentence(words)
    if same := next((unit for unit in edit.units if _says(unit, text, drawn, vocabulary)), None):
        return Choice(text=same.text, regions=same.regions, edit=edit, unit=same.id, finding=finding)
    reading = read(text, vocabulary)
    regions = ordered(prune(frozenset().union(*(claim.regions for claim in reading.claims))))
    unit = LabelUnit(id=new_id(each.id for each in edit.units), regions=regions, text=text)
    rest = meaning.rewritten(edit, lambda old: "" if _is_vaguer(old, reading.positives, vocabulary) else old)
    added = rest.model_copy(update={"units": (*rest.units, unit)})
    if against := meaning.contradictions(added, vocabulary).get(text):
        return f"The text says “{against[0]}” Delete that first."
    added = meaning.without_contradictions(added, vocabulary)
    gone = tuple(each for each in meaning.sentences(edit) if each not in meaning.sentences(added))
    return Choice(text=text, regions=regions, replaces=gone, edit=added, unit=unit.id, finding=finding)


def _written_out(phrase: str, vocabulary: Vocabulary) -> str:
    """Without its short forms, and without the slips of the keys that the reader forgives."""
    text = vocabulary.lexicon.abbreviations.expand(" ".join(phrase.split()))
    for token in reversed(vocabulary.lexicon.tokens(text)):
        word = text[token.start : token.end]
        if word.isalpha() and len(token.words) == 1 and stem(word) != token.words[0]:
            text = text[: token.start] + token.words[0] + text[token.end :]
    return text


def _completions(typed: str, vocabulary: Vocabulary) -> Iterator[str]:
    """For each finding, the phrase with its last words made into a term of it. Those whose name fits come first."""
    words, done = typed.split(), set()
    for start in range(max(0, len(words) - 3), len(words)):
        begun = " ".join(words[start:]).lower()
        for name, term in _terms(vocabulary):
            # A side alone is no start of "left ventricular failure".
            if name not in done and len(begun) > 1 and begun not in SIDES and term.startswith(begun):
                text = " ".join((*words[:start], term))
                if any(mention.finding == name for mention in read(text, vocabulary).mentions):
                    done.add(name)
                    yield text


@lru_cache(maxsize=4)
def _terms(vocabulary: Vocabulary) -> list[tuple[str, str]]:
    """Each finding with its name, and then each with its other terms, shortest first."""
    return [(name, name) for name in vocabulary.findings] + [
        (name, term)
        for name, finding in vocabulary.findings.items()
        for term in sorted((text for phrase in finding.terms for text in spellings(phrase)), key=len)
    ]


def _sentence(words: str) -> str:
    return words[0].upper() + words[1:] + ("" if words.endswith((".", "?", "!")) else ".")


def _lacks_a_side(mention: Mention, vocabulary: Vocabulary) -> bool:
    on_both = set(map(side_of, mention.regions)) >= set(SIDES)
    return vocabulary.findings[mention.finding].sided and on_both and not mention.side


def _on_side(words: str, side: str | None, vocabulary: Vocabulary) -> str:
    """The side goes before the place, or else before the finding."""
    if not side:
        return words
    tokens = vocabulary.lexicon.tokens(words)
    at = next((token.start for kind in ("anatomy", "finding") for token in tokens if token.has(kind)), 0)
    return f"{words[:at]}{side} {words[at].lower()}{words[at + 1 :]}"


def _says(unit: LabelUnit, text: str, drawn: bool, vocabulary: Vocabulary) -> bool:
    """Whether the unit has the text already, or states the finding that the text does no more than name."""
    named = [each for each in read(text, vocabulary).positives if not each.secondary]
    if len(named) != 1 or not all(token.has("finding", "side") for token in vocabulary.lexicon.tokens(text)):
        return unit.text == text
    return any(
        old.status == "present"
        and vocabulary.is_among(old.finding, [named[0].finding])
        and (old.side == named[0].side or (drawn and old.side == "both"))
        for sentence in split_sentences(unit.text)
        for old in read(sentence, vocabulary).positives
    )


def _is_vaguer(sentence: str, positives: tuple[Mention, ...], vocabulary: Vocabulary) -> bool:
    """Whether it does no more than raise as possible what is now stated."""

    def is_settled(old: Mention) -> bool:
        return old.status == "possible" and any(
            vocabulary.is_among(new.finding, [old.finding])
            and old.side in (None, new.side)
            and overlap(old.regions, new.regions)
            for new in positives
        )

    mentions = read(sentence, vocabulary).mentions
    return bool(mentions) and all(map(is_settled, mentions))
