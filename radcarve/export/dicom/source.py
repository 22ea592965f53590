"""What a result takes from the image that it is about, and the UIDs derived from that."""

import hashlib
import json
import re
import unicodedata
import uuid
from dataclasses import astuple, dataclass, replace
from datetime import date, datetime, timezone
from pathlib import Path
from typing import BinaryIO, TypeGuard

from pydicom import Dataset, config, dcmread, uid
from pydicom.charset import python_encoding
from pydicom.datadict import dictionary_VR
from pydicom.dataelem import DataElement
from pydicom.valuerep import CUSTOMIZABLE_CHARSET_VR

from radcarve.export.dicom.order import Issuer, Order, zone_of
from radcarve.imaging import attributes, tags
from radcarve.report.record import ModelInfo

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
_ZONE = "TimezoneOffsetFromUTC"
_OPTIONAL = (
    "IssuerOfPatientID",
    "StudyDescription",
    "PatientIdentityRemoved",
    "DeidentificationMethod",
    "AdmissionID",
    _ZONE,
)
_OWN_TIMES = (
    ("ContentDate", "ContentTime"),
    ("InstanceCreationDate", "InstanceCreationTime"),
    ("SeriesDate", "SeriesTime"),
    ("DateOfSecondaryCapture", "TimeOfSecondaryCapture"),
)
STAND_IN_CLASS = uid.SecondaryCaptureImageStorage
"""The source's SOP class until `stamp`, since highdicom looks a class up, and fails on a private one."""
_CHARACTER_SET = "SpecificCharacterSet"
_MAX_BYTES = {"SH": 16, "LO": 64, "PN": 64}
"""The standard counts characters, but archives and validators count bytes."""
_TIME = re.compile(r"([01]\d|2[0-3])([0-5]\d(([0-5]\d|60)(\.\d{1,6})?)?)?")


def derive_uid(*parts: object) -> str:
    """A UID under the UUID root (PS3.5 B.2) that depends on `parts` and on nothing else."""
    digest = hashlib.sha256(json.dumps(["radcarve", *parts], sort_keys=True).encode()).digest()
    return f"2.25.{uuid.UUID(bytes=digest[:16], version=5).int}"


def as_uuid(derived_uid: str) -> uuid.UUID:
    """The UUID that a result of `derive_uid` spells."""
    return uuid.UUID(int=int(derived_uid.removeprefix("2.25.")))


def device_uid(model: ModelInfo) -> str:
    """Changes when the model is retrained."""
    return derive_uid("device", model.digest)


def can_refer_to(header: Dataset | None) -> TypeGuard[Dataset]:
    """Whether there is a DICOM instance for a result to point at."""
    return header is not None and tags.identifier(header, "SOPInstanceUID") is not None


@dataclass(frozen=True)
class Source:
    """A DICOM instance that a result refers to, and the patient and study that it is filed under."""

    sop_class_uid: str
    sop_instance_uid: str
    series_uid: str
    study_uid: str
    identity: dict[str, str]
    """The patient and study attributes, decoded from the source's character set.

    Where decoding them would be a guess, it has a SpecificCharacterSet too, which is the source's, and each character
    of a value stands for one of the source's bytes.
    """
    order: Order

    @classmethod
    def of(cls, header: Dataset) -> "Source":
        """Raises ValueError when the header has no SOPInstanceUID."""
        instance = tags.identifier(header, "SOPInstanceUID")
        if instance is None:
            raise ValueError("the image has no SOPInstanceUID for a result to refer to")
        identity = {keyword: value_of(header, keyword) for keyword in _REQUIRED}
        identity |= {keyword: value for keyword in _OPTIONAL if (value := value_of(header, keyword))}
        if "DeidentificationMethod" not in identity:
            # The one requires the other.
            identity.pop("PatientIdentityRemoved", None)
        stored = {keyword: raw for keyword in identity if (raw := attributes.stored_text(header, keyword))}
        stored = {keyword: raw for keyword, raw in stored.items() if dictionary_VR(keyword) in _MAX_BYTES}
        if not all(_survives_utf8(header, keyword) for keyword in stored):
            identity |= {keyword: raw.decode("latin-1") for keyword, raw in stored.items()}
            identity[_CHARACTER_SET] = tags.identifier(header, _CHARACTER_SET) or ""
        return cls(
            tags.identifier(header, "SOPClassUID") or uid.SecondaryCaptureImageStorage,
            instance,
            tags.identifier(header, "SeriesInstanceUID") or derive_uid("source series", instance),
            tags.identifier(header, "StudyInstanceUID") or derive_uid("source study", instance),
            identity,
            Order.of(header),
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
        _put_issuer(result, "IssuerOfPatientIDQualifiersSequence", replace(self.order.patient.issuer, name=""))
        _put_issuer(result, "IssuerOfAdmissionIDSequence", self.order.visit.issuer)
        if self.identity["AccessionNumber"]:
            _put_issuer(result, "IssuerOfAccessionNumberSequence", self.order.accession.issuer)
        if zone := zone_of(self.identity.get(_ZONE, "")):
            _move_to_zone(result, zone)
        keeps_bytes = _CHARACTER_SET in self.identity
        if keeps_bytes:
            _write_in_ascii(result)
        for keyword, value in self.identity.items():
            is_bytes = keeps_bytes and dictionary_VR(keyword) in _MAX_BYTES
            _put(result, keyword, value.encode("latin-1") if is_bytes else value)
        if self.identity.get(_CHARACTER_SET) == "":
            del result.SpecificCharacterSet
        for item in [item for element in result.iterall() if element.VR == "SQ" for item in element.value]:
            if item.get("ReferencedSOPInstanceUID") == self.sop_instance_uid:
                _put(item, "ReferencedSOPClassUID", self.sop_class_uid)


def read_result(file: Path | BinaryIO) -> Dataset:
    """A result that we wrote, whose patient and study keep their bytes in whichever transfer syntax it is sent."""
    result = dcmread(file)
    attributes.keep_stored_text(result)
    for keyword in (*_REQUIRED, *_OPTIONAL):
        if raw := attributes.stored_text(result, keyword):
            _put(result, keyword, raw)
    return result


def _survives_utf8(header: Dataset, keyword: str) -> bool:
    """Whether a value that is not plain ASCII can be written in UTF-8, and the PACS still match it to the source's."""
    declared = attributes.values(header, _CHARACTER_SET)
    if not set(declared) <= set(python_encoding) or {python_encoding[name] for name in declared} <= {"iso8859"}:
        return False  # The character set is unknown, or is the default, which is ASCII.
    value, vr = value_of(header, keyword), dictionary_VR(keyword)
    # Bytes that are read in the wrong character set give symbols, controls or U+FFFD where a name has letters.
    if any(unicodedata.category(char)[0] not in "LM" for char in value if not " " <= char <= "~"):
        return False
    return all(len(part.encode()) <= _MAX_BYTES[vr] for part in value.split("=" if vr == "PN" else "\\"))


def _write_in_ascii(result: Dataset) -> None:
    """Our own text, so that it reads the same in any character set. Accents are dropped, and other signs become "?"."""
    for element in result.iterall():
        if element.VR in CUSTOMIZABLE_CHARSET_VR and element.VM == 1 and not str(element.value).isascii():
            plain = unicodedata.normalize("NFKD", str(element.value).replace("–", "-").replace("×", "x"))
            element.value = (
                "".join(c for c in plain if not unicodedata.combining(c)).encode("ascii", "replace").decode()
            )


def _put_issuer(result: Dataset, sequence: str, issuer: Issuer) -> None:
    item, keywords = Dataset(), ("LocalNamespaceEntityID", "UniversalEntityID", "UniversalEntityIDType")
    for keyword, value in zip(keywords, astuple(issuer), strict=True):
        if value:
            _put(item, keyword, value)
    if item:
        setattr(result, sequence, [item])


def _move_to_zone(result: Dataset, zone: timezone) -> None:
    """The zone is that of every time in an object, and ours were written in this machine's."""
    for day, time in _OWN_TIMES:
        if result.get(day) and result.get(time):
            local = datetime.strptime(value_of(result, day) + value_of(result, time)[:6], "%Y%m%d%H%M%S")
            _put(result, day, f"{local.astimezone(zone):%Y%m%d}")
            _put(result, time, f"{local.astimezone(zone):%H%M%S}")


def _put(dataset: Dataset, keyword: str, value: str | bytes) -> None:
    # Names and ids stay as they are even when they break a rule, or the PACS would not match them.
    dataset.add(DataElement(keyword, dictionary_VR(keyword), value, validation_mode=config.IGNORE))


def value_of(header: Dataset, keyword: str) -> str:
    """An attribute as text. Dates, times, the zone and sex are in today's format, or else empty."""
    value = tags.identifier(header, keyword) or ""
    if keyword == "PatientSex":
        return {"M": "M", "MALE": "M", "F": "F", "FEMALE": "F", "O": "O"}.get(value.upper(), "")
    if keyword == _ZONE:
        return value.replace(":", "") if zone_of(value) else ""
    if dictionary_VR(keyword) == "TM":
        value = value.replace(":", "")
        return value if _TIME.fullmatch(value) else ""
    if dictionary_VR(keyword) == "DA":
        try:
            return date.fromisoformat(value.replace(".", "")).isoformat().replace("-", "")
        except ValueError:
            return ""
    return value
