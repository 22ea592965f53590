"""Images that are sent beside a radiograph and look like one: its reprocessed copies, and other products' results.

DERIVED alone is no sign of either, since many devices tag every processed image so.
"""

import re

from pydicom import Dataset, uid

from radcarve.errors import InputRejected
from radcarve.imaging.attributes import identifier, words

_COPIES = {
    "a bone-suppressed or soft-tissue": r"(BONE|RIB) ?(SUPPRESS|REMOV|SUBTRACT)|SOFT ?TISSUE (IMAGE|ONLY)|SOFTVIEW",
    "a dual-energy": r"(DUAL ?ENERGY|DES?|SUBTRACTION) (\w+ )?(BONE|SOFT)|BONE (IMAGE|ONLY)",
    "an edge-enhanced": r"EDGE ?ENHANC|(TUBES?|LINES?|CATHETERS?|PICC|PNEUMOTHORAX) (ENHANC|VISUALI)",
}
_NOT_DENIED = r"(?<!\bNO )(?<!\bWITHOUT )(?<!\bW O )\b"
_TISSUE_TYPE = re.compile(r"\b(BONE|SOFT ?TISSUE)\b")
_RESULT = re.compile(r"\b(AI|CAD[EX]?|HEAT ?MAP|SALIENCY|RESULTS?|FINDINGS)\b")


def screen(header: Dataset) -> None:
    """Raise InputRejected when the tags say that the image is such a copy or result."""
    image_type = words(header, "ImageType")
    if _TISSUE_TYPE.search(image_type):
        raise _copy("a dual-energy")
    # A series that is named for its processing may hold the plain image too.
    original = image_type.startswith("ORIGINAL")
    described = image_type if original else words(header, "ImageType", "SeriesDescription")
    for kind, pattern in _COPIES.items():
        if re.search(f"{_NOT_DENIED}({pattern})", described):
            raise _copy(kind)
    sop_class = identifier(header, "SOPClassUID") or ""
    secondary = sop_class.startswith(uid.SecondaryCaptureImageStorage) or "SECONDARY" in image_type
    if secondary and _RESULT.search(described):
        raise InputRejected("other-result", "the tags describe another product's result, not a radiograph")


def _copy(kind: str) -> InputRejected:
    return InputRejected("companion", f"the tags describe {kind} copy; the model knows only plain radiographs")
