"""Chest ImaGenome's silver data set with MIMIC-CXR. It is read as a stream, one scene graph at a time."""

import csv
import os
import re
import zipfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import accumulate
from pathlib import Path, PurePosixPath

from PIL import JpegImagePlugin
from pydantic import BaseModel

from radcarve.anatomy.pruning import bank_of
from radcarve.anatomy.regions import INDEX, REGIONS, Box
from radcarve.errors import RadCarveError
from radcarve.imaging import dicom, tags
from radcarve.language.editing import clean
from radcarve.language.sentences import split_sentences
from radcarve.language.vocabulary import Vocabulary
from radcarve.util.tables import Row
from radcarve_training.data.readers.common import (
    Item,
)
from radcarve_training.data.readers.source import (
    Source,
)
from radcarve_training.data.sample import Sample, Split, Statement
from radcarve_training.data.supervision import build_units, merge_statements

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
_COLUMNS = ("subject", "study", "image", "path")
_REPORTS = "mimic-cxr-reports.zip"

_SECTION = re.compile(r"^[ \t]*([A-Z][A-Z ()/,-]*):(?=\s|$)", re.MULTILINE)
_OTHER_SECTION = re.compile("impression|history|comparison|addendum")
_FINDINGS = re.compile(
    r"chest|portable|ribs|bone window|(?:pa|ap) and lateral|pa and lat|lateral and (?:pa|ap)"
    r"|frontal (?:and|upright|semi-upright)|(?:frontal|lateral|pa|ap|one) view|two views"
    r"|^fin(?:ding|dins|dindgs|dgings|dngs|dnings|idngs)$"
)
"""Headings that name the examination, and the misspellings of "findings" that the collection has."""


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


def findings_of(report: str) -> str:
    """The last Findings section that is not empty, on one line. Any heading in capitals ends a section.

    The paper's cohort rests on MIT-LCP's section parser, so its rules are followed here, and not our own reader's.
    """
    _, *parts = _SECTION.split(report)
    texts = (text for name, text in zip(parts[::2], parts[1::2], strict=True) if _is_findings(name.strip().lower()))
    return " ".join(next((text for text in reversed(list(texts)) if text.strip()), "").split())


def _is_findings(heading: str) -> bool:
    if "findings" in heading:
        return "impression" not in heading
    return not _OTHER_SECTION.search(heading) and bool(_FINDINGS.search(heading))


def read_imagenome(source: Source) -> Iterator[Item]:
    """The silver splits. The images' folder holds MIMIC-CXR's or MIMIC-CXR-JPG's `files`."""
    silver = source.path / "silver_dataset" if (source.path / "silver_dataset").is_dir() else source.path
    if not (source.images / "files").is_dir():
        raise RadCarveError(f"{source.images} has no `files` folder, as MIMIC-CXR has; set --images")
    avoided = {cells[2] for _, cells in _rows(silver / "splits/images_to_avoid.csv", 3)}
    reports, tally = source.reports or source.images, PublishedCounts()

    def read(split: Split, row: Row) -> Sample:
        name, subject = row["image"], row["subject"]
        if name in avoided:
            raise ValueError("it is in images_to_avoid.csv")
        path = source.images / row["path"]
        if not (image := next(filter(Path.is_file, map(path.with_suffix, (".jpg", ".dcm"))), None)):
            raise ValueError(f"there is no file {path}, nor one with .jpg")
        if (content := graph_of(f"{name}_SceneGraph.json")) is None:
            raise ValueError("it has no scene graph")
        graph, report = (
            SceneGraph.model_validate_json(content),
            report_of(f"p{subject[:2]}/p{subject}/s{row['study']}.txt"),
        )
        boxes, statements = graph.boxes(*_size(image)), graph.statements()
        findings = findings_of(report.decode("utf-8", "replace") if report else "")
        if split != "train" and not findings:
            raise ValueError("its study has no report" if report is None else "its report has no Findings section")
        if split == "val" and len(boxes) < len(REGIONS):
            raise ValueError(f"validation needs all {len(REGIONS)} boxes, and it has {len(boxes)}")
        tally.add(split, statements, len(boxes))
        texts = tuple(statements if source.as_published else _cleaned(statements, source.vocabulary))
        known = {"boxes": boxes, "statements": texts, "report": findings}
        return Sample(id=name, image=image.absolute(), split=split, patient=subject).model_copy(update=known)

    with (
        _files(silver / "scene_graph", silver / "scene_graph.zip", 1) as graph_of,
        _files(
            reports / "files", reports if reports.is_file() else reports / _REPORTS, 2, "; set --reports"
        ) as report_of,
    ):
        for name, split in _SPLITS.items():
            lines = _rows(silver / f"splits/{name}.csv", 5)
            rows = (Row(line, dict(zip(_COLUMNS, cells[1:], strict=False))) for line, cells in lines)
            yield from source.each(rows, partial(read, split))
    source.notes += ["", f"{'':40}{'here':>10}{'published':>11}"]
    for name, value, published in tally.rows():
        source.notes.append(f"{name:40}{value:>10,}{published:>11,}{'' if value == published else '  differs'}")


def _cleaned(statements: Iterable[Statement], vocabulary: Vocabulary) -> Iterator[Statement]:
    """Without the comparisons and redaction marks that the paper keeps."""
    for statement in statements:
        if text := " ".join(filter(None, (clean(each, vocabulary) for each in split_sentences(statement.text)))):
            yield Statement(text=text, regions=statement.regions)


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
def _files(folder: Path, packed: Path, depth: int, advice: str = "") -> Iterator[Callable[[str], bytes | None]]:
    """Gives what reads a file, if it is there, from the zip file or else from the folder that it unpacks to.

    The last `depth` parts of a path find it in the zip file.
    """
    if zipfile.is_zipfile(packed):
        with zipfile.ZipFile(packed) as archive:
            members = {PurePosixPath(member).parts[-depth:]: member for member in archive.namelist()}

            def unpack(name: str) -> bytes | None:
                member = members.get(PurePosixPath(name).parts[-depth:])
                try:
                    return archive.read(member) if member else None
                except zipfile.BadZipFile as error:
                    raise ValueError(str(error)) from error

            yield unpack
    elif folder.is_dir():
        yield lambda name: (folder / name).read_bytes() if (folder / name).is_file() else None
    else:
        raise RadCarveError(f"there is neither a folder {folder} nor a whole {packed}{advice}")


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


class PublishedCounts:
    """The figures that the paper gives, counted on a user's copy before its text is cleaned. Units are of training."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.reports: Counter[int] = Counter()

    def add(self, split: Split, statements: Sequence[Statement], boxes: int) -> None:
        self.counts.update({split: 1, f"{split} with all boxes": int(boxes == len(REGIONS))})
        if split != "train":
            return
        units = list(zip(build_units(statements, rules=()), build_units(statements), strict=True))
        self.reports[len(units)] += 1
        for before, after in units:
            self.counts.update(["units", bank_of(after.regions)])
            self.counts.update(sets=int(before.regions != after.regions), texts=int(before.text != after.text))
            for name, unit in (("before", before), ("after", after)):
                self.counts.update({f"size {name}": len(unit.regions), f"multiple {name}": int(len(unit.regions) > 1)})

    def rows(self) -> list[tuple[str, float, float]]:
        """Each figure's name, its value here, and its published value."""
        counts, units = self.counts, max(self.counts["units"], 1)

        def percent(name: str) -> float:
            return round(100 * counts[name] / units, 2)

        return [
            ("training images", counts["train"], 166_504),
            ("validation images", counts["val"], 15_658),
            ("test images", counts["test"], 32_711),
            ("test images with all boxes", counts["test with all boxes"], 31_271),
            ("training units", counts["units"], 758_717),
            ("sets that pruning changes, %", percent("sets"), 58.12),
            ("texts that pruning changes, %", percent("texts"), 45.78),
            ("mean set size before pruning", round(counts["size before"] / units, 3), 3.015),
            ("mean set size after pruning", round(counts["size after"] / units, 3), 2.125),
            ("sets of two or more before pruning, %", percent("multiple before"), 85.15),
            ("sets of two or more after pruning, %", percent("multiple after"), 71.31),
            ("Broad sets, %", percent("broad"), 81.87),
            ("Cross sets, %", percent("cross"), 10.81),
            ("Specific sets, %", percent("specific"), 7.32),
            ("units in a report, median", self._quantile(0.5), 4),
            ("units in a report, 99th percentile", self._quantile(0.99), 9),
        ]

    def _quantile(self, share: float) -> int:
        sizes = sorted(self.reports)
        below = accumulate(self.reports[size] for size in sizes)
        return next(
            (size for size, count in zip(sizes, below, strict=True) if count >= share * self.reports.total()), 0
        )
