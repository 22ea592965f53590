"""What an audit reads: the signed reports, and the models in folders and in tables of findings or of reports."""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import count
from pathlib import Path

from radcarve.audit.drafts import file_stem, read_folder
from radcarve.audit.results import Uncertain
from radcarve.audit.studies import KEYS, UNSAID, AuditedImage, AuditedStudy, Said, StudyIndex, grouped, in_families
from radcarve.errors import RadCarveError
from radcarve.language.documents.findings import read_findings
from radcarve.language.documents.table import ReportText, read_report_table
from radcarve.language.vocabulary import Vocabulary
from radcarve.report.audit_record import Refusal
from radcarve.report.findings_table import (
    ABNORMAL,
    THRESHOLD,
    FindingsTable,
    TableImage,
    holds_reports,
    read_findings_table,
)
from radcarve.report.record import ModelInfo
from radcarve.safety.denials import NO_DISEASE
from radcarve.scoring.wording import plural
from radcarve.util.progress import track
from radcarve.util.tables import Row

MOST_MODELS = 8


@dataclass(frozen=True, eq=False, slots=True)
class SignedReport:
    """The reference for one study: a signed report as the rules read it, or radiologists' labels."""

    row: Row
    keys: Mapping[str, str]
    findings: Mapping[str, Said]
    """What it says of each family that it mentions."""
    text: str = ""
    words: int = 0
    understood_words: int = 0
    problem: str | None = None
    """Why it cannot be compared with a draft."""
    labelled: frozenset[str] | None = None
    """Where it is a row of labels, the families that the table has. Nothing is known of any other."""

    def has(self, finding: str, uncertain: Uncertain) -> bool | None:
        """Whether it counts as having the finding. None where that is not scored."""
        status = self.findings.get(finding, UNSAID).status
        if status == "unknown" or (self.labelled is not None and finding not in self.labelled):
            return None
        counted = uncertain if status == "possible" else status
        return None if counted == "exclude" else counted == "present"

    def would_count(self, finding: str) -> bool:
        """Whether the finding would have made it abnormal. A table's own `Abnormal` speaks of disease alone."""
        if self.labelled is None or finding in self.labelled or finding == ABNORMAL:
            return True
        return ABNORMAL in self.labelled and finding not in NO_DISEASE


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
        model.studies = _studies(_latest(model))
    if tables := [path for path in paths if not path.is_dir()]:
        drafted = [StudyIndex(model.studies, prefix) for model in models]
        for path in tables:
            model = _from_table(path, vocabulary, prefix, thresholds)
            model.studies = _studies(_placed(result, drafted) for result in model.results)
            model.results = [result for study in model.studies for result in study.results]
            models.append(model)
    if len(models) > MOST_MODELS:
        raise RadCarveError(f"the sources hold {len(models)} models, and an audit compares at most {MOST_MODELS}")
    models.sort(key=lambda model: paths.index(model.source))
    _give_names(models)
    return models


def read_signed(path: Path, vocabulary: Vocabulary, prefix: str, notes: list[str]) -> list[SignedReport]:
    """Each report of the table once for each of its accession numbers, or each row of labels."""
    return list(_reports(path, vocabulary, prefix, notes) if holds_reports(path) else _labels(path, vocabulary, notes))


def _reports(path: Path, vocabulary: Vocabulary, prefix: str, notes: list[str]) -> Iterator[SignedReport]:
    @lru_cache(maxsize=4096)  # Normal reports are often a template, word for word.
    def read(text: ReportText) -> tuple[dict[str, Said], int, int, str | None]:
        found = read_findings(text, vocabulary)
        said = {name: Said(each.status, each.side, sys.intern(each.sentence)) for name, each in found.families.items()}
        return said, found.words, found.understood_words, found.problem

    for report in track(read_report_table(path, prefix, notes=notes), f"Reading {path.name}"):
        findings, words, understood, problem = ({}, 0, 0, report.problem) if report.problem else read(report.text)
        text, keys = report.text, _keys(report.row)
        parts = (text.findings, text.impression and f"Impression: {text.impression}", text.report)
        for own in [keys | {"accession": each} for each in report.accessions] or [keys]:
            yield SignedReport(report.row, own, findings, "\n".join(filter(None, parts)), words, understood, problem)


def _labels(path: Path, vocabulary: Vocabulary, notes: list[str]) -> Iterator[SignedReport]:
    table = read_findings_table(path, vocabulary)
    labelled = frozenset(map(vocabulary.family_of, table.names))
    notes.append(f"The reference is the labels in {path.name}, so a finding that it does not have is not scored.")
    notes += table.left_out(path.name)
    for image, mixed in _checked(table):
        listed = table.findings(image, {})
        statuses = {name: Said("unknown") for name in table.names - listed.keys()}
        for name, each in listed.items():
            statuses[name] = Said(each.status if each.status in ("present", "possible") else "absent", each.side)
        if table.is_long and not any(each.name == ABNORMAL for each in image.listed):
            statuses.pop(ABNORMAL, None)
        findings, problem = (
            in_families(statuses.items(), vocabulary),
            mixed or (None if listed else "the row has no label"),
        )
        yield SignedReport(image.row, _keys(image.row), findings, problem=problem, labelled=labelled)


def _checked(table: FindingsTable) -> Iterator[tuple[TableImage, str | None]]:
    """Each image, with a problem if the table has several patients for its study, or else for its image's key."""

    def key(image: TableImage) -> object:
        return (
            (image.row["study uid"], image.row["accession"])
            if image.row["study uid"] or image.row["accession"]
            else str(_keys(image.row))
        )

    patients = {own: {each.patient for each in images} - {""} for own, images in grouped(table.images, key).items()}
    return (
        (image, "several patients under one key" if len(patients[key(image)]) > 1 else None) for image in table.images
    )


def _studies(results: Iterable[AuditedImage]) -> list[AuditedStudy]:
    return list(map(AuditedStudy.of, grouped(results, lambda each: each.study).values()))


def _keys(row: Row) -> dict[str, str]:
    return {column: row[column] for column in KEYS if row[column]}


def _models_in(folder: Path, vocabulary: Vocabulary) -> list[AuditedModel]:
    """Two models that drafted mostly the same images are compared. One that took over from another continues it."""
    notes: list[str] = []
    results = track(read_folder(folder, vocabulary, notes), f"Reading {folder.resolve().name}")
    drafts = grouped(results, lambda each: None if each.refusal else (each.model, each.site))
    refusals = drafts.pop(None, [])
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

    def add(keys: Mapping[str, str], findings: Mapping[str, Said], problem: str | None, text: str = "") -> None:
        study = (keys.get("study uid"), keys.get("accession")) if keys.keys() & {"study uid", "accession"} else object()
        refusal = Refusal(reason=problem, failed=True) if problem else None
        model.results.append(AuditedImage(study, keys, findings, refusal=refusal, text=text))

    if not model.is_table:
        for report in _reports(path, vocabulary, prefix, model.notes):
            add(report.keys, report.findings, report.problem and "unusable text", report.text)
        return model
    table = read_findings_table(path, vocabulary)
    model.is_long, blanks = table.is_long, 0
    limits = {name: thresholds.get(name, thresholds.get(vocabulary.family_of(name), THRESHOLD)) for name in table.names}
    for image, mixed in _checked(table):
        listed = table.findings(image, limits)
        blanks += len(table.names) - len(listed) if listed else 0
        said = ((n, Said(f.status or "undecided", f.side, None, f.probability, f.boxes)) for n, f in listed.items())
        add(_keys(image.row), in_families(said, vocabulary), mixed or (None if listed else "empty row"))
    model.notes += table.left_out(path.name)
    if blanks:
        model.notes.append(f"{path.name} has {plural(blanks, 'empty cell')}, counted as findings not stated.")
    return model


def _placed(result: AuditedImage, drafted: Sequence[StudyIndex]) -> AuditedImage:
    """A table's row takes what a folder knows of its study: its other keys, its date, its exam and its image."""
    for index in drafted:
        with suppress(ValueError):
            study = index.find(result.keys, uid_is_shared="accession" in result.keys)
            known = next((each for each in study.drafts if _same_image(each.keys, result.keys)), study.lead)
            facts = {name: getattr(known, name) for name in ("study", "exam", "date", "stored", "original")}
            return replace(result, keys={**result.keys, **known.keys}, **facts)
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
            name = info.title
        elif taken[name] > 1:
            name = f"{model.source.resolve().parent.name}/{model.source.resolve().name}"
        used = {each.name for each in models}
        model.name = next(each for at in count(1) if (each := name if at == 1 else f"{name} ({at})") not in used)
