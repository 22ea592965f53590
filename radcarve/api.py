"""The Python API."""

import logging
import os
from collections.abc import Iterable
from pathlib import Path

from radcarve import stages
from radcarve.anatomy.regions import check_region
from radcarve.bundle.folder import STARTER, load_bundle
from radcarve.bundle.network import Network, choose_device
from radcarve.errors import RadCarveError
from radcarve.imaging import loader
from radcarve.imaging.radiograph import Notice, Radiograph
from radcarve.language.vocabulary import Vocabulary
from radcarve.reporting.report import ModelInfo, Report
from radcarve.runtime import native
from radcarve.runtime.check import notices
from radcarve.runtime.optimise import optimise
from radcarve.runtime.precision import arithmetic_for

_log = logging.getLogger(__name__)
StrPath = str | os.PathLike[str]


class Model:
    """A loaded model, from `radcarve.load`. `report`, `describe` and `info` are public."""

    def __init__(self, network: Network, info: ModelInfo, warnings: tuple[Notice, ...] = ()) -> None:
        self.network = network
        self.info = info
        self.warnings = warnings

    def __repr__(self) -> str:
        return f"<radcarve.Model {self.info.name} {self.info.version}>"

    @property
    def vocabulary(self) -> Vocabulary:
        """The words by which the safety rules read this model's sentences."""
        return self.network.vocabulary

    def report(self, image: StrPath) -> Report:
        """Draft the report of a DICOM file, or of a picture such as a PNG or JPEG.

        Raises:
            InputRejected: The file cannot be read, or is not an upright frontal chest radiograph.
        """
        return self.report_radiograph(loader.load(Path(image)))

    def report_radiograph(self, radiograph: Radiograph) -> Report:
        """The three stages in turn, for RadCarve's own callers, which have loaded the image."""
        planned = stages.plan(self.network, stages.detect(self.network, radiograph))
        return stages.generate(self.network, planned, self.info, self.warnings)

    def describe(self, image: StrPath, regions: Iterable[str]) -> str:
        """Write the text of one region set, under the safety rules of a report. It is empty if they leave nothing.

        Raises:
            InputRejected: As for `report`.
            RadCarveError: A region is unknown, or none of them is detected in the image.
        """
        try:
            members = frozenset(map(check_region, [regions] if isinstance(regions, str) else regions))
        except ValueError as error:
            raise RadCarveError(str(error)) from None
        if not members:
            raise RadCarveError("name at least one region")
        detected = stages.detect(self.network, loader.load(Path(image)))
        sentences = [sentence.text for sentence in stages.describe(self.network, detected, members)]
        return " ".join([*sentences, *([stages.MIRRORED.message] if stages.MIRRORED in detected.warnings else [])])


def load(path: StrPath | None = None, device: str | None = None, precision: str = "exact") -> Model:
    """Load a model folder, or with no path the starter, whose weights are for non-commercial research only.

    Args:
        path: A folder that `radcarve train` wrote.
        device: Such as ``cpu`` or ``cuda:1``. The default is CUDA where there is one.
        precision: ``exact``, or ``fast``, which rounds the large layers. Unless `radcarve check-fast` has passed for
            the model, each of its reports then has a warning.

    Raises:
        ModelError: The folder, a backbone that it names, or the device cannot be used.
    """
    target = choose_device(device)
    arithmetic = arithmetic_for(precision, target)
    folder = STARTER if path is None else Path(path).expanduser()
    network, info = load_bundle(folder)
    warnings = notices(folder, info.sha256, arithmetic)
    for warning in warnings:
        _log.warning("%s See `radcarve check-fast --help`.", warning.message)
    if arithmetic in ("int8", "bf16") and native.kernels is None:
        _log.warning("%s", native.MISSING)
    if arithmetic != "fp32":  # So that a result names what made it, and is never taken for an exact one.
        info = info.model_copy(update={"version": f"{info.version}+{arithmetic}"})
    return Model(optimise(network, arithmetic, target), info, warnings)
