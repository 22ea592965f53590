"""Each model's draft of each study. They are kept, since a label is recorded against the draft that it started as."""

import os
from pathlib import Path
from typing import Literal

from label_app.ranking import Profile
from label_app.store.records import read_record, write_record
from radcarve.imaging.radiograph import Notice
from radcarve.report.record import ReportRecord
from radcarve.util.record import Record

Outcome = Profile | Notice
"""What a model makes of a study, or why it refuses the image."""


class Draft(Record):
    schema_version: Literal[1] = 1
    report: ReportRecord | None = None
    uncertainty: float | None = None
    """The planner's entropy."""
    appearance: tuple[float, ...] = ()
    """The image in the encoder's features, by which the queue tells like studies from unlike."""
    refusal: Notice | None = None
    """Why there is no report."""

    @property
    def outcome(self) -> Outcome:
        probabilities = {finding.name: finding.probability for finding in self.report.findings} if self.report else {}
        return self.refusal or Profile.of(probabilities, self.appearance, self.uncertainty or 0.0)


class Drafts:
    def __init__(self, workspace: Path) -> None:
        self._folder = workspace / "drafts"
        self._outcomes: dict[tuple[str, str], Outcome] = {}

    def path(self, model: str, study: str) -> Path:
        return self._folder / model / f"{study}.json"

    def read(self, model: str, study: str) -> Draft | None:
        return read_record(Draft, self.path(model, study))

    def write(self, model: str, study: str, draft: Draft) -> None:
        write_record(draft, self.path(model, study))

    def outcomes(self, model: str) -> dict[str, Outcome]:
        """For each study that the model has seen."""
        names = os.listdir(self._folder / model) if (self._folder / model).is_dir() else []  # noqa: PTH208 (speed)
        studies = [name.removesuffix(".json") for name in names if name.endswith(".json") and name[0] != "."]
        for study in studies:
            if (model, study) not in self._outcomes and (draft := self.read(model, study)):
                self._outcomes[model, study] = draft.outcome
        return {study: self._outcomes[model, study] for study in studies if (model, study) in self._outcomes}
