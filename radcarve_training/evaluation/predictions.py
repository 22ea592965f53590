"""What a system said about each image, and the files from which another system's predictions are read."""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, PositiveInt, ValidationError

from radcarve.anatomy.regions import Box, Region, RegionSet
from radcarve.api.site_file import read_site
from radcarve.audit.sources import read_sources
from radcarve.audit.studies import AuditedStudy, StudyIndex
from radcarve.errors import RadCarveError
from radcarve.imaging.attributes import identifier
from radcarve.imaging.loader import load_header
from radcarve.language.reading import MentionSide
from radcarve.language.vocabulary import Vocabulary
from radcarve.report.findings_table import ABNORMAL
from radcarve.report.record import ReportRecord
from radcarve.report.stated import NEEDS_REVIEW, Status
from radcarve.results.summary import Summary
from radcarve.util.files import read_text
from radcarve.util.keys import KEYS
from radcarve.util.record import Record, explain
from radcarve_training.data.sample import Sample
from radcarve_training.evaluation.cohort import Cohort


def _check_box(box: Box) -> Box:
    if box[0] > box[2] or box[1] > box[3]:
        raise ValueError(f"{list(box)} is not x0, y0, x1, y1")
    return box


Probability = Annotated[float, Field(ge=0, le=1)]


class PredictedUnit(Record):
    """A region set, with its text."""

    regions: Annotated[tuple[Region, ...], Field(min_length=1)]
    text: str = ""
    existence: Probability | None = None

    @property
    def members(self) -> RegionSet:
        return frozenset(self.regions)


class PredictedSentence(Record):
    """A sentence of the final text."""

    text: str
    regions: tuple[Region, ...] = ()
    """What it is shown with."""
    rule: str | None = None
    """The rule that wrote it, when the generator did not."""


class Prediction(Record):
    """What a system said about one image: a line of a predictions file."""

    schema_version: Literal[1] = 1
    image: str
    corpus: str | None = None
    refused: str | None = None
    """Why the system wrote no report."""
    text: str = ""
    sentences: tuple[PredictedSentence, ...] = ()
    review_sentences: tuple[str, ...] = ()
    """Sentences of `text` that ask for review. They state no finding."""
    review_regions: tuple[Region, ...] = ()
    not_assessed: tuple[str, ...] = ()
    detectable: tuple[str, ...] = ()
    """The findings that the system may state, on any image."""
    warnings: tuple[str, ...] = ()
    units: tuple[PredictedUnit, ...] = ()
    given: tuple[PredictedUnit, ...] = ()
    """What the system wrote for sets that it was given."""
    stated: dict[str, MentionSide | None] | None = None
    """Each finding that it calls present or possible, with its side. Without this, they are read from `text`."""
    findings: dict[str, Probability] = {}
    statuses: dict[str, Status] = {}
    peaks: dict[str, tuple[float, float]] = {}
    """Each finding's likeliest x and y, in source pixels."""
    boxes: dict[Region, Annotated[Box, AfterValidator(_check_box)]] = {}
    """Each region's box, in source pixels."""
    size: tuple[PositiveInt, PositiveInt] | None = None
    """The rows and columns that the boxes and peaks refer to. Without it, the image is opened to find them."""

    @property
    def claims(self) -> str:
        """The text without its review sentences."""
        text = self.text
        for sentence in self.review_sentences:
            text = text.replace(sentence, " ")
        return text.strip()

    @classmethod
    def of(cls, report: ReportRecord, image: str) -> "Prediction":
        return cls(
            image=image,
            text=report.text,
            sentences=tuple(
                PredictedSentence(text=sentence.text, regions=report.shown_with(sentence), rule=sentence.rule)
                for sentence in report.sentences
            ),
            review_sentences=tuple(sentence.text for sentence in report.sentences if sentence.rule == NEEDS_REVIEW),
            review_regions=report.review_regions,
            not_assessed=report.not_assessed,
            detectable=report.detectable,
            warnings=tuple(notice.code for notice in report.warnings),
            units=tuple(
                PredictedUnit(regions=unit.regions, text=unit.text, existence=unit.existence)
                for unit in report.units
                # Assembly adds a unit with neither, to carry a review sentence. The planner did not predict it.
                if unit.text or unit.existence
            ),
            stated={finding.name: finding.side for finding in report.stated},
            findings={each.name: each.probability for each in report.findings if each.probability is not None},
            statuses={finding.name: finding.status for finding in report.findings},
            peaks={finding.name: finding.peak for finding in report.findings if finding.peak},
            boxes={name: region.box for name, region in report.regions.items()},
            size=(report.image.rows, report.image.columns),
        )


_TABLES = (".csv", ".tsv", ".zip", ".xlsx", ".xlsm", ".xls", ".ods")
_EXAMPLE = '{"image": "a/1.png", "text": "The lungs are clear."}'
_NEXT_VALUE = re.compile(r"[^\s\ufeff]")

Answers = tuple[list[Prediction], list[Prediction]]
"""For each frontal and each lateral image. A missing one is an error, since leaving it out would flatter a system."""


class Predictions:
    """A JSON Lines file, or the output folder of `radcarve report`."""

    notes: Sequence[str] = ()

    def __init__(self, path: Path) -> None:
        self.path = path
        self._by_name: dict[tuple[str | None, str], Prediction] = {}
        places: dict[tuple[str | None, str], str] = {}
        for place, prediction in _read_folder(path) if path.is_dir() else _read_file(path):
            key = (prediction.corpus, _plain(prediction.image))
            if key in places:
                raise RadCarveError(f"{path}: {prediction.image} is predicted twice, at {places[key]} and {place}")
            places[key], self._by_name[key] = place, prediction
        if not places:
            raise RadCarveError(f"{path} holds no predictions; each line should be like {_EXAMPLE}")
        self._owners: dict[tuple[str | None, str], Sample] = {}

    def answers(self, cohort: Cohort) -> Answers:
        corpus, samples = cohort.name, cohort.samples
        file_names = Counter(sample.image.name for sample in samples)
        found, missing = [], []
        for sample in samples:
            names = [sample.id, str(sample.image), *([sample.image.name] if file_names[sample.image.name] == 1 else [])]
            keys = ((owner, _plain(name)) for name in names for owner in (corpus, None))
            if (key := next((key for key in keys if key in self._by_name), None)) is None:
                missing.append(sample.id)
            elif self._owners.setdefault(key, sample).image != sample.image:
                raise RadCarveError(f'{self.path}: {key[1]} names an image in two corpora; add a "corpus" field')
            else:
                found.append(self._by_name[key])
        if missing:
            raise RadCarveError(
                f"{self.path} has no prediction for {len(missing)} of the {len(samples)} images of {corpus}, such as "
                f"{missing[0]!r}; its first is for {next(iter(self._by_name))[1]!r}. Check --split, and give an image "
                'that the system did not report a line with "refused"'
            )
        pairs = zip(samples, found, strict=True)
        reports = [each for sample, each in pairs if (sample.report or sample.findings) and not each.refused]
        textless = [each.image for each in reports if "text" not in each.model_fields_set]
        if 0 < len(textless) < len(reports):
            raise RadCarveError(f'{self.path}: {textless[0]} has no "text", though others do; give "" or "refused"')
        return found[: len(cohort.frontals)], found[len(cohort.frontals) :]


class TablePredictions:
    """A table of findings or of reports, in any form that an audit takes. It says nothing of laterals."""

    def __init__(self, path: Path, vocabulary: Vocabulary, thresholds: Mapping[str, float]) -> None:
        [model] = read_sources([path], vocabulary, "", thresholds)
        self.path, self.notes, self._is_text = path, model.notes, not model.is_table
        self._index, self._first = StudyIndex(model.studies, ""), model.results[0].keys
        self._has_uids = any(result.keys.keys() - {"image"} for result in model.results)
        self._owners: dict[AuditedStudy, Sample] = {}

    def answers(self, cohort: Cohort) -> Answers:
        found = []
        for sample in cohort.frontals:
            try:
                study = self._index.find(self._keys(sample))
            except ValueError as error:
                raise RadCarveError(
                    f"{self.path} gives no prediction for {sample.id} of {cohort.name}: {error}. Its first row has "
                    f"{next(iter(self._first.values()), '')!r}. Check --split, and give an image with no finding a "
                    "row of its own"
                ) from None
            if study.lead.keys.keys() == {"image"} and self._owners.setdefault(study, sample).image != sample.image:
                raise RadCarveError(f"{self.path}: {study.lead.keys['image']} names two images; give the whole path")
            found.append(self._prediction(sample.id, study))
        return found, []

    def _keys(self, sample: Sample) -> dict[str, str]:
        header = load_header(sample.image) if self._has_uids else None
        keywords = {"sop uid": "SOPInstanceUID", **KEYS}
        keys = {column: header and identifier(header, keyword) for column, keyword in keywords.items()}
        keys["accession"] = keys["accession"] or sample.attributes.get("accession")
        return {"image": str(sample.image), **{column: key for column, key in keys.items() if key}}

    def _prediction(self, image: str, study: AuditedStudy) -> Prediction:
        if study.lead.refusal:
            return Prediction(image=image, refused=study.lead.refusal.reason)
        findings = {name: said for name, said in study.findings.items() if name != ABNORMAL}
        boxes = {name: said.boxes[0] for name, said in findings.items() if said.boxes}
        return Prediction(
            image=image,
            text="\n\n".join(each.text for each in study.drafts).strip(),
            stated={name: said.side for name, said in findings.items() if study.states(name)},
            findings={name: said.probability for name, said in findings.items() if said.probability is not None},
            detectable=() if self._is_text else tuple(findings),
            peaks={name: ((x0 + x1) / 2, (y0 + y1) / 2) for name, (x0, y0, x1, y1) in boxes.items()},
        )


PredictionSource = Predictions | TablePredictions


def read_predictions(path: Path, vocabulary: Vocabulary, site: Path | None) -> PredictionSource:
    """Another system's predictions. The site file's thresholds replace 0.5 for a table of probabilities."""
    if path.suffix.lower() in _TABLES:
        thresholds = read_site(site, vocabulary, vocabulary.findings).thresholds if site else {}
        return TablePredictions(path, vocabulary, thresholds)
    if site:
        raise RadCarveError(f"--site applies to a model or a table of probabilities, and {path} is neither")
    return Predictions(path)


def _plain(name: str) -> str:
    return unicodedata.normalize("NFC", name).strip().replace("\\", "/").removeprefix("./")


def _read_file(path: Path) -> Iterator[tuple[str, Prediction]]:
    """JSON objects one after another, on one line each or indented, or as the items of an array."""
    text = read_text(path).replace("\r\n", "\n").replace("\r", "\n")
    decoder, start, end, line = json.JSONDecoder(object_pairs_hook=_without_repeats), 0, 0, 1
    while found := _NEXT_VALUE.search(text, end):
        line, start = line + text.count("\n", start, found.start()), found.start()
        place = f"line {line}"
        try:
            value, end = decoder.raw_decode(text, start)
            for number, record in enumerate(value if isinstance(value, list) else [value], start=1):
                place = f"item {number}" if isinstance(value, list) else place
                yield place, _checked(record)
        except json.JSONDecodeError as error:
            raise RadCarveError(f"{path}, {place}: not JSON ({error.msg}); expected {_EXAMPLE}") from None
        except ValueError as error:
            cause = explain(error) if isinstance(error, ValidationError) else error
            raise RadCarveError(f"{path}, {place}: {cause}") from None


def _checked(record: object) -> Prediction:
    """Raises ValueError with what is wrong in the record."""
    if not isinstance(record, dict):
        raise ValueError(f"expected an object like {_EXAMPLE}")
    record = {key: value for key, value in record.items() if value is not None}  # A data frame's missing values.
    if unknown := sorted(record.keys() - Prediction.model_fields.keys()):
        raise ValueError(f"unknown field {unknown[0]!r}; the fields are {', '.join(Prediction.model_fields)}")
    prediction = Prediction.model_validate(record)
    if prediction.refused and (prediction.text or prediction.units or prediction.boxes):
        raise ValueError("a refused image cannot have text, units or boxes")
    if stray := [each for each in prediction.review_sentences if not each or each not in prediction.text]:
        raise ValueError(f"the review sentence {stray[0]!r} is not in the text")
    for name, places in (("boxes", prediction.boxes), ("peaks", prediction.peaks)):
        if places and not prediction.size and max(map(max, places.values())) <= 1:
            raise ValueError(f'the {name} look like fractions; give them in pixels, or add "size": [1, 1]')
    return prediction


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if repeated := [key for key, count in Counter(key for key, _ in pairs).items() if count > 1]:
        raise ValueError(f"the field {repeated[0]!r} is given twice")
    return dict(pairs)


def _read_folder(folder: Path) -> Iterator[tuple[str, Prediction]]:
    entries = Summary.read(folder).inputs
    by_source = {entry.source: entry for entry in entries}
    for entry in entries:
        image = str(Path(entry.root, entry.source).resolve())
        if entry.duplicate_of and not entry.outputs:
            entry = by_source.get(entry.duplicate_of, entry)
        if entry.status != "reported":
            yield entry.source, Prediction(image=image, refused=entry.reason or entry.status)
            continue
        if "json" not in (entry.outputs or {}):
            raise RadCarveError(f"{folder} has no report.json for {entry.source}; report again with --formats json")
        path = folder / (entry.outputs or {})["json"]
        try:
            yield entry.source, Prediction.of(ReportRecord.model_validate_json(read_text(path)), image)
        except ValidationError as error:
            raise RadCarveError(f"{path} is not a report: {explain(error)}") from None
