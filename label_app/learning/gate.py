"""Whether a new model may replace the serving one."""

from collections.abc import Sequence

import radcarve
from radcarve.anatomy.regions import RegionSet
from radcarve.errors import InputRejected
from radcarve.language.documents.findings import read_findings
from radcarve.language.vocabulary import Vocabulary
from radcarve.scoring.comparison import Findings, compare, stated_in
from radcarve.util.record import Record
from radcarve_training.data.sample import Sample
from radcarve_training.data.set_scores import set_f1
from radcarve_training.data.supervision import units_of


class Figures(Record):
    """How a model scores on the labelled validation studies."""

    set_f1: float
    findings: int
    """How many the labels have."""
    recalled: int
    false_findings: int
    """Stated by the model, and not in the labels."""

    def no_worse_than(self, other: "Figures") -> bool:
        """Set F1 and recall must not fall, and each further false finding takes one more that is recalled."""
        gained = self.recalled - other.recalled
        return self.set_f1 >= other.set_f1 and gained >= max(0, self.false_findings - other.false_findings)

    def __str__(self) -> str:
        return f"set F1 {self.set_f1:.3f}, {self.recalled} of {self.findings} findings, {self.false_findings} false"


def measure(model: radcarve.Model, samples: Sequence[Sample], vocabulary: Vocabulary) -> Figures:
    """Score the final reports, as users get them. A finding on the wrong side is both missed and false."""
    sets, comparisons = [], []
    for sample in samples:
        planned, drafted = _outputs(model, sample)
        if sample.sets is not None:
            sets.append((planned, [target.regions for target in units_of(sample)]))
        if sample.statements:
            text = "\n\n".join(statement.text for statement in sample.statements)
            wanted = stated_in(read_findings(text, vocabulary).exact)
            comparisons.append(compare(drafted, wanted, vocabulary, sides="required"))
    return Figures(
        set_f1=set_f1(sets),
        findings=sum(len(each.found) + len(each.missed) for each in comparisons),
        recalled=sum(len(each.found) for each in comparisons),
        false_findings=sum(len(each.false) for each in comparisons),
    )


def _outputs(model: radcarve.Model, sample: Sample) -> tuple[list[RegionSet], Findings]:
    try:
        report = model.report(sample.image)
    except InputRejected:
        return [], {}
    planned = [frozenset(unit.regions) for unit in report.units if unit.text or unit.existence]
    return planned, {finding.name: finding.side for finding in report.stated}
