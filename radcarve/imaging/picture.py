"""Picture files, such as PNG and JPEG, which Pillow reads."""

import hashlib
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps
from PIL.BmpImagePlugin import BmpImageFile
from PIL.ExifTags import IFD, Base
from PIL.GifImagePlugin import GifImageFile
from PIL.ImageFile import ImageFile
from PIL.Jpeg2KImagePlugin import Jpeg2KImageFile
from PIL.JpegImagePlugin import JpegImageFile
from PIL.PngImagePlugin import PngImageFile
from PIL.TiffImagePlugin import TiffImageFile
from PIL.WebPImagePlugin import WebPImageFile

from radcarve.errors import InputRejected
from radcarve.imaging import display, limits
from radcarve.imaging.radiograph import ImageInfo, Radiograph, file_hash
from radcarve.imaging.tags import MAKER, own_output

_SIGNATURE_LENGTH = 16
# Not Image.open, whose own size limit is a process-wide setting, and raises before we can name the size.
_OPENERS: dict[bytes, type[ImageFile]] = {
    rb"\x89PNG\r\n\x1a\n": PngImageFile,
    rb"\xff\xd8\xff": JpegImageFile,
    rb"BM....\0\0\0\0": BmpImageFile,
    rb"GIF8[79]a": GifImageFile,
    rb"RIFF....WEBP": WebPImageFile,
    rb"II[*+]\0|MM\0[*+]": TiffImageFile,
    rb"\0\0\0\x0cjP  |\xff\x4f\xff\x51": Jpeg2KImageFile,
}
_LENS_TAGS = {Base.FNumber, Base.FocalLength}


@dataclass(frozen=True, eq=False)
class Samples:
    """A decoded picture, upright."""

    stored: NDArray
    """(rows, columns), or (rows, columns, 3) of whole numbers."""
    transparent: NDArray[np.bool_] | None = None
    through_lens: bool = False

    def radiograph(self, image_id: str | None = None) -> Radiograph:
        """Without an id, it gets the hash of its displayed pixels. Raises InputRejected."""
        pixels, _ = display.render(display.to_grey(self.stored), hidden=self.transparent)
        image_id = image_id or hashlib.sha256(repr(pixels.shape).encode() + pixels.tobytes()).hexdigest()
        info = ImageInfo(id=image_id, rows=pixels.shape[0], columns=pixels.shape[1])
        photograph = self.through_lens or display.is_tinted(self.stored)
        return Radiograph(pixels, info, warnings=(display.PHOTOGRAPH,) if photograph else ())


def recognises(start: bytes) -> bool:
    """Whether a file that starts with these bytes is a picture that `read` takes."""
    return _opener(start) is not None


def read(stream: BinaryIO) -> Radiograph:
    """The picture in a stream that `recognises` accepted, turned by its EXIF orientation."""
    limits.check_file_size(stream.seek(0, io.SEEK_END))
    stream.seek(0)
    opener = _opener(stream.read(_SIGNATURE_LENGTH))
    assert opener is not None
    stream.seek(0)
    with _decoding(opener.format):
        image = opener(stream)
    return decode(image).radiograph(file_hash(stream))


def decode(image: Image.Image) -> Samples:
    """A copy of an image's samples, turned by its EXIF orientation. Raises InputRejected."""
    with _decoding(image.format):
        if image.info.get("Software") == MAKER:
            raise own_output()
        # Image.open counts the previews inside a camera's JPEG file as frames.
        if image.format != "MPO" and (frames := getattr(image, "n_frames", 1)) > 1:
            raise InputRejected("multi-frame", f"the file has {frames} frames; only single images are read")
        limits.check_shape(image.height, image.width)
        through_lens = bool(_LENS_TAGS & image.getexif().get_ifd(IFD.Exif).keys())
        return Samples(*_samples(image), through_lens)


@contextmanager
def _decoding(kind: str | None) -> Iterator[None]:
    try:
        yield
    except InputRejected:
        raise
    except Exception as error:  # Pillow raises many kinds, SyntaxError among them.
        if "truncated" in str(error).lower():
            raise InputRejected("truncated", "the file ends before its pixels do", failed=True) from None
        raise InputRejected("corrupt", f"the {kind or 'image'} data cannot be decoded", failed=True) from None


def _opener(start: bytes) -> type[ImageFile] | None:
    return next((opener for signature, opener in _OPENERS.items() if re.match(signature, start, re.DOTALL)), None)


def _samples(file: Image.Image) -> tuple[NDArray, NDArray[np.bool_] | None]:
    """The upright grey or RGB samples, and which pixels are wholly transparent."""
    white_is_zero = isinstance(file, TiffImageFile) and file.tag_v2.get(Base.PhotometricInterpretation) == 0
    image = ImageOps.exif_transpose(file)
    if image.mode == "L":
        return np.asarray(image), None
    if image.mode.startswith(("I", "F")):
        # Pillow inverts such a TIFF only when it has 8 bits or fewer.
        deep = np.asarray(image)
        return (deep.max() - deep if white_is_zero else deep), None
    if not image.has_transparency_data:
        return np.asarray(image.convert("RGB")), None
    samples = np.asarray(image.convert("RGBA"))
    return samples[..., :3], samples[..., 3] == 0
