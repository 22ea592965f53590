"""A run's files, each of which is read while those before it are reported."""

from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from radcarve.imaging import loader
from radcarve.imaging.radiograph import Radiograph
from radcarve.results import rendering
from radcarve.results.discovery import check_inputs, discover

_AHEAD = 2


class Inputs:
    """It needs no model, so a program can have it read the first files while the model loads."""

    def __init__(self, paths: Sequence[Path], output: Path | None) -> None:
        """Finds the files, leaving out the results in `output`. Raises RadCarveError if a path does not exist."""
        check_inputs(paths)
        self.found = discover(paths, output)
        self._reader = ThreadPoolExecutor(1, "read-ahead")
        self._coming: dict[int, Future[Radiograph]] = {}

    def start(self) -> None:
        """Begin what needs no model: reading the first files, and starting the process that will render."""
        self._read_ahead(0)
        if rendering.is_worth_it(len(self.found)):
            rendering.child.start()

    def load(self, index: int) -> Radiograph:
        """The file with this index. Raises InputRejected."""
        coming = self._coming.pop(index, None) or self._reader.submit(loader.load, self.found[index].path)
        self._read_ahead(index + 1)
        return coming.result()

    def _read_ahead(self, first: int) -> None:
        wanted = [at for at in range(first, min(first + _AHEAD, len(self.found))) if not self.found[at].rejection]
        self._coming = {
            at: self._coming.get(at) or self._reader.submit(loader.load, self.found[at].path) for at in wanted
        }
