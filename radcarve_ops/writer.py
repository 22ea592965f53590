"""The DICOM SR writer, which also writes the other formats and the summary."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from holoscan.core import Fragment, Operator

from radcarve.api.outcome import Outcome, ResultKey, Setup, as_rejection, short_hash
from radcarve.export.formats import outputs_for
from radcarve.export.settings import ExportSettings
from radcarve.results.folder import OutputFolder
from radcarve.results.inputs import Inputs
from radcarve.results.summary import Summary
from radcarve.util.program import Stop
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
        self._summary: Summary | None = None

    def start(self) -> None:
        """Enter every image that is known so far as not reached."""
        self._loaders = [each for each in self._upstream(self) if isinstance(each, DICOMLoaderOperator)]
        self._expect_listings()
        self.folder.expect(Inputs([]))

    def compute(self, op_input: Any, op_output: Any, context: Any) -> None:
        """Write one image's outputs, or note why it has none."""
        record: DraftedReport = self._receive(op_input)
        model = self._model_for(record)
        setup = Setup(model=model.info, site=model.site, settings=self.folder.settings)
        try:
            outcome = _outcome(record, setup)
        except Exception as error:
            outcome = replace(record._outcome, report=None, rejection=as_rejection(error))
        self.folder.write(record._inputs, outcome, record.radiograph, setup)

    def stop(self) -> None:
        """Write the summary. The executor calls this when the application ends."""
        self.close()

    def close(self) -> Summary:
        """The run's summary, which is written if it has not been. `complete` is false if some image never came."""
        if self._summary is None:
            self._expect_listings()
            self._summary = self.folder.close()
        return self._summary

    def _expect_listings(self) -> None:
        for loader in self._loaders:
            for inputs in loader.listings:
                self.folder.expect(inputs)

    def _upstream(self, last: Operator) -> Iterator[Operator]:
        seen, waiting = {last.name}, [last]
        while waiting:
            for before in self.fragment.graph.get_previous_nodes(waiting.pop()):
                if before.name not in seen:
                    seen.add(before.name)
                    waiting.append(before)
                    yield before


def _outcome(record: DraftedReport, setup: Setup) -> Outcome:
    """What the record comes to, after whatever an author's operators did to it."""
    radiograph, report, own = record.radiograph, record.report, record._outcome
    if record.rejection or record.finished:
        return replace(own, report=None, rejection=record.rejection)
    if radiograph is None or report is None or report.image != radiograph.info:
        raise unusable("its report is not of its image")
    key = own.key or ResultKey.of(radiograph, setup.model_copy(update={"model": report.model, "site": report.site}))
    if report is not own.report:
        # A key of its own, or it would replace the model's own report, and a later run would take it for that.
        key = key.model_copy(update={"digest": short_hash(key.digest, report.model_dump(mode="json"))})
    return replace(own, report=report, key=key)
