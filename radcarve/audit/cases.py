"""Which study each signed report belongs to, and the cases: each disagreement, and all that cannot be compared."""

import hashlib
import json
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, datetime
from pathlib import Path

from radcarve.audit.scores import ComparedStudy
from radcarve.audit.sources import AuditedModel, SignedReport
from radcarve.audit.studies import STATED, UNSAID, AuditedStudy, Said, StudyIndex
from radcarve.util.keys import loose_key
from radcarve.util.tables import Row, plain

HEADER = (
    *("accession", "kind", "finding", "draft_sentence", "signed_sentence", "draft_status", "signed_status"),
    *("draft_side", "signed_side", "probability", "note", "date", "study_uid", "file", "table_line"),
    *("model", "draft", "case", "verdict", "comment"),
)
KINDS = (
    *("wrong side", "denied finding", "missed finding", "false finding", "side differs", "not assessed"),
    *("no draft", "unusable report", "no signed report", "no result", "not shared"),
)
"""The worst first."""
_URGENT = (
    *("pneumothorax", "pneumoperitoneum", "pneumomediastinum", "nodule or mass", "edema", "opacity"),
    *("pleural effusion", "mediastinal widening", "fracture"),
)
"""These come first within a kind. A miss of one is no less bad because the model does not assess it."""


@dataclass(frozen=True, eq=False, slots=True)
class AuditCase:
    """A row of `cases.csv`."""

    kind: str
    model: str
    study: AuditedStudy | None
    signed: SignedReport | None
    finding: str = ""
    note: str | None = None
    id: str = ""
    """A disagreement's id, which is the same in any audit, and for any model, that has that disagreement."""

    @property
    def drafted(self) -> Said:
        return self.study.findings.get(self.finding, UNSAID) if self.study else UNSAID

    @property
    def reported(self) -> Said:
        return self.signed.findings.get(self.finding, UNSAID) if self.signed else UNSAID

    @property
    def stored(self) -> Path | None:
        """The report.json of the draft that speaks of the finding."""
        drafts = [each for each in self.study.drafts if each.model] if self.study else []
        own = (each for each in drafts if each.findings.get(self.finding, UNSAID).status == self.drafted.status)
        return next(own, drafts[-1]).stored if drafts else None

    @property
    def label(self) -> str:
        """The key by which a person finds the study."""
        return next(filter(None, map(self.key, ("accession", "image", "study uid", "sop uid"))), "")

    def key(self, column: str) -> str:
        own = "; ".join(self.study.keys(column)) if self.study else ""
        return own or (self.signed.keys.get(column, "") if self.signed else "")

    def rank(self) -> tuple[int, int, int]:
        """Sorts the worst first. Any miss of an urgent finding comes before the denial of another."""
        is_urgent = self.finding in _URGENT
        among_misses = self.kind == ("not assessed" if is_urgent else "denied finding")
        level = KINDS.index("missed finding" if among_misses else self.kind)
        return level, _URGENT.index(self.finding) if is_urgent else len(_URGENT), KINDS.index(self.kind)

    def row(self, draft: str, verdict: str | None, comment: str) -> tuple[object, ...]:
        """Its cells under HEADER. `draft` is the link to the draft."""
        ours, theirs = self.drafted, self.reported
        statuses = [each.words if self.finding else "" for each in (ours, theirs)]
        sentence = theirs.sentence
        if self.signed and not self.finding:
            stated = (each.sentence or name for name, each in self.signed.findings.items() if each.status in STATED)
            sentence = " ".join(dict.fromkeys(stated))
        return (
            *(self.key("accession"), self.kind, self.finding, ours.sentence, sentence, *statuses, ours.side),
            *(theirs.side, ours.probability, self.note, self.study and self.study.lead.date, self.key("study uid")),
            *(self.key("image"), self.signed and self.signed.row.line, self.model, draft, self.id, verdict, comment),
        )


def disagreements(model: str, compared: ComparedStudy, assessed: Collection[str]) -> Iterator[AuditCase]:
    """Each finding on which the draft and the signed report differ."""
    study, signed, comparison, _ = compared
    sided = (name for name, match in comparison.sides.items() if match not in ("same", "unstated"))
    for name in sorted((*comparison.missed, *comparison.false, *sided)):
        ours, theirs, note = study.findings.get(name, UNSAID), signed.findings.get(name, UNSAID), None
        if name in comparison.missed:
            kind = "denied finding" if ours.status == "absent" else "missed finding"
            kind = kind if name in assessed else "not assessed"
            note = "the draft marks a region for review" if any(each.needs_review for each in study.drafts) else None
        elif name in comparison.false:
            kind = "false finding"
        else:
            kind = "wrong side" if comparison.sides[name] == "opposite" else "side differs"
        keys = sorted((column, loose_key(key)) for column, key in signed.keys.items())
        identity = json.dumps([keys, name, ours.status in STATED and (ours.side or True), theirs[:2]])
        # The letter keeps a spreadsheet from taking it for a number.
        case = f"c{hashlib.sha256(identity.encode()).hexdigest()[:12]}"
        yield AuditCase(kind, model, study, signed, name, note, case)


def match(
    model: AuditedModel, reports: Sequence[SignedReport], prefix: str, covers: Callable[[date | None], bool]
) -> tuple[dict[SignedReport, AuditedStudy], list[AuditCase]]:
    """The studies of a period that can be compared with their reports, and a case for every other study and report."""
    index, pairs, left_out = StudyIndex(model.studies, prefix), {}, []
    named = {(each.keys.get("study uid"), each.keys["accession"]) for each in reports if "accession" in each.keys}
    accessions = Counter(uid for uid, _ in named)
    rows: dict[AuditedStudy, list[SignedReport]] = {study: [] for study in model.studies}
    for report in reports:
        try:
            if not report.keys:
                raise ValueError(report.problem)
            rows[index.find(report.keys, accessions[report.keys.get("study uid")] > 1)].append(report)
        except ValueError as error:
            left_out.append(AuditCase("no result", model.name, None, report, note=str(error)))
    for study, own in rows.items():
        if own and not study.lead.date and (day := _date(own[0].row)):
            study = AuditedStudy.of([replace(each, date=day) for each in study.results])
        if not covers(study.lead.date):
            continue
        signed, problem = _final(own) if own else (None, None)
        if study.lead.refusal:
            left_out.append(AuditCase("no draft", model.name, study, signed, note=study.lead.refusal.reason))
        elif signed and not problem:
            pairs[signed] = study
        else:
            kind = "unusable report" if signed else "no signed report"
            left_out.append(AuditCase(kind, model.name, study, signed, note=problem))
    return pairs, left_out


def _final(rows: Sequence[SignedReport]) -> tuple[SignedReport, str | None]:
    """The one of a study's rows that counts, and why it cannot be used."""
    usable = [each for each in rows if not each.problem] or rows
    if len({frozenset((name, *said[:2]) for name, said in each.findings.items()) for each in usable}) > 1:
        lines = ", ".join(str(each.row.line) for each in usable[:10])
        return usable[0], f"rows {lines} give it different reports; keep the final one"
    return usable[0], usable[0].problem


def _date(row: Row) -> date | None:
    """Only a date with the year first is read, since 01/02/2026 is two days."""
    cells = {plain(header): cell for header, cell in row.cells.items()}
    with suppress(ValueError):
        return datetime.fromisoformat(cells.get("studydate") or cells.get("examdate") or cells.get("date", "")).date()
    return None
