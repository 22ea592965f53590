"""A report's sections, and the sample that they make."""

import re
from collections.abc import Iterable, Iterator

from radcarve.language.vocabulary import Vocabulary
from radcarve_training.data.linking import link_report
from radcarve_training.data.readers.common import Item, Skipped, Unlinked
from radcarve_training.data.sample import Sample

HEADING = re.compile(
    r"\b(findings|impressions?|conclusions?|indications?|(?:clinical )?history|comparisons?|technique"
    r"|exam(?:ination)?|recommendations?|notification)\s*:",
    re.IGNORECASE,
)


def headed(report: str) -> dict[str, str]:
    """The last section under each heading, by the heading's singular; under "" what comes before them all."""
    preamble, *parts = HEADING.split(report)
    return {"": preamble} | {name.lower().rstrip("s"): text for name, text in zip(parts[::2], parts[1::2], strict=True)}


def sections(report: str) -> tuple[str, str]:
    """A whole report's last Findings and Impression sections. A report with no headings is all Findings."""
    found = headed(report)
    return found.get("finding", found[""]), found.get("impression", found.get("conclusion", ""))


def with_report(
    sample: Sample, line: int, texts: tuple[str, str], codes: Iterable[str], vocabulary: Vocabulary
) -> Iterator[Item]:
    """The sample with its Findings and Impression linked, after each sentence that could not be."""
    findings, impression = (" ".join(text.split()) for text in texts)
    if not re.search(r"\w", findings):
        findings, impression = impression, ""
    if not findings:
        yield Skipped(line, sample.id, "the report has neither Findings nor an Impression")
        return
    linked, terms = link_report(findings, vocabulary), tuple(code.strip() for code in codes if code.strip())
    yield from (Unlinked(sample.id, sentence, reason) for sentence, reason in linked.unlinked)
    yield sample.model_copy(
        update={
            "report": findings,
            "statements": linked.statements,
            "impression": link_report(impression, vocabulary).statements,
            "codes": terms if terms and terms[0].lower() != "no indexing" else None,
        }
    )
