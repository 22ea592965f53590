"""DICOM pixel data to stored values.

Compressed data goes to a child process. The codecs are C libraries that a damaged file can crash, hang or send after
all the memory there is, and that must cost one image, not the run. There this module is also a pydicom plugin: for the
JPEG processes that Pillow lacks, since pydicom's own are GPL (pylibjpeg-libjpeg) or stop at 8 bits (GDCM), and for
JPEG 2000, which pydicom's own decode on one thread.
"""

import os
from contextlib import suppress
from typing import Any

import imagecodecs
from numpy.typing import NDArray
from pydicom import Dataset, uid
from pydicom.encaps import get_frame
from pydicom.pixels import as_pixel_options, get_decoder
from pydicom.pixels.decoders.base import DecodeRunner

from radcarve.errors import InputRejected
from radcarve.imaging import limits
from radcarve.imaging.attributes import identifier, numbers
from radcarve.util.child import Child, ChildLost, serve

_END_MARKED = (*uid.JPEGTransferSyntaxes, *uid.JPEGLSTransferSyntaxes, *uid.JPEG2000TransferSyntaxes)
_END_OF_IMAGE = b"\xff\xd9"
_child = Child(__name__, quiet=True)

_JPEG = (uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit, uid.JPEGLossless, uid.JPEGLosslessSV1)
DECODER_DEPENDENCIES = dict.fromkeys((*_JPEG, *uid.JPEG2000TransferSyntaxes), ("imagecodecs",))
_PLUGINS = ("pillow", "imagecodecs", "pyjpegls", "pydicom")
_THREADS = min(os.cpu_count() or 1, 4)
"""Few, since each reserves address space, which counts against the cap."""


def decode(dataset: Dataset, keyword: str) -> NDArray:
    """(rows, columns) or (rows, columns, 3) from the pixel data element `keyword`. Colour comes as RGB."""
    bits, high_bit = numbers(dataset, "BitsStored"), numbers(dataset, "HighBit")
    in_whole_words = _transfer_syntax(dataset) not in _END_MARKED
    if in_whole_words and bits and high_bit and [1.0] <= bits <= high_bit < numbers(dataset, "BitsAllocated"):
        # Old devices put the value at the top of its word, as High Bit says. Others write the tag and do not.
        width, top = int(bits[0]), int(high_bit[0]) + 1
        stored = _decode(dataset, keyword, bits_stored=top)
        if not -(2**width) <= int(stored.min()) <= int(stored.max()) < 2**width:
            return stored >> (top - width)
    return _decode(dataset, keyword)


def _decode(dataset: Dataset, keyword: str, **overrides: int) -> NDArray:
    syntax = _transfer_syntax(dataset)
    try:
        decoder = get_decoder(syntax)
    except NotImplementedError:
        name = syntax.name if syntax.keyword else "a private one"
        raise InputRejected("undecodable", f"the transfer syntax ({name}) is not supported", failed=True) from None
    try:
        data = dataset[keyword].value
        options = as_pixel_options(dataset, number_of_frames=1, pixel_keyword=keyword, pixel_vr=dataset[keyword].VR)
        options |= overrides
        if decoder.is_native:
            if 8 * len(data) < options["rows"] * options["columns"] * options["bits_allocated"]:
                raise InputRejected("truncated", "the pixel data is shorter than the image", failed=True)
            return decoder.as_array(data, index=0, **options)[0]
        # JPEG decoders fill in what is missing with grey, and succeed.
        if syntax in _END_MARKED and _END_OF_IMAGE not in get_frame(data, 0, number_of_frames=1):
            raise InputRejected("truncated", "the compressed image has no end", failed=True)
    except InputRejected:
        raise
    except Exception:  # pydicom's message can quote the file.
        raise InputRejected("corrupt", "the pixel data does not match its description", failed=True) from None
    try:
        stored = _child.ask(str(syntax), data, options, seconds=limits.DECODER_SECONDS)
    except ChildLost:
        raise InputRejected("undecodable", "the decoder crashed or ran out of time", failed=True) from None
    if stored is None:
        raise InputRejected("undecodable", f"the pixel data is not valid {syntax.name}", failed=True)
    return stored


def _transfer_syntax(dataset: Dataset) -> uid.UID:
    if stated := identifier(dataset.file_meta, "TransferSyntaxUID"):
        return uid.UID(stated)
    return uid.ExplicitVRLittleEndian if dataset.original_encoding[1] else uid.ExplicitVRBigEndian


def is_available(syntax: str) -> bool:
    """With `DECODER_DEPENDENCIES` and `decode_frame`, this is what pydicom asks of a plugin."""
    return syntax in DECODER_DEPENDENCIES


def decode_frame(source: bytes, runner: DecodeRunner) -> bytes:
    if runner.transfer_syntax in _JPEG:
        frame, is_rgb = imagecodecs.jpeg8_decode(source), True
    else:
        frame = imagecodecs.jpeg2k_decode(source, planar=False, numthreads=_THREADS)
        is_rgb = runner.photometric_interpretation in ("YBR_ICT", "YBR_RCT")
    if frame.shape[:2] != (runner.rows, runner.columns):
        raise ValueError("the compressed stream and the header give different sizes")
    runner.set_option("bits_allocated", 8 * frame.itemsize)
    if frame.ndim == 3:
        runner.set_option("planar_configuration", 0)
        if is_rgb:
            runner.set_option("photometric_interpretation", "RGB")
    return frame.tobytes()


def _run_codec(syntax: str, data: bytes, options: dict[str, Any]) -> NDArray | None:
    decoder = get_decoder(syntax)
    # Pillow rescales JPEG 2000 samples and lacks HTJ2K.
    for plugin in ("imagecodecs",) if syntax in uid.JPEG2000TransferSyntaxes else _PLUGINS:
        if plugin in decoder.available_plugins:
            with suppress(Exception):
                return decoder.as_array(data, index=0, decoding_plugin=plugin, **options)[0]
    return None


if __name__ == "__main__":
    for syntax in DECODER_DEPENDENCIES:
        with suppress(NotImplementedError):  # pydicom has no decoder for JPEG 2000's multi-component kinds.
            get_decoder(syntax).add_plugin("imagecodecs", (__name__, "decode_frame"))
    serve(_run_codec, limits.DECODER_MEMORY_BYTES)
