"""The DICOM loader, which turns a folder or a list of series into one message an image."""

import os
from collections import deque
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from holoscan.core import ConditionType, Fragment, OperatorSpec
from pydicom import Dataset

from radcarve.api.outcome import Outcome, ResultKey, Setup
from radcarve.imaging.discovery import Found
from radcarve.results.inputs import Inputs
from radcarve.results.store import is_finished
from radcarve_ops.base import SERIES_PORT, ModelLike, RadCarveOperator, When, advance
from radcarve_ops.records import LoadedImage

if TYPE_CHECKING:
    from radcarve_ops.writer import DICOMSRWriterOperator


class DICOMLoaderOperator(RadCarveOperator):
    """Reads each image as a viewer would show it, and refuses by its tags what is not a chest radiograph.

    Input:
        study_selected_series_list: The stock series selector's output. Only without `input_folder`.

    Output:
        image: A `LoadedImage` for each file of the folder, or each instance of each selected series.

    Args:
        input_folder: A folder to search at any depth, or one file. It may hold pictures too.
        model: The model for the operators that follow, unless they are given it themselves.
        resume: The writer. An image that it wrote in an earlier run is then marked `finished`, and not analysed again.
            Do not give it if an operator of yours changes records, or needs every image's result.
        site: A site file, for a `model` that is not loaded yet.
    """

    inputs = {SERIES_PORT: list}
    outputs = {"image": LoadedImage}

    def __init__(
        self,
        fragment: Fragment,
        *args: Any,
        input_folder: str | os.PathLike[str] | Inputs | None = None,
        model: ModelLike | None = None,
        resume: "DICOMSRWriterOperator | None" = None,
        **kwargs: Any,
    ) -> None:
        self._from_series, self._resume = input_folder is None, resume
        self._waiting: deque[tuple[Inputs, int]] = deque()
        self.listings: list[Inputs] = []
        """The images that it has been given, from which the writer knows of those that never reach it."""
        if isinstance(input_folder, str | os.PathLike):
            input_folder = Inputs.search([Path(input_folder)], resume.folder.path if resume else None)
        if input_folder:
            self._queue(input_folder)
        super().__init__(fragment, When(fragment, self._has_work), *args, model=model, **kwargs)

    def setup(self, spec: OperatorSpec) -> None:
        """Declare the ports. One list of series keeps it busy for many ticks, so it does not wait on its input."""
        if self._from_series:
            spec.input(SERIES_PORT).condition(ConditionType.NONE)
        spec.output("image")

    def initialize(self) -> None:
        """Refuse to run with nothing to read, which would look like a run that found nothing."""
        if self._from_series and not self.fragment.graph.get_previous_nodes(self):
            raise ValueError(f"give {self.name} an input_folder, or connect its port {SERIES_PORT!r}")

    def compute(self, op_input: Any, op_output: Any, context: Any) -> None:
        """Load the next image."""
        if not self._waiting:
            datasets = [
                instance.get_native_sop_instance()
                for study in self._receive(op_input)
                for selected in study.selected_series
                for instance in selected.series.get_sop_instances()
            ]
            # A series that two of the selector's rules match comes twice.
            datasets = list({id(dataset): dataset for dataset in datasets}.values())
            self._queue(Inputs([_found(dataset, number) for number, dataset in enumerate(datasets, 1)]))
        if self._waiting:
            inputs, index = self._waiting.popleft()
            model = self._model_for() if self._resume else self.model
            record = LoadedImage(model=model, _inputs=inputs, _outcome=Outcome(index))
            op_output.emit(advance(record, LoadedImage, self._load_image), "image")

    def _load_image(self, record: LoadedImage) -> LoadedImage:
        record = replace(record, radiograph=(radiograph := record._inputs.load(record._outcome.index)))
        if self._resume is None:
            return record
        folder, model = self._resume.folder, self._model_for()
        findings = record._findings(model, radiograph)
        key = ResultKey.of(radiograph, Setup(model=model.info, site=model.site, settings=folder.settings), findings)
        finished = is_finished(folder.path, key, folder.outputs)
        return replace(record, finished=finished, findings=findings, _outcome=replace(record._outcome, key=key))

    def _queue(self, inputs: Inputs) -> None:
        self.listings.append(inputs)
        self._waiting.extend((inputs, index) for index in range(len(inputs.found)))

    def _has_work(self) -> bool:
        if self._waiting or not self._from_series:
            return bool(self._waiting)
        receiver = self.receiver(SERIES_PORT)
        return receiver.size + receiver.back_size > 0


def _found(dataset: Dataset, number: int) -> Found:
    name = getattr(dataset, "filename", None)
    path = Path(name if isinstance(name, str | os.PathLike) else f"instance {number}")
    return Found(path.parent, path.name, dataset=dataset)
