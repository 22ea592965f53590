"""The table of output formats, and the making of each one's file.

A format's module is imported when it is asked for, since most bring a library and `--help` needs only the table.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING

from radcarve.errors import InputRejected, RadCarveError

if TYPE_CHECKING:
    from pydicom import Dataset

    from radcarve.export.messages.message import Message
    from radcarve.export.settings import ExportSettings
    from radcarve.imaging.radiograph import Radiograph
    from radcarve.report.record import ModelInfo, ReportRecord

SUMMARY, INDEX, INDEX_CACHE, RESULT_NOTE = "summary.json", "index.html", ".index.json", ".result.json"
"""An output folder's account of its last run, its list of drafts, and the hidden note in each result's folder."""
RESULT_FOLDER = re.compile(r"[0-9a-f]{20}")
NOT_ANALYSED = "not_analysed"
"""The SR that is written in place of a report, to say why an image has none."""
FILE_NAMES = {
    "json": "report.json",
    "sr": "regions.dcm",
    "narrative": "narrative.dcm",
    "sc": "overlay.dcm",
    "html": "report.html",
    "png": "overlay.png",
    "txt": "report.txt",
    "fhir": "report.fhir.json",
    "hl7": "report.hl7",
    NOT_ANALYSED: "not-analysed.dcm",
}
"""Every format, with the name of its file."""
DEFAULT_FORMATS = ("json", "sr", "narrative", "sc", "html", "png")
MESSAGES = ("txt", "fhir", "hl7")
"""The formats for reporting systems and health records."""


def outputs_for(formats: Iterable[str] | str) -> tuple[str, ...]:
    """The outputs that a list of formats asks for. "sr" means both SR documents."""
    names = formats.split(",") if isinstance(formats, str) else formats
    wanted = {name.strip().lower().replace("-", "_") for name in names} - {""}
    if not wanted or not wanted <= set(FILE_NAMES):
        problem = f"unknown format {min(wanted - set(FILE_NAMES))!r}" if wanted else "no format is given"
        raise RadCarveError(f"{problem}; the formats are {', '.join(FILE_NAMES)}")
    return tuple(name for name in FILE_NAMES if name in wanted or (name == "narrative" and "sr" in wanted))


def render(
    report: ReportRecord, radiograph: Radiograph, outputs: Collection[str], settings: ExportSettings
) -> dict[str, bytes]:
    """The content of each of `outputs`, less the DICOM ones when there is no DICOM instance to refer to."""
    from radcarve.export.messages.message import Message
    from radcarve.export.pictures.overlay import Film, encode_png
    from radcarve.export.settings import ROLES

    film = Film(report, radiograph)
    files = {}
    if "json" in outputs:
        files["json"] = f"{report.model_dump_json(indent=2)}\n".encode()
    if roles := [role for role in ROLES if role in outputs]:
        from radcarve.export.dicom import objects as dicom

        for role, dataset in dicom.result_datasets(report, radiograph, settings, roles, film).items():
            files[role] = dicom.encode(dataset)
    if "html" in outputs:
        from radcarve.export.pictures.page import render_page

        files["html"] = render_page(film).encode()
    if "png" in outputs:
        files["png"] = encode_png(film.overlay)
    if any(name in outputs for name in MESSAGES):
        files |= _messages(Message.of(report, radiograph.header), outputs)
    return files


def render_not_analysed(
    header: Dataset, rejection: InputRejected, model: ModelInfo, outputs: Collection[str], settings: ExportSettings
) -> dict[str, bytes]:
    """Why an image has no report, in those of `outputs` that can say so: "not_analysed", which is an SR, and MESSAGES.

    Raises:
        ValueError: The SR is asked for, and the header has no SOPInstanceUID.
    """
    from radcarve.export.messages.message import Message

    files = {}
    if NOT_ANALYSED in outputs:
        from radcarve.export.dicom import objects as dicom

        files[NOT_ANALYSED] = dicom.encode(dicom.not_analysed(header, rejection, model, settings))
    return files | _messages(Message.of_refusal(header, rejection, model), outputs)


def _messages(message: Message, outputs: Collection[str]) -> dict[str, bytes]:
    files = {}
    if "txt" in outputs:
        files["txt"] = message.as_text().encode()
    if "fhir" in outputs:
        from radcarve.export.messages import fhir

        files["fhir"] = fhir.encode(message)
    if "hl7" in outputs:
        from radcarve.export.messages import hl7

        files["hl7"] = hl7.encode(message)
    return files
