"""Each stated finding in codes, which the SR, the FHIR bundle and the HL7 message share.

A SNOMED CT code is given only where it could be checked. docs/reference/files.md lists them with their sources.
"""

import hashlib
import re
from typing import NamedTuple

from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from radcarve.anatomy.codes import PRIVATE_SCHEME, site_of
from radcarve.anatomy.regions import LUNG_REGIONS
from radcarve.report.stated import Finding

REPORT = Code("18748-4", "LN", "Diagnostic Imaging Report")
CERTAINTY = Code("246103008", "SCT", "Certainty")
LATERALITY = codes.SCT.Laterality
FINDING_SITE = Code("363698007", "SCT", "Finding Site")
CARDIOTHORACIC_RATIO = Code("CTR", PRIVATE_SCHEME, "Cardiothoracic ratio")
RATIO_UNIT = Code("{ratio}", "UCUM", "ratio")

_PRESENT = codes.SCT.Present
_POSSIBLE = Code("410590009", "SCT", "Known possible")
_SIDES = {"right": codes.SCT.Right, "left": codes.SCT.Left, "both": Code("51440002", "SCT", "Bilateral")}
_LUNG, _AORTA = codes.SCT.Lung, codes.SCT.Aorta
_IN_THE_LUNG = {region for region in LUNG_REGIONS if "hilar" not in region}
_FINDINGS: dict[str, tuple[str, str, Code | None]] = {
    # The code, its meaning, and the site where the code names none.
    "adenopathy": ("30746006", "Lymphadenopathy", None),
    "aortic calcification": ("237897009", "Vascular calcification", _AORTA),
    "aortic tortuosity": ("15690004", "Tortuosity", _AORTA),
    "atelectasis": ("46621007", "Atelectasis", None),
    "calcification": ("18115005", "Pathologic calcification", None),
    "cardiomegaly": ("8186001", "Cardiomegaly", None),
    "consolidation": ("95436008", "Lung consolidation", None),
    "diaphragmatic hernia": ("39839004", "Diaphragmatic hernia", None),
    "edema": ("19242006", "Pulmonary edema", None),
    "foreign body": ("19227008", "Foreign body", None),
    "fracture": ("125605004", "Fracture of bone", None),
    "heart failure": ("84114007", "Heart failure", None),
    "hiatal hernia": ("84089009", "Hiatal hernia", None),
    "hyperinflation": ("249674001", "Chest hyperinflated", None),
    "kyphosis": ("414564002", "Kyphosis", None),
    "mass": ("4147007", "Mass", None),
    "nodule": ("27925004", "Nodule", None),
    # Either of the two codes above would claim a size that the model does not know.
    "nodule or mass": ("52988006", "Lesion", _LUNG),
    "opacity": ("128305008", "Abnormally opaque structure", _LUNG),
    "osteopenia": ("312894000", "Osteopenia", None),
    "pericardial effusion": ("373945007", "Pericardial effusion", None),
    "pleural effusion": ("60046008", "Pleural effusion", None),
    "pneumomediastinum": ("16838000", "Pneumomediastinum", None),
    "pneumothorax": ("36118008", "Pneumothorax", None),
    "scarring": ("12402003", "Scar", _LUNG),
    "vascular congestion": ("67599009", "Pulmonary congestion", None),
}


_ANYWHERE = ("nodule", "mass", "nodule or mass", "adenopathy")
"""Their codes name no site, and they occur outside the lungs too."""


class Coded(NamedTuple):
    """A stated finding with its modifiers, in codes."""

    finding: Code
    certainty: Code
    laterality: Code | None
    site: Code | None

    @property
    def modifiers(self) -> list[tuple[Code, Code]]:
        """The name and value of each modifier that it has."""
        named = ((CERTAINTY, self.certainty), (LATERALITY, self.laterality), (FINDING_SITE, self.site))
        return [(name, value) for name, value in named if value]


def code_finding(finding: Finding, sides_in_doubt: bool) -> Coded:
    """A code cannot carry a doubt about the side, so one side of an image that may be mirrored is left out."""
    code, site = _local_code(finding.name), None
    if finding.name in _FINDINGS:
        value, meaning, site = _FINDINGS[finding.name]
        code = Code(value, "SCT", meaning)
    if finding.name in _ANYWHERE and finding.regions:
        site = _site_of(finding.regions)
    side = None if sides_in_doubt and finding.side != "both" else finding.side
    return Coded(code, _POSSIBLE if finding.possible else _PRESENT, _SIDES[side] if side else None, site)


def _site_of(regions: tuple[str, ...]) -> Code | None:
    """None when the regions are of different organs."""
    sites = {_LUNG if region in _IN_THE_LUNG else site_of(region).location for region in regions}
    return sites.pop() if len(sites) == 1 else None


def _local_code(name: str) -> Code:
    """For any other finding, such as a user's own. The value follows the name, and fits DICOM's 16 characters."""
    letters = re.sub("[^A-Z0-9]", "", name.upper())[:9] or "FINDING"
    meaning = "".join(char if char.isprintable() and char not in "\\_" else " " for char in name).strip()
    meaning = (meaning[:1].upper() + meaning[1:]).encode()[:64].decode(errors="ignore").strip()
    digest = hashlib.sha256(name.encode()).hexdigest()[:6].upper()
    return Code(f"{letters}-{digest}", PRIVATE_SCHEME, meaning or letters)
