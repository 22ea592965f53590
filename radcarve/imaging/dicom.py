"""DICOM files, with or without a preamble and file meta information."""

import io
import struct
import zlib
from typing import BinaryIO, cast

from numpy.typing import NDArray
from pydicom import Dataset, FileMetaDataset, filereader, uid
from pydicom.dataelem import RawDataElement
from pydicom.pixels import apply_color_lut

from radcarve.errors import InputRejected
from radcarve.imaging import decoder, display, limits, tags
from radcarve.imaging.attributes import identifier, keep_stored_text, numbers, text
from radcarve.imaging.radiograph import ImageInfo, Radiograph, file_hash

PREFIX_LENGTH = 132
_PIXEL_KEYWORDS = ("PixelData", "FloatPixelData", "DoubleFloatPixelData")
_LAST_HEADER_TAG = 0x20500020
"""PresentationLUTShape. What follows can be vast in objects that we only skip: contours, per-frame groups."""
_PIXELS = 0x7FE00008
_LONGEST_VALUE = 2**20
_UNDEFINED_LENGTH = 0xFFFFFFFF


def recognises(start: bytes) -> bool:
    """The DICM prefix, or else a first element of the file meta or identification group."""
    if start[128:PREFIX_LENGTH] == b"DICM":
        return True
    if len(start) < 8:
        return False
    order = ">" if start[0] == 0 else "<"
    group, element, length = struct.unpack(f"{order}HHI", start[:8])
    return group in (2, 8) and element <= 0x60 and (start[4:6].isupper() or length < 256)


def read(stream: BinaryIO) -> Radiograph:
    """The image in a DICOM stream."""
    size = stream.seek(0, io.SEEK_END)
    header = read_header(stream)
    reached_pixels = stream.tell() < size
    tags.screen(header)
    limits.check_file_size(size)
    frontal = tags.claims_frontal_chest(header)
    _check_image_pixel_module(header, frontal, reached_pixels)

    stored = _stored_values(_parse(stream, header_only=False))
    hidden, notices = display.hidden_pixels(header, *stored.shape[:2])
    if display.is_tinted(stored):
        notices.append(display.PHOTOGRAPH)
    stored = display.to_grey(stored, failed_if_colour=frontal)
    try:
        pixels, warnings = display.render(stored, header, hidden)
    except (AttributeError, IndexError, TypeError, ValueError):
        raise InputRejected("corrupt", "the modality LUT is malformed", failed=True) from None
    info = ImageInfo(
        id=identifier(header, "SOPInstanceUID") or file_hash(stream),
        rows=pixels.shape[0],
        columns=pixels.shape[1],
        study_uid=identifier(header, "StudyInstanceUID"),
        series_uid=identifier(header, "SeriesInstanceUID"),
    )
    notices += [*warnings, *tags.warnings(header)]
    return Radiograph(pixels, info, tags.pixel_aspect(header), header, frontal, tuple(notices))


def read_header(stream: BinaryIO) -> Dataset:
    """The attributes that we use, with the SOP class and instance taken from the file meta if only that has them."""
    parsed = _parse(stream, header_only=True)
    # A plain Dataset, because pydicom's FileDataset keeps the stream.
    header = Dataset(parsed)
    header.file_meta = parsed.file_meta
    implicit, little_endian = parsed.original_encoding
    header.set_original_encoding(implicit, little_endian, parsed.original_character_set)
    keep_stored_text(header)
    for keyword in ("SOPClassUID", "SOPInstanceUID"):
        stand_in = identifier(parsed.file_meta, f"MediaStorage{keyword}")
        if stand_in and not identifier(header, keyword):
            setattr(header, keyword, stand_in)
    return header


def _parse(stream: BinaryIO, header_only: bool) -> Dataset:
    def stop(tag: int, *_: object) -> bool:
        return header_only and tag > _LAST_HEADER_TAG

    metered = _Metered(stream)
    source = cast(BinaryIO, metered)
    try:
        filereader.read_preamble(source, force=True)
        meta = filereader.read_dataset(source, False, True, stop_when=lambda tag, *_: tag >> 16 != 2)
        if meta.get("TransferSyntaxUID") == uid.DeflatedExplicitVRLittleEndian:
            # Not left to pydicom, which would inflate and parse it out of the meter's sight.
            metered = _Metered(_inflate(stream))
            dataset = filereader.read_dataset(cast(BinaryIO, metered), False, True, stop_when=stop)
            dataset.file_meta = FileMetaDataset(meta)
        else:
            stream.seek(0)
            dataset = filereader.read_partial(source, stop, force=True)
    except InputRejected:
        raise
    except Exception as error:  # pydicom raises whatever the bytes lead it to.
        metered.check()
        if isinstance(error, EOFError | struct.error) or not stream.read(1):
            raise _truncated() from None
        raise InputRejected("corrupt", "the DICOM structure cannot be parsed", failed=True) from None
    # pydicom parses a value when it is first used, past the meter. Nothing that we use is this long.
    for tag, element in list(dataset.items()):
        if tag < _PIXELS and isinstance(element, RawDataElement) and len(element.value or b"") > _LONGEST_VALUE:
            del dataset[tag]
    return dataset


def _inflate(stream: BinaryIO) -> BinaryIO:
    """The rest of the stream, measured a block at a time before any of it is kept."""
    start, inflater, size = stream.tell(), zlib.decompressobj(-zlib.MAX_WBITS), 0
    while not inflater.eof:
        if not (block := stream.read(2**14)):
            raise _truncated()
        size += len(inflater.decompress(block))
        limits.check_file_size(size)
    length = stream.tell() - start
    stream.seek(start)
    return io.BytesIO(zlib.decompress(stream.read(length), -zlib.MAX_WBITS, size))


class _Metered:
    """A stream that gives out no more than the limits allow, whatever lengths and nesting the file declares."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream, self._size = stream, stream.seek(0, io.SEEK_END)
        self._reads = self._end = stream.seek(0)
        self.seek, self.tell = stream.seek, stream.tell

    def read(self, length: int = -1) -> bytes:
        start = self.tell()
        self._end = self._size if length < 0 else min(start + length, self._size)
        self._reads += 1
        self.check()
        return self._stream.read(max(self._end - start, 0))

    def check(self) -> None:
        limits.check_file_size(self._end)
        if self._reads > limits.MAX_PARSER_READS:
            raise InputRejected("too-large", "the file has far more attributes than any radiograph", failed=True)


def _check_image_pixel_module(header: Dataset, frontal: bool, reached_pixels: bool) -> None:
    rows, columns = numbers(header, "Rows"), numbers(header, "Columns")
    if not (rows and columns):
        if reached_pixels:
            raise InputRejected("corrupt", "the header gives no image size", failed=True)
        raise InputRejected("no-pixel-data", "the file ends without an image; it may be cut short", failed=True)
    frames = numbers(header, "NumberOfFrames")
    if frames and frames[0] > 1:
        message = f"the object has {frames[0]:.0f} frames; only single images are read"
        raise InputRejected("multi-frame", message, failed=frontal)
    limits.check_shape(int(rows[0]), int(columns[0]), failed_if_small=frontal)


def _stored_values(dataset: Dataset) -> NDArray:
    keyword = next((keyword for keyword in _PIXEL_KEYWORDS if keyword in dataset), None)
    if keyword is None:
        # pydicom drops the whole data set when compressed pixel data has no end.
        if "Rows" not in dataset:
            raise _truncated()
        raise InputRejected("no-pixel-data", "the file has a header but no pixel data", failed=True)
    element = dataset.get_item(keyword)
    if not element.value:
        raise InputRejected("no-pixel-data", "the pixel data is empty", failed=True)
    if isinstance(element, RawDataElement) and len(element.value) < element.length != _UNDEFINED_LENGTH:
        raise _truncated()
    stored = decoder.decode(dataset, keyword)
    if text(dataset, "PhotometricInterpretation") != "PALETTE COLOR":
        return stored
    try:
        return apply_color_lut(stored, dataset)[..., :3]
    except (AttributeError, IndexError, TypeError, ValueError):
        raise InputRejected("corrupt", "the colour palette is malformed", failed=True) from None


def _truncated() -> InputRejected:
    return InputRejected("truncated", "the file ends before its data does", failed=True)
