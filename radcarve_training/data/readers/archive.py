"""Finding a table's images in a hospital's export, by file name, accession number or UID, and the frontal ones."""

from collections import defaultdict
from functools import cache, cached_property
from pathlib import Path

import radcarve
from radcarve.errors import InputRejected
from radcarve.imaging import dicom, tags
from radcarve.imaging.discovery import discover
from radcarve.imaging.preprocess import to_square
from radcarve.imaging.radiograph import Radiograph
from radcarve.util.keys import KEYS, KeyIndex, without_extension

_KEYS = {"sop uid": "SOPInstanceUID", **KEYS}


class Archive:
    """A folder of images. Its methods raise ValueError with the reason to skip a row."""

    def __init__(self, root: Path, accession_prefix: str = "") -> None:
        self.root, self._prefix = root, accession_prefix

    def named(self, name: str) -> str:
        """The file at that path, or the one at any depth with that bare name. Failing that, a copy in any format."""
        path = name.replace("\\", "/")
        if (self.root / path).is_file():
            return name
        key = path.removeprefix("./").casefold()
        found = self._by_name.get(key) or self._by_name.get(without_extension(key), [name])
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
        return [found.source for found in discover([self.root]) if found.path.is_file()]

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
        index = {column: KeyIndex[tuple[str, str | None]](column, self._prefix) for column in _KEYS}
        for source in self._files:
            try:
                with (self.root / source).open("rb") as stream:
                    if not dicom.recognises(stream.read(dicom.PREFIX_LENGTH)):
                        continue
                    header = dicom.read_header(stream)
            except (OSError, InputRejected):
                continue
            for column, keyword in _KEYS.items():
                index[column].add(tags.identifier(header, keyword), (source, tags.identifier(header, "PatientID")))
        return index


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
