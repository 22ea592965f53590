"""Chest ImaGenome's silver data set with MIMIC-CXR. It is read as a stream, one scene graph at a time."""

import csv
import os
import re
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from PIL import JpegImagePlugin
from pydantic import BaseModel, ValidationError

from radcarve.anatomy.regions import INDEX, REGIONS, Box
from radcarve.errors import InputRejected, RadCarveError
from radcarve.imaging import dicom, tags
from radcarve.language.editing import clean
from radcarve.language.sentences import split_sentences
from radcarve.language.vocabulary import Vocabulary
from radcarve.util.record import explain
from radcarve_training.data.readers.common import Item, Skipped
from radcarve_training.data.readers.mimic import findings_of, open_reports
from radcarve_training.data.readers.published import PublishedCounts
from radcarve_training.data.sample import Sample, Split, Statement
from radcarve_training.data.supervision import merge_statements

_WET_READ = re.compile(r"WET READ\b.*?(?:\b[AP]M\b|$)", re.DOTALL)
_HEADING = re.compile(
    r"\b(?:findings|impressions?|conclusions?|indications?|(?:clinical )?history|comparisons?|technique"
    r"|exam(?:ination)?|recommendation(?:s|\(s\))?|notification)\s*:",
    re.IGNORECASE,
)
_EXAM_WORD = r"(?:PA|AP|AND|OF|THE|CHEST|FRONTAL|LATERAL|PORTABLE|SINGLE|TWO|SUPINE|UPRIGHT|VIEWS?|RADIOGRAPHS?)"
# Only headings that name the examination: "LEFT LUNG:" carries a side.
_BOILERPLATE = re.compile(rf"FINAL (?:REPORT|ADDENDUM)|_{{4,}}|^\s*(?:{_EXAM_WORD}[ ,]*)+:", re.MULTILINE)
_SPLITS: dict[str, Split] = {"train": "train", "valid": "val", "test": "test"}


class _Object(BaseModel):
    bbox_name: str
    original_x1: float
    original_y1: float
    original_x2: float
    original_y2: float


class _Attribute(BaseModel):
    bbox_name: str
    phrases: list[str]
    phrase_IDs: list[str]


class SceneGraph(BaseModel):
    """Chest ImaGenome's record of one image: its regions' boxes and phrases."""

    objects: list[_Object]
    attributes: list[_Attribute]

    def boxes(self, rows: int, columns: int) -> dict[str, Box]:
        """Clamped to the image, without those that are empty or lie wholly outside it."""
        boxes = {}
        for each in self.objects:
            x0, x1 = (min(max(x, 0.0), columns) for x in (each.original_x1, each.original_x2))
            y0, y1 = (min(max(y, 0.0), rows) for y in (each.original_y1, each.original_y2))
            if each.bbox_name in INDEX and x1 > x0 and y1 > y0:
                boxes[each.bbox_name] = (x0, y0, float(x1), float(y1))
        return boxes

    def statements(self) -> list[Statement]:
        """The statements, in the report's order. Raises ValueError for phrase ids that are not as published."""
        phrases = []
        for each in self.attributes:
            if len(each.phrases) != len(each.phrase_IDs):
                raise ValueError(f"the {each.bbox_name} has {len(each.phrases)} phrases but {len(each.phrase_IDs)} ids")
            if each.bbox_name in INDEX:
                places = (float(name.rpartition("|")[2]) for name in each.phrase_IDs)
                phrases += [(place, text, each.bbox_name) for place, text in zip(places, each.phrases, strict=True)]
        phrases.sort(key=lambda phrase: phrase[0])
        texts = {text: clean_phrase(text) for text in {text for _, text, _ in phrases}}
        return merge_statements(Statement(text=texts[text], regions=(region,)) for _, text, region in phrases)


def clean_phrase(phrase: str) -> str:
    """Without wet reads, headings, list numbers and line breaks. It may come to nothing."""
    text = _HEADING.sub(" ", _BOILERPLATE.sub(" ", _WET_READ.sub(" ", phrase)))
    return " ".join(split_sentences(" ".join(text.split())))


@dataclass(frozen=True)
class Imagenome:
    """The reader of Chest ImaGenome's silver splits, with MIMIC-CXR's images and reports."""

    images: Path
    """The folder that holds MIMIC-CXR's or MIMIC-CXR-JPG's `files`."""
    reports: Path
    """The same for the reports, or their zip file or its folder."""
    vocabulary: Vocabulary | None
    """The vocabulary that cleans the text. Without one the text stays as the paper has it, comparisons and all."""
    tally: PublishedCounts

    def read(self, source: Path) -> Iterator[Item]:
        silver = source / "silver_dataset" if (source / "silver_dataset").is_dir() else source
        if not (self.images / "files").is_dir():
            raise RadCarveError(f"{self.images} has no `files` folder, as MIMIC-CXR has; set --images")
        avoided = {cells[2] for _, cells in _rows(silver / "splits/images_to_avoid.csv", 3)}
        with _scene_graphs(silver) as graph_of, open_reports(self.reports) as report_of:
            for name, split in _SPLITS.items():
                for line, (_, subject, study, image, path, *_) in _rows(silver / f"splits/{name}.csv", 5):
                    try:
                        if image in avoided:
                            raise ValueError("it is in images_to_avoid.csv")
                        bare = Sample(id=image, image=self._image(path), split=split, patient=subject)
                        graph = SceneGraph.model_validate_json(graph_of(image))
                        yield self._complete(bare, graph, report_of(subject, study))
                    except ValidationError as error:
                        yield Skipped(line, image, f"its scene graph is not as published: {explain(error)[:200]}")
                    except (ValueError, OSError, InputRejected, zipfile.BadZipFile) as error:
                        yield Skipped(line, image, str(error))

    def _image(self, path: str) -> Path:
        for suffix in (".jpg", ".dcm"):
            if (image := (self.images / path).with_suffix(suffix)).is_file():
                return image.absolute()
        raise ValueError(f"there is no file {self.images / path}, nor one with .jpg")

    def _complete(self, sample: Sample, graph: SceneGraph, report: str | None) -> Sample:
        boxes, statements = graph.boxes(*_size(sample.image)), graph.statements()
        findings = findings_of(report or "")
        if sample.split != "train" and not findings:
            raise ValueError("its study has no report" if report is None else "its report has no Findings section")
        if sample.split == "val" and len(boxes) < len(REGIONS):
            raise ValueError(f"validation needs all {len(REGIONS)} boxes, and it has {len(boxes)}")
        self.tally.add(sample.split, statements, len(boxes))
        if vocabulary := self.vocabulary:
            texts = (
                " ".join(filter(None, (clean(s, vocabulary) for s in split_sentences(x.text)))) for x in statements
            )
            statements = [Statement(text=t, regions=x.regions) for t, x in zip(texts, statements, strict=True) if t]
        return sample.model_copy(update={"boxes": boxes, "statements": tuple(statements), "report": findings})


def _rows(path: Path, width: int) -> Iterator[tuple[int, list[str]]]:
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            for line, cells in enumerate(csv.reader(file), 1):
                if 0 < len(cells) < width:
                    raise RadCarveError(f"{path}, row {line}: it has {len(cells)} columns, not the published {width}")
                if cells and line > 1:
                    yield line, [cell.strip() for cell in cells]
    except (OSError, UnicodeError, csv.Error) as error:
        raise RadCarveError(f"cannot read {path}: {getattr(error, 'strerror', error)}") from None


@contextmanager
def _scene_graphs(silver: Path) -> Iterator[Callable[[str], bytes]]:
    folder, packed = silver / "scene_graph", silver / "scene_graph.zip"

    def reading(read: Callable[[str], bytes]) -> Callable[[str], bytes]:
        def graph_of(image: str) -> bytes:
            try:
                return read(f"{image}_SceneGraph.json")
            except (KeyError, FileNotFoundError):
                raise ValueError("it has no scene graph") from None

        return graph_of

    if folder.is_dir():
        yield reading(lambda name: (folder / name).read_bytes())
    elif zipfile.is_zipfile(packed):
        with zipfile.ZipFile(packed) as archive:
            members = {PurePosixPath(member).name: member for member in archive.namelist()}
            yield reading(lambda name: archive.read(members[name]))
    else:
        raise RadCarveError(f"{silver} has neither a scene_graph folder nor a whole scene_graph.zip")


def _size(image: Path) -> tuple[int, int]:
    """Rows and columns. Decoding all of MIMIC-CXR would take a day, so this checks the header and the file's end."""
    with image.open("rb") as stream:
        if image.suffix == ".jpg":
            try:
                columns, rows = JpegImagePlugin.JpegImageFile(stream).size
            except SyntaxError:
                raise ValueError("the image is not a JPEG file") from None
            stream.seek(-2, os.SEEK_END)
            whole = stream.read() == b"\xff\xd9"
        else:
            header = dicom.read_header(stream)
            tags.screen(header)
            rows, columns, bits = (int(header.get(name) or 0) for name in ("Rows", "Columns", "BitsAllocated"))
            syntax = header.file_meta.get("TransferSyntaxUID")
            native = not syntax or not (syntax.is_compressed or syntax.is_deflated)
            whole = rows > 0 and (not native or image.stat().st_size - stream.tell() >= rows * columns * bits // 8)
    if not whole:
        raise ValueError("the image is cut short")
    return rows, columns
