"""What the SDK's `DICOMTextSRWriterOperator` needs in order to write a report."""

from typing import Any

from radcarve.export.dicom.source import Source, can_refer_to
from radcarve.export.text import draft_text
from radcarve.imaging.radiograph import Radiograph
from radcarve.report.record import ReportRecord


def text(report: ReportRecord) -> str:
    """The whole draft in Latin-1. `report.text` lacks the warnings, and may be empty, at which that writer raises."""
    lines = draft_text(report).replace("–", "-").splitlines()
    return "\r\n".join(lines).encode("latin-1", "replace").decode("latin-1")


def series_list(radiograph: Radiograph) -> list[Any]:
    """A `study_selected_series_list` of this image alone; empty when there is no DICOM instance to refer to.

    The selector's own list will not do. It comes once, and that writer would file every text under its last study.
    """
    from monai.deploy.core.domain.dicom_series import DICOMSeries
    from monai.deploy.core.domain.dicom_series_selection import SelectedSeries, StudySelectedSeries
    from monai.deploy.core.domain.dicom_study import DICOMStudy

    if not can_refer_to(radiograph.header):
        return []
    # With the patient and study as our own results have them, since that writer raises on a malformed value.
    source = Source.of(radiograph.header)
    instance = source.evidence()
    source.stamp(instance)
    study, series = DICOMStudy(source.study_uid), DICOMSeries(source.series_uid)
    series.add_sop_instance(instance)
    study.add_series(series)
    selected = StudySelectedSeries(study)
    selected.add_selected_series(SelectedSeries("", series))
    return [selected]
