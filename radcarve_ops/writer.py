"""The DICOM SR writer, which also writes the other formats and the summary."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from holoscan.core import Fragment, Operator

from radcarve.api.outcome import as_rejection
from radcarve.export.formats import outputs_for
from radcarve.export.settings import ExportSettings
from radcarve.results.discovery import Found
from radcarve.results.output import OutputFolder
from radcarve.results.pipeline import Job
from radcarve.results.results import Results, short_hash
from radcarve.results.signals import Stop
from radcarve.results.summary import Summary
from radcarve_ops.base import ModelLike, RadCarveOperator, unusable
from radcarve_ops.loader import DICOMLoaderOperator
from radcarve_ops.records import DraftedReport


class DICOMSRWriterOperator(RadCarveOperator):
    """Writes each report as `radcarve report` does, and `summary.json`, which accounts for every image.

    Input:
        report: A `DraftedReport`.

    Args:
        output_folder: This operator's alone from now until the application ends.
        formats: As `--formats`. The default is the two SR documents.
        model: The model that a "not analysed" SR names. A report names its own.
        settings: Series numbers and descriptions.
        stop: Its signal goes into the summary.
    """

    inputs = {"report": DraftedReport}

    def __init__(
        self,
        fragment: Fragment,
        *args: Any,
        output_folder: str | os.PathLike[str],
        formats: Iterable[str] | str = "sr",
        model: ModelLike | None = None,
        settings: ExportSettings | None = None,
        stop: Stop | None = None,
        **kwargs: Any,
    ) -> None:
        outputs = outputs_for(formats)
        super().__init__(fragment, *args, model=model, **kwargs)
        self.folder = OutputFolder(Path(output_folder), outputs, settings or ExportSettings(), stop or Stop())
        self._loaders: list[DICOMLoaderOperator] = []
        # By identity: each listing, which keeps its id in use, and the place of its first image in the summary.
        self._places: dict[int, tuple[Sequence[Found], int]] = {}
        self._summary: Summary | None = None

    def start(self) -> None:
        """Enter every image that is known so far as not reached."""
        self._loaders = [each for each in self._upstream(self) if isinstance(each, DICOMLoaderOperator)]
        self._expect_listings()
        self.folder.expect([])

    def compute(self, op_input: Any, op_output: Any, context: Any) -> None:
        """Write one image's outputs, or note why it has none."""
        record: DraftedReport = self._receive(op_input)
        origin = record._origin
        job = Job(self._place(origin.listing) + origin.index, origin.found, record.report, record.rejection)
        job.radiograph, job.finished, job.dataset = record.radiograph, record.finished, origin.dataset
        model = self._model_for(record).info
        try:
            job.results = self._results(record)
        except Exception as error:
            job.rejection = job.rejection or as_rejection(error)
        self.folder.write_behind(job, model)

    def stop(self) -> None:
        """Write the summary. The executor calls this when the application ends."""
        self.close()

    def close(self) -> Summary:
        """The run's summary, which is written if it has not been. `complete` is false if some image never came."""
        if self._summary is None:
            self._expect_listings()
            self._summary = self.folder.close()
        return self._summary

    def _results(self, record: DraftedReport) -> Results | None:
        radiograph, report, folder = record.radiograph, record.report, self.folder
        if record.rejection or record.finished:
            return record._results
        if radiograph is None or report is None or report.image != radiograph.info:
            raise unusable("its report is not of its image")
        results = record._results or Results.plan(
            radiograph, report.model, folder.path, folder.outputs, folder.settings
        )
        if report is record._unchanged:
            return results
        # A folder of its own, or it would replace the model's own report, and a later run would take it for that.
        return replace(results, folder=folder.path / short_hash(results.folder.name, report.model_dump(mode="json")))

    def _expect_listings(self) -> None:
        for loader in self._loaders:
            for listing in loader.listings:
                self._place(listing)

    def _place(self, listing: Sequence[Found]) -> int:
        if id(listing) not in self._places:
            self._places[id(listing)] = listing, self.folder.expect(listing)
        return self._places[id(listing)][1]

    def _upstream(self, last: Operator) -> Iterator[Operator]:
        seen, waiting = {last.name}, [last]
        while waiting:
            for before in self.fragment.graph.get_previous_nodes(waiting.pop()):
                if before.name not in seen:
                    seen.add(before.name)
                    waiting.append(before)
                    yield before
