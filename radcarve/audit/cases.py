"""The cases of an audit: each disagreement and all that could not be compared, and a reviewer's verdicts on them."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, NamedTuple

from radcarve.audit.scores import ComparedStudy
from radcarve.audit.signed import Match, SignedReport
from radcarve.audit.studies import STATED, UNSAID, AuditedStudy, Said
from radcarve.errors import RadCarveError
from radcarve.util.keys import loose_key
from radcarve.util.tables import plain, read_rows, unguarded

HEADER = (
    *("accession", "kind", "finding", "draft_sentence", "signed_sentence", "draft_status", "signed_status"),
    *("draft_side", "signed_side", "probability", "note", "date", "study_uid", "file", "table_line"),
    *("model", "draft", "case", "verdict", "comment"),
)
VERDICTS_HEADER = ("case", "verdict", "comment", "study", "finding")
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

Fault = Literal["draft", "report", "reading", "unsure"]
"""What a reviewer found wrong: the draft, the signed report, or the rules' reading of that report."""
_FAULTS: dict[str, Fault] = {
    **dict.fromkeys(("draft", "model", "1"), "draft"),
    **dict.fromkeys(("report", "signed", "signedreport", "2"), "report"),
    **dict.fromkeys(("reading", "ourreading", "3"), "reading"),
    **dict.fromkeys(("unsure", "cannottell", "4"), "unsure"),
}


class Judgement(NamedTuple):
    """A reviewer's word on one case, with the study and the finding for whoever reads the file."""

    verdict: Fault | None = None
    comment: str = ""
    study: str = ""
    finding: str = ""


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

    def row(self, draft: str, judgement: Judgement) -> list[object]:
        """Its cells under HEADER. `draft` is the link to the draft."""
        ours, theirs = self.drafted, self.reported
        statuses = [status_words(each) if self.finding else "" for each in (ours, theirs)]
        sentence = theirs.sentence
        if self.signed and not self.finding:
            stated = (each.sentence or name for name, each in self.signed.findings.items() if each.status in STATED)
            sentence = " ".join(dict.fromkeys(stated))
        cells = (
            *(self.key("accession"), self.kind, self.finding, ours.sentence, sentence, *statuses, ours.side),
            *(theirs.side, ours.probability, self.note, self.study and self.study.lead.date, self.key("study uid")),
            *(self.key("image"), self.signed and self.signed.row.line, self.model, draft, self.id, *judgement[:2]),
        )
        return ["" if cell is None else cell for cell in cells]


def status_words(said: Said) -> str:
    return "not mentioned" if said.status == "undecided" else said.status


def disagreements(model: str, compared: ComparedStudy, assessed: Iterable[str]) -> Iterator[AuditCase]:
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
        yield AuditCase(
            kind, model, study, signed, name, note, f"c{hashlib.sha256(identity.encode()).hexdigest()[:12]}"
        )


def not_compared(model: str, match: Match) -> AuditCase:
    """The case of a study or a signed report that is in no figure."""
    if match.study is None:
        kind, note = "no result", match.problem
    elif refusal := match.study.lead.refusal:
        kind, note = "no draft", refusal.reason
    elif match.can_be_compared:
        kind, note = "not shared", "another model has no draft of it"
    else:
        kind, note = "unusable report" if match.signed else "no signed report", match.problem
    return AuditCase(kind, model, match.study, match.signed, note=note)


def read_verdicts(path: Path) -> dict[str, Judgement]:
    """Each case's verdict and comment, from the review page's file or from `cases.csv` as a spreadsheet saved it."""
    found: dict[str, Judgement] = {}
    columns = dict.fromkeys((*VERDICTS_HEADER, "accession", "file"), ()) | {"comment": ("comments",)}
    for row in read_rows(path, columns, ["case", "verdict"]):
        if not (row["verdict"] or row["comment"]):
            continue
        word = plain(row["verdict"].removesuffix(".0")).removeprefix("the").removesuffix("wrong").removesuffix("was")
        if row["verdict"] and word not in _FAULTS:
            raise RadCarveError(
                f"{path}, row {row.line}: the verdict is {row['verdict'][:40]!r}; "
                "write what was wrong: draft, report or reading, or else unsure"
            )
        if not row["case"]:
            if row["verdict"]:
                raise RadCarveError(f"{path}, row {row.line}: it has a verdict but no `case`, so it is no disagreement")
            continue
        study = unguarded(row["study"] or row["accession"] or row["file"])
        new = Judgement(_FAULTS.get(word), unguarded(row["comment"]), study, row["finding"])
        old = found.get(case := row["case"].lower(), Judgement())
        if old.verdict and new.verdict and old.verdict != new.verdict:
            raise RadCarveError(f"{path}, row {row.line}: case {case} has the verdicts {old.verdict} and {new.verdict}")
        found[case] = updated(old, new)
    return found


def updated(old: Judgement, new: Judgement) -> Judgement:
    """An empty cell takes nothing back."""
    return Judgement(*(ours or theirs for ours, theirs in zip(new, old, strict=True)))  # type: ignore[arg-type]


def corrected_reports(
    cases: Iterable[AuditCase], verdicts: Mapping[str, Judgement]
) -> dict[SignedReport, SignedReport]:
    """Where the signed report or its reading was wrong, the draft's statement becomes the reference for every model."""
    corrections: dict[SignedReport, dict[str, Said]] = {}
    for case in cases:
        if case.signed and verdicts.get(case.id, Judgement()).verdict in ("report", "reading"):
            said = Said("present", case.drafted.side) if case.drafted.status in STATED else Said("absent")
            corrections.setdefault(case.signed, {}).setdefault(case.finding, said)
    return {signed: replace(signed, findings={**signed.findings, **own}) for signed, own in corrections.items()}
