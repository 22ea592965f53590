"""The models in an audit's sources: output folders, queue folders, and tables of findings or of reports."""

import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import count
from pathlib import Path

from radcarve.audit.drafts import file_stem, read_folder
from radcarve.audit.studies import KEYS, AuditedImage, AuditedStudy, Said, StudyIndex, gather, in_families
from radcarve.errors import RadCarveError
from radcarve.language.documents.findings import read_findings
from radcarve.language.documents.table import ReportText, TableReport, read_report_table
from radcarve.language.vocabulary import Vocabulary
from radcarve.report.audit_record import Refusal
from radcarve.report.findings_table import THRESHOLD, holds_reports, read_findings_table
from radcarve.report.record import ModelInfo
from radcarve.scoring.wording import plural
from radcarve.util.progress import track
from radcarve.util.tables import Row

MOST_MODELS = 8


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


def _models_in(folder: Path, vocabulary: Vocabulary) -> list[AuditedModel]:
    """Two models that drafted mostly the same images are compared. One that took over from another continues it."""
    notes: list[str] = []
    drafts: dict[object, list[AuditedImage]] = {}
    refusals: list[AuditedImage] = []
    for result in track(read_folder(folder, vocabulary, notes), f"Reading {folder.resolve().name}"):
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


def _from_table(path: Path, vocabulary: Vocabulary, prefix: str, thresholds: Mapping[str, float]) -> AuditedModel:
    model = AuditedModel(path, [], is_table=not holds_reports(path))

    def add(keys: dict[str, str], findings: dict[str, Said], problem: str | None, text: str = "") -> None:
        study = (keys.get("study uid"), keys.get("accession")) if keys.keys() & {"study uid", "accession"} else object()
        refusal = Refusal(reason=problem, failed=True) if problem else None
        model.results.append(AuditedImage(study, keys, findings, refusal=refusal, text=text))

    if not model.is_table:
        for report in track(read_report_table(path, prefix, notes=model.notes), f"Reading {path.name}"):
            findings, _, _, problem = read_text_findings(report, vocabulary)
            for keys in keys_of(report.row, report.accessions):
                add(keys, findings, problem and "unusable text", whole_text(report))
        return model
    table = read_findings_table(path, vocabulary)
    model.is_long, blanks = table.is_long, 0
    limits = {name: thresholds.get(name, thresholds.get(vocabulary.family_of(name), THRESHOLD)) for name in table.names}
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
            return replace(
                result,
                study=known.study,
                keys={**result.keys, **known.keys},
                exam=known.exam,
                date=known.date,
                stored=known.stored,
                original=known.original,
            )
    return result


def _same_image(ours: Mapping[str, str], theirs: Mapping[str, str]) -> bool:
    shared = ours.keys() & theirs.keys() & {"sop uid", "image"}
    return any(file_stem(ours[column]) == file_stem(theirs[column]) for column in shared)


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
