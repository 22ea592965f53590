"""The signed reports, and which study each belongs to."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, datetime
from pathlib import Path

from radcarve.audit.sources import keys_of, read_text_findings, whole_text
from radcarve.audit.studies import AuditedStudy, Said, StudyIndex, in_families
from radcarve.language.documents.table import read_report_table
from radcarve.language.vocabulary import Vocabulary
from radcarve.report.findings_table import ABNORMAL, holds_reports, read_findings_table
from radcarve.util.progress import track
from radcarve.util.tables import Row, plain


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


@dataclass(frozen=True, eq=False, slots=True)
class Match:
    """A study with its signed report, or either one alone."""

    study: AuditedStudy | None
    signed: SignedReport | None
    problem: str | None = None
    """Why a row was given no study, or why a study's rows cannot be used."""

    @property
    def can_be_compared(self) -> bool:
        return bool(self.study and self.study.drafts and self.signed and not self.problem)


def read_signed(path: Path, vocabulary: Vocabulary, prefix: str, notes: list[str]) -> list[SignedReport]:
    """Each report of the table, once for each of its accession numbers."""
    if not holds_reports(path):
        return list(_labels(path, vocabulary, notes))
    signed = []
    for report in track(read_report_table(path, prefix, notes=notes), "Reading the signed reports"):
        findings, words, understood, problem = read_text_findings(report, vocabulary)
        for keys in keys_of(report.row, report.accessions):
            signed.append(SignedReport(report.row, keys, findings, whole_text(report), words, understood, problem))
    return signed


def _labels(path: Path, vocabulary: Vocabulary, notes: list[str]) -> Iterator[SignedReport]:
    table = read_findings_table(path, vocabulary)
    labelled = frozenset(map(vocabulary.family_of, table.names))
    notes.append(f"The reference is the labels in {path.name}, so a finding that it does not have is not scored.")
    notes += table.left_out(path.name)
    for image in table.images:
        listed = table.findings(image, {})
        statuses = {name: Said("unknown") for name in table.names - listed.keys()}
        for name, each in listed.items():
            statuses[name] = Said(each.status if each.status in ("present", "possible") else "absent", each.side)
        if table.is_long and not any(each.name == ABNORMAL for each in image.listed):
            statuses.pop(ABNORMAL, None)
        findings, problem = in_families(statuses.items(), vocabulary), None if listed else "the row has no label"
        yield SignedReport(image.row, keys_of(image.row)[0], findings, problem=problem, labelled=labelled)


def match(studies: Collection[AuditedStudy], reports: Sequence[SignedReport], prefix: str) -> list[Match]:
    """Every study once, and then each report that found none."""
    index, strays = StudyIndex(studies, prefix), []
    pairs = {(each.keys.get("study uid"), each.keys["accession"]) for each in reports if "accession" in each.keys}
    accessions = Counter(uid for uid, _ in pairs)
    rows: dict[AuditedStudy, list[SignedReport]] = {study: [] for study in studies}
    for signed in reports:
        try:
            if not signed.keys:
                raise ValueError(signed.problem)
            rows[index.find(signed.keys, accessions[signed.keys.get("study uid")] > 1)].append(signed)
        except ValueError as error:
            strays.append(Match(None, signed, str(error)))
    return [*(_with_rows(study, own) for study, own in rows.items()), *strays]


def _date(row: Row) -> date | None:
    """Only a date with the year first is read, since 01/02/2026 is two days."""
    cells = {plain(header): cell for header, cell in row.cells.items()}
    with suppress(ValueError):
        return datetime.fromisoformat(cells.get("studydate") or cells.get("examdate") or cells.get("date", "")).date()
    return None


def _with_rows(study: AuditedStudy, rows: Sequence[SignedReport]) -> Match:
    if not rows:
        return Match(study, None)
    if not study.lead.date and (day := _date(rows[0].row)):
        study = AuditedStudy.of([replace(each, date=day) for each in study.results])
    usable = [each for each in rows if not each.problem] or rows
    if len(usable) > 1:
        meanings = {frozenset((name, *said[:2]) for name, said in each.findings.items()) for each in usable}
        if len(meanings) > 1:
            lines = ", ".join(str(each.row.line) for each in usable[:10])
            return Match(study, usable[0], f"rows {lines} give it different reports; keep the final one")
    return Match(study, usable[0], usable[0].problem)
