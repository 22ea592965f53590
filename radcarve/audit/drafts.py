"""The drafts and refusals in an output folder or a queue folder."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from functools import cache
from pathlib import Path, PurePath
from typing import TypeVar

from pydantic import ValidationError
from pydicom import Dataset

import radcarve
from radcarve.audit.studies import KEYS, AuditedImage, Said, in_families
from radcarve.errors import InputRejected, RadCarveError
from radcarve.export.formats import FILE_NAMES, NOT_ANALYSED, RESULT_FOLDER, SUMMARY
from radcarve.imaging.exam import Exam
from radcarve.imaging.loader import load_header
from radcarve.language.vocabulary import Vocabulary
from radcarve.report.audit_record import AuditRecord
from radcarve.report.record import ReportRecord
from radcarve.results.store import StoredResult
from radcarve.results.summary import Entry, Summary
from radcarve.util.keys import without_extension
from radcarve.util.record import explain
from radcarve.util.tables import read_rows

RECORDS, DAY = "records", "[0-9]???-??-??"
_REPORT = FILE_NAMES["json"]
_COPIED = ("StudyInstanceUID", "AccessionNumber", "StudyDate", "PatientSex", "PatientBirthDate")
"""The attributes that a DICOM result has from its image."""
_STARTER = "radcarve-starter"

_T = TypeVar("_T")
_Stored = TypeVar("_Stored", ReportRecord, AuditRecord)


def read_folder(folder: Path, vocabulary: Vocabulary, notes: list[str]) -> Iterator[AuditedImage]:
    """Every result in the folder, the oldest first. `notes` gets what a reader of the audit should know of it."""
    return _from_output(folder, vocabulary, notes) if (folder / SUMMARY).is_file() else _from_queue(folder, vocabulary)


def read_stored(path: Path, kind: type[_Stored]) -> _Stored | None:
    """A draft's report.json, or a node's record. None when it is gone, as a running node's may be."""
    try:
        return kind.model_validate_json(path.read_bytes())
    except FileNotFoundError:
        return None
    except OSError as error:
        raise RadCarveError(f"cannot read {path}: {error.strerror}") from None
    except ValidationError as error:
        name = "report" if kind is ReportRecord else "record"
        raise RadCarveError(f"{path} is not a {name} that this version can read: {explain(error)}") from None


def beside(stored: Path, *roles: str) -> Path | None:
    """The first of these files that a report.json has beside it."""
    paths = (stored.with_name(stored.name.replace(_REPORT, FILE_NAMES[role])) for role in roles)
    return next(filter(Path.is_file, paths), None)


def record_files(queue: Path, since: date = date.min) -> Iterator[Path]:
    """A node's records, `records/YYYY-MM-DD/JOB.json`, by the day on which their images were received."""
    try:
        for day in sorted(each for each in _listed(queue / RECORDS, DAY) if each.name >= since.isoformat()):
            yield from sorted(_listed(day, "[!.]*.json"))
    except OSError as error:
        raise RadCarveError(f"cannot read {error.filename}: {error.strerror}") from None


def _listed(folder: Path, pattern: str) -> list[Path]:
    """Unlike `glob`, this does not take a folder that may not be read for an empty one."""
    with suppress(FileNotFoundError):
        return [path for path in folder.iterdir() if path.match(pattern)]
    return []


def _from_queue(folder: Path, vocabulary: Vocabulary) -> Iterator[AuditedImage]:
    # The record of a draft in shadow mode has its report's name. A report may outlive it, or have none.
    shadow = {path.name.removesuffix(f".{_REPORT}"): path for path in sorted(folder.glob(f"shadow/*.{_REPORT}"))}
    recorded = list(record_files(folder))
    if not shadow and not recorded:
        if (folder / "queue.sqlite3").exists():
            raise RadCarveError(f"the node has kept no record in {folder} yet; see that queue.record_days is not 0")
        raise RadCarveError(
            f"{folder} is neither an output folder of `radcarve report` nor a node's queue folder that you may read"
        )
    for job in sorted(shadow.keys() - {path.stem for path in recorded}):
        if record := _record_of(shadow[job]):
            yield _result(record, vocabulary, stored=shadow[job])
    for path in recorded:
        if record := read_stored(path, AuditRecord):
            yield _result(record, vocabulary, stored=shadow.get(path.stem))


def _from_output(folder: Path, vocabulary: Vocabulary, notes: list[str]) -> Iterator[AuditedImage]:
    summary, name = Summary.read(folder), folder.resolve().name
    reported = {
        folder / Path(next(iter(entry.outputs.values()))).parent / _REPORT: entry
        for entry in summary.inputs
        if entry.status == "reported" and entry.outputs
    }
    if lacking := sum(not path.is_file() for path in reported):
        raise RadCarveError(
            f"{lacking} of the results in {folder} have no {_REPORT}; run `radcarve report` again with --formats json"
        )
    if not summary.complete:
        notes.append(f"The last run into {name} did not finish, so some of its images are missing.")
    found = (path for path in folder.glob(f"*/{_REPORT}") if RESULT_FOLDER.fullmatch(path.parent.name))
    if earlier := sorted((path for path in found if path not in reported), key=lambda path: path.stat().st_mtime):
        notes.append(f"{name} holds drafts from several runs, but the refusals of the last run alone.")
    for path in (*earlier, *reported):
        named = reported.get(path) or StoredResult.read(path.parent)
        original = Path(named.root if isinstance(named, Entry) else "", named.source) if named else None
        if record := _record_of(path):
            yield _result(record, vocabulary, named.source if named else None, path, original)
    for entry in summary.inputs:
        if entry.status != "reported" and (refusal := entry.record or _refusal_of(entry, folder)):
            yield _result(refusal, vocabulary, entry.source)


def _record_of(path: Path) -> AuditRecord | None:
    report = read_stored(path, ReportRecord)
    if report and report.image.study_uid and report.exam == Exam():
        # A report that was stored without these facts has them in the DICOM results beside it.
        view = "AP" if any(notice.code == "ap-view" for notice in report.warnings) else None
        exam = Exam.of(_copied(beside(path, "narrative", "sr", "sc"))).model_copy(update={"view": view, "study": None})
        report = report.model_copy(update={"exam": exam})
    return AuditRecord.of_report(report) if report else None


def _refusal_of(entry: Entry, folder: Path) -> AuditRecord | None:
    """The refusal in a summary that has no record of it."""
    document = (entry.outputs or {}).get(NOT_ANALYSED)
    rejection = InputRejected(entry.reason or entry.status, "", entry.status == "failed")
    record = AuditRecord.of_refusal(_copied(folder / document if document else None), rejection, None)
    return record and record.model_copy(update={"exam": record.exam.model_copy(update={"study": None})})


def _copied(result: Path | None) -> Dataset | None:
    header = result and load_header(result)
    return Dataset({header[name].tag: header[name] for name in _COPIED if name in header}) if header else None


def _result(
    record: AuditRecord,
    vocabulary: Vocabulary,
    file: str | None = None,
    stored: Path | None = None,
    original: Path | None = None,
) -> AuditedImage:
    exam, model = record.exam, record.model and _shared(record.model)
    keys = dict(zip(KEYS, (record.image, record.study_uid, exam.accession, file), strict=True))
    # A record that was stored without its study's key is told apart by all that it has of the patient.
    known_by = (record.study_uid, exam.accession, exam.sex, exam.age) if record.study_uid or exam.accession else None
    findings = (
        (name, Said(each.status, each.side, _sentence(each.status, each.sentence), each.probability))
        for name, each in record.findings.items()
    )
    is_starter = model and model.name == _STARTER and not model.findings_from
    return AuditedImage(
        study=exam.study or known_by or record.image or object(),
        keys={column: key for column, key in keys.items() if key},
        findings=in_families(findings, vocabulary),
        exam=_shared(Exam.model_construct(sex=exam.sex, age=exam.age, view=exam.view, device=exam.device)),
        date=exam.date or (record.received.date() if record.received else None),
        model=model,
        site=record.site,
        refusal=record.refusal,
        needs_review=record.needs_review,
        unfamiliarity=record.unfamiliarity,
        trained_on=bool(record.trained_on or (is_starter and file and _public_name(file) in _starter_images())),
        stored=stored,
        original=original,
    )


def _sentence(status: str, sentence: str | None) -> str | None:
    """A stored record may cite "The left lung is clear." for an opacity that it leaves undecided."""
    return sys.intern(sentence) if sentence and status != "undecided" else None


@cache
def _shared(record: _T) -> _T:
    """The first record that equalled this one, so that 50,000 results do not each hold a copy."""
    return record


@cache
def _starter_images() -> frozenset[str]:
    """The names of the public images that trained the starter or set its thresholds, but for those like `030`."""
    lists = Path(radcarve.__file__).with_name("starter_splits").glob("*.csv")
    rows = (row for path in lists for row in read_rows(path, {"image": (), "split": ()}, ["image"]))
    return frozenset(name for row in rows if row["split"] != "test" and len(name := _public_name(row["image"])) > 8)


def _public_name(file: str) -> str:
    """Open-i's images are published both with and without "CXR" before their names."""
    return file_stem(file).removeprefix("cxr")


def file_stem(file: str) -> str:
    return without_extension(PurePath(file.replace("\\", "/")).name).casefold()
