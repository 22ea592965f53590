"""DICOM pixel data to stored values."""

from numpy.typing import NDArray
from pydicom import Dataset, uid
from pydicom.pixels import pixel_array

from radcarve.errors import InputRejected


def decode(dataset: Dataset, keyword: str) -> NDArray:
    if not dataset.file_meta.get("TransferSyntaxUID"):
        little = dataset.original_encoding[1]
        dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian if little else uid.ExplicitVRBigEndian
    try:
        return pixel_array(dataset, index=0)
    except Exception:
        raise InputRejected("undecodable", "the pixel data cannot be decoded", failed=True) from None
