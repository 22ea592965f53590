"""The sample that an image and its report make."""

from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from radcarve.language.documents.report import read_report
from radcarve.language.documents.table import ReportText
from radcarve.language.files import read_mapping
from radcarve.language.vocabulary import Rewrite, Vocabulary
from radcarve_training.data.linking import Linked
from radcarve_training.data.readers.common import Item, Reported, Skipped
from radcarve_training.data.sample import Sample


@cache
def openi_redactions() -> tuple[Rewrite, ...]:
    """The rules that mend Open-i's XXXX."""
    return tuple(map(Rewrite.model_validate, read_mapping(Path(__file__).with_name("openi.yaml"))["redactions"]))


def with_report(
    sample: Sample, line: int, vocabulary: Vocabulary, text: ReportText, mesh: Iterable[str] | None = None
) -> Iterator[Item]:
    """The sample with its report linked, or else the reason to skip it. A report with `mesh` codes is Open-i's."""
    try:
        linked = Linked(read_report(text, vocabulary, () if mesh is None else openi_redactions()), vocabulary)
    except ValueError as error:
        yield Skipped(line, sample.id, str(error))
        return
    if not linked.text:
        yield Skipped(line, sample.id, "the report has neither Findings nor an Impression")
        return
    terms = tuple(code.strip() for code in mesh or () if code.strip())
    coded = sample.model_copy(update={"codes": terms if terms and terms[0].lower() != "no indexing" else None})
    yield from with_statements(coded, linked)


def with_statements(sample: Sample, linked: Linked) -> Iterator[Item]:
    """The account of the report's sentences, and then the sample that has its text."""
    yield Reported(sample.id, sample.attributes.get("accession", ""), linked)
    unknown = tuple(name for name in linked.unknown if name not in sample.findings)
    texts = {"report": linked.text, "statements": linked.statements, "impression": linked.impression}
    yield sample.model_copy(update={**texts, "unknown": unknown})
