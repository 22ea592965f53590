"""A report as the planner and the generator learn from it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from radcarve.anatomy.pruning import Rule
from radcarve.language.reading import Mention, read
from radcarve.language.vocabulary import Vocabulary
from radcarve.reporting.assessment import Call
from radcarve_training.data.sample import Sample
from radcarve_training.data.supervision import Target, units_of


@dataclass(frozen=True, eq=False)
class Example:
    sample: Sample
    targets: tuple[Target, ...]
    calls: tuple[Call, ...]
    """The assessed findings: in training those that the report states, in validation those that the head calls."""


def make_example(
    sample: Sample, rules: Sequence[Rule], assessed: Sequence[str], vocabulary: Vocabulary, calls: Sequence[Call] | None
) -> Example:
    if calls is None:
        calls = stated_calls((statement.text for statement in sample.statements), assessed, vocabulary)
    return Example(sample, tuple(units_of(sample, rules)), tuple(calls))


def stated_calls(statements: Iterable[str], assessed: Sequence[str], vocabulary: Vocabulary) -> tuple[Call, ...]:
    """The calls that a perfect head would make, given these statements."""
    if not assessed:
        return ()
    mentions = [mention for text in statements for mention in read(text, vocabulary).positives]
    by_family = {name: [m for m in mentions if vocabulary.family_of(m.finding) == name] for name in assessed}
    return tuple(_call(name, found) for name, found in by_family.items() if found)


def _call(name: str, mentions: Sequence[Mention]) -> Call:
    """The most exact mentions decide where it is: "left basilar opacity, likely atelectasis" is on the left."""
    sided = [mention for mention in mentions if mention.side]
    sides = {mention.side for mention in sided}
    regions = frozenset[str]().union(*(mention.regions for mention in sided or mentions))
    return Call(name, "both" if len(sides) > 1 else next(iter(sides), None), regions)
