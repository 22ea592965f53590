"""What a result takes from the image that it is about, and the UIDs derived from that."""

import hashlib
import json
import re
import uuid
from dataclasses import dataclass
from datetime import date
from typing import TypeGuard

from pydicom import Dataset, config, uid
from pydicom.datadict import dictionary_VR
from pydicom.dataelem import DataElement

from radcarve.imaging import tags

_REQUIRED = (
    "PatientName",
    "PatientID",
    "PatientBirthDate",
    "PatientSex",
    "AccessionNumber",
    "StudyID",
    "StudyDate",
    "StudyTime",
    "ReferringPhysicianName",
)
_OPTIONAL = ("IssuerOfPatientID", "StudyDescription", "PatientIdentityRemoved", "DeidentificationMethod")
STAND_IN_CLASS = uid.SecondaryCaptureImageStorage
"""The source's SOP class until `stamp`, since highdicom looks a class up, and fails on a private one."""
_TIME = re.compile(r"([01]\d|2[0-3])([0-5]\d(([0-5]\d|60)(\.\d{1,6})?)?)?")


def derive_uid(*parts: object) -> str:
    """A UID under the UUID root (PS3.5 B.2) that depends on `parts` and on nothing else."""
    digest = hashlib.sha256(json.dumps(["radcarve", *parts], sort_keys=True).encode()).digest()
    return f"2.25.{uuid.UUID(bytes=digest[:16], version=5).int}"


def can_refer_to(header: Dataset | None) -> TypeGuard[Dataset]:
    """Whether there is a DICOM instance for a result to point at."""
    return header is not None and tags.identifier(header, "SOPInstanceUID") is not None


@dataclass(frozen=True)
class Source:
    sop_class_uid: str
    sop_instance_uid: str
    series_uid: str
    study_uid: str
    identity: dict[str, str]
    """The patient and study attributes, decoded from the source's character set."""

    @classmethod
    def of(cls, header: Dataset) -> "Source":
        instance = tags.identifier(header, "SOPInstanceUID")
        if instance is None:
            raise ValueError("the image has no SOPInstanceUID for a result to refer to")
        identity = {keyword: _value(header, keyword) for keyword in _REQUIRED}
        identity |= {keyword: value for keyword in _OPTIONAL if (value := _value(header, keyword))}
        if "DeidentificationMethod" not in identity:
            # The one requires the other.
            identity.pop("PatientIdentityRemoved", None)
        return cls(
            tags.identifier(header, "SOPClassUID") or uid.SecondaryCaptureImageStorage,
            instance,
            tags.identifier(header, "SeriesInstanceUID") or derive_uid("source series", instance),
            tags.identifier(header, "StudyInstanceUID") or derive_uid("source study", instance),
            identity,
        )

    def evidence(self) -> Dataset:
        """A stand-in for the image. It has no names, since highdicom logs those that it finds odd."""
        dataset = Dataset()
        for keyword in _REQUIRED:
            setattr(dataset, keyword, None)
        _put(dataset, "SOPClassUID", STAND_IN_CLASS)
        _put(dataset, "SOPInstanceUID", self.sop_instance_uid)
        _put(dataset, "SeriesInstanceUID", self.series_uid)
        _put(dataset, "StudyInstanceUID", self.study_uid)
        return dataset

    def stamp(self, result: Dataset) -> None:
        """File `result` under the source's patient and study, and give each reference to the source its class."""
        for keyword, value in self.identity.items():
            _put(result, keyword, value)
        for item in [item for element in result.iterall() if element.VR == "SQ" for item in element.value]:
            if item.get("ReferencedSOPInstanceUID") == self.sop_instance_uid:
                _put(item, "ReferencedSOPClassUID", self.sop_class_uid)


def _put(dataset: Dataset, keyword: str, value: str) -> None:
    # Names and ids stay as they are even when they break a rule, or the PACS would not match them.
    dataset.add(DataElement(keyword, dictionary_VR(keyword), value, validation_mode=config.IGNORE))


def _value(header: Dataset, keyword: str) -> str:
    """Dates, times and sex in today's format, or else empty."""
    value = tags.identifier(header, keyword) or ""
    if keyword == "PatientSex":
        return {"M": "M", "MALE": "M", "F": "F", "FEMALE": "F", "O": "O"}.get(value.upper(), "")
    if dictionary_VR(keyword) == "TM":
        value = value.replace(":", "")
        return value if _TIME.fullmatch(value) else ""
    if dictionary_VR(keyword) == "DA":
        try:
            return date.fromisoformat(value.replace(".", "")).isoformat().replace("-", "")
        except ValueError:
            return ""
    return value
