"""A report as the planner and the generator learn from it."""

from dataclasses import dataclass

from radcarve.safety.assessment import Call
from radcarve_training.data.sample import Sample
from radcarve_training.data.supervision import Target


@dataclass(frozen=True, eq=False)
class Example:
    sample: Sample
    targets: tuple[Target, ...]
    calls: tuple[Call, ...]
    """The assessed findings: those that a training report states, and otherwise those that the head calls."""
