"""Images with a table of free-text reports, or a list of lateral images."""

import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from radcarve.errors import RadCarveError
from radcarve.imaging.radiograph import Radiograph
from radcarve.language.vocabulary import Vocabulary
from radcarve_training.linking import link_report
from radcarve_training.readers.common import IDENTITY_COLUMNS, Item, Skipped, Unlinked, identify
from radcarve_training.readers.rows import Row, read_rows
from radcarve_training.sample import Sample

_IMAGE_COLUMNS = {**IDENTITY_COLUMNS, "rows": (), "columns": ()}
_COLUMNS = {
    **_IMAGE_COLUMNS,
    "findings": (),
    "impression": ("impressions", "conclusion"),
    "report": ("report text", "text"),
    "mesh": (),
}
_HEADING = re.compile(
    r"\b(findings|impressions?|conclusions?|indications?|(?:clinical )?history|comparisons?|technique"
    r"|exam(?:ination)?|recommendations?|notification)\s*:",
    re.IGNORECASE,
)


def read_table(source: Path, images: Path, vocabulary: Vocabulary) -> Iterator[Item]:
    for row in read_rows(source, _COLUMNS, required=["image"]):
        if not {"findings", "impression", "report"} & row.cells.keys():
            raise RadCarveError(f"{source} has no findings, impression or report column")
        try:
            sample = _identify(row, images)
        except ValueError as error:
            yield Skipped(row.line, row["image"], str(error))
            continue
        findings, impression = sections(row["report"])
        findings, impression = (
            " ".join(text.split()) for text in (row["findings"] or findings, row["impression"] or impression)
        )
        if not re.search(r"\w", findings):
            findings, impression = impression, ""
        if not findings:
            yield Skipped(row.line, sample.id, "the report has neither Findings nor an Impression")
            continue
        linked = link_report(findings, vocabulary)
        yield from (Unlinked(sample.id, sentence, reason) for sentence, reason in linked.unlinked)
        codes = tuple(code.strip() for code in row["mesh"].split(";") if code.strip())
        yield sample.model_copy(
            update={
                "report": findings,
                "statements": tuple(linked.statements),
                "impression": tuple(link_report(impression, vocabulary).statements),
                "codes": codes if codes and codes[0].lower() != "no indexing" else None,
            }
        )


def read_laterals(source: Path, images: Path) -> Iterator[Item]:
    for row in read_rows(source, _IMAGE_COLUMNS, required=["image"]):
        try:
            yield _identify(row, images).model_copy(update={"view": "lateral"})
        except ValueError as error:
            yield Skipped(row.line, row["image"], str(error))


def sections(report: str) -> tuple[str, str]:
    """A whole report's last Findings and Impression sections. A report with no headings is all Findings."""
    preamble, *parts = _HEADING.split(report)
    found = {heading.lower().rstrip("s"): text for heading, text in zip(parts[0::2], parts[1::2], strict=True)}
    return found.get("finding", preamble), found.get("impression", found.get("conclusion", ""))


def _identify(row: Row, images: Path) -> Sample:
    sample, radiograph = identify(row, images)
    return sample.model_copy(update={"pixel_aspect": _pixel_aspect(row, radiograph)})


def _pixel_aspect(row: Row, radiograph: Radiograph) -> float | None:
    """`rows` and `columns` give the original's size, where the file is a resized copy."""
    if not row["rows"] and not row["columns"]:
        return None
    rows, columns = _count(row, "rows"), _count(row, "columns")
    return (rows / radiograph.info.rows) / (columns / radiograph.info.columns)


def _count(row: Row, column: str) -> int:
    """A whole number, perhaps with a thousands mark, an exponent or a spreadsheet's `.0`."""
    text = unicodedata.normalize("NFKC", row[column])
    if re.fullmatch(r"[1-9]([.,]\d+)?[eE]\+?0*\d", text):
        return round(float(text.replace(",", ".")))
    match = re.fullmatch(r"([1-9]\d*|[1-9]\d{0,2}(?:[.,'\s]\d{3})+)(?:[.,]0{1,2})?", text)
    if not match:
        raise ValueError(f"{column} is {row[column]!r}, not a number of pixels")
    return int(re.sub(r"\D", "", match[1]))
