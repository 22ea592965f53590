"""A file to a radiograph. The content decides the format, never the name."""

import re
import stat
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from pydicom import Dataset

from radcarve.errors import InputRejected
from radcarve.imaging import dicom, picture
from radcarve.imaging.radiograph import Radiograph

_IMAGE_SUFFIXES = (".dcm", ".dicom", ".png", ".jpg", ".jpeg", ".bmp", ".gif", ".webp", ".tif", ".tiff", ".jp2", ".j2k")
_START_LENGTH = 512
_UNREAD_IMAGES = {
    "NIfTI or Analyze": rb"\x5c\x01\0\0|\0\0\x01\x5c|....n[+i]2\0",
    "NRRD": rb"NRRD000",
    "MetaImage": rb"ObjectType ?= ?Image",
    "HEIF or AVIF": rb"....ftyp(hei[cx]|mif1|avif)",
    "JPEG XL": rb"\xff\x0a|\0\0\0\x0cJXL ",
    "Netpbm": rb"P[2356]\s+[\d#]",
}
_ARCHIVES = {
    "zip": rb"PK\x03\x04",
    "gzip": rb"\x1f\x8b\x08",
    "tar": rb".{257}ustar",
    "bzip2": rb"BZh\d1AY",
    "xz": rb"\xfd7zXZ\0",
    "Zstandard": rb"\x28\xb5\x2f\xfd",
    "7z": rb"7z\xbc\xaf",
    "RAR": rb"Rar!\x1a",
}
_DOCUMENTS = {".docx", ".xlsx", ".pptx", ".odt", ".ods", ".jar", ".csv", ".tsv", ".json", ".jsonl", ".txt", ".log"}
"""Named so, an archive holds no radiograph: an office document is a zip file, and tables are often compressed."""


def load(path: Path) -> Radiograph:
    """Read a DICOM file, or a picture such as a PNG or JPEG file.

    Raises:
        InputRejected: The file is not an image to report, or cannot be read.
    """
    try:
        # Opening a named pipe would wait for ever.
        if not stat.S_ISREG(path.stat().st_mode):
            raise InputRejected("not-an-image", "not a regular file")
        with path.open("rb") as stream:
            return read(stream, path)
    except FileNotFoundError:
        reason, message = (
            ("broken-link", "the link points to nothing") if path.is_symlink() else ("missing", "no such file")
        )
        raise InputRejected(reason, message, failed=True) from None
    except OSError as error:
        raise InputRejected("unreadable", f"the file cannot be read: {error.strerror}", failed=True) from None


def load_header(path: Path) -> Dataset | None:
    """The header of a DICOM file, whatever is wrong with its pixels. None when there is none that can be read."""
    with suppress(OSError, InputRejected):
        if path.is_file():
            with path.open("rb") as stream:
                if dicom.recognises(stream.read(_START_LENGTH)):
                    return dicom.read_header(stream)
    return None


def read(stream: BinaryIO, path: Path) -> Radiograph:
    """The image in a seekable stream that stands at its start. `path` is only its name. Raises InputRejected."""
    start = stream.read(_START_LENGTH)
    if dicom.recognises(start):
        return dicom.read(stream)
    if picture.recognises(start):
        return picture.read(stream)
    raise _unrecognised(start, path)


def _unrecognised(start: bytes, path: Path) -> InputRejected:
    """Junk is skipped, and what may hold an image fails. The name matters only here, to tell the two apart."""
    if kind := _matching(_UNREAD_IMAGES, start):
        return InputRejected("unsupported-format", f"{kind} is not read; convert it to DICOM or PNG", failed=True)
    if (kind := _matching(_ARCHIVES, start)) and not _DOCUMENTS & {suffix.lower() for suffix in path.suffixes[-2:]}:
        return InputRejected("unsupported-format", f"a {kind} archive is not read; unpack it first", failed=True)
    suffix = path.suffix.lower()
    # Hidden files include the "._name.dcm" that macOS leaves beside each file on a foreign disk.
    if not path.name.startswith("."):
        if not start[: dicom.PREFIX_LENGTH].strip(b"\0") and (suffix in ("", *_IMAGE_SUFFIXES) or suffix[1:].isdigit()):
            return InputRejected("truncated", "the file is empty, or starts with nothing but zeros", failed=True)
        if suffix in _IMAGE_SUFFIXES:
            return InputRejected("corrupt", "named as an image, but not a DICOM or picture file", failed=True)
    return InputRejected("not-an-image", "not a DICOM or picture file")


def _matching(signatures: dict[str, bytes], start: bytes) -> str | None:
    return next((name for name, signature in signatures.items() if re.match(signature, start, re.DOTALL)), None)
