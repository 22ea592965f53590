"""Whether a new model may replace the serving one."""

from collections.abc import Iterable, Sequence

import radcarve
from radcarve.anatomy.regions import SIDES, RegionSet
from radcarve.errors import InputRejected
from radcarve.language.reading import read
from radcarve.language.vocabulary import Vocabulary
from radcarve.report.label import is_to_approve
from radcarve.util.record import Record
from radcarve_training.data.sample import Sample
from radcarve_training.data.set_scores import set_f1
from radcarve_training.data.supervision import units_of

Finding = tuple[str, str | None]
"""A finding's family, and its side."""


class Figures(Record):
    set_f1: float
    findings: int
    """In the labels."""
    recalled: int
    false_findings: int
    """Stated by the model, and not in the labels."""

    def no_worse_than(self, other: "Figures") -> bool:
        """Set F1 and recall must not fall, and each further false finding takes one more that is recalled."""
        gained = self.recalled - other.recalled
        return self.set_f1 >= other.set_f1 and gained >= max(0, self.false_findings - other.false_findings)

    def __str__(self) -> str:
        return f"set F1 {self.set_f1:.3f}, {self.recalled} of {self.findings} findings, {self.false_findings} false"


def findings_in(sentences: Iterable[str], vocabulary: Vocabulary) -> set[Finding]:
    mentions = (mention for sentence in sentences for mention in read(sentence, vocabulary).positives)
    return {(vocabulary.family_of(mention.finding), mention.side) for mention in mentions}


def agree(first: Finding, second: Finding) -> bool:
    """A finding on the wrong side is a miss. One without a side, or on both, has no wrong side."""
    return first[0] == second[0] and {first[1], second[1]} != {"right", "left"}


def count_false(stated: set[Finding], wanted: set[Finding]) -> int:
    """Each side counts by itself, so to put a one-sided finding on both sides is one false finding."""
    sided = {(family, each) for family, side in stated for each in (SIDES if side == "both" else [side])}
    return sum(not any(agree(finding, other) for other in wanted) for finding in sided)


def measure(model: radcarve.Model, samples: Sequence[Sample], vocabulary: Vocabulary) -> Figures:
    """On the final reports, as users get them."""
    sets, total, recalled, false = [], 0, 0, 0
    for sample in samples:
        planned, sentences = _outputs(model, sample)
        if sample.sets is not None:
            sets.append((planned, [target.regions for target in units_of(sample)]))
        if sample.statements:
            stated = findings_in(sentences, vocabulary)
            wanted = findings_in((statement.text for statement in sample.statements), vocabulary)
            total += len(wanted)
            recalled += sum(any(agree(finding, other) for other in stated) for finding in wanted)
            false += count_false(stated, wanted)
    return Figures(set_f1=set_f1(sets), findings=total, recalled=recalled, false_findings=false)


def _outputs(model: radcarve.Model, sample: Sample) -> tuple[list[RegionSet], list[str]]:
    try:
        report = model.report(sample.image)
    except InputRejected:
        return [], []
    planned = [frozenset(unit.regions) for unit in report.units if unit.text or unit.existence]
    return planned, [sentence.text for sentence in report.sentences if is_to_approve(sentence)]
