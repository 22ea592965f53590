"""Rendering in a child process. Building an SR is pure Python, so a thread would hold up the model."""

from collections.abc import Collection

from radcarve.api.outcome import as_rejection
from radcarve.errors import InputRejected
from radcarve.export import formats
from radcarve.export.settings import ExportSettings
from radcarve.imaging.radiograph import Radiograph
from radcarve.report.record import ReportRecord
from radcarve.util.child import Child, ChildLost, serve
from radcarve.util.privacy import silence_dicom_libraries
from radcarve.util.startup import importing

_SECONDS = 600
child = Child("radcarve.results.rendering")


def is_worth_it(files: int) -> bool:
    """Whether a run is long enough to repay starting the child."""
    return files >= 4


def render(
    report: ReportRecord, radiograph: Radiograph, outputs: Collection[str], settings: ExportSettings
) -> dict[str, bytes]:
    """Stands in for `formats.render`. Raises InputRejected."""
    try:
        answer = child.ask(dict(report), radiograph, outputs, settings, seconds=_SECONDS)
    except ChildLost:
        raise InputRejected("internal-error", "the process that renders outputs ended", failed=True) from None
    if isinstance(answer, InputRejected):
        raise answer
    return answer


def _answer(
    fields: dict, radiograph: Radiograph, outputs: Collection[str], settings: ExportSettings
) -> dict[str, bytes] | InputRejected:
    try:
        return formats.render(ReportRecord.model_construct(**fields), radiograph, outputs, settings)
    except Exception as error:
        return as_rejection(error)


if __name__ == "__main__":
    with importing():
        import radcarve.export.dicom.objects
        import radcarve.export.pictures.page  # noqa: F401
    silence_dicom_libraries()
    serve(_answer)
