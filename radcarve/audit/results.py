"""What an audit found, as `audit.json` stores it. An estimate with no value rests on too few studies."""

from datetime import date
from typing import Literal

from radcarve.report.record import ModelInfo
from radcarve.scoring.statistics import Estimate, Standing, is_enough
from radcarve.util.record import Record

Uncertain = Literal["present", "absent", "exclude"]
"""How a finding counts when the radiologist was uncertain of it."""


class SideCounts(Record):
    """How the sides agree, for a finding that both state and the signed report gives a side."""

    same: int
    opposite: int
    partly: int
    """One side against both."""
    unstated: int
    """The draft gives no side."""
    agreement: Estimate
    """The share that are the same, where both give one."""


class FindingScore(Record):
    """The counts and rates of one finding, on some studies."""

    tp: int
    fp: int
    fn: int
    tn: int
    denied: int
    """The false negatives that the draft called absent. It said nothing of the others."""
    uncertain: int
    """The signed reports that were uncertain of it."""
    sensitivity: Estimate
    specificity: Estimate
    ppv: Estimate
    npv: Estimate
    auc: Estimate | None
    """None when the drafts give no probability."""
    side: SideCounts

    @property
    def is_judged(self) -> bool:
        """Whether its rates are shown. Beside a sensitivity that cannot be given, a high specificity would reassure."""
        return is_enough(self.tp + self.fn)


class Overall(Record):
    """The figures over several findings together."""

    sensitivity: Estimate
    """Over the findings that the model assesses, as `ppv` is."""
    ppv: Estimate
    agreement: Estimate
    """The studies with no finding missed, added or on the wrong side, whether or not the model assesses it."""
    all_findings: Estimate | None = None
    """The share of all reported findings that the drafts state, whether or not the model assesses them."""


class OperatingPoint(Record):
    """A threshold, and how a finding's probability would do with it on these studies."""

    threshold: float
    sensitivity: Estimate
    specificity: Estimate


class Curve(Record):
    """A finding's ROC curve, and the thresholds that reach the audit's targets."""

    points: tuple[tuple[float, float], ...]
    """Each is a false-positive rate and a sensitivity."""
    for_sensitivity: OperatingPoint | None
    for_specificity: OperatingPoint | None
    """None where no threshold above 0 and up to 1 reaches the target."""


class Targets(Record):
    """The rates for which thresholds are given."""

    sensitivity: float = 0.9
    specificity: float = 0.9


class Group(Record):
    """The studies that share a value, such as a sex or a device."""

    studies: int
    findings: dict[str, FindingScore]


class Gap(Record):
    """A group in which the drafts err more often than in the other studies."""

    by: str
    group: str
    finding: str
    error: Literal["missed", "false"]
    rate: Estimate
    others: Estimate
    p: float
    beyond_chance: bool
    """Even allowing for the number of comparisons that were made."""


class Week(Record):
    """The rates of one week's studies."""

    start: date
    """Its Monday."""
    studies: int
    agreement: Estimate
    refused: Estimate
    stated: dict[str, Estimate]
    """For each finding, its share of the drafts."""
    unfamiliarity: float | None
    """The median."""
    unfamiliar: Estimate
    """The share above 1."""
    is_baseline: bool = False
    drift: dict[str, str] = {}
    """Each measure that has moved from the baseline, with the change in words."""


class Counts(Record):
    """What became of the studies. Each is in one of the four that follow `studies`, or in the audit's `not_shared`."""

    studies: int
    compared: int
    refused: int
    without_report: int
    unusable_report: int
    rows_without_result: int


class Adjudicated(Record):
    """The figures once a reviewer's verdicts have corrected the reference."""

    disagreements: int
    verdicts: dict[str, int]
    """How many of the model's disagreements have each verdict."""
    overall: Overall
    abnormal: FindingScore
    findings: dict[str, FindingScore]


class Audit(Record):
    """One model against the signed reports."""

    schema_version: Literal[1] = 1
    software_version: str
    models: tuple[ModelInfo, ...]
    """Its versions. Empty for a table."""
    first_day: date | None
    last_day: date | None
    uncertain: Uncertain
    counts: Counts
    not_shared: int = 0
    """The studies that are left out only because another model has no draft of them."""
    refusals: dict[str, int]
    """The studies with no draft, by reason."""
    trained_on: int = 0
    """The compared studies with an image that the model is known to have been trained or calibrated on."""
    understood: float
    """The share of the signed reports' words that are in sentences which the rules understood."""
    overall: Overall
    abnormal: FindingScore | None = None
    """Any finding against none, for the whole study."""
    findings: dict[str, FindingScore]
    not_assessed: dict[str, int]
    """What the signed reports state and the model never does, with the number of studies."""
    targets: Targets = Targets()
    curves: dict[str, Curve] = {}
    adjudicated: Adjudicated | None = None
    groups: dict[str, dict[str, Group]]
    gaps: tuple[Gap, ...]
    weeks: tuple[Week, ...]
    notes: tuple[str, ...]
    cases_sha256: str = ""
    """Shows later whether someone has edited `cases.csv`."""


class PairedModels(Record):
    """The first model minus the second, on the same studies and the findings that both assess."""

    first: str
    second: str
    studies: int
    verdict: Standing
    """How the first stands, by the difference in F1."""
    f1: tuple[Estimate, Estimate]
    """Each model's own."""
    overall: dict[str, Estimate]
    """The differences in `f1`, `sensitivity` and `ppv`, and in `all_findings`."""
    abnormal: dict[str, Estimate]
    findings: dict[str, dict[str, Estimate]]
    """The differences in `sensitivity`, `specificity` and, where both give probabilities, `auc`."""


class JointAudit(Record):
    """Several models against the same signed reports."""

    schema_version: Literal[1] = 1
    software_version: str
    best: str | None
    """The model that is better than every other, if one is."""
    differences: tuple[PairedModels, ...]
    """Empty when the models share no study. Each is then scored on its own."""
    adjudicated_differences: tuple[PairedModels, ...] = ()
    models: dict[str, Audit]
    cases_sha256: str = ""
