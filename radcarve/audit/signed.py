"""The table of signed reports."""

from dataclasses import dataclass
from pathlib import Path

from radcarve.errors import RadCarveError
from radcarve.language.documents.findings import read_findings
from radcarve.language.documents.table import ATTRIBUTE_COLUMNS, TEXT_COLUMNS, ReportText
from radcarve.language.vocabulary import Vocabulary
from radcarve.report.audit_record import Stated
from radcarve.util.keys import IMAGE_COLUMNS, KEY_COLUMNS, KEYS
from radcarve.util.progress import track
from radcarve.util.tables import Row, read_rows

MATCHED_BY = (*KEYS, "image")
COLUMNS = {**KEY_COLUMNS, "image": IMAGE_COLUMNS["image"], **TEXT_COLUMNS, **ATTRIBUTE_COLUMNS}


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
    return [_read(row, vocabulary) for row in track(rows, "Reading the signed reports")]


def _read(row: Row, vocabulary: Vocabulary) -> Signed:
    text = row["report"] + (f"\n\nAddendum:\n{row['addendum']}" if row["addendum"] else "")
    read = read_findings(ReportText(text, row["findings"], row["impression"]), vocabulary)
    findings = {name: Stated(**vars(each)) for name, each in read.families.items() if each.status != "unknown"}
    return Signed(row, findings, read.words, read.understood_words, read.problem)
