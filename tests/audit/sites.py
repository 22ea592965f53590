"""A site's records and table of signed reports, made up for tests."""

import csv
import json
from datetime import UTC, datetime

from radcarve.audit.drafts import read_stored, record_files
from radcarve.cli import main
from radcarve.report.audit_record import AuditRecord
from tests.export.reports import MODEL

HEART, EFFUSION = "cardiomegaly", "pleural effusion"
NORMAL, ENLARGED = "The heart is normal in size. No pleural effusion.", "The heart is enlarged. No pleural effusion."


def said(status, probability=None, side=None):
    return {"status": status, "probability": probability, "side": side, "sentence": f"Drafted as {status}."}


class Site:
    def __init__(self, folder):
        self.folder, self.rows, self._count = folder, [], 0
        self.queue, self.table, self.output = folder / "queue", folder / "signed.csv", folder / "audit"

    def draft(self, accession, heart="undecided", effusion="undecided", exam=(), **fields):
        """A finding is a status, or the arguments of `said`."""
        self._count += 1
        given = {HEART: heart, EFFUSION: effusion}
        findings = {name: said(each) if isinstance(each, str) else said(*each) for name, each in given.items()}
        record = {
            "image": f"2.25.{self._count}",
            "study_uid": f"1.2.{int.from_bytes(accession.encode())}",
            "exam": {"accession": accession, **dict(exam)},
            "received": datetime(2026, 1, 5, tzinfo=UTC),
            "model": MODEL,
            "findings": {} if "refusal" in fields else findings,
        }
        path = self.queue / f"records/2026-01-05/{self._count:06}.json"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(AuditRecord.model_validate(record | fields).model_dump_json())

    def sign(self, accession, report, **columns):
        self.rows.append({"accession": accession, "report": report, **columns})

    def add(self, times, report, columns=(), **draft):
        for _ in range(times):
            self.draft(accession := f"A{self._count}", **draft)
            self.sign(accession, report, **dict(columns))

    def run(self, *options, sources=None):
        write_table(self.table, self.rows)
        arguments = [*(sources or [self.queue]), "--reports", self.table, "-o", self.output, *options]
        return main(["audit", *map(str, arguments)])

    def audit(self, *options, sources=None):
        assert self.run(*options, sources=sources) == 0
        return read_audit(self.output)


def write_table(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(dict.fromkeys(name for row in rows for name in row)))
        writer.writeheader()
        writer.writerows(rows)
    return path


def read_records(queue):
    return [read_stored(path, AuditRecord) for path in record_files(queue)]


def read_audit(output):
    """audit.json, with the rows of cases.csv as `cases`."""
    with (output / "cases.csv").open(encoding="utf-8-sig", newline="") as file:
        return json.loads((output / "audit.json").read_bytes()) | {"cases": list(csv.DictReader(file))}


def cells(score):
    return tuple(score[cell] for cell in ("tp", "fp", "fn", "tn"))
