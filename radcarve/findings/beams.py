"""The choice among a unit's beams, for a model with finding tokens."""

from collections.abc import Sequence

from radcarve.findings.tokens import Brief
from radcarve.language.reading import read
from radcarve.language.sentences import split_sentences
from radcarve.language.vocabulary import Vocabulary
from radcarve.safety.wording import says_exactly


def choose_beam(texts: Sequence[str], brief: Brief, vocabulary: Vocabulary) -> str:
    """The likeliest text among those that leave out the fewest calls, and then state the least besides."""

    def departures(text: str) -> tuple[int, int]:
        stating = [sentence for sentence in split_sentences(text) if read(sentence, vocabulary).positives]
        said = sum(any(says_exactly(sentence, call, vocabulary) for sentence in stating) for call in brief.stated)
        return len(brief.stated) - said, len(stating) - said

    return min(texts, key=departures)
