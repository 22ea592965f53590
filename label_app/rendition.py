"""A study as the viewers get it: the pixels that the model saw, made square, with nothing of the source's header.

OHIF shows black for some real headers, such as one with a PixelSpacing of 0, and cannot open PNG or JPEG at all.
"""

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from pydicom import Dataset, uid

from label_app.errors import NotFound
from radcarve.imaging.radiograph import Radiograph

LONGEST = 3072
_WHITE = 4095


def study_uid(study: str) -> str:
    return f"2.25.{int(study, 16)}"


def study_of(viewer_uid: str) -> str:
    number = viewer_uid.removeprefix("2.25.")
    if not (number.isascii() and number.isdigit() and len(number) < 40):
        raise NotFound("no study has that UID")
    return f"{int(number):024x}"


def shape(radiograph: Radiograph) -> tuple[int, int]:
    height, width = radiograph.info.rows * radiograph.pixel_aspect, radiograph.info.columns
    scale = min(1, LONGEST / max(height, width))
    return max(1, round(height * scale)), max(1, round(width * scale))


def pixels(radiograph: Radiograph) -> NDArray[np.uint16]:
    """12 bits, little-endian. It spans the source exactly, so a box maps by its fractions of width and height."""
    resized = Image.fromarray(radiograph.pixels).resize(shape(radiograph)[::-1], Image.Resampling.BILINEAR)
    return (np.asarray(resized) * _WHITE).round().astype("<u2")


def header(study: str, radiograph: Radiograph) -> Dataset:
    dataset, (rows, columns) = Dataset(), shape(radiograph)
    attributes = {
        "SOPClassUID": uid.ComputedRadiographyImageStorage,
        "StudyInstanceUID": study_uid(study),
        "SeriesInstanceUID": f"{study_uid(study)}.1",
        "SOPInstanceUID": f"{study_uid(study)}.2",
        "PatientID": study,
        "Modality": "CR",
        "SeriesNumber": 1,
        "InstanceNumber": 1,
        "Rows": rows,
        "Columns": columns,
        "SamplesPerPixel": 1,
        "PhotometricInterpretation": "MONOCHROME2",
        "BitsAllocated": 16,
        "BitsStored": 12,
        "HighBit": 11,
        "PixelRepresentation": 0,
        "WindowCenter": (_WHITE + 1) // 2,
        "WindowWidth": _WHITE + 1,
    }
    for keyword, value in attributes.items():
        setattr(dataset, keyword, value)
    return dataset
