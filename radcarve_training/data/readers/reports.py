"""The sample that an image and its report make."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from radcarve.errors import RadCarveError
from radcarve.language.documents.linking import Linked, link_report
from radcarve.language.vocabulary import Vocabulary
from radcarve.util.tables import Row
from radcarve_training.data.readers.common import Item, Reported, Skipped
from radcarve_training.data.sample import Sample

REPORT_COLUMNS = {
    "findings": (),
    "impression": ("impressions", "conclusion"),
    "report": ("report text", "report body", "result text", "text", "signed report", "final report"),
    "addendum": ("addenda", "addendum text"),
}


def report_texts(row: Row, source: Path) -> tuple[str, str, str]:
    """A row's whole report with its addendum, its Findings and its Impression."""
    if not {"findings", "impression", "report"} & row.cells.keys():
        raise RadCarveError(f"{source} has no findings, impression or report column")
    report = row["report"] + (f"\n\nAddendum:\n{row['addendum']}" if row["addendum"] else "")
    return report, row["findings"], row["impression"]


def with_report(
    sample: Sample,
    line: int,
    vocabulary: Vocabulary,
    report: str = "",
    findings: str = "",
    impression: str = "",
    codes: Iterable[str] = (),
) -> Iterator[Item]:
    """The sample with its report linked, given whole or as two sections; or else the reason to skip it."""
    try:
        linked = link_report(report, vocabulary, findings, impression)
    except ValueError as error:
        yield Skipped(line, sample.id, str(error))
        return
    if not linked.text:
        yield Skipped(line, sample.id, "the report has neither Findings nor an Impression")
        return
    terms = tuple(code.strip() for code in codes if code.strip())
    coded = sample.model_copy(update={"codes": terms if terms and terms[0].lower() != "no indexing" else None})
    yield from with_statements(coded, linked)


def with_statements(sample: Sample, linked: Linked) -> Iterator[Item]:
    """The account of the report's sentences, and then the sample that has its text."""
    yield Reported(sample.id, sample.attributes.get("accession", ""), linked)
    yield sample.model_copy(
        update={"report": linked.text, "statements": linked.statements, "impression": linked.impression}
    )
