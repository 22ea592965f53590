"""DICOM pixel data to stored values.

Compressed data goes to a child process. The codecs are C libraries that a damaged file can crash, hang or send after
all the memory there is, and that must cost one image, not the run.
"""

from typing import Any

from numpy.typing import NDArray
from pydicom import Dataset, uid
from pydicom.encaps import get_frame
from pydicom.pixels import as_pixel_options, get_decoder

from radcarve.errors import InputRejected
from radcarve.imaging import limits, tags
from radcarve.util.child import Child, ChildLost

_END_MARKED = (*uid.JPEGTransferSyntaxes, *uid.JPEGLSTransferSyntaxes, *uid.JPEG2000TransferSyntaxes)
_END_OF_IMAGE = b"\xff\xd9"
_child = Child("radcarve.imaging.decoder_process", quiet=True)


def decode(dataset: Dataset, keyword: str) -> NDArray:
    """(rows, columns) or (rows, columns, 3) from the pixel data element `keyword`. Colour comes as RGB."""
    bits, high_bit = tags.numbers(dataset, "BitsStored"), tags.numbers(dataset, "HighBit")
    in_whole_words = _transfer_syntax(dataset) not in _END_MARKED
    if in_whole_words and bits and high_bit and [1.0] <= bits <= high_bit < tags.numbers(dataset, "BitsAllocated"):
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
            _check_length(data, options)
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
    if stated := tags.identifier(dataset.file_meta, "TransferSyntaxUID"):
        return uid.UID(stated)
    return uid.ExplicitVRLittleEndian if dataset.original_encoding[1] else uid.ExplicitVRBigEndian


def _check_length(data: bytes, options: dict[str, Any]) -> None:
    if 8 * len(data) < options["rows"] * options["columns"] * options["bits_allocated"]:
        raise InputRejected("truncated", "the pixel data is shorter than the image", failed=True)
