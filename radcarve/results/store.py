"""The results that an output folder holds, from every run.

Each has a folder that is named by its key. So different results never overwrite each other, no text from a file can
steer a path, and since files are written atomically, one that is there is finished: resuming needs no journal.
"""

import json
import logging
import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Literal, Self

from radcarve.api.outcome import Outcome, ResultKey, Setup
from radcarve.errors import InputRejected, RadCarveError
from radcarve.export.formats import FILE_NAMES, INDEX, INDEX_CACHE, NOT_ANALYSED, RESULT_FOLDER, RESULT_NOTE, SUMMARY
from radcarve.export.outline import Outline
from radcarve.export.settings import ROLES, ExportSettings
from radcarve.imaging import loader
from radcarve.report.frontals import DISAGREEMENT, Frontal, image_hash, with_earlier
from radcarve.report.record import ReportRecord
from radcarve.report.stated import NOTHING_STATED
from radcarve.results.summary import LOCK, FolderRecord
from radcarve.util.files import PARTIAL_SUFFIX, write_atomically
from radcarve.util.record import Record

_log = logging.getLogger(__name__)
_OLD_NOTE, _REJECTED = ".frontal.json", ".rejected.json"
_OUR_FILES = (*FILE_NAMES.values(), _OLD_NOTE, RESULT_NOTE)


class Headline(Record):
    """What a list shows of one draft."""

    impression: str
    abnormal: bool = False
    """It states a finding, or asks for review."""
    priority: str | None = None
    warnings: tuple[str, ...] = ()
    accession: str | None = None
    date: str | None = None
    image: str | None = None
    model: str | None = None

    @classmethod
    def of(cls, report: ReportRecord) -> Self:
        outline = Outline.of(report)
        return cls(
            impression=" ".join(outline.impression),
            abnormal=outline.impression != (NOTHING_STATED,),
            priority=outline.priority,
            warnings=outline.warnings,
            accession=report.exam.accession,
            date=str(report.exam.date) if report.exam.date else None,
            image=report.image.id,
            model=report.model.title,
        )


class StoredResult(FolderRecord):
    """The hidden note in a result's folder. It is written last, so a folder without one is not finished."""

    schema_version: Literal[1] = 1
    key: ResultKey
    source: str
    """The absolute path of the input."""
    frontal: Frontal | None = None
    """What later frontals are compared with, or None for a "not analysed" result."""
    citing: ReportRecord | None = None
    """The report, if it cites another frontal, so that it can be written again when that one is withdrawn."""
    headline: Headline | None = None
    """What the index shows of a draft that has no `report.json`."""

    @classmethod
    def read(cls, folder: Path) -> Self | None:
        """The note in a result's folder, unless it is missing or damaged."""
        try:
            return cls.load(folder / RESULT_NOTE)
        except (OSError, ValueError):
            return None


class RejectedImages(Record):
    """What rejection notes have named. The folder keeps it, since an image may come in a later run than its note."""

    schema_version: Literal[1] = 1
    images: frozenset[tuple[str, str | None]] = frozenset()
    """Each SOPInstanceUID, with the StudyInstanceUID in which it is rejected, or None for any."""

    def names(self, image: str | None, study_uid: str | None) -> bool:
        """Whether this image is rejected in this study."""
        return not self.images.isdisjoint([(image, None), (image, study_uid)])


class Store:
    """An output folder's results, by image and by study. Only the holder of the folder's lock may use it."""

    def __init__(self, path: Path, settings: ExportSettings) -> None:
        self._path, self._settings = path, settings
        self._by_image: dict[str, dict[str, StoredResult]] = defaultdict(dict)
        self._by_study: dict[tuple[str | None, str], dict[str, StoredResult]] = defaultdict(dict)
        self._without_note: list[Path] = []
        folders = (folder for folder in path.iterdir() if RESULT_FOLDER.fullmatch(folder.name))
        for folder in sorted(folders, key=lambda each: each.lstat().st_mtime_ns):
            if stored := StoredResult.read(folder):
                self._remember(stored)
            else:
                self._without_note.append(folder)
        try:
            self.rejected = RejectedImages.model_validate_json((path / _REJECTED).read_bytes())
        except FileNotFoundError:
            self.rejected = RejectedImages()
        except ValueError:
            raise RadCarveError(
                f"{path / _REJECTED} is damaged; delete it, and give the rejection notes again"
            ) from None

    def of_image(self, image: str) -> list[StoredResult]:
        """The results for this SOPInstanceUID, under any model, patient or pixels."""
        return list(self._by_image.get(image, {}).values())

    def frontals(self, key: ResultKey) -> list[Frontal]:
        """Those of this result's study that were drafted with the same setup."""
        return [each.frontal for each in self._study(key) if each.frontal]

    def original(self, key: ResultKey) -> StoredResult | None:
        """The draft of the same pixels under another UID in this study, if the image has none of its own."""
        same = [each for each in self._study(key) if each.key.pixels == key.pixels]
        return same[0] if same and all(each.key.image != key.image for each in same) else None

    def corrected_by(self, key: ResultKey) -> list[StoredResult]:
        """The drafts of this image in its study that were made from another header, as with a wrong age or view."""
        drafts = (each for each in self._study(key) if each.frontal and each.key.image == key.image)
        return [each for each in drafts if each.key.header != key.header and key.pixels in (None, each.key.pixels)]

    def put(self, outcome: Outcome, source: Path) -> None:
        """Write an outcome's files, and clear away what a killed run left."""
        assert outcome.key
        folder, report = self._path / outcome.key.digest, outcome.report
        for leftover in folder.glob(f".*{PARTIAL_SUFFIX}"):
            leftover.unlink(missing_ok=True)
        for name, content in outcome.files.items():
            write_atomically(folder / FILE_NAMES[name], content)
        cites = report and any(notice.code == DISAGREEMENT for notice in report.warnings)
        stored = StoredResult(
            key=outcome.key,
            source=str(source.absolute()),
            frontal=Frontal.of(report) if report else None,
            citing=report if cites else None,
            headline=Headline.of(report) if report and "json" not in outcome.files else None,
        )
        write_atomically(folder / RESULT_NOTE, stored.encode())
        self._remember(stored)

    def reject(self, named: RejectedImages) -> list[str]:
        """Withdraw the results of these images, now and for later runs. Returns the folders that are gone."""
        if not named.images:
            return []
        self.rejected = RejectedImages(images=self.rejected.images | named.images)
        write_atomically(self._path / _REJECTED, self.rejected.model_dump_json().encode())
        return self.remove(named)

    def remove(self, named: RejectedImages) -> list[str]:
        """Withdraw the results of these images, which may yet come again. Returns the folders that are gone."""
        images = {image for image, _ in named.images}
        old = [folder for folder in self._without_note if _is_about(folder, named)]
        for folder in old:
            _delete(folder)
        noted = [each for image in images for each in self.of_image(image) if named.names(image, each.key.study_uid)]
        return [*(folder.name for folder in old), *self.withdraw(noted)]

    def withdraw(self, results: Collection[StoredResult]) -> list[str]:
        """Delete these results, and take what they stated out of the others. Returns the folders that are gone."""
        for each in results:
            self._forget(each)
        others = {other.key.digest: other for each in results for other in self._study(each.key)}
        lost = [other for other in others.values() if not self._write_again(other)]
        if lost:
            _log.warning(
                "removed %d drafts that cited a withdrawn one and whose images have moved; report those again",
                len(lost),
            )
        gone = [each.key.digest for each in results] + (self.withdraw(lost) if lost else [])
        for each in results:
            _delete(self._path / each.key.digest)
        return gone

    def _write_again(self, stored: StoredResult) -> bool:
        """Bring a draft's warnings in line with its study's frontals. False if that takes an image that is gone."""
        report, frontals = stored.citing, self.frontals(stored.key)
        if report is None or with_earlier(report, frontals) == report:
            return True
        try:
            radiograph = loader.load(Path(stored.source))
        except InputRejected:
            return False
        setup = Setup(model=report.model, site=report.site, settings=self._settings)
        found = ResultKey.of(radiograph, setup)
        if (found.image, found.pixels, found.study) != (stored.key.image, stored.key.pixels, stored.key.study):
            return False
        outputs = [name for name, file in FILE_NAMES.items() if (self._path / stored.key.digest / file).exists()]
        self.put(Outcome(key=stored.key).drafted(report, radiograph, setup, outputs, frontals), Path(stored.source))
        return True

    def _study(self, key: ResultKey) -> list[StoredResult]:
        return list(self._by_study.get((key.study, key.setup), {}).values()) if key.study else []

    def _remember(self, stored: StoredResult) -> None:
        key = stored.key
        self._by_image[key.image][key.digest] = self._by_study[key.study, key.setup][key.digest] = stored

    def _forget(self, stored: StoredResult) -> None:
        key = stored.key
        del self._by_image[key.image][key.digest], self._by_study[key.study, key.setup][key.digest]


def outputs_of(key: ResultKey, wanted: Iterable[str]) -> list[str]:
    """Those of the `wanted` formats that this image's draft can have, or else "json"."""
    return [name for name in wanted if name != NOT_ANALYSED and (key.is_dicom or name not in ROLES)] or ["json"]


def is_finished(output: Path, key: ResultKey, wanted: Iterable[str]) -> bool:
    """Whether an earlier run wrote this result in all these formats."""
    names = [RESULT_NOTE, *(FILE_NAMES[name] for name in outputs_of(key, wanted))]
    try:
        return all(path.is_file() and path.stat().st_size for path in (output / key.digest / name for name in names))
    except OSError:  # Writing will then fail too, and name the cause.
        return False


def written_to(output: Path) -> Callable[[Path], bool]:
    """Tells of a resolved path whether a run wrote it, for an output folder that lies among the inputs."""
    real, ours = Path(os.path.realpath(output)), {SUMMARY, LOCK, _REJECTED, INDEX, INDEX_CACHE}
    return lambda path: path.parent == real and (path.name in ours or _holds_result(path))


def _holds_result(folder: Path) -> bool:
    """The name is not enough: anonymisers name folders by hashes too."""
    try:
        return bool(RESULT_FOLDER.fullmatch(folder.name)) and all(
            path.name in _OUR_FILES or path.suffix == PARTIAL_SUFFIX for path in folder.iterdir()
        )
    except OSError:
        return False


def _delete(folder: Path) -> None:
    """A file that someone else has put there stays."""
    for path in (*folder.glob(f".*{PARTIAL_SUFFIX}"), *(folder / name for name in _OUR_FILES)):
        path.unlink(missing_ok=True)
    with suppress(OSError):
        folder.rmdir()


def _is_about(folder: Path, named: RejectedImages) -> bool:
    """Whether a result that has no `StoredResult`, as a killed run may leave it, is of one of these images."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        image = json.loads((folder / FILE_NAMES["json"]).read_bytes())["image"]
        return named.names(image["id"], image.get("study_uid"))
    with suppress(OSError, ValueError, LookupError, TypeError):
        hashed = json.loads((folder / _OLD_NOTE).read_bytes())["frontal"]["image"]
        return any(image_hash(image) == hashed for image, _ in named.images)
    return False
