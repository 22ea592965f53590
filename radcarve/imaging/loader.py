"""A file to a radiograph. The content decides the format, never the name."""

import hashlib
import stat
from pathlib import Path
from typing import BinaryIO

from radcarve.errors import InputRejected
from radcarve.imaging import dicom, picture
from radcarve.imaging.radiograph import Radiograph

_IMAGE_SUFFIXES = (".dcm", ".dicom", ".png", ".jpg", ".jpeg")
_OTHER_IMAGE_SUFFIXES = (".tif", ".tiff", ".jp2", ".j2k")


def load(path: Path) -> Radiograph:
    """Read a DICOM, PNG or JPEG file.

    Raises:
        InputRejected: The file is not an image to report, or cannot be read.
    """
    try:
        # Opening a named pipe would wait for ever.
        if not stat.S_ISREG(path.stat().st_mode):
            raise InputRejected("not-an-image", "not a regular file")
        with path.open("rb") as stream:
            return _read(stream, path)
    except FileNotFoundError:
        reason, message = (
            ("broken-link", "the link points to nothing") if path.is_symlink() else ("missing", "no such file")
        )
        raise InputRejected(reason, message, failed=True) from None
    except OSError as error:
        raise InputRejected("unreadable", f"the file cannot be read: {error.strerror}", failed=True) from None


def _read(stream: BinaryIO, path: Path) -> Radiograph:
    start = stream.read(dicom.PREFIX_LENGTH)

    def file_hash() -> str:
        stream.seek(0)
        digest = hashlib.sha256()
        while block := stream.read(2**20):
            digest.update(block)
        return digest.hexdigest()

    if dicom.recognises(start):
        return dicom.read(stream, file_hash)
    if picture.recognises(start):
        return picture.read(stream, file_hash)
    raise _unrecognised(start, path)


def _unrecognised(start: bytes, path: Path) -> InputRejected:
    """Junk is skipped. The name matters only here, to tell it from an image that was damaged on its way."""
    suffix = path.suffix.lower()
    # Hidden files include the "._name.dcm" that macOS leaves beside each file on a foreign disk.
    if not path.name.startswith("."):
        if not start.strip(b"\0") and (suffix in ("", *_IMAGE_SUFFIXES) or suffix[1:].isdigit()):
            return InputRejected("truncated", "the file is empty, or starts with nothing but zeros", failed=True)
        if suffix in _IMAGE_SUFFIXES:
            return InputRejected("corrupt", "named as an image, but not a DICOM, PNG or JPEG file", failed=True)
        if suffix in _OTHER_IMAGE_SUFFIXES:
            return InputRejected("unsupported-format", "convert the image to DICOM, PNG or JPEG", failed=True)
    return InputRejected("not-an-image", "not a DICOM, PNG or JPEG file")
