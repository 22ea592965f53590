"""The table of signed reports."""

from dataclasses import dataclass
from pathlib import Path

from radcarve.errors import RadCarveError
from radcarve.language.documents.linking import OUTSIDE, is_understood, link_report
from radcarve.language.documents.table import ATTRIBUTE_COLUMNS
from radcarve.language.vocabulary import Vocabulary
from radcarve.report.audit_record import Stated, statements
from radcarve.util.keys import KEY_COLUMNS, KEYS
from radcarve.util.progress import track
from radcarve.util.tables import Row, read_rows
from radcarve_training.data.readers.common import IDENTITY_COLUMNS
from radcarve_training.data.readers.reports import REPORT_COLUMNS, report_texts

MATCHED_BY = (*KEYS, "image")
COLUMNS = {**KEY_COLUMNS, "image": IDENTITY_COLUMNS["image"], **REPORT_COLUMNS, **ATTRIBUTE_COLUMNS}


@dataclass(frozen=True, eq=False)
class Signed:
    row: Row
    findings: dict[str, Stated]
    """By family. One that the report does not mention is not here."""
    words: int = 0
    understood_words: int = 0
    problem: str | None = None
    """Why it cannot be compared with a draft."""


def read_signed(path: Path, vocabulary: Vocabulary) -> list[Signed]:
    """Each row, with what the rules read in its Findings, Impression and addenda."""
    rows = list(read_rows(path, COLUMNS, required=[MATCHED_BY], others=True))
    if not rows:
        raise RadCarveError(f"{path} has no rows")
    return [_read(row, path, vocabulary) for row in track(rows, "Reading the signed reports")]


def _read(row: Row, path: Path, vocabulary: Vocabulary) -> Signed:
    report, findings, impression = report_texts(row, path)
    try:
        linked = link_report(report, vocabulary, findings, impression)
    except ValueError as error:
        return Signed(row, {}, problem=str(error))
    entries = [entry for entry in linked.entries if entry.section not in OUTSIDE]
    # Counted as a report with no finding, one in another language would make every draft's silence look right.
    if not any(entry.statements for entry in entries):
        problem = "no sentence of the signed report was understood" if entries else "the signed report is empty"
        return Signed(row, {}, problem=problem)
    return Signed(
        row,
        statements(((entry.written, mention) for entry in entries for mention in entry.mentions), vocabulary),
        words=sum(len(entry.written.split()) for entry in entries),
        understood_words=sum(len(entry.written.split()) for entry in entries if is_understood(entry)),
    )
