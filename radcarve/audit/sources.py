"""The models in an audit's sources: output folders, queue folders, and tables of findings or of reports."""

import json
import sys
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache
from itertools import count
from pathlib import Path, PurePath
from typing import Any, TypeVar

from pydantic import ValidationError
from pydicom import Dataset

import radcarve
from radcarve.audit.record_store import RecordStore
from radcarve.audit.studies import KEYS, AuditedImage, AuditedStudy, Said, StudyIndex, gather, in_families
from radcarve.errors import InputRejected, RadCarveError
from radcarve.export.formats import FILE_NAMES, NOT_ANALYSED
from radcarve.imaging.exam import Exam
from radcarve.imaging.loader import load_header
from radcarve.language.documents.findings import read_findings
from radcarve.language.documents.table import ReportText, TableReport, read_report_table
from radcarve.language.vocabulary import Vocabulary
from radcarve.report.audit_record import AuditRecord, Refusal
from radcarve.report.findings_table import holds_reports, read_findings_table
from radcarve.report.record import ModelInfo, ReportRecord
from radcarve.results.summary import RESULT_FOLDER, SUMMARY, Entry, Summary
from radcarve.scoring.wording import plural
from radcarve.util.keys import without_extension
from radcarve.util.progress import track
from radcarve.util.record import explain
from radcarve.util.tables import Row, read_rows

MOST_MODELS = 8
_REPORT = FILE_NAMES["json"]
_COPIED = ("StudyInstanceUID", "AccessionNumber", "StudyDate", "PatientSex", "PatientBirthDate")
"""The attributes that a DICOM result has from its image."""
_STARTER = "radcarve-starter"

_T = TypeVar("_T")


@dataclass(eq=False)
class AuditedModel:
    """All the results of one model, or of its successive versions."""

    source: Path
    results: list[AuditedImage]
    notes: list[str] = field(default_factory=list)
    """What a reader of the audit should know of them."""
    name: str = ""
    is_table: bool = False
    """It is a findings table."""
    is_long: bool = False
    """It is a table that may leave out the images on which nothing was detected."""
    studies: list[AuditedStudy] = field(default_factory=list)

    @property
    def is_free_text(self) -> bool:
        """Whether it may state any finding: it has no list of those that it scores, and so leaves none undecided."""
        said = (each for result in self.results for each in result.findings.values())
        return not self.is_table and all(each.probability is None and each.status != "undecided" for each in said)

    @property
    def versions(self) -> set[tuple[ModelInfo | None, str | None]]:
        """Each model file that drafted, with the site's choices under which it did."""
        return {(each.model, each.site) for each in self.results if not each.refusal}


def read_sources(
    paths: Sequence[Path], vocabulary: Vocabulary, prefix: str, thresholds: Mapping[str, float]
) -> list[AuditedModel]:
    """Each model, with its studies and a name of its own. One model's results in several folders are put together."""
    paths = list({path.resolve(): path for path in paths}.values())
    if missing := [path for path in paths if not path.exists()]:
        raise RadCarveError(f"{missing[0]} does not exist")
    models: list[AuditedModel] = []
    for path in filter(Path.is_dir, paths):
        earlier = list(models)
        for model in _models_in(path, vocabulary):
            if same := next((each for each in earlier if each.versions & model.versions), None):
                same.results += model.results
                same.notes += model.notes
            else:
                models.append(model)
    for model in models:
        model.studies = gather(_latest(model))
    if tables := [path for path in paths if not path.is_dir()]:
        drafted = [StudyIndex(model.studies, prefix) for model in models]
        for path in tables:
            model = _from_table(path, vocabulary, prefix, thresholds)
            model.studies = gather(_placed(result, drafted) for result in model.results)
            model.results = [result for study in model.studies for result in study.results]
            models.append(model)
    if len(models) > MOST_MODELS:
        raise RadCarveError(f"the sources hold {len(models)} models, and an audit compares at most {MOST_MODELS}")
    models.sort(key=lambda model: paths.index(model.source))
    _give_names(models)
    return models


def keys_of(row: Row, accessions: Sequence[str] = ()) -> list[dict[str, str]]:
    """A row's keys, once for each of its accession numbers."""
    keys = {column: row[column] for column in KEYS if row[column]}
    return [keys | {"accession": each} for each in accessions] or [keys]


def read_text_findings(report: TableReport, vocabulary: Vocabulary) -> tuple[dict[str, Said], int, int, str | None]:
    """A report's findings by family, its words, those that were understood, and why it cannot be used."""
    return ({}, 0, 0, report.problem) if report.problem else _read_text(report.text, vocabulary)


@lru_cache(maxsize=4096)
def _read_text(text: ReportText, vocabulary: Vocabulary) -> tuple[dict[str, Said], int, int, str | None]:
    """Normal reports are often a template, word for word."""
    read = read_findings(text, vocabulary)
    findings = {name: Said(each.status, each.side, sys.intern(each.sentence)) for name, each in read.families.items()}
    return findings, read.words, read.understood_words, read.problem


def read_stored(path: Path) -> ReportRecord:
    """A draft's report.json."""
    try:
        return ReportRecord.model_validate_json(path.read_bytes())
    except OSError as error:
        raise RadCarveError(f"cannot read {path}: {error.strerror}") from None
    except ValidationError as error:
        raise RadCarveError(f"{path} is not a report that this version can read: {explain(error)}") from None


def _models_in(folder: Path, vocabulary: Vocabulary) -> list[AuditedModel]:
    """Two models that drafted mostly the same images are compared. One that took over from another continues it."""
    notes: list[str] = []
    records = _from_output(folder, notes) if (folder / SUMMARY).is_file() else _from_queue(folder)
    drafts: dict[object, list[AuditedImage]] = {}
    refusals = []
    for record, fields in track(records, f"Reading {folder.resolve().name}"):
        result = _result(record, vocabulary, **fields)
        (refusals if result.refusal else drafts.setdefault((result.model, result.site), [])).append(result)
    models: list[AuditedModel] = []
    for own in drafts.values():
        if earlier := next((model for model in models if not _overlap(model.results, own)), None):
            earlier.results += own
        else:
            models.append(AuditedModel(folder, own, list(notes)))
    models = models or [AuditedModel(folder, [], notes)]
    owners = {info: model for model in models for info, _ in model.versions}
    for refusal in refusals:
        owners.get(refusal.model, models[-1]).results.append(refusal)
    return models


def _overlap(first: Sequence[AuditedImage], second: Sequence[AuditedImage]) -> bool:
    ours, theirs = ({each.study for each in own} for own in (first, second))
    return 2 * len(ours & theirs) >= min(len(ours), len(theirs))


def _latest(model: AuditedModel) -> list[AuditedImage]:
    """An image that was drafted again, as on going live or under its right patient, counts as its last draft."""
    latest = {(each.keys.get("sop uid", at), not each.refusal): each for at, each in enumerate(model.results)}
    if repeats := sum(not each.refusal for each in model.results) - sum(drafted for _, drafted in latest):
        model.notes.append(f"Left out: {plural(repeats, 'earlier draft')} of images that were drafted again.")
    return list(latest.values())


_Found = Iterator[tuple[AuditRecord, dict[str, Any]]]
"""Each record, with what its folder adds: the arguments of `_result`."""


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
        return Path(json.loads((result / ".result.json").read_bytes())["source"])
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
    return _stem(file).removeprefix("cxr")


def _stem(file: str) -> str:
    return without_extension(PurePath(file.replace("\\", "/")).name).casefold()


def _from_table(path: Path, vocabulary: Vocabulary, prefix: str, thresholds: Mapping[str, float]) -> AuditedModel:
    model = AuditedModel(path, [], is_table=not holds_reports(path))

    def add(keys: dict[str, str], findings: dict[str, Said], problem: str | None, text: str = "") -> None:
        study = (keys.get("study uid"), keys.get("accession")) if keys.keys() & {"study uid", "accession"} else object()
        refusal = Refusal(reason=problem, failed=True) if problem else None
        model.results.append(AuditedImage(study, keys, findings, refusal=refusal, text=text))

    if not model.is_table:
        for report in track(read_report_table(path, prefix), f"Reading {path.name}"):
            findings, _, _, problem = read_text_findings(report, vocabulary)
            for keys in keys_of(report.row, report.accessions):
                add(keys, findings, problem and "unusable text", whole_text(report))
        return model
    table = read_findings_table(path, vocabulary)
    model.is_long, blanks = table.is_long, 0
    limits = {name: thresholds.get(name, thresholds.get(vocabulary.family_of(name))) for name in table.names}
    limits = {name: limit for name, limit in limits.items() if limit}
    for image in table.images:
        listed = table.findings(image, limits)
        blanks += len(table.names) - len(listed) if listed else 0
        said = ((n, Said(f.status or "undecided", f.side, None, f.probability, f.boxes)) for n, f in listed.items())
        add(keys_of(image.row)[0], in_families(said, vocabulary), None if listed else "empty row")
    model.notes += table.left_out(path.name)
    if blanks:
        model.notes.append(f"{path.name} has {plural(blanks, 'empty cell')}, counted as findings not stated.")
    return model


def whole_text(report: TableReport) -> str:
    """A report as its reviewer is shown it."""
    text = report.text
    parts = (text.findings, text.impression and f"Impression: {text.impression}", text.report)
    return "\n".join(filter(None, parts))


def _placed(result: AuditedImage, drafted: Sequence[StudyIndex]) -> AuditedImage:
    """A table's row takes what a folder knows of its study: its other keys, its date, its exam and its image."""
    for index in drafted:
        with suppress(ValueError):
            study = index.find(result.keys, uid_is_shared="accession" in result.keys)
            known = next((each for each in study.drafts if _same_image(each.keys, result.keys)), study.lead)
            files = {"original": known.original, "stored": known.stored}
            keys = {**result.keys, **known.keys}
            return replace(result, study=known.study, keys=keys, exam=known.exam, date=known.date, **files)
    return result


def _same_image(ours: Mapping[str, str], theirs: Mapping[str, str]) -> bool:
    shared = ours.keys() & theirs.keys() & {"sop uid", "image"}
    return any(_stem(ours[column]) == _stem(theirs[column]) for column in shared)


def _give_names(models: Sequence[AuditedModel]) -> None:
    """Each source's own name. Where two share it, the folder above or the model's name tells them apart."""
    names = [each.source.resolve().name if each.source.is_dir() else each.source.stem for each in models]
    taken, sources = Counter(names), Counter(model.source for model in models)
    for model, name in zip(models, names, strict=True):
        info = next((each.model for each in reversed(model.results) if each.model), None)
        if sources[model.source] > 1 and info:
            name = f"{info.name} {info.version}"
        elif taken[name] > 1:
            name = f"{model.source.resolve().parent.name}/{model.source.resolve().name}"
        used = {each.name for each in models}
        model.name = next(each for at in count(1) if (each := name if at == 1 else f"{name} ({at})") not in used)
