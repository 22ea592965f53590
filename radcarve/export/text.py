"""The draft as text, for every format: the notice and the warnings, which no template can remove, then the template."""

import logging
import re
import unicodedata
from types import SimpleNamespace

from radcarve.export import template
from radcarve.export.outline import PARTS, Outline, in_words, name_study
from radcarve.report.record import DISCLAIMER, ReportRecord

_log = logging.getLogger(__name__)
PRIORITY = "PRIORITY: see the impression."
"""It names no finding, since the findings and the impression already do."""


def draft_text(report: ReportRecord, patient: str = "") -> str:
    """The whole text. Its lines are not wrapped, so that it can be pasted into a reporting system."""
    about = [patient and f"Patient: {patient}", name_study(report.exam, report.image.study_uid)]
    return "".join(f"{line}\n" for line in (DISCLAIMER, *map(printable, filter(None, about)), *draft_body(report)))


def draft_body(report: ReportRecord) -> list[str]:
    """The lines after the notice, the patient and the study."""
    outline = Outline.of(report)
    warnings, lines = apply_template(report, outline)
    opening = filter(None, (printable(outline.credit), outline.priority and PRIORITY))
    return [*opening, *(f"Warning: {each}" for each in warnings), *lines]


def apply_template(report: ReportRecord, outline: Outline) -> tuple[list[str], list[str]]:
    """The warnings, and the template's lines. When the site's template fails, the default stands in, with a warning."""
    warnings, variables = list(outline.warnings), _variables(report, outline)
    try:
        text = template.render(report.site.template, variables)
    except template.TemplateFailed as failure:
        _log.warning("the site's template failed, and the default stands in: %s", failure)
        warnings.append("The site's template failed on this draft, so it has the standard layout.")
        text = template.render(None, variables)
    text = "\n".join(printable(line).rstrip() for line in text.splitlines())
    return list(map(printable, warnings)), re.sub(r"\n{3,}", "\n\n", text).strip("\n").split("\n")


def printable(text: str) -> str:
    """With a space for each control character or line break, which a header or a byte-level generator can hold."""
    if text.isprintable():
        return text
    return "".join(" " if unicodedata.category(char) in ("Cc", "Cs", "Zl", "Zp") else char for char in text)


def _variables(report: ReportRecord, outline: Outline) -> dict[str, object]:
    """What a template is given. It is plain data, with nothing of the patient, and has the shape of template.SAMPLE."""
    sections = []
    for part, passages in outline.sections.items():
        sentences = [
            SimpleNamespace(
                text=printable(each.text),
                part=part,
                regions=list(each.regions),
                findings=list(each.findings),
                abnormal=each.abnormal,
            )
            for each in passages
        ]
        text = " ".join([*(each.text for each in sentences), outline.ratio_text if part == "heart" else ""]).strip()
        sections.append(SimpleNamespace(part=part, heading=part.capitalize(), text=text, sentences=sentences))
    findings = [
        SimpleNamespace(
            name=each.name,
            possible=each.possible,
            side=each.side,
            probability=each.probability,
            regions=list(each.regions),
        )
        for each in outline.stated
    ]
    return {
        "image": outline.image,
        "view": report.exam.view,
        "sections": sections,
        "parts": SimpleNamespace(**dict.fromkeys(PARTS, "") | {section.part: section.text for section in sections}),
        "sentences": [sentence for section in sections for sentence in section.sentences],
        "findings": findings,
        "ratio": outline.ratio and outline.ratio.value,
        "impression": printable(" ".join(outline.impression)),
        "not_ruled_out": printable(outline.not_ruled_out_text),
        "not_assessed": list(map(in_words, report.not_assessed)),
        "review_regions": list(report.review_regions),
        "priority": list(report.priority),
        "model": printable(report.model.title),
    }
