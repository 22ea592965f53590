"""The five stages on one image. This runs in the worker process."""

from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass
from datetime import datetime
from pathlib import Path

from radcarve.export import formats
from radcarve.export.dicom.source import Source, derive_uid
from radcarve.imaging import loader
from radcarve.imaging.attributes import text
from radcarve.imaging.identity import pixel_digest
from radcarve.imaging.radiograph import Radiograph
from radcarve.language.vocabulary import Vocabulary
from radcarve.node.config import NodeConfig
from radcarve.node.spool import Fingerprint
from radcarve.report.audit_record import AuditRecord
from radcarve.report.frontals import Frontal, study_key, with_earlier
from radcarve.report.record import ModelInfo, ReportRecord
from radcarve.version import __version__


@dataclass(frozen=True)
class Draft:
    """All that the node keeps of one image's report."""

    files: dict[str, bytes]
    """The content of each result, by role."""
    record: AuditRecord
    frontal: Frontal


class Analyst:
    """Call `start` once, then for each image `open` and, unless it is a resend, `report` and `render`."""

    def __init__(self, config: NodeConfig) -> None:
        self._config, self._settings = config, config.results.export_settings()

    def start(self) -> ModelInfo:
        """Load the model."""
        self._info, self._vocabulary = self._load_model()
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

    def report(self) -> str | None:
        """Draft the report of the image that was opened last. Gives the hash that its study's frontals share."""
        self._report = self._draft(self._radiograph)
        key = study_key(self._report)
        # No reader has seen a shadow draft, so a live one must not refer to it.
        return key and derive_uid(key, self._config.shadow)

    def render(self, roles: Collection[str], earlier: Sequence[Frontal], received: datetime) -> Draft:
        """The results of that report, which warn where it disagrees with an `earlier` frontal of its study."""
        report = with_earlier(self._report, earlier)
        files = formats.render(report, self._radiograph, roles, self._settings)
        return Draft(files, AuditRecord.of_report(report, received), Frontal.of(report))

    def _load_model(self) -> tuple[ModelInfo, Vocabulary]:
        # Here, so that only the worker imports torch.
        from radcarve.api.model import load

        settings = self._config.model
        self._model = load(settings.path, settings.device, settings.precision)
        return self._model.info, self._model.vocabulary

    def _draft(self, radiograph: Radiograph) -> ReportRecord:
        return self._model.report_radiograph(radiograph)
