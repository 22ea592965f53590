"""PNG and JPEG files."""

import io
from collections.abc import Callable
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, JpegImagePlugin, PngImagePlugin

from radcarve.errors import InputRejected
from radcarve.imaging import display, limits
from radcarve.imaging.radiograph import ImageInfo, Radiograph
from radcarve.imaging.tags import MAKER, own_output

_PNG = b"\x89PNG\r\n\x1a\n"
_JPEG = b"\xff\xd8\xff"


def recognises(start: bytes) -> bool:
    return start.startswith((_PNG, _JPEG))


def read(stream: BinaryIO, file_hash: Callable[[], str]) -> Radiograph:
    limits.check_file_size(stream.seek(0, io.SEEK_END))
    stream.seek(0)
    # Not Image.open, whose own size limit is a process-wide setting, and raises before we can name the size.
    opener = PngImagePlugin.PngImageFile if stream.read(len(_PNG)) == _PNG else JpegImagePlugin.JpegImageFile
    stream.seek(0)
    try:
        image = opener(stream)
        if image.info.get("Software") == MAKER:
            raise own_output()
        if (frames := getattr(image, "n_frames", 1)) > 1:
            raise InputRejected("multi-frame", f"the file has {frames} frames; only single images are read")
        limits.check_shape(image.height, image.width)
        stored, transparent = _samples(ImageOps.exif_transpose(image))
    except InputRejected:
        raise
    except Exception as error:  # Pillow raises many kinds, SyntaxError among them.
        if "truncated" in str(error).lower():
            raise InputRejected("truncated", "the file ends before its pixels do", failed=True) from None
        raise InputRejected("corrupt", f"the {opener.format} data cannot be decoded", failed=True) from None
    pixels, _ = display.render(display.to_grey(stored), hidden=transparent)
    return Radiograph(pixels, ImageInfo(id=file_hash(), rows=pixels.shape[0], columns=pixels.shape[1]))


def _samples(image: Image.Image) -> tuple[NDArray, NDArray[np.bool_] | None]:
    """The grey or RGB samples, and which pixels are wholly transparent."""
    if image.mode == "L" or image.mode.startswith("I"):
        return np.asarray(image), None
    if not image.has_transparency_data:
        return np.asarray(image.convert("RGB")), None
    samples = np.asarray(image.convert("RGBA"))
    return samples[..., :3], samples[..., 3] == 0
