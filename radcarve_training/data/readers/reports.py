"""Images with free-text reports: a hospital's table and the public collections. Also a list of lateral images."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import cache, partial
from pathlib import Path
from xml.etree import ElementTree

from pydantic import BaseModel, TypeAdapter, ValidationError

from radcarve.errors import RadCarveError
from radcarve.imaging.radiograph import Radiograph
from radcarve.language.documents.report import read_report
from radcarve.language.documents.table import ATTRIBUTE_COLUMNS, COLUMNS, ReportText, TableReport, read_report_table
from radcarve.language.vocabulary import Rewrite, Vocabulary
from radcarve.util.files import read_mapping
from radcarve.util.keys import KEYS
from radcarve.util.record import explain
from radcarve.util.tables import Row, read_rows, read_unzipped
from radcarve_training.data.linking import Linked
from radcarve_training.data.readers.common import (
    IDENTITY_COLUMNS,
    LATERAL_VIEWS,
    Item,
    Reported,
    Skipped,
    attributes_of,
)
from radcarve_training.data.readers.source import (
    Source,
    pixel_aspect,
    require_frontal,
    tag_of,
)
from radcarve_training.data.sample import Sample

_IMAGE_COLUMNS = {**IDENTITY_COLUMNS, "rows": (), "columns": ()}
_NO_ATTRIBUTES = {*COLUMNS, *_IMAGE_COLUMNS, "mesh"} - {*ATTRIBUTE_COLUMNS, "exam", "procedure"}


@cache
def openi_redactions() -> tuple[Rewrite, ...]:
    """The rules that mend Open-i's XXXX."""
    return tuple(map(Rewrite.model_validate, read_mapping(Path(__file__).with_name("openi.yaml"))["redactions"]))


def with_report(
    sample: Sample, vocabulary: Vocabulary, text: ReportText, mesh: Iterable[str] | None = None
) -> Iterator[Item]:
    """The sample with its report linked, or ValueError with why it cannot be. One with `mesh` codes is Open-i's."""
    linked = Linked(read_report(text, vocabulary, () if mesh is None else openi_redactions()), vocabulary)
    if not linked.text:
        raise ValueError("the report has neither Findings nor an Impression")
    terms = tuple(code.strip() for code in mesh or () if code.strip())
    coded = sample.model_copy(update={"codes": terms if terms and terms[0].lower() != "no indexing" else None})
    return with_statements(coded, linked)


def with_statements(sample: Sample, linked: Linked) -> Iterator[Item]:
    """The account of the report's sentences, and then the sample that has its text."""
    yield Reported(sample.id, sample.attributes.get("accession", ""), linked)
    unknown = tuple(name for name in linked.unknown if name not in sample.findings)
    texts = {"report": linked.text, "statements": linked.statements, "impression": linked.impression}
    yield sample.model_copy(update={**texts, "unknown": unknown})


def read_table(source: Source) -> Iterator[Item]:
    """A row names an image, or studies whose frontal images are taken. The other columns become attributes."""

    def read(report: TableReport, by_study: bool, row: Row) -> Iterator[Item]:
        sample, radiograph = source.identify(row)
        attributes = attributes_of(row.cells, (name for name in row.cells if name not in _NO_ATTRIBUTES))
        if by_study:
            require_frontal(radiograph)
        elif report.row["image"] and not source.fetched and attributes.get("view", "").lower() in LATERAL_VIEWS:
            raise ValueError("its view is lateral")
        accession = report.accessions[0] if len(report.accessions) == 1 else tag_of(radiograph, "AccessionNumber")
        attributes = ({"accession": accession} if accession else {}) | attributes
        sample = sample.model_copy(update={"pixel_aspect": _pixel_aspect(row, radiograph), "attributes": attributes})
        return with_report(
            sample, source.vocabulary, report.text, row["mesh"].split(";") if "mesh" in row.cells else None
        )

    for report in read_report_table(source.path, source.accession_prefix, {**_IMAGE_COLUMNS, "mesh": ()}, source.notes):
        row = Row(report.row.line, {**report.row.cells, "image": ""}) if source.fetched else report.row
        if report.problem:
            yield Skipped(row.line, row["image"] or row["accession"] or row["study uid"], report.problem)
            continue
        column = next((column for column in ("image", "sop uid", *KEYS) if row[column]), "image")
        cells = {**row.cells, "study": row["study"] or (row[column] if column != "image" else "")}
        for key in report.accessions if column == "accession" else [row[column]]:
            try:
                names = [source.named(key)] if column == "image" else source.with_key(column, key)
            except ValueError as error:
                yield Skipped(row.line, key, str(error))
            else:
                rows = (Row(row.line, cells | {"image": name}) for name in names)
                yield from source.each(rows, partial(read, report, column in KEYS))


def read_laterals(source: Source) -> Iterator[Item]:
    """A split list is itself a table of the lateral images in a folder."""

    def read(row: Row) -> Sample:
        sample, radiograph = source.identify(row)
        return sample.model_copy(update={"view": "lateral", "pixel_aspect": _pixel_aspect(row, radiograph)})

    table = source.splits.path if source.splits and source.path.is_dir() else source.path
    return source.each(read_rows(table, _IMAGE_COLUMNS, ["image"]), read)


def _pixel_aspect(row: Row, radiograph: Radiograph) -> float | None:
    """`rows` and `columns` give the original's size, where the file is a resized copy."""
    has_size = row["rows"] or row["columns"]
    return pixel_aspect(_count(row, "rows"), _count(row, "columns"), radiograph) if has_size else None


def _count(row: Row, column: str) -> int:
    """A whole number, perhaps with a thousands mark, an exponent or a spreadsheet's `.0`."""
    text = unicodedata.normalize("NFKC", row[column])
    if re.fullmatch(r"[1-9]([.,]\d+)?[eE]\+?0*\d", text):
        return round(float(text.replace(",", ".")))
    match = re.fullmatch(r"([1-9]\d*|[1-9]\d{0,2}(?:[.,'\s]\d{3})+)(?:[.,]0{1,2})?", text)
    if not match:
        raise ValueError(f"{column} is {row[column]!r}, not a number of pixels")
    return int(re.sub(r"\D", "", match[1]))


def read_openi(source: Source) -> Iterator[Item]:
    """Open-i's chest collection: PNG images, and an XML file for each report, each of a different patient.

    It names no views, so the frontal images are those in the list, or else those that the input check keeps.
    """
    if not (files := sorted(source.path.rglob("[!.]*.xml"))):
        raise RadCarveError(f"{source.path} holds no XML report; give the folder that NLMCXR_reports.tgz unpacks to")

    def read(root: ElementTree.Element, row: Row) -> Iterator[Item]:
        sample, radiograph = source.identify(row)
        if not source.splits:
            require_frontal(radiograph)
        parts = {part.get("Label"): "".join(part.itertext()) for part in root.iter("AbstractText")}
        text = ReportText(findings=parts.get("FINDINGS", ""), impression=parts.get("IMPRESSION", ""))
        return with_report(sample, source.vocabulary, text, [code.text or "" for code in root.findall(".//MeSH/major")])

    for line, path in enumerate(files, 1):
        try:
            root = ElementTree.parse(path).getroot()
        except (ElementTree.ParseError, OSError) as error:
            yield Skipped(line, path.name, f"the XML cannot be read: {error}")
            continue
        rows = [Row(line, {"image": f"{each.get('id')}.png", "study": path.stem}) for each in root.iter("parentImage")]
        yield from (
            source.each(rows, partial(read, root)) if rows else [Skipped(line, path.name, "the report has no image")]
        )


class _Finding(BaseModel):
    sentence_en: str


class _Study(BaseModel):
    StudyID: str | int
    ImageID: str
    findings: list[_Finding]


def read_padchest(source: Source) -> Iterator[Item]:
    """PadChest-GR's test split, the paper's external test.

    The source is the file of grounded reports, or its folder. master_table.csv lies beside it, zipped or not.
    """
    path = source.path if source.path.is_file() else source.table("grounded_reports*.json*")
    try:
        studies = {each.ImageID: each for each in TypeAdapter(list[_Study]).validate_json(read_unzipped(path, ".json"))}
    except ValidationError as error:
        raise RadCarveError(f"{path} is not a list of grounded reports: {explain(error)[:300]}") from None

    def read(row: Row) -> Iterator[Item]:
        if not (study := studies.get(row["image"])):
            raise ValueError("the image has no grounded report")
        sample, _ = source.identify(Row(row.line, {**row.cells, "study": str(study.StudyID)}))
        sentences = (finding.sentence_en.strip() for finding in study.findings)
        text = " ".join(each if each.endswith(".") else f"{each}." for each in sentences if each)
        return with_report(sample, source.vocabulary, ReportText(findings=text))

    table = min(path.parent.glob("master_table*"), default=path.with_name("master_table.csv"))
    rows = read_rows(table, {"image": ("image id",), "split": (), "patient": ("patient id",)}, ["image", "split"])
    return source.each({row["image"]: row for row in rows if row["split"].lower() == "test"}.values(), read)
