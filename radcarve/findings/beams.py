"""The choice among a unit's beams, for a model with finding tokens."""

from collections.abc import Sequence

from radcarve.anatomy.pruning import with_parents
from radcarve.anatomy.regions import opposite
from radcarve.findings.tokens import Brief
from radcarve.language.reading import Mention, read
from radcarve.language.sentences import split_sentences
from radcarve.language.vocabulary import Vocabulary
from radcarve.reporting.assessment import Call


def choose_beam(texts: Sequence[str], brief: Brief, vocabulary: Vocabulary) -> str:
    """The likeliest text among those that depart least from the brief."""

    def departures(text: str) -> tuple[int, bool, bool]:
        mentions = [m for sentence in split_sentences(text) for m in read(sentence, vocabulary).positives]
        calls = {call.finding: call for call in brief.stated}
        written = [(calls.get(mention.finding), mention) for mention in mentions]
        missing = set(brief.stated) - {call for call, _ in written}
        invented = any(call is None for call, _ in written)
        misplaced = any(call and _misplaces(mention, call) for call, mention in written)
        return len(missing), invented, misplaced

    return min(texts, key=departures)


def _misplaces(mention: Mention, call: Call) -> bool:
    """It gives a side or a zone that the call does not. Saying less is no fault."""
    sides = call.regions | {opposite(region) for region in call.regions}
    return mention.side not in (None, call.side) or not with_parents(sides) >= mention.regions
