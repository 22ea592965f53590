"""The linker: a free-text report becomes statements, each with its region set."""

import re
from dataclasses import dataclass

from radcarve.anatomy.pruning import with_parents
from radcarve.anatomy.regions import LUNG_REGIONS, RegionSet, ordered
from radcarve.language.editing import clean
from radcarve.language.reading import Reading, read
from radcarve.language.sentences import split_sentences
from radcarve.language.vocabulary import Vocabulary
from radcarve_training.data.sample import Statement

NOT_IN_IMAGE = "only a comparison, another view or advice"
HEADING = "names a part and says nothing of it"
NO_REGION = "no chest anatomy or finding in the vocabulary"

_REFERENCE = re.compile(r"(?:this|these|it|they|(?:the )?(?:appearance|findings?|differential))\b", re.IGNORECASE)


@dataclass(frozen=True)
class Linked:
    statements: tuple[Statement, ...]
    unlinked: tuple[tuple[str, str], ...]
    """Each sentence that got no set, as written, and why."""


def link_report(text: str, vocabulary: Vocabulary) -> Linked:
    """One statement for each sentence that has a region set, its text cleaned under safety rule 3."""
    statements, unlinked = [], []
    previous = read("", vocabulary)
    for sentence in split_sentences(text):
        cleaned = clean(sentence, vocabulary)
        reading = read(cleaned, vocabulary)
        if reading.regions and _is_heading(reading):
            unlinked.append((sentence, HEADING))
        elif reading.regions:
            regions = _referred_to(cleaned, reading, previous, vocabulary) or reading.regions
            statements.append(Statement(text=cleaned, regions=ordered(regions)))
        else:
            unlinked.append((sentence, NO_REGION if cleaned else NOT_IN_IMAGE))
        previous = reading
    return Linked(tuple(statements), tuple(unlinked))


def _referred_to(sentence: str, reading: Reading, previous: Reading, vocabulary: Vocabulary) -> RegionSet:
    """ "This may be atelectasis" is about the part of the lungs that the sentence before it named."""
    refers = _REFERENCE.match(sentence) or any(claim.clause.cues("nearby") for claim in reading.claims)
    located = any(claim.location.places or claim.location.sides for claim in reading.claims)
    lung = reading.positives and all(vocabulary.findings[each.finding].lung for each in reading.mentions)
    if not refers or located or not lung:
        return frozenset()
    return with_parents(LUNG_REGIONS & frozenset().union(*(each.regions for each in previous.positives)))


def _is_heading(reading: Reading) -> bool:
    tokens = [token for claim in reading.claims for token in claim.clause.tokens]
    bare = all(token.has("anatomy", "side") or token.cues("and") or not token.words[0].isalpha() for token in tokens)
    return bare and not reading.mentions
