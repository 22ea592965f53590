"""A findings table as a source: which of its rows are about an image, and about no other."""

import hashlib
import logging
import os
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from pydicom import Dataset

from radcarve.errors import InputRejected, RadCarveError
from radcarve.imaging import sources, tags
from radcarve.imaging.attributes import identifier
from radcarve.imaging.exam import study_key
from radcarve.imaging.radiograph import Radiograph
from radcarve.language.vocabulary import Vocabulary
from radcarve.report.findings_table import TableImage, read_findings_table
from radcarve.report.outside import OutsideFindings
from radcarve.report.record import ModelInfo
from radcarve.util.keys import KEYS, loose_key, without_extension

_ATTRIBUTES = {"sop uid": "SOPInstanceUID", **KEYS, "patient": "PatientID"}
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Image:
    """What a table may know an input by."""

    path: tuple[str, ...]
    """The parts of its absolute path. Empty for an image in memory."""
    keys: Mapping[str, str]
    """What its header has of _ATTRIBUTES."""
    study: str | None
    is_lateral: bool

    @classmethod
    def of(cls, path: Path | None, header: Dataset | None) -> "_Image":
        parts = _parts(os.path.abspath(path)) if path else ()  # noqa: PTH100 (A link is known by its own name.)
        if header is None:
            return cls(parts, {}, None, False)
        keys = {column: key for column, keyword in _ATTRIBUTES.items() if (key := identifier(header, keyword))}
        return cls(parts, keys, study_key(header), any(each.code == "view-tag" for each in tags.warnings(header)))

    @property
    def identity(self) -> object:
        """Equal for copies of one DICOM instance."""
        return self.keys.get("sop uid", self.path), self.study


class TableSource:
    """A row is an image's when its surest key names the image, and none of its other keys contradicts the header.

    A row that fits two images, or two studies, is given to neither. That can be known only of the images that `expect`
    was told of, and of those that came before.
    """

    def __init__(self, path: Path, vocabulary: Vocabulary) -> None:
        self._table = table = read_findings_table(path, vocabulary)
        for column in table.doubtful:
            raise RadCarveError(
                f"{path}: if the column {column!r} has the scores, call it `probability`; if not, delete it"
            )
        # Of what was read, so that saving the table again in another way changes nothing.
        content = [(sorted(_keys(each).items()), each.listed, each.unknown, each.disputed) for each in table.images]
        digest = hashlib.sha256(repr(sorted(map(repr, content))).encode()).hexdigest()
        self.info = ModelInfo(name=table.model or path.stem, version=f"(table {digest[:8]})", sha256=digest)
        self._rows: dict[str, list[int]] = defaultdict(list)
        for number, each in enumerate(table.images):
            for key in _keys(each).items():
                self._rows[_handle(*key)].append(number)
        self._claims: dict[int, dict[object, _Image]] = defaultdict(dict)
        for sentence in table.left_out(path.name):
            _log.warning("%s", sentence)

    def expect(self, images: Iterable[Path | Dataset]) -> None:
        """Look at all the images of a run, before the first is given its findings."""
        for each in images:
            self._claim(_Image.of(each if isinstance(each, Path) else None, sources.load_header(each)))

    def findings(self, radiograph: Radiograph, path: Path | None) -> OutsideFindings:
        image = _Image.of(path, radiograph.header)
        rows = {number: self._table.images[number] for number in self._claim(image)}
        if not rows:
            raise InputRejected("not-covered", self._why_not(image), failed=True)
        of_study, first = False, next(iter(rows.values()))
        for number, row in rows.items():
            rivals = [each for each in self._claims[number].values() if each.identity != image.identity]
            if row.disputed:
                raise _unclear(row, "another row has the same key and other findings; add each image's `sop uid`")
            if any(_keys(first).get(column, key) != key for column, key in _keys(row).items()):
                raise _unclear(row, f"row {first.row.line} fits this image too, under another key")
            if not (row.row["image"] or row.row["sop uid"]):
                if any(each.study != image.study for each in rivals):
                    raise _unclear(row, "its key fits more than one study or patient; add a `sop uid` or `patient id`")
                of_study |= image.is_lateral or any(not each.is_lateral for each in rivals)
            elif any(_has_extension(row, each) >= _has_extension(row, image) for each in rivals):
                raise _unclear(row, "it fits more than one image; give the folder with the file's name, or a `sop uid`")
        listed = tuple(each for row in rows.values() for each in row.listed)
        unknown = tuple(name for row in rows.values() for name in row.unknown)
        if not (listed or unknown or self._table.is_long):
            raise InputRejected("not-covered", f"row {first.row.line} of the findings table is empty", failed=True)
        return OutsideFindings(self.info, listed, tuple(sorted(self._table.names)), unknown, of_study)

    def _claim(self, image: _Image) -> list[int]:
        """The image's rows. Of those that name its file, only the ones that come closest."""
        fits = {number: _fit(self._table.images[number], image) for number in self._near(image)}
        best = max((fit for fit in fits.values() if fit), default=None)
        rows = [number for number, fit in fits.items() if fit is not None and fit in ((), best)]
        for number in rows:
            self._claims[number].setdefault(image.identity, image)
        return rows

    def _near(self, image: _Image) -> list[int]:
        """The rows that have one of its keys."""
        names = filter(None, (*image.path[-1:], image.keys.get("sop uid")))
        keys = [*(("image", name) for name in names), *(each for each in image.keys.items() if each[0] != "patient")]
        return sorted({number for key in keys for number in self._rows.get(_handle(*key), ())})

    def _why_not(self, image: _Image) -> str:
        for row in (self._table.images[number] for number in self._near(image)[:1]):
            other = next(iter(_contradicted(row, image)), "folder or file name")
            return (
                f"the findings table has no row for this image; row {row.row.line} comes close, but has another {other}"
            )
        return "the findings table has no row for this image"


def _fit(row: TableImage, image: _Image) -> tuple[int, ...] | None:
    """None if the row is not about the image. Otherwise how closely it names the file, or () if it need not."""
    if _contradicted(row, image):
        return None
    if row.row["sop uid"] and "sop uid" in image.keys:
        return ()
    if not (named := _parts(row.row["image"])):
        return None if row.row["sop uid"] else ()
    if without_extension(named[-1]) == image.keys.get("sop uid"):
        return ()
    own = image.path[-len(named) :]
    same_folders = [each.casefold() for each in own[:-1]] == [each.casefold() for each in named[:-1]]
    theirs, ours = without_extension(named[-1]), without_extension("".join(own[-1:]))
    if not (same_folders and _stands_for(theirs, ours)):
        return None
    return len(named), _has_extension(row, image), theirs == ours


def _stands_for(theirs: str, ours: str) -> bool:
    """A spreadsheet may have taken the zeros off the front of a table's key, but has added none."""
    return loose_key(theirs) == loose_key(ours) and (not theirs.startswith("0") or theirs.casefold() == ours.casefold())


def _contradicted(row: TableImage, image: _Image) -> list[str]:
    """The row's keys for which the header has another value."""
    theirs = _keys(row)
    return [column for column, key in image.keys.items() if column in theirs and not _stands_for(theirs[column], key)]


def _has_extension(row: TableImage, image: _Image) -> bool:
    """A row for `a.png` also fits `a.dcm`, from which the other model's picture may have been made, but less well."""
    name = row.row["image"].casefold()
    return name != without_extension(name) and bool(image.path) and name.endswith(image.path[-1].casefold())


def _keys(row: TableImage) -> dict[str, str]:
    keys = {column: row.row[column] for column in ("image", *_ATTRIBUTES)} | {"patient": row.patient}
    return {column: key for column, key in keys.items() if key}


def _handle(column: str, key: str) -> str:
    """What is left of a key whatever a spreadsheet, or a change of folder or format, has done to it."""
    return f"{column} {loose_key(without_extension(''.join(_parts(key)[-1:])) if column == 'image' else key)}"


def _parts(path: str) -> tuple[str, ...]:
    return tuple(part for part in PurePosixPath(path.replace("\\", "/")).parts if part != "..")


def _unclear(row: TableImage, why: str) -> InputRejected:
    message = f"row {row.row.line} of the findings table may be another image's, since {why}"
    return InputRejected("unclear-key", message, failed=True)
