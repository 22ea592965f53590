"""What training measures and chooses after the weights are fitted."""

from scipy.special import expit

from radcarve.anatomy.regions import Region
from radcarve.findings.head import FindingHeadConfig
from radcarve.report.site import Site
from radcarve.util.record import Record

LUNG_ABNORMALITY = "lung abnormality"
"""The head's output for any localised lung or pleural finding. It marks regions for review, and is never stated."""


class Platt(Record):
    """Platt scaling, which turns a logit into a probability."""

    slope: float = 1.0
    intercept: float = 0.0

    def __call__(self, logit: float) -> float:
        return float(expit(self.slope * logit + self.intercept))


class FindingCalibration(Record):
    """How one finding's logits become a probability, a call, a denial and a side."""

    anywhere: Platt = Platt()
    """The scaling for the finding anywhere in the image."""
    in_part: Platt = Platt()
    """The scaling for the finding in some of its sites."""
    threshold: float | None = None
    """The probability from which it is raised. None when the model was not shown to detect it."""
    sure: float = 0.0
    """Below this probability it is raised as "possible"."""
    ruled_out: float | None = None
    """Below this probability it may be denied. None when the model misses it too often for that."""
    both_sides: float | None = None
    """The logit that the weaker side must reach for both sides to be stated. None when they never are."""
    side_margin: float | None = None
    """How far one side's logit must lead for the side to be stated. None when no lead is reliable."""


class KeptHead(Record):
    """A frozen copy of an earlier model's head, which goes on scoring the findings that tuning left unchanged."""

    config: FindingHeadConfig
    findings: tuple[str, ...]


class Reach(Record):
    """How far a finding is taken to reach. A model that does not store this was made with the defaults."""

    zones: tuple[float, float] = (0.6, 0.85)
    """The share of a side's odds that one zone, or two that touch, must hold to be named."""
    box: float = 1.0
    """A lesion's box takes in its map as far as that stays within this many logits of its side's peak."""


class Calibration(Record):
    """All that a model was calibrated with, for its finding head and its planner."""

    sites: dict[str, tuple[Region, ...]] = {}
    """Each output of the finding head, and the regions in which it is scored."""
    findings: dict[str, FindingCalibration] = {}
    reach: Reach = Reach()
    kept: tuple[KeptHead, ...] = ()
    novelty_threshold: float | None = None
    existence: tuple[Platt, ...] = ()
    """The scaling of each query, which gives the probability that the unit matches one of the radiologist's."""
    may_deny: tuple[str, ...] | None = None
    """The findings that a model with no head seldom missed on its validation images. None if that was not measured."""

    def for_site(self, site: Site) -> "Calibration":
        """With the site's thresholds, and none for a finding that it never states."""
        thresholds = {**site.thresholds, **dict.fromkeys(site.never_state)}
        findings = {
            name: own.model_copy(update={"threshold": thresholds[name]}) if name in thresholds else own
            for name, own in self.findings.items()
        }
        return self.model_copy(update={"findings": findings})

    @property
    def deniable(self) -> tuple[str, ...]:
        return tuple(name for name in self.assessed if self.findings[name].ruled_out is not None)

    @property
    def assessed(self) -> tuple[str, ...]:
        """The findings that the model may raise."""
        return tuple(
            name for name, each in self.findings.items() if each.threshold is not None and name != LUNG_ABNORMALITY
        )
