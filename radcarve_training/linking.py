"""The linker: a free-text report becomes statements, each with its region set."""

from dataclasses import dataclass

from radcarve.anatomy.regions import ordered
from radcarve.language.editing import clean
from radcarve.language.reading import read
from radcarve.language.sentences import split_sentences
from radcarve.language.vocabulary import Vocabulary
from radcarve_training.sample import Statement

NOT_IN_IMAGE = "only a comparison, another view or advice"
NO_REGION = "no chest anatomy or finding in the vocabulary"


@dataclass(frozen=True)
class Linked:
    statements: tuple[Statement, ...]
    unlinked: tuple[tuple[str, str], ...]
    """Each sentence that got no set, as written, and why."""


def link_report(text: str, vocabulary: Vocabulary) -> Linked:
    """One statement for each sentence that has a region set, its text cleaned under safety rule 3."""
    statements, unlinked = [], []
    for sentence in split_sentences(text):
        cleaned = clean(sentence, vocabulary)
        if regions := read(cleaned, vocabulary).regions:
            statements.append(Statement(text=cleaned, regions=ordered(regions)))
        else:
            unlinked.append((sentence, NO_REGION if cleaned else NOT_IN_IMAGE))
    return Linked(tuple(statements), tuple(unlinked))
