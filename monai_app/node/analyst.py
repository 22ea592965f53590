"""The five stages on one image. This runs in the worker process."""

from dataclasses import asdict
from pathlib import Path

from monai_app.node.config import NodeConfig
from monai_app.node.spool import Fingerprint
from radcarve.export import dicom, formats
from radcarve.export.source import Source, derive_uid
from radcarve.imaging import loader
from radcarve.imaging.attributes import text
from radcarve.imaging.identity import pixel_digest
from radcarve.imaging.radiograph import Radiograph
from radcarve.reporting.report import ModelInfo, Report
from radcarve.version import __version__


class Analyst:
    """Call `start` once, then for each image `open` and, unless it is a resend, `report`."""

    def __init__(self, config: NodeConfig) -> None:
        self._config, self._settings = config, config.results.export_settings()

    def start(self) -> ModelInfo:
        """Load the model."""
        self._info = self._load_model()
        return self._info

    def open(self, path: Path) -> Fingerprint:
        """Not the result UIDs themselves, which follow the boxes, and so may differ between two runs on a GPU."""
        self._radiograph = radiograph = loader.load(path)
        assert radiograph.header is not None
        pixels, shadow = pixel_digest(radiograph), self._config.shadow
        source, warnings = asdict(Source.of(radiograph.header)), [notice.code for notice in radiograph.warnings]
        setup = (self._info.model_dump(), __version__, self._settings.model_dump(), shadow)
        # A queue may hold hashes from release 0.1.0, which applied no shutter. Those must not pass for other pixels.
        instance = derive_uid(radiograph.info.id, shadow, *text(radiograph.header, "ShutterShape").split())
        return Fingerprint(derive_uid(source, pixels, warnings, setup), instance, pixels)

    def report(self) -> dict[str, bytes]:
        """The content of each result of the image that was opened last, by role."""
        outputs = ("json", *dicom.ROLES, *(("html",) if self._config.shadow else ()))
        return formats.render(self._draft(self._radiograph), self._radiograph, outputs, self._settings)

    def _load_model(self) -> ModelInfo:
        # Here and below, so that only the worker imports torch.
        from radcarve.api import load

        settings = self._config.model
        self._model = load(settings.path, settings.device, settings.precision)
        return self._model.info

    def _draft(self, radiograph: Radiograph) -> Report:

        return self._model.report_radiograph(radiograph)
