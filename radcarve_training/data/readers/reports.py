"""The sample that an image and its report make, and the public collections of them."""

import json
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from xml.etree import ElementTree

from pydantic import BaseModel, TypeAdapter, ValidationError

from radcarve.errors import RadCarveError
from radcarve.language.documents.report import read_report
from radcarve.language.documents.table import ReportText
from radcarve.language.vocabulary import Rewrite, Vocabulary
from radcarve.util.files import read_mapping
from radcarve.util.record import explain
from radcarve.util.tables import Row, read_rows, read_unzipped
from radcarve_training.data.linking import Linked
from radcarve_training.data.readers.archive import Archive, require_frontal
from radcarve_training.data.readers.common import Item, Reported, Skipped, identify
from radcarve_training.data.sample import Sample
from radcarve_training.data.splits import SplitList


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


def read_openi(source: Path, images: Path, vocabulary: Vocabulary, splits: SplitList | None = None) -> Iterator[Item]:
    """Open-i's chest collection: PNG images, and an XML file for each report, each of a different patient.

    It names no views, so the frontal images are those in the list, or else those that the input check keeps.
    """
    files, archive = sorted(source.rglob("[!.]*.xml")), Archive(images)
    if not files:
        raise RadCarveError(f"{source} holds no XML report; give the folder that NLMCXR_reports.tgz unpacks to")
    for number, path in enumerate(files, 1):
        try:
            root = ElementTree.parse(path).getroot()
        except (ElementTree.ParseError, OSError) as error:
            yield Skipped(number, path.name, f"the XML cannot be read: {error}")
            continue
        texts = {part.get("Label"): "".join(part.itertext()) for part in root.iter("AbstractText")}
        codes = [code.text or "" for code in root.findall(".//MeSH/major")]
        names = [f"{image.get('id')}.png" for image in root.iter("parentImage")]
        if not names:
            yield Skipped(number, path.name, "the report has no image")
        for name in names:
            if splits and name not in splits:
                continue
            try:
                sample, radiograph = identify(Row(number, {"image": archive.named(name), "study": path.stem}), images)
                if not splits:
                    require_frontal(radiograph)
            except ValueError as error:
                yield Skipped(number, name, str(error))
            else:
                text = ReportText(findings=texts.get("FINDINGS", ""), impression=texts.get("IMPRESSION", ""))
                yield from with_report(sample, number, vocabulary, text, codes)


class _Finding(BaseModel):
    sentence_en: str


class _Study(BaseModel):
    StudyID: str | int
    ImageID: str
    findings: list[_Finding]


def read_padchest(source: Path, images: Path, vocabulary: Vocabulary) -> Iterator[Item]:
    """PadChest-GR's test split, the paper's external test.

    `source` is the file of grounded reports, or its folder. master_table.csv lies beside it, zipped or not.
    """
    reports = source if source.is_file() else max(source.glob("grounded_reports*.json*"), default=None)
    if reports is None:
        raise RadCarveError(f"{source} holds no grounded_reports*.json")
    try:
        studies = {
            each.ImageID: each
            for each in TypeAdapter(list[_Study]).validate_python(json.loads(read_unzipped(reports, ".json")))
        }
    except ValueError as error:
        cause = explain(error)[:300] if isinstance(error, ValidationError) else error
        raise RadCarveError(f"{reports} is not a list of grounded reports: {cause}") from None
    columns = {"image": ("image id",), "split": (), "patient": ("patient id",)}
    table = min(reports.parent.glob("master_table*"), default=reports.with_name("master_table.csv"))
    rows = read_rows(table, columns, required=["image", "split"])
    archive = Archive(images)
    for name, row in {row["image"]: row for row in rows if row["split"].lower() == "test"}.items():
        try:
            if name not in studies:
                raise ValueError("the image has no grounded report")
            cells = {**row.cells, "image": archive.named(name), "study": str(studies[name].StudyID)}
            sample, _ = identify(Row(row.line, cells), images)
        except ValueError as error:
            yield Skipped(row.line, name, str(error))
        else:
            sentences = (finding.sentence_en.strip() for finding in studies[name].findings)
            text = " ".join(each if each.endswith(".") else f"{each}." for each in sentences if each)
            yield from with_report(sample, row.line, vocabulary, ReportText(findings=text))
