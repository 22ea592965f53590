"""The drafts and refusals in an output folder or a queue folder."""

import json
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePath
from typing import Any, TypeVar

from pydantic import ValidationError
from pydicom import Dataset

import radcarve
from radcarve.audit.record_store import RecordStore
from radcarve.audit.studies import KEYS, AuditedImage, Said, in_families
from radcarve.errors import InputRejected, RadCarveError
from radcarve.export.formats import FILE_NAMES, NOT_ANALYSED, RESULT_FOLDER, RESULT_NOTE, SUMMARY
from radcarve.imaging.exam import Exam
from radcarve.imaging.loader import load_header
from radcarve.language.vocabulary import Vocabulary
from radcarve.report.audit_record import AuditRecord
from radcarve.report.record import ReportRecord
from radcarve.results.summary import Entry, Summary
from radcarve.util.keys import without_extension
from radcarve.util.record import explain
from radcarve.util.tables import read_rows

_REPORT = FILE_NAMES["json"]
_COPIED = ("StudyInstanceUID", "AccessionNumber", "StudyDate", "PatientSex", "PatientBirthDate")
"""The attributes that a DICOM result has from its image."""
_STARTER = "radcarve-starter"

_T = TypeVar("_T")
_Found = Iterator[tuple[AuditRecord, dict[str, Any]]]
"""Each record, with what its folder adds: the arguments of `_result`."""


def read_folder(folder: Path, vocabulary: Vocabulary, notes: list[str]) -> Iterator[AuditedImage]:
    """Every result in the folder, the oldest first. `notes` gets what a reader of the audit should know of it."""
    records = _from_output(folder, notes) if (folder / SUMMARY).is_file() else _from_queue(folder)
    return (_result(record, vocabulary, **fields) for record, fields in records)


def read_stored(path: Path) -> ReportRecord:
    """A draft's report.json."""
    try:
        return ReportRecord.model_validate_json(path.read_bytes())
    except OSError as error:
        raise RadCarveError(f"cannot read {path}: {error.strerror}") from None
    except ValidationError as error:
        raise RadCarveError(f"{path} is not a report that this version can read: {explain(error)}") from None


def _from_queue(folder: Path) -> _Found:
    # The record of a draft in shadow mode has its report's name. A report may outlive it, or have none.
    shadow = {path.name.removesuffix(f".{_REPORT}"): path for path in sorted(folder.glob(f"shadow/*.{_REPORT}"))}
    store = RecordStore(folder)
    recorded = {path.stem for path in store.paths()}
    if not shadow and not recorded:
        if (folder / "queue.sqlite3").exists():
            raise RadCarveError(f"the node has kept no record in {folder} yet; see that queue.record_days is not 0")
        raise RadCarveError(
            f"{folder} is neither an output folder of `radcarve report` nor a node's queue folder that you may read"
        )
    yield from ((_record_of(path), {"stored": path}) for name, path in shadow.items() if name not in recorded)
    yield from ((record, {"stored": shadow.get(name)}) for name, record in store.named())


def _from_output(folder: Path, notes: list[str]) -> _Found:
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
        entry = reported.get(path)
        original = Path(entry.root, entry.source) if entry else _source_of(path.parent)
        yield (
            _record_of(path),
            {"stored": path, "original": original, "file": entry.source if entry else original and str(original)},
        )
    for other in summary.inputs:
        if other.status != "reported" and (refusal := other.record or _from_entry(other, folder)):
            yield refusal, {"file": other.source}


def _source_of(result: Path) -> Path | None:
    """The input file that a result's folder names, if it does."""
    with suppress(OSError, ValueError, LookupError):
        return Path(json.loads((result / RESULT_NOTE).read_bytes())["source"])
    return None


def _record_of(path: Path) -> AuditRecord:
    report = read_stored(path)
    if report.image.study_uid and report.exam == Exam():
        # A report that was stored without these facts has them in the DICOM results beside it.
        names = (path.name.replace(_REPORT, FILE_NAMES[role]) for role in ("narrative", "sr", "sc"))
        exam = Exam.of(next(filter(None, (_copied(path.with_name(name)) for name in names)), None))
        is_ap = any(notice.code == "ap-view" for notice in report.warnings)
        exam = exam.model_copy(update={"view": "AP" if is_ap else None, "study": None})
        report = report.model_copy(update={"exam": exam})
    return AuditRecord.of_report(report)


def _from_entry(entry: Entry, folder: Path) -> AuditRecord | None:
    """The refusal in a summary that has no record of it."""
    document = (entry.outputs or {}).get(NOT_ANALYSED)
    rejection = InputRejected(entry.reason or entry.status, "", entry.status == "failed")
    record = AuditRecord.of_refusal(_copied(folder / document) if document else None, rejection, None)
    return record and record.model_copy(update={"exam": record.exam.model_copy(update={"study": None})})


def _copied(path: Path) -> Dataset | None:
    header = load_header(path)
    return (
        Dataset({header[keyword].tag: header[keyword] for keyword in _COPIED if keyword in header}) if header else None
    )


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
    is_starters = bool(model and model.name == _STARTER and file and _public_name(file) in _starter_images())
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
        trained_on=bool(record.trained_on) or is_starters,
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
