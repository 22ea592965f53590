"""A file to a radiograph. The content decides the format, never the name."""

import hashlib
import stat
from pathlib import Path
from typing import BinaryIO

from radcarve.errors import InputRejected
from radcarve.imaging import dicom, picture
from radcarve.imaging.radiograph import Radiograph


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
            return _read(stream, path.suffix.lower())
    except FileNotFoundError:
        reason, message = (
            ("broken-link", "the link points to nothing") if path.is_symlink() else ("missing", "no such file")
        )
        raise InputRejected(reason, message, failed=True) from None
    except OSError as error:
        raise InputRejected("unreadable", f"the file cannot be read: {error.strerror}", failed=True) from None


def _read(stream: BinaryIO, suffix: str) -> Radiograph:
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
    # A transfer that broke off leaves an empty or zero-filled file, which must not pass for junk.
    if not start.strip(b"\0") and (start or suffix in ("", *_IMAGE_SUFFIXES) or suffix[1:].isdigit()):
        raise InputRejected("truncated", "the file is empty, or starts with nothing but zeros", failed=True)
    raise InputRejected("not-an-image", "not a DICOM, PNG or JPEG file", failed=suffix in _IMAGE_SUFFIXES)


_IMAGE_SUFFIXES = (".dcm", ".dicom", ".png", ".jpg", ".jpeg")
