"""The output files of one report. A format's module is imported when it is asked for, since most bring a library."""

from collections.abc import Collection

from pydicom import Dataset

from radcarve.errors import InputRejected
from radcarve.export.messages.message import Message
from radcarve.export.pictures.overlay import Film, draw_overlay, encode_png
from radcarve.export.settings import ROLES, ExportSettings
from radcarve.imaging.radiograph import Radiograph
from radcarve.report.record import ModelInfo, ReportRecord

MESSAGES = ("txt", "fhir", "hl7")
"""The formats for reporting systems and health records."""


def render(
    report: ReportRecord, radiograph: Radiograph, outputs: Collection[str], settings: ExportSettings
) -> dict[str, bytes]:
    """The content of each of `outputs`, less the DICOM ones when there is no DICOM instance to refer to."""
    film = Film(report, radiograph)
    overlay = draw_overlay(report, radiograph, film) if "png" in outputs or "sc" in outputs else None
    files = {}
    if "json" in outputs:
        files["json"] = f"{report.model_dump_json(indent=2)}\n".encode()
    if roles := [role for role in ROLES if role in outputs]:
        from radcarve.export.dicom import objects as dicom

        for role, dataset in dicom.result_datasets(report, radiograph, settings, roles, overlay).items():
            files[role] = dicom.encode(dataset)
    if "html" in outputs:
        from radcarve.export.pictures.page import render_page

        files["html"] = render_page(report, radiograph, film).encode()
    if overlay and "png" in outputs:
        files["png"] = encode_png(overlay)
    if any(name in outputs for name in MESSAGES):
        files |= _messages(Message.of(report, radiograph), outputs)
    return files


def render_not_analysed(
    header: Dataset, rejection: InputRejected, model: ModelInfo, outputs: Collection[str], settings: ExportSettings
) -> dict[str, bytes]:
    """Why an image has no report, in those of `outputs` that can say so: "not_analysed", which is an SR, and MESSAGES.

    Raises:
        ValueError: The SR is asked for, and the header has no SOPInstanceUID.
    """
    files = {}
    if "not_analysed" in outputs:
        from radcarve.export.dicom import objects as dicom

        files["not_analysed"] = dicom.encode(dicom.not_analysed(header, rejection, model, settings))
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
