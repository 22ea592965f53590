"""Each model's draft of each study. They are kept, since a label is recorded against the draft that it started as."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import entr

from label_app.store.records import read_record, write_record
from radcarve.imaging.radiograph import Notice
from radcarve.report.record import ReportRecord
from radcarve.util.record import Record


def entropy(probabilities: ArrayLike) -> NDArray[np.float64]:
    """The binary entropy of each probability, in nats."""
    return np.asarray(entr(probabilities) + entr(1 - np.asarray(probabilities)))


@dataclass(frozen=True, eq=False)
class Profile:
    """What one model makes of one study."""

    probabilities: Mapping[str, float]
    uncertainty: float
    appearance: NDArray[np.float16]
    """The image in the encoder's features. Empty where the stored draft has none."""

    @classmethod
    def of(cls, probabilities: Mapping[str, float], appearance: ArrayLike, planner_entropy: float = 0.0) -> Self:
        """The uncertainty is the findings' summed entropy, or the planner's where the model has no finding head."""
        uncertainty = float(entropy(list(probabilities.values())).sum()) if probabilities else planner_entropy
        return cls(probabilities, round(uncertainty, 4), np.asarray(appearance, np.float16))


def directions(profiles: Sequence[Profile]) -> NDArray[np.float32]:
    """A unit vector for each appearance. All chests are much alike, so only their departures from the mean count.

    An appearance that is missing, or is another encoder's than the first, gets zeros.
    """
    width = next((len(each.appearance) for each in profiles if len(each.appearance)), 1)
    points = np.zeros((len(profiles), width), np.float32)
    if comparable := [at for at, each in enumerate(profiles) if len(each.appearance) == width]:
        known = np.array([profiles[at].appearance for at in comparable], np.float32)
        known -= known.mean(axis=0)
        points[comparable] = known / np.linalg.norm(known, axis=1, keepdims=True).clip(min=1e-6)
    return points


ProfileOrRefusal = Profile | Notice
"""What a model makes of a study, or why it refuses the image."""


class StoredDraft(Record):
    """One model's report on one study, or its refusal."""

    schema_version: Literal[1] = 1
    report: ReportRecord | None = None
    uncertainty: float | None = None
    """The planner's entropy."""
    appearance: tuple[float, ...] = ()
    """The image in the encoder's features, by which the queue tells like studies from unlike."""
    refusal: Notice | None = None
    """Why there is no report."""

    @property
    def outcome(self) -> ProfileOrRefusal:
        findings = self.report.findings if self.report else ()
        probabilities = {each.name: each.probability for each in findings if each.probability is not None}
        return self.refusal or Profile.of(probabilities, self.appearance, self.uncertainty or 0.0)


class Drafts:
    """The workspace's stored drafts, by model and study."""

    def __init__(self, workspace: Path) -> None:
        self._folder = workspace / "drafts"
        self._outcomes: dict[tuple[str, str], ProfileOrRefusal] = {}

    def path(self, model: str, study: str) -> Path:
        return self._folder / model / f"{study}.json"

    def read(self, model: str, study: str) -> StoredDraft | None:
        return read_record(StoredDraft, self.path(model, study))

    def write(self, model: str, study: str, draft: StoredDraft) -> None:
        write_record(draft, self.path(model, study))

    def forget_refusals(self, model: str, reason: str) -> None:
        """Have the studies that were refused for this reason drafted again."""
        for study, outcome in self.outcomes(model).items():
            if isinstance(outcome, Notice) and outcome.code == reason:
                self.path(model, study).unlink(missing_ok=True)
                del self._outcomes[model, study]

    def outcomes(self, model: str) -> dict[str, ProfileOrRefusal]:
        """What the model made of each study that it has seen."""
        names = os.listdir(self._folder / model) if (self._folder / model).is_dir() else []  # noqa: PTH208 (speed)
        studies = [name.removesuffix(".json") for name in names if name.endswith(".json") and name[0] != "."]
        for study in studies:
            if (model, study) not in self._outcomes and (draft := self.read(model, study)):
                self._outcomes[model, study] = draft.outcome
        return {study: self._outcomes[model, study] for study in studies if (model, study) in self._outcomes}
