"""The program that runs the native codecs, apart from its parent, under a memory cap.

It answers a transfer syntax, pixel data and options with an array or None. It is also a pydicom plugin: for the JPEG
processes that Pillow lacks, since pydicom's own are GPL (pylibjpeg-libjpeg) or stop at 8 bits (GDCM), and for JPEG
2000, which pydicom's own decode on one thread.
"""

import os
from contextlib import suppress
from typing import Any

import imagecodecs
from numpy.typing import NDArray
from pydicom import uid
from pydicom.pixels import get_decoder
from pydicom.pixels.decoders.base import DecodeRunner

from radcarve.imaging.limits import DECODER_MEMORY_BYTES
from radcarve.util.child import serve

_JPEG = (uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit, uid.JPEGLossless, uid.JPEGLosslessSV1)
DECODER_DEPENDENCIES = dict.fromkeys((*_JPEG, *uid.JPEG2000TransferSyntaxes), ("imagecodecs",))
_PLUGINS = ("pillow", "imagecodecs", "pyjpegls", "pydicom")
_THREADS = min(os.cpu_count() or 1, 4)
"""Few, since each reserves address space, which counts against the cap."""


def is_available(syntax: str) -> bool:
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


def _decode(syntax: str, data: bytes, options: dict[str, Any]) -> NDArray | None:
    decoder = get_decoder(syntax)
    # Pillow rescales JPEG 2000 samples and lacks HTJ2K.
    for plugin in ("imagecodecs",) if syntax in uid.JPEG2000TransferSyntaxes else _PLUGINS:
        if plugin in decoder.available_plugins:
            with suppress(Exception):
                return decoder.as_array(data, index=0, decoding_plugin=plugin, **options)[0]
    return None


def _main() -> None:
    with suppress(ImportError, OSError, ValueError):  # Only Linux enforces it.
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_AS, (DECODER_MEMORY_BYTES, DECODER_MEMORY_BYTES))
    for syntax in DECODER_DEPENDENCIES:
        with suppress(NotImplementedError):  # pydicom has no decoder for JPEG 2000's multi-component kinds.
            get_decoder(syntax).add_plugin("imagecodecs", (__name__, "decode_frame"))
    serve(_decode)


if __name__ == "__main__":
    _main()
