"""What `prepare` was given, and what every reader does with it: find a row's image, open it, or skip the row."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path

import numpy as np
from pydantic import ValidationError

import radcarve
from radcarve.anatomy.regions import Box
from radcarve.errors import InputRejected, RadCarveError
from radcarve.imaging.attributes import identifier
from radcarve.imaging.discovery import discover
from radcarve.imaging.loader import load, load_header
from radcarve.imaging.preprocess import to_square
from radcarve.imaging.radiograph import Radiograph
from radcarve.language.documents.table import patient_of
from radcarve.language.table_words import number
from radcarve.language.vocabulary import Vocabulary, load_vocabulary
from radcarve.util.keys import KEYS, KeyIndex, without_extension
from radcarve.util.record import explain
from radcarve.util.tables import Row
from radcarve_training.data.readers.common import Item, Skipped, pseudonym, split_of
from radcarve_training.data.sample import Sample
from radcarve_training.data.splits import SplitList

_KEYS = {"sop uid": "SOPInstanceUID", **KEYS}
_MARGIN = 0.05  # People draw a little past the edge.


@dataclass
class Source:
    """A table or data set, with its images and options. Its methods raise ValueError with the reason to skip a row."""

    path: Path
    images: Path
    vocabulary: Vocabulary = field(default_factory=load_vocabulary)
    splits: SplitList | None = None
    notes: list[str] = field(default_factory=list)
    """Lines to print at the end."""
    fetched: bool = False
    """The images came from a server, and so are not under the table's file names."""
    accession_prefix: str = ""
    mined: bool = False
    exhaustive: bool = False
    reports: Path | None = None
    as_published: bool = False

    def each(self, rows: Iterable[Row], read: Callable[[Row], Sample | Iterable[Item]]) -> Iterator[Item]:
        """What `read` makes of each row, or why it could not. An image that the split list lacks is not opened."""
        for row in rows:
            if not self.splits or not row["image"] or row["image"] in self.splits:
                try:
                    yield from [made] if isinstance(made := read(row), Sample) else made
                except (ValueError, OSError, InputRejected) as error:
                    reason = explain(error)[:300] if isinstance(error, ValidationError) else str(error)
                    yield Skipped(row.line, row["image"], f"{row['file']}: {reason}" if row["file"] else reason)

    def identify(self, row: Row) -> tuple[Sample, Radiograph]:
        """The row's bare sample, and its image. A row with a `file` has in `image` only the id to give it."""
        if not row["image"]:
            raise ValueError("the row names no image")
        name = self.named(row["file"] or row["image"])
        if not (path := (self.images / name).resolve()).is_file():
            raise ValueError(f"there is no file {path}")
        radiograph = load(path)
        known = patient_of(row.cells) or tag_of(radiograph, "PatientID") or row["patient name"]
        patient = pseudonym(known) if known else row["study"] or name
        id = row["image"] if row["file"] else name
        return Sample(id=id, image=path, patient=patient, split=split_of(row, patient)), radiograph

    def table(self, pattern: str) -> Path:
        """A table in a data set's folder. Of several releases, the latest sorts last."""
        if not self.path.is_dir():
            raise RadCarveError(f"{self.path} is not a folder; give the folder that holds {pattern}")
        if not (found := sorted(self.path.glob(pattern))):
            raise RadCarveError(f"{self.path} holds no {pattern}")
        return found[-1]

    def named(self, name: str) -> str:
        """The file at that path, or the one at any depth with that bare name. Failing that, a copy in any format."""
        path = name.replace("\\", "/")
        if (self.images / path).is_file():
            return path
        key = path.removeprefix("./").casefold()
        found = self._by_name.get(key) or self._by_name.get(without_extension(key), [path])
        if len(found) > 1:
            raise ValueError(f"{len(found)} files have that name; give the path")
        return found[0]

    def with_key(self, column: str, key: str) -> list[str]:
        """The DICOM files that have this accession number or UID."""
        found = self._by_key[column].find(key)
        if not found:
            raise ValueError(f"no DICOM image has that {column}")
        if len({patient for _, patient in found}) > 1:
            raise ValueError(f"images of more than one patient have that {column}")
        return [name for name, _ in found]

    @cached_property
    def _files(self) -> list[str]:
        return [found.source for found in discover([self.images]) if found.path.is_file()]

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        index = defaultdict(list)
        for source in self._files:
            for name in {Path(source).name, Path(source).stem, without_extension(source)}:
                index[name.casefold()].append(source)
        return index

    @cached_property
    def _by_key(self) -> dict[str, KeyIndex[tuple[str, str | None]]]:
        """For each column: each file, with its patient."""
        index = {column: KeyIndex[tuple[str, str | None]](column, self.accession_prefix) for column in _KEYS}
        for source in self._files:
            if header := load_header(self.images / source):
                for column, keyword in _KEYS.items():
                    index[column].add(identifier(header, keyword), (source, identifier(header, "PatientID")))
        return index


def tag_of(radiograph: Radiograph, keyword: str) -> str:
    """Empty for a picture file."""
    return str(getattr(radiograph.header, keyword, None) or "")


def rows_by_image(rows: Iterable[Row], key: Callable[[str], str] = str) -> defaultdict[str, list[Row]]:
    grouped = defaultdict(list)
    for row in rows:
        grouped[key(row["image"])].append(row)
    return grouped


def sized_box(row: Row, marks: Collection[str] = ".") -> Box:
    """The corners of the box in a row's `x`, `y`, `width` and `height`."""
    x, y, width, height = (number(row, column, marks) for column in ("x", "y", "width", "height"))
    return x, y, x + width, y + height


def scaled(box: Sequence[float], size: tuple[int, int], radiograph: Radiograph) -> Box:
    """A box on an image of `size` rows and columns, in the file's pixels. Raises ValueError if it cannot be one."""
    x0, y0, x1, y1 = fractions = np.divide(box, [size[1], size[0]] * 2)
    if max(x0, 0) >= min(x1, 1) or max(y0, 0) >= min(y1, 1) or min(x0, y0) < -_MARGIN or max(x1, y1) > 1 + _MARGIN:
        shown = ", ".join(f"{value:g}" for value in box)
        raise ValueError(f"the box with the corners {shown} is empty, or not within {size[1]} by {size[0]} pixels")
    left, top, right, bottom = (fractions.clip(0, 1) * ([radiograph.info.columns, radiograph.info.rows] * 2)).round(2)
    return float(left), float(top), float(right), float(bottom)


def pixel_aspect(rows: float, columns: float, radiograph: Radiograph) -> float:
    """A pixel's height over its width, in a squashed copy of an image of this size."""
    if min(rows, columns) <= 0:
        raise ValueError(f"the original image is {columns:g} by {rows:g} pixels")
    return (rows / radiograph.info.rows) / (columns / radiograph.info.columns)


@cache
def _starter() -> "radcarve.Model":
    return radcarve.load()


def require_frontal(radiograph: Radiograph) -> None:
    """By the starter's input check, as tags cannot be trusted. Raises ValueError with the reason to skip the image."""
    import torch  # Most corpora never need it, and it is slow to import.

    network = _starter().network
    square, _ = to_square(radiograph.pixels, radiograph.pixel_aspect, network.config.preprocess)
    (verdict,) = network.input_check(network.encoder(torch.from_numpy(square)[None].to(network.device)))
    # A true frontal may look mirrored, and those are the films that a model must be tested on.
    if verdict not in ("frontal", "mirrored"):
        raise ValueError(f"the input check takes it for {'no chest' if verdict == 'other' else f'a {verdict} image'}")
