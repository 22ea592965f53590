"""Finding every file under the inputs."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from pydicom import Dataset

from radcarve.errors import InputRejected
from radcarve.imaging.limits import MAX_FOLDER_DEPTH


@dataclass(frozen=True, slots=True)
class Found:
    """One input: a file, or a folder that could not be searched."""

    root: Path
    source: str
    """Its path relative to the root, with forward slashes."""
    rejection: InputRejected | None = None
    """Why it is not to be read."""
    dataset: Dataset | None = field(default=None, repr=False, compare=False)
    """Its content, when another program has read the file."""

    @property
    def path(self) -> Path:
        """Where the file is."""
        return self.root / self.source

    @property
    def image(self) -> Path | Dataset:
        """What to read it from."""
        return self.path if self.dataset is None else self.dataset


def discover(inputs: Iterable[Path], ignore: Callable[[Path], bool] = lambda _: False) -> list[Found]:
    """Files in a fixed order, following links, and leaving out the files and folders to `ignore`."""
    found: list[Found] = []
    searched: set[str] = set()
    for path in inputs:
        if os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises when permission is denied)
            found += _search(path, Path(), ignore, searched)
        else:
            found.append(Found(path.parent, path.name))
    return found


def _search(root: Path, folder: Path, ignore: Callable[[Path], bool], searched: set[str]) -> Iterator[Found]:
    def refuse(reason: str, message: str, failed: bool) -> Found:
        return Found(root, folder.as_posix(), InputRejected(reason, message, failed))

    real = os.path.realpath(root / folder)
    if real in searched:
        yield refuse("duplicate", "this folder was already searched", failed=False)
        return
    if len(folder.parts) > MAX_FOLDER_DEPTH:
        yield refuse("too-deep", f"folders more than {MAX_FOLDER_DEPTH} deep are not searched", failed=True)
        return
    searched.add(real)
    try:
        names = sorted(path.name for path in (root / folder).iterdir())
    except OSError as error:
        yield refuse("unreadable", f"the folder cannot be read: {error.strerror}", failed=True)
        return
    for name in names:
        if ignore(Path(real, name)):
            continue
        if os.path.isdir(root / folder / name):  # noqa: PTH112
            yield from _search(root, folder / name, ignore, searched)
        else:
            yield Found(root, (folder / name).as_posix())
