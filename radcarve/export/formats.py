"""The output files of one report."""

from collections.abc import Collection

from radcarve.export import dicom
from radcarve.export.overlay import draw_overlay, encode_png
from radcarve.export.page import render_page
from radcarve.export.settings import ExportSettings
from radcarve.imaging.radiograph import Radiograph
from radcarve.reporting.report import Report


def render(
    report: Report, radiograph: Radiograph, outputs: Collection[str], settings: ExportSettings
) -> dict[str, bytes]:
    """The content of each of `outputs`, less the DICOM ones when there is no DICOM instance to refer to."""
    overlay = draw_overlay(report, radiograph) if "png" in outputs or "sc" in outputs else None
    files = {}
    if "json" in outputs:
        files["json"] = f"{report.model_dump_json(indent=2)}\n".encode()
    roles = [role for role in dicom.ROLES if role in outputs]
    for role, dataset in dicom.result_datasets(report, radiograph, settings, roles, overlay).items():
        files[role] = dicom.encode(dataset)
    if "html" in outputs:
        files["html"] = render_page(report, radiograph).encode()
    if overlay and "png" in outputs:
        files["png"] = encode_png(overlay)
    return files
