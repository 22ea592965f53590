"""The records of an output folder or of a node's queue folder."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError
from pydicom import Dataset

from radcarve.audit.record_store import RecordStore
from radcarve.errors import InputRejected, RadCarveError
from radcarve.export.formats import FILE_NAMES, NOT_ANALYSED
from radcarve.imaging.exam import Exam
from radcarve.imaging.loader import load_header
from radcarve.language.vocabulary import Vocabulary
from radcarve.report.audit_record import AuditRecord
from radcarve.report.record import ReportRecord
from radcarve.results.summary import RESULT_FOLDER, SUMMARY, Entry, Summary
from radcarve.util.record import explain

_REPORT = FILE_NAMES["json"]
_COPIED = ("StudyInstanceUID", "AccessionNumber", "StudyDate", "PatientSex", "PatientBirthDate")
"""The attributes that a DICOM result has from its image."""


@dataclass(frozen=True)
class Result:
    record: AuditRecord
    file: str | None = None
    """The input that it is about, where a summary names it."""


def read_results(folder: Path, vocabulary: Vocabulary, notes: list[str]) -> list[Result]:
    """Every result in the folder, the oldest first. `notes` gets what a reader of the audit should know of it."""
    if (folder / SUMMARY).is_file():
        return list(_from_output(folder, vocabulary, notes))
    store = RecordStore(folder)
    # A node of release 0.1.0 kept no records, but it kept what it drafted in shadow mode.
    shadow = [_from_report(path, vocabulary) for path in sorted(folder.glob(f"shadow/*.{_REPORT}"))]
    if records := [*shadow, *store.read()]:
        return list(map(Result, records))
    if (folder / "queue.sqlite3").exists():
        raise RadCarveError(f"the node has kept no record in {folder} yet; see that queue.record_days is not 0")
    problem = "is neither an output folder of `radcarve report` nor a node's queue folder that you may read"
    raise RadCarveError(f"{folder} {problem if folder.exists() else 'does not exist'}")


def _from_output(folder: Path, vocabulary: Vocabulary, notes: list[str]) -> Iterator[Result]:
    summary = Summary.read(folder)
    reported = {
        folder / Path(next(iter(entry.outputs.values()))).parent / _REPORT: entry.source
        for entry in summary.inputs
        if entry.status == "reported" and entry.outputs
    }
    if lacking := sum(not path.is_file() for path in reported):
        raise RadCarveError(
            f"{lacking} of the results in {folder} have no {_REPORT}; run `radcarve report` again with --formats json"
        )
    if not summary.complete:
        notes.append(f"The last run into {folder.resolve().name} did not finish, so some of its images are missing.")
    found = (path for path in folder.glob(f"*/{_REPORT}") if RESULT_FOLDER.fullmatch(path.parent.name))
    if earlier := sorted((path for path in found if path not in reported), key=lambda path: path.stat().st_mtime):
        notes.append(f"{folder.resolve().name} holds drafts from several runs, but the refusals of the last run alone.")
    for path in (*earlier, *reported):
        yield Result(_from_report(path, vocabulary), reported.get(path))
    for entry in summary.inputs:
        if entry.status != "reported" and (record := entry.record or _from_entry(entry, folder)):
            yield Result(record, entry.source)


def _from_report(path: Path, vocabulary: Vocabulary) -> AuditRecord:
    try:
        report = ReportRecord.model_validate_json(path.read_bytes())
    except OSError as error:
        raise RadCarveError(f"cannot read {path}: {error.strerror}") from None
    except ValidationError as error:
        raise RadCarveError(f"{path} is not a report that this version can read: {explain(error)}") from None
    if report.image.study_uid and report.exam == Exam():
        # Release 0.1.0 wrote those facts only into the DICOM results.
        names = (path.name.replace(_REPORT, FILE_NAMES[role]) for role in ("narrative", "sr", "sc"))
        exam = Exam.of(next(filter(None, (_copied(path.with_name(name)) for name in names)), None))
        is_ap = any(notice.code == "ap-view" for notice in report.warnings)
        report = report.model_copy(update={"exam": exam.model_copy(update={"view": "AP" if is_ap else None})})
    return AuditRecord.of_report(report)


def _from_entry(entry: Entry, folder: Path) -> AuditRecord | None:
    """The refusal in a summary that has no record of it."""
    document = (entry.outputs or {}).get(NOT_ANALYSED)
    rejection = InputRejected(entry.reason or entry.status, "", entry.status == "failed")
    return AuditRecord.of_refusal(_copied(folder / document) if document else None, rejection, None)


def _copied(path: Path) -> Dataset | None:
    header = load_header(path)
    return (
        Dataset({header[keyword].tag: header[keyword] for keyword in _COPIED if keyword in header}) if header else None
    )
