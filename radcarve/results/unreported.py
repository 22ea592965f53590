"""The "not analysed" SR of a file that got no report, for a workflow that passes on DICOM and ignores exit codes."""

import logging
from collections.abc import Collection
from dataclasses import asdict
from pathlib import Path

from pydicom import Dataset

from radcarve.errors import InputRejected
from radcarve.export.dicom.source import Source
from radcarve.export.formats import FILE_NAMES, render_not_analysed
from radcarve.export.settings import ExportSettings
from radcarve.imaging.attributes import identifier
from radcarve.report.record import ModelInfo
from radcarve.results.layout import EXPLAINED_SKIPS
from radcarve.results.results import short_hash
from radcarve.util.files import write_atomically
from radcarve.version import __version__

_log = logging.getLogger(__name__)


def write_not_analysed(
    header: Dataset | None,
    rejection: InputRejected,
    model: ModelInfo,
    output: Path,
    outputs: Collection[str],
    settings: ExportSettings,
) -> dict[str, str] | None:
    """The summary entry's outputs: the SR, and the same news as text, FHIR or HL7 if those are among `outputs`.

    None for an ordinary skip, and for a file with no study to put the SR in.
    """
    if not rejection.failed and rejection.reason not in EXPLAINED_SKIPS:
        return None
    if header is None or not (identifier(header, "SOPInstanceUID") and identifier(header, "StudyInstanceUID")):
        return None
    try:
        files = render_not_analysed(header, rejection, model, outputs, settings)
        about = (asdict(Source.of(header)), str(rejection), model.model_dump(), __version__, settings.model_dump())
        paths = {name: f"{short_hash(*about)}/{FILE_NAMES[name]}" for name in files}
        for name, content in files.items():
            write_atomically(output / paths[name], content)
    except Exception as error:
        # Not the error's message, which may quote the file.
        _log.error('cannot write the "not analysed" SR: %s', getattr(error, "strerror", None) or type(error).__name__)
        return None
    return paths
