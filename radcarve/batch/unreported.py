"""The "not analysed" SR of a file that got no report, for a workflow that passes on DICOM and ignores exit codes."""

import logging
from pathlib import Path

from pydicom import Dataset

from radcarve.batch.layout import EXPLAINED_SKIPS, FILE_NAMES, NOT_ANALYSED
from radcarve.batch.results import short_hash
from radcarve.errors import InputRejected
from radcarve.export import dicom
from radcarve.export.settings import ExportSettings
from radcarve.files import write_atomically
from radcarve.imaging.attributes import identifier
from radcarve.reporting.report import ModelInfo

_log = logging.getLogger(__name__)


def write_not_analysed(
    header: Dataset | None, rejection: InputRejected, model: ModelInfo, output: Path, settings: ExportSettings
) -> dict[str, str] | None:
    """The summary entry's outputs. None for an ordinary skip, and for a file with no study to put the SR in."""
    if not rejection.failed and rejection.reason not in EXPLAINED_SKIPS:
        return None
    if header is None or not (identifier(header, "SOPInstanceUID") and identifier(header, "StudyInstanceUID")):
        return None
    try:
        document = dicom.not_analysed(header, rejection, model, settings)
        name = f"{short_hash(document.SOPInstanceUID)}/{FILE_NAMES[NOT_ANALYSED]}"
        write_atomically(output / name, dicom.encode(document))
    except Exception as error:
        # Not the error's message, which may quote the file.
        _log.error('cannot write the "not analysed" SR: %s', getattr(error, "strerror", None) or type(error).__name__)
        return None
    return {NOT_ANALYSED: name}
