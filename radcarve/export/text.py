"""The report as plain text, for a terminal."""

import textwrap

from radcarve.export.outline import LESIONS, NO_SENTENCES, Outline
from radcarve.reporting.report import DISCLAIMER, Report


def plain_text(report: Report, width: int = 110) -> str:
    outline = Outline.of(report)
    lines = [f"Warning: {warning}" for warning in outline.warnings]
    if not outline.passages:
        lines.append(NO_SENTENCES)
    for passage in outline.passages:
        lines.append(outline.line(passage))
        if passage.regions:
            lines.append(f"   [{passage.place}]")
    lines.append("")
    if outline.lesions:
        lines += [f"{LESIONS}:", *(f"{outline.lesion_line(each)} [{each.extent}]" for each in outline.lesions), ""]
    if outline.review:
        lines.append(outline.review.text)
    if outline.not_assessed:
        lines.append(f"Not assessed. {outline.not_assessed.text}")
    lines += [f"Model: {outline.model}", DISCLAIMER]
    printable = ("".join(char if char.isprintable() else " " for char in line) for line in lines)
    return "\n".join(textwrap.fill(line, width, subsequent_indent="   ") for line in printable)
