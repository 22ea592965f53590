"""The report as plain text."""

import textwrap
import unicodedata

from radcarve.export.outline import LESIONS, NO_SENTENCES, Outline
from radcarve.report.record import DISCLAIMER, ReportRecord


def report_lines(outline: Outline) -> list[str]:
    """The report from its warnings on, a paragraph a line, with an empty one between its parts."""
    lines = [*(f"Warning: {warning}" for warning in outline.warnings), outline.subject.image, "", "FINDINGS"]
    if not outline.passages:
        lines.append(NO_SENTENCES)
    for passage in outline.passages:
        lines.append(outline.line(passage))
        if passage.regions:
            lines.append(f"   [{passage.place}]")
    if outline.ratio:
        lines.append(outline.ratio.text)
    if outline.lesions:
        lines += ["", f"{LESIONS}:", *(f"{outline.lesion_line(each)} [{each.extent}]" for each in outline.lesions)]
    lines += ["", "IMPRESSION", *outline.impression, ""]
    if outline.not_assessed:
        lines.append(f"Not assessed. {outline.not_assessed.text}")
    return [*map(printable, lines), printable(f"Model: {outline.model}")]


def plain_text(report: ReportRecord, width: int = 110) -> str:
    """For a terminal."""
    lines = [*report_lines(Outline.of(report)), DISCLAIMER]
    return "\n".join(textwrap.fill(line, width, subsequent_indent="   ") for line in lines)


def printable(text: str) -> str:
    """With a space for each control character or line break, which a header or a byte-level generator can hold."""
    return "".join(" " if unicodedata.category(char) in ("Cc", "Cs", "Zl", "Zp") else char for char in text)
