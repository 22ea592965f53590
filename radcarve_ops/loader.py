"""The DICOM loader, which turns a folder or a list of series into one message an image."""

import os
from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from holoscan.core import ConditionType, Fragment, OperatorSpec
from pydicom import Dataset

from radcarve.imaging import sources
from radcarve.results.discovery import Found
from radcarve.results.inputs import Inputs
from radcarve.results.results import Results
from radcarve.results.signals import Stop
from radcarve_ops.base import SERIES_PORT, ModelLike, RadCarveOperator, When, advance
from radcarve_ops.records import LoadedImage, Origin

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
        stop: Checked before each stage, as in `monai_app`.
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
        stop: Stop | None = None,
        **kwargs: Any,
    ) -> None:
        self._from_series, self._resume, self._stop = input_folder is None, resume, stop or Stop()
        self._waiting: deque[Origin] = deque()
        self.listings: list[Sequence[Found]] = []
        """The images that it has been given, from which the writer knows of those that never reach it."""
        if isinstance(input_folder, str | os.PathLike):
            input_folder = Inputs([Path(input_folder)], resume.folder.path if resume else None)
        self._inputs = input_folder
        if self._inputs:
            self._queue(self._inputs.found, [None] * len(self._inputs.found))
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
            self._queue([_found(dataset, number) for number, dataset in enumerate(datasets, 1)], datasets)
        if self._waiting:
            origin = self._waiting.popleft()
            model = self._model_for() if self._resume else self.model
            record = LoadedImage(model=model, rejection=origin.found.rejection, _origin=origin)
            op_output.emit(advance(record, LoadedImage, self._load_image), "image")

    def _load_image(self, record: LoadedImage) -> LoadedImage:
        origin = record._origin
        radiograph = self._inputs.load(origin.index) if self._inputs else sources.capture(origin.image)()
        if self._resume is None:
            return replace(record, radiograph=radiograph)
        folder = self._resume.folder
        results = Results.plan(radiograph, self._model_for().info, folder.path, folder.outputs, folder.settings)
        return replace(record, radiograph=radiograph, finished=results.finished(), _results=results)

    def _queue(self, listing: Sequence[Found], datasets: Sequence[Dataset | None]) -> None:
        self.listings.append(listing)
        self._waiting.extend(Origin(listing, index, dataset, self._stop) for index, dataset in enumerate(datasets))

    def _has_work(self) -> bool:
        if self._waiting or not self._from_series:
            return bool(self._waiting)
        receiver = self.receiver(SERIES_PORT)
        return receiver.size + receiver.back_size > 0


def _found(dataset: Dataset, number: int) -> Found:
    name = getattr(dataset, "filename", None)
    path = Path(name if isinstance(name, str | os.PathLike) else f"instance {number}")
    return Found(path.parent, path.name)
