"""What passes between the operators: one record for each image, which `dataclasses.replace` changes."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from pydicom import Dataset

from radcarve import stages
from radcarve.anatomy.regions import Box
from radcarve.api.model import Model
from radcarve.api.outcome import Outcome, as_rejection
from radcarve.api.report import Report
from radcarve.errors import InputRejected
from radcarve.imaging import sources
from radcarve.imaging.discovery import Found
from radcarve.imaging.radiograph import Notice, Radiograph
from radcarve.report.outside import FindingsLike, OutsideFindings
from radcarve.results.inputs import Inputs


@dataclass(frozen=True, eq=False, kw_only=True)
class LoadedImage:
    """An image as a viewer would show it. Every other record has these fields too.

    An image that is rejected or finished travels on with empty fields, since an operator that raised would end the run.
    """

    radiograph: Radiograph | None = field(default=None, repr=False)
    rejection: InputRejected | None = None
    """Why the image gets no report. Set it to leave the image out, and still have it in the summary."""
    finished: bool = False
    """An earlier run wrote its outputs. Only a loader with `resume` finds that out."""
    findings: FindingsLike | OutsideFindings | None = None
    """Set it to another model's findings, as `Model.report` takes them, and the report states those."""
    model: Model | None = None
    """The model of the operators so far, which one that was given none goes on with."""
    _inputs: Inputs = field(repr=False)
    """Every image that came with it."""
    _outcome: Outcome = field(repr=False)
    """Its index among those, its key once that is known, and the report that the model writes by itself."""

    @classmethod
    def of(cls, image: sources.ImageLike, source: str = "image") -> Self:
        """The record of anything that `Model.report` takes, for a loader of your own. `source` is its name."""
        content = sources.load_header(Path(image)) if isinstance(image, str | os.PathLike) else image
        inputs = Inputs([Found(Path(), source, dataset=content if isinstance(content, Dataset) else Dataset())])
        record = cls(rejection=inputs.survey.excluded.get(0), _inputs=inputs, _outcome=Outcome())
        try:
            return record if record.rejection else replace(record, radiograph=sources.capture(image)())
        except Exception as error:
            return replace(record, rejection=as_rejection(error))

    @property
    def source(self) -> str:
        """The image's name in the summary. A file's name often holds patient data, so keep it out of logs."""
        return self._inputs.found[self._outcome.index].source

    def _findings(self, model: Model, radiograph: Radiograph) -> OutsideFindings | None:
        """Its own, or else those of the model's source."""
        self._inputs.show_to(model)
        return model.findings_for(radiograph, self._inputs.found[self._outcome.index].path, self.findings)


@dataclass(frozen=True, eq=False, kw_only=True)
class DetectedAnatomy(LoadedImage):
    """The regions that were found in an image."""

    boxes: Mapping[str, Box] = field(default_factory=dict)
    """x0, y0, x1, y1 in the image's pixels. The next operator follows any that you move, add or remove."""
    scores: Mapping[str, float] = field(default_factory=dict)
    """The detector's confidence in each box."""
    warnings: tuple[Notice, ...] = ()
    """Such as that the image looks mirrored. The report will have them too."""
    _detected: stages.Detected | None = field(default=None, repr=False)


@dataclass(frozen=True, eq=False, kw_only=True)
class RegionSetPlan(DetectedAnatomy):
    """The region sets that the report's units will be written from."""

    sets: Sequence[Iterable[str]] = ()
    """The planner gives a tuple of frozensets. The generator follows any that you change, add or remove."""
    _planned: stages.Planned | None = field(default=None, repr=False)


@dataclass(frozen=True, eq=False, kw_only=True)
class DraftedReport(LoadedImage):
    """An image's report."""

    report: Report | None = None
