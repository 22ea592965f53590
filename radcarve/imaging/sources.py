"""Images as a program holds them. Each is copied, and then goes through the same reader as its file would."""

import copy
import io
import os
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, Protocol

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from PIL.TiffImagePlugin import TiffImageFile
from pydicom import Dataset, FileMetaDataset, dcmwrite, uid
from pydicom.dataelem import RawDataElement

from radcarve.errors import InputRejected
from radcarve.imaging import attributes, dicom, limits, loader, picture
from radcarve.imaging.radiograph import Radiograph


class Array(Protocol):
    """A NumPy array or a PyTorch tensor."""

    def __array__(self) -> NDArray: ...


ImageLike = (
    str | os.PathLike[str] | bytes | bytearray | memoryview | BinaryIO | Dataset | Image.Image | Array | Radiograph
)
Loader = Callable[[], Radiograph]
_CHANNELS = (1, 3, 4)
_FIRST_ITEM = b"\xfe\xff\x00\xe0"


def capture(image: ImageLike) -> Loader:
    """A function that loads the image, whatever the caller goes on to do with the object. Both raise InputRejected.

    A file is not copied, but read at each call.
    """
    if isinstance(image, str | os.PathLike):
        return partial(loader.load, Path(image).absolute())
    if isinstance(image, Radiograph):
        return partial(copy.copy, image)
    if isinstance(image, Dataset):
        return partial(_read, _as_file(image))
    if isinstance(image, TiffImageFile) and image.tile and image.fp:
        # Not yet decoded. Pillow scrambles a turned TIFF that it maps from a named file, so it gets a stream instead.
        image = TiffImageFile(io.BytesIO(_content(image.fp)))
    if isinstance(image, Image.Image):
        return picture.decode(image).radiograph
    if isinstance(image, bytes | bytearray | memoryview):
        return partial(_read, bytes(image))
    if is_array(image):
        return _samples(image).radiograph
    if hasattr(image, "read"):
        name = getattr(image, "name", "")
        return partial(_read, _content(image), name if isinstance(name, str) else "")
    kinds = "a path, bytes, a binary stream, a pydicom Dataset, a Pillow image, an array or a tensor"
    raise _not_an_image(f"an image is {kinds}, and this is of type {type(image).__name__}")


def load_header(image: Path | Dataset) -> Dataset | None:
    """The DICOM header, whatever is wrong with the pixels. None when there is none that can be read."""
    if isinstance(image, Path):
        return loader.load_header(image)
    try:
        return dicom.read_header(io.BytesIO(_as_file(image, pixels=False)))
    except InputRejected:
        return None


def is_array(image: object) -> bool:
    """Whether it is an array or a tensor."""
    return hasattr(image, "__array__") and hasattr(image, "shape")


def several(images: Any) -> Iterable[ImageLike]:
    """`images`, or a list of it when it is one image, since most kinds of image can be iterated too."""
    if is_array(images):
        shape = tuple(images.shape)
        single = len(shape) in (0, 2) or (len(shape) == 3 and shape[-1] in _CHANNELS)
    else:
        single = isinstance(images, str | os.PathLike | bytes | bytearray | memoryview | Dataset | io.IOBase)
        single = single or not (isinstance(images, Iterable) or hasattr(images, "__getitem__"))
    return [images] if single else images


def _read(content: bytes, name: str = "") -> Radiograph:
    return loader.read(io.BytesIO(content), Path(name))


def _content(stream: Any) -> bytes:
    """All of a stream, or enough to show that it is too large. One that can seek is left where it stood."""
    try:
        if not (hasattr(stream, "seekable") and stream.seekable()):
            return _rest(stream)
        position = stream.tell()
        stream.seek(0)
        try:
            return _rest(stream)
        finally:
            stream.seek(position)
    except InputRejected:
        raise
    except Exception as error:  # A stream may be an archive's member or an HTTP response, each with its own errors.
        cause = "it is closed" if getattr(stream, "closed", False) else type(error).__name__
        raise InputRejected("unreadable", f"the stream cannot be read: {cause}", failed=True) from error


def _rest(stream: Any) -> bytes:
    if isinstance(stream.read(0), str):
        raise _not_an_image('the stream gives text; open the file in mode "rb"')
    content = io.BytesIO()
    while content.tell() <= limits.MAX_FILE_BYTES and (block := stream.read(2**20)):
        content.write(block)
    return content.getvalue()


def _as_file(dataset: Dataset, pixels: bool = True) -> bytes:
    """What saving it would write. That is done to a copy, since pydicom changes a data set as it writes it."""
    try:
        tags = [tag for tag in dataset.keys() if tag.group > 2 and (pixels or tag.group < 0x7FE0)]  # noqa: SIM118
        elements = [dataset.get_item(tag) for tag in tags]
        twin = Dataset({each.tag: copy.copy(each) if each.is_buffered else copy.deepcopy(each) for each in elements})
        twin.preamble = getattr(dataset, "preamble", None) or bytes(128)
        twin.file_meta = FileMetaDataset(getattr(dataset, "file_meta", None) or {})
        stored: Sequence[object] = elements
        # A file may not be encoded as its transfer syntax says, and only the values still unparsed tell.
        raw = next((each for each in stored if isinstance(each, RawDataElement)), None)
        implicit, little = (raw.is_implicit_VR, raw.is_little_endian) if raw else dataset.original_encoding
        twin.set_original_encoding(implicit, little, dataset.original_character_set)
        syntax = uid.UID(attributes.identifier(twin.file_meta, "TransferSyntaxUID") or "")
        if syntax.is_transfer_syntax:
            implicit, little = syntax.is_implicit_VR, syntax.is_little_endian
        elif not syntax and _is_encapsulated(twin):
            message = "the pixel data is compressed, and the Dataset has no file_meta.TransferSyntaxUID to say how"
            raise InputRejected("undecodable", message, failed=True)
        file = io.BytesIO()
        dcmwrite(file, twin, implicit_vr=bool(implicit), little_endian=little is not False, force_encoding=True)
    except InputRejected:
        raise
    except Exception:  # pydicom's message can quote a value.
        message = "pydicom cannot encode the Dataset; its `save_as` will say why"
        raise InputRejected("corrupt", message, failed=True) from None
    return file.getvalue()


def _is_encapsulated(dataset: Dataset) -> bool:
    value = dataset.get_item("PixelData").value if "PixelData" in dataset else None
    return isinstance(value, bytes) and value.startswith(_FIRST_ITEM)


def _samples(array: Any) -> picture.Samples:
    """Values of any range, since a picture's darkest is shown black and its brightest white."""
    shape = tuple(array.shape)
    while len(shape) > 2 and shape[0] == 1:
        shape = shape[1:]
    channel = next((axis for axis in (2, 0) if len(shape) == 3 and shape[axis] in _CHANNELS), None)
    if len(shape) != 2 and channel is None:
        message = f"an image is rows by columns, with any channels first or last, and this has the shape {shape}"
        if len(shape) < 2:
            raise _not_an_image(message)
        raise InputRejected("multi-frame", f"{message}; give a stack to `report_many`", failed=True)
    rows, columns = (size for axis, size in enumerate(shape) if axis != channel)
    limits.check_shape(rows, columns)
    if hasattr(array, "detach"):  # A tensor may be on a GPU, or of a type that NumPy lacks.
        array = array.detach().cpu()
        array = array.float() if array.is_floating_point() else array
    stored = np.array(array, order="C").reshape(shape)
    if stored.dtype.kind not in "buif":
        raise _not_an_image(f"an image holds real numbers, and this holds {stored.dtype}")
    if channel is None:
        return picture.Samples(stored)
    stored = np.moveaxis(stored, channel, 2)
    if stored.shape[2] == 1:
        return picture.Samples(stored[..., 0])
    colours, transparent = stored[..., :3], stored[..., 3] == 0 if stored.shape[2] == 4 else None
    return picture.Samples(_whole_colours(colours), transparent)


def _whole_colours(colours: NDArray) -> NDArray:
    """As a colour file has them: whole numbers from zero. Three equal channels are left exact, as one."""
    if colours.dtype.kind == "u":
        return colours
    colours = np.nan_to_num(colours.astype(np.float32), posinf=0, neginf=0)
    if (colours == colours[..., :1]).all():
        return colours[..., 0].copy()
    colours -= min(colours.min(), 0)
    return np.rint(colours * (65535 / colours.max())).astype(np.uint16)


def _not_an_image(message: str) -> InputRejected:
    return InputRejected("not-an-image", message, failed=True)
