"""What an audit found, as `audit.json` stores it. An estimate with no value rests on too few studies."""

from datetime import date
from typing import Literal

from radcarve.report.record import ModelInfo
from radcarve.scoring.statistics import Estimate
from radcarve.util.record import Record

Uncertain = Literal["present", "absent", "exclude"]
"""How a finding counts when the radiologist was uncertain of it."""


class Sides(Record):
    """Of the findings that both state and the signed report gives a side."""

    same: int
    opposite: int
    partly: int
    """One side against both."""
    unstated: int
    """The draft gives no side."""
    agreement: Estimate
    """Of those where both give one."""


class Score(Record):
    """One finding, on some studies."""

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
    side: Sides


class Overall(Record):
    """All the scored findings together."""

    sensitivity: Estimate
    ppv: Estimate
    agreement: Estimate
    """The studies with no finding missed, added or on the wrong side."""


class Group(Record):
    studies: int
    findings: dict[str, Score]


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
    """Each study is in one of the four that follow `studies`."""

    studies: int
    compared: int
    refused: int
    without_report: int
    unusable_report: int
    rows_without_result: int


class Audit(Record):
    schema_version: Literal[1] = 1
    software_version: str
    models: tuple[ModelInfo, ...]
    first_day: date | None
    last_day: date | None
    uncertain: Uncertain
    counts: Counts
    refusals: dict[str, int]
    """The studies with no draft, by reason."""
    understood: float
    """The share of the signed reports' words that are in sentences which the rules understood."""
    overall: Overall
    findings: dict[str, Score]
    not_assessed: dict[str, int]
    """What the signed reports state and the model never does, with the number of studies."""
    groups: dict[str, dict[str, Group]]
    gaps: tuple[Gap, ...]
    weeks: tuple[Week, ...]
    notes: tuple[str, ...]
    cases_sha256: str = ""
    """Shows later whether someone has edited `cases.csv`."""
