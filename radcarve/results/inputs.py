"""The inputs of a run: what their headers say of each other, and each one's pixels, read ahead of the model."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from radcarve.api.outcome import header_digest
from radcarve.errors import InputRejected, RadCarveError
from radcarve.imaging import sources
from radcarve.imaging.attributes import identifier
from radcarve.imaging.discovery import Found, discover
from radcarve.imaging.exam import study_key
from radcarve.imaging.radiograph import Radiograph, pixel_digest
from radcarve.imaging.rejection_notes import rejected_images
from radcarve.results.store import RejectedImages, written_to
from radcarve.util.program import Stop

if TYPE_CHECKING:
    from radcarve.api.model import Model

NOTE = InputRejected("rejection-note", "a rejection note; the images that it names get no draft in this output folder")
REJECTED = InputRejected("rejected", "a rejection note names this image")
SUPERSEDED = InputRejected(
    "superseded",
    "a later file has this image under another patient, study, age or view, and is taken as the correction; "
    "check which of them is right",
    failed=True,
)
_AHEAD = 2


@dataclass
class Survey:
    """What is known before the first draft, so that none is written for an image that a later file takes back."""

    images: dict[str, dict[int, str | None]] = field(default_factory=lambda: defaultdict(dict))
    """For each SOPInstanceUID, the index and the `study_key` of each file that has it."""
    study_uids: dict[int, str | None] = field(default_factory=dict)
    rejected: RejectedImages = field(default_factory=RejectedImages)
    excluded: dict[int, InputRejected] = field(default_factory=dict)
    """The reason why a file is not to be drafted, by its index."""
    corrections: dict[int, int] = field(default_factory=dict)
    """For each superseded file, the one that takes its place."""


class Inputs:
    """A run's files. They need no model, so they can be read while it loads. `stop` ends the run."""

    def __init__(self, found: Sequence[Found], stop: Stop | None = None) -> None:
        self.found, self.stop = found, stop or Stop()
        self._reader = ThreadPoolExecutor(1, "read-ahead")
        self._coming: dict[int, Future[Radiograph]] = {}
        self._shown_to: Model | None = None

    @classmethod
    def search(cls, paths: Iterable[Path], output: Path | None = None, stop: Stop | None = None) -> "Inputs":
        """Every file under the paths, but for what runs wrote to `output`. Raises RadCarveError for a missing path."""
        for path in (paths := list(paths)):
            if not os.path.lexists(path):
                raise RadCarveError(f"the input {path} does not exist")
        return cls(discover(paths, written_to(output)) if output else discover(paths), stop)

    def load(self, index: int) -> Radiograph:
        """The image with this index. Raises InputRejected."""
        if excluded := self.survey.excluded.get(index):
            raise InputRejected(*excluded.args)
        coming = self._coming.pop(index, None) or self._reader.submit(self._load, index)
        self.read_ahead(index + 1)
        return coming.result()

    def read_ahead(self, first: int = 0) -> None:
        """Start on the image with this index, and the next."""
        wanted = [at for at in range(first, min(first + _AHEAD, len(self.found))) if not self.found[at].rejection]
        self._coming = {at: self._coming.get(at) or self._reader.submit(self._load, at) for at in wanted}

    def show_to(self, model: "Model") -> None:
        """Have the model expect the files that may get a draft, unless it does already."""
        if model is not self._shown_to:
            model.expect(each.image for index, each in enumerate(self.found) if index not in self.survey.excluded)
            self._shown_to = model

    def pixels(self, index: int) -> str | None:
        """The `pixel_digest` of the image with this index. None when it cannot be read."""
        try:
            return pixel_digest(self._load(index))
        except Exception:  # Its own turn will name the cause.
            return None

    def _load(self, index: int) -> Radiograph:
        return sources.capture(self.found[index].image)()

    @cached_property
    def survey(self) -> Survey:
        """What the headers say. All are read, so it is asked for only once the run is sure to start."""
        survey = Survey()
        rejected: set[tuple[str, str | None]] = set()
        for index, found in enumerate(self.found):
            if self.stop.signal:
                return Survey()
            if found.rejection:
                survey.excluded[index] = found.rejection
            elif (header := sources.load_header(found.image)) is None:
                continue
            elif named := rejected_images(header):
                rejected.update(named.items())
                survey.excluded[index] = NOTE
            elif image := identifier(header, "SOPInstanceUID"):
                survey.images[image][index], survey.study_uids[index] = (
                    study_key(header),
                    identifier(header, "StudyInstanceUID"),
                )
        survey.rejected = RejectedImages(images=frozenset(rejected))
        for image, files in survey.images.items():
            survey.excluded |= {
                index: REJECTED for index in files if survey.rejected.names(image, survey.study_uids[index])
            }
            if len(files) > 1:
                survey.corrections |= self._corrections([index for index in files if index not in survey.excluded])
        survey.excluded |= dict.fromkeys(survey.corrections, SUPERSEDED)
        return survey

    def _corrections(self, files: Iterable[int]) -> dict[int, int]:
        """Each superseded file's correction. Among files with one UID and pixels the last wins, as on a node."""
        headers = {index: header_digest(sources.load_header(self.found[index].image)) for index in files}
        if len(set(headers.values())) < 2:
            return {}
        pixels = {index: digest for index in headers if (digest := self.pixels(index))}
        last = {digest: index for index, digest in pixels.items()}
        return {index: last[digest] for index, digest in pixels.items() if headers[index] != headers[last[digest]]}
