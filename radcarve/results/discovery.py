"""Finding every file under the inputs."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from radcarve.errors import InputRejected, RadCarveError
from radcarve.export.formats import FILE_NAMES
from radcarve.imaging.limits import MAX_FOLDER_DEPTH
from radcarve.results import layout
from radcarve.util.files import PARTIAL_SUFFIX

_OUR_FILES = (layout.SUMMARY, layout.LOCK)


@dataclass(frozen=True, slots=True)
class Found:
    root: Path
    source: str
    """Relative to the root, with forward slashes."""
    rejection: InputRejected | None = None
    """Why a folder was not searched."""

    @property
    def path(self) -> Path:
        """Where the file is."""
        return self.root / self.source


def check_inputs(inputs: Iterable[Path]) -> None:
    """Raise RadCarveError for an input that does not exist."""
    for path in inputs:
        if not os.path.lexists(path):
            raise RadCarveError(f"the input {path} does not exist")


def discover(inputs: Iterable[Path], output: Path | None = None) -> list[Found]:
    """Files in a fixed order, following links, and leaving out what earlier runs wrote to `output`."""
    found: list[Found] = []
    searched: set[str] = set()
    for path in inputs:
        if os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises when permission is denied)
            found += _search(path, Path(), os.path.realpath(output) if output else "", searched)
        else:
            found.append(Found(path.parent, path.name))
    return found


def _search(root: Path, folder: Path, output: str, searched: set[str]) -> Iterator[Found]:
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
        is_folder = os.path.isdir(root / folder / name)  # noqa: PTH112
        if real == output and (_holds_results(root / folder / name) if is_folder else name in _OUR_FILES):
            continue
        if is_folder:
            yield from _search(root, folder / name, output, searched)
        else:
            yield Found(root, (folder / name).as_posix())


def _holds_results(folder: Path) -> bool:
    """The name is not enough: anonymisers name folders by hashes too."""
    ours = {*FILE_NAMES.values(), layout.FRONTAL_NOTE}
    try:
        return bool(layout.RESULT_FOLDER.fullmatch(folder.name)) and all(
            path.name in ours or path.suffix == PARTIAL_SUFFIX for path in folder.iterdir()
        )
    except OSError:
        return False
