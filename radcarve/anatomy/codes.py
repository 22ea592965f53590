"""Each region as a coded finding site."""

from typing import NamedTuple

from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from radcarve.anatomy.regions import side_of

PRIVATE_SCHEME = "99RADCARVE"


class CodedSite(NamedTuple):
    """A region as DICOM codes a finding site."""

    location: Code
    laterality: Code | None = None
    modifier: Code | None = None


_LOCATIONS = {
    "lung": codes.SCT.Lung,
    "upper lung zone": codes.SCT.UpperZoneOfLung,
    "mid lung zone": codes.SCT.MiddleZoneOfLung,
    "lower lung zone": codes.SCT.LowerZoneOfLung,
    "hilar structures": codes.SCT.HilumOfLung,
    "apical zone": codes.SCT.ApexOfLung,
    "hemidiaphragm": codes.SCT.Diaphragm,
    "trachea": codes.SCT.Trachea,
    "spine": codes.SCT.Spine,
    "clavicle": codes.SCT.Clavicle,
    "aortic arch": codes.SCT.AorticArch,
    "mediastinum": codes.SCT.Mediastinum,
    "upper mediastinum": codes.SCT.Mediastinum,
    "svc": codes.SCT.SuperiorVenaCava,
    "cardiac silhouette": codes.SCT.Heart,
    "right atrium": codes.SCT.RightAtrium,
    "carina": codes.SCT.Carina,
    "abdomen": codes.SCT.Abdomen,
    # DICOM's subset of SNOMED CT has no code for these two, and a neighbour's would mislead.
    "costophrenic angle": Code("CPANGLE", PRIVATE_SCHEME, "Costophrenic angle"),
    "cavoatrial junction": Code("CAJUNCTION", PRIVATE_SCHEME, "Cavoatrial junction"),
}
_LATERALITIES = {"right": codes.SCT.Right, "left": codes.SCT.Left}
_MODIFIERS = {"upper mediastinum": codes.SCT.Superior}


def site_of(region: str) -> CodedSite:
    side = side_of(region)
    if side is None:
        return CodedSite(_LOCATIONS[region], modifier=_MODIFIERS.get(region))
    return CodedSite(_LOCATIONS[region.removeprefix(f"{side} ")], _LATERALITIES[side])
