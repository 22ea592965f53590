"""The models that have served, and which serves now. The server, training and rollback are separate processes."""

import shutil
import tempfile
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from filelock import FileLock
from pydantic import AwareDatetime

from label_app.errors import Conflict
from label_app.store.records import DAMAGED, read_record, write_record
from radcarve.errors import ModelError, RadCarveError
from radcarve.report.record import ModelInfo
from radcarve.util.record import Record

TRAINED = "+labels."
"""A mark in the version of each model that the app trains."""


class Version(Record):
    number: int
    model: ModelInfo
    time: AwareDatetime
    imported: bool
    """It was given to the server, and not trained by it."""
    note: str


class _VersionList(Record):
    schema_version: Literal[1] = 1
    versions: tuple[Version, ...] = ()
    served: tuple[int, ...] = ()
    """The last one serves, and a rollback takes it off."""


class Versions:
    def __init__(self, workspace: Path) -> None:
        self._folder, self._path = workspace / "models", workspace / "models.json"
        self._lock = FileLock(workspace / "models.lock")

    def all(self) -> tuple[Version, ...]:
        return self._read().versions

    def serving(self) -> Version:
        index = self._read()
        if not index.served:
            raise RadCarveError(f"{self._path.parent} is not a workspace of `radcarve label`")
        return index.versions[index.served[-1] - 1]

    def base(self) -> Version:
        """The imported model that the serving one comes from. Each training starts there, so errors do not pile up."""
        return next(each for each in reversed(self.all()[: self.serving().number]) if each.imported)

    def folder(self, version: Version) -> Path:
        return self._folder / str(version.number)

    def add(self, source: Path, model: ModelInfo, note: str, replaces: Version | None = None) -> Version:
        """Copy a model in and serve it. A trained model names the one that it was compared with."""
        self._folder.mkdir(parents=True, exist_ok=True)
        with self._lock, tempfile.TemporaryDirectory(dir=self._folder) as scratch:
            if replaces and replaces != self.serving():
                raise Conflict("the serving model changed during training; train again")
            index, now = self._read(), datetime.now(UTC)
            version = Version(number=len(index.versions) + 1, model=model, time=now, imported=not replaces, note=note)
            copy = Path(shutil.copytree(source, Path(scratch) / "model", copy_function=shutil.copyfile))
            shutil.rmtree(self.folder(version), ignore_errors=True)  # Left by a kill before the index was written.
            copy.rename(self.folder(version))
            self._write((*index.versions, version), (*index.served, version.number))
            return version

    def roll_back(self, number: int | None = None) -> Version:
        """Serve the model that served before this one, or the version of that number."""
        self.serving()
        with self._lock:
            index = self._read()
            if number is None and len(index.served) < 2:
                raise RadCarveError("no model served before this one")
            if number is not None and not 1 <= number <= len(index.versions):
                raise RadCarveError(f"there is no version {number}; --versions lists them")
            served = index.served[:-1] if number is None else (*index.served, number)
            version = index.versions[served[-1] - 1]
            try:
                if _identify(self.folder(version)) != version.model:
                    raise ModelError(f"the files in {self.folder(version)} have changed")
            except RadCarveError as error:
                raise ModelError(f"version {version.number} cannot serve, and nothing was changed: {error}") from None
            self._write(index.versions, served)
            return version

    def _read(self) -> _VersionList:
        return read_record(_VersionList, self._path) or self._rebuild()

    def _rebuild(self) -> _VersionList:
        """A damaged index, from the model folders. The last import serves: any other may have been rolled back."""
        if not any(self._path.parent.glob(f"{self._path.name}.*{DAMAGED}")):
            return _VersionList()
        with self._lock:
            versions: list[Version] = []
            while (folder := self._folder / str(len(versions) + 1)).is_dir():
                model, time = _identify(folder), datetime.fromtimestamp(folder.stat().st_mtime, UTC)
                imported, note = not versions or TRAINED not in model.version, "found again; models.json was damaged"
                versions.append(Version(number=len(versions) + 1, model=model, time=time, imported=imported, note=note))
            served = tuple(version.number for version in versions if version.imported)
            self._write(tuple(versions), served)
            return _VersionList(versions=tuple(versions), served=served)

    def _write(self, versions: tuple[Version, ...], served: tuple[int, ...]) -> None:
        write_record(_VersionList(versions=versions, served=served), self._path)


def _identify(folder: Path) -> ModelInfo:
    from radcarve.bundle.folder import load_bundle  # It imports torch, which `--versions` does not need.

    return load_bundle(folder)[1]
