"""Each model's draft of each study. They are kept, since a label is recorded against the draft that it started as."""

from pathlib import Path
from typing import Literal

from label_app.store.records import read_record, write_record
from radcarve.imaging.radiograph import Notice
from radcarve.record import Record
from radcarve.reporting.report import Report


class Draft(Record):
    schema_version: Literal[1] = 1
    report: Report | None = None
    uncertainty: float | None = None
    """The planner's entropy."""
    refusal: Notice | None = None
    """Why there is no report."""


class Drafts:
    def __init__(self, workspace: Path) -> None:
        self._folder = workspace / "drafts"
        self._scores: dict[Path, float | None] = {}

    def path(self, model: str, study: str) -> Path:
        return self._folder / model / f"{study}.json"

    def read(self, model: str, study: str) -> Draft | None:
        return read_record(Draft, self.path(model, study))

    def write(self, model: str, study: str, draft: Draft) -> None:
        write_record(draft, self.path(model, study))

    def scores(self, model: str) -> dict[str, float | None]:
        """The uncertainty of each study that the model has seen; None where it refused the image."""
        paths = list((self._folder / model).glob("[!.]*.json"))
        for path in paths:
            if path not in self._scores:
                self._scores[path] = (read_record(Draft, path) or Draft()).uncertainty
        return {path.stem: self._scores[path] for path in paths}
