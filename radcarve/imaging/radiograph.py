"""An image as the loader hands it to the model."""

import hashlib
from dataclasses import dataclass
from io import BufferedReader
from typing import BinaryIO, cast

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset

from radcarve.util.record import Record


class Notice(Record):
    """A warning that travels with a report."""

    code: str
    message: str


class ImageInfo(Record):
    """Which image a report is of, and its size."""

    id: str
    """The SOPInstanceUID, or else a hash of the file."""
    rows: int
    columns: int
    study_uid: str | None = None
    series_uid: str | None = None


@dataclass(frozen=True, eq=False)
class Radiograph:
    """An image's pixels as a viewer shows them, with its header."""

    pixels: NDArray[np.float32]
    """(rows, columns) in [0, 1], as displayed: bone is bright."""
    info: ImageInfo
    pixel_aspect: float = 1.0
    """A pixel's height over its width."""
    header: Dataset | None = None
    """The DICOM attributes without the pixel data; None for a picture file."""
    tagged_frontal_chest: bool = False
    """The tags claim a frontal chest, so a refusal on the pixels is a failure and not a skip."""
    warnings: tuple[Notice, ...] = ()


def file_hash(stream: BinaryIO) -> str:
    """The id of an image that has no SOPInstanceUID."""
    stream.seek(0)
    return hashlib.file_digest(cast(BufferedReader, stream), "sha256").hexdigest()


def pixel_digest(radiograph: Radiograph) -> str:
    """A hash of the image as displayed, so the same under any lossless transfer syntax."""
    digest = hashlib.sha256(repr((radiograph.pixels.shape, radiograph.pixel_aspect)).encode())
    digest.update(np.ascontiguousarray(radiograph.pixels).data)
    return digest.hexdigest()
