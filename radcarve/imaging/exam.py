"""What a header says of the examination: enough to find its signed report and to compare groups, and no name."""

import datetime
import hashlib
import json
from contextlib import suppress
from typing import Literal

from pydicom import Dataset

from radcarve.imaging import tags
from radcarve.imaging.attributes import date, identifier, numbers, text
from radcarve.util.record import Record

OLDEST = 90
"""Every age from this one is recorded as this one, since a greater age can identify a patient."""
Sex = Literal["F", "M", "O"]
SEXES: dict[str, Sex] = {"F": "F", "FEMALE": "F", "M": "M", "MALE": "M", "O": "O", "OTHER": "O"}
_PATIENT_ID, _PATIENT_NAME = ("PatientID", "IssuerOfPatientID"), ("PatientName", "PatientBirthDate")


class Exam(Record):
    """Each field is None where the header does not give it."""

    study: str | None = None
    """Its `study_key`."""
    accession: str | None = None
    date: datetime.date | None = None
    sex: Sex | None = None
    age: int | None = None
    """In whole years, up to OLDEST."""
    view: Literal["PA", "AP"] | None = None
    """A bedside film with no view of its own counts as AP."""
    device: str | None = None
    """The maker, the model and the station's name."""
    series_number: int | None = None
    instance_number: int | None = None
    time: datetime.time | None = None
    """When the image was taken. With the two numbers, it tells a study's images apart."""

    @classmethod
    def of(cls, header: Dataset | None) -> "Exam":
        """Empty for a picture file, which has no header."""
        if header is None:
            return cls()
        taken = next(filter(None, (date(header, keyword) for keyword in tags.TAKEN)), None)
        device = (identifier(header, keyword) for keyword in ("Manufacturer", "ManufacturerModelName", "StationName"))
        return cls(
            study=study_key(header),
            accession=identifier(header, "AccessionNumber"),
            date=taken,
            sex=SEXES.get(text(header, "PatientSex")),
            age=_age(header, taken),
            view=tags.projection(header),
            device=" ".join(filter(None, device)) or None,
            series_number=next(map(int, numbers(header, "SeriesNumber")), None),
            instance_number=next(map(int, numbers(header, "InstanceNumber")), None),
            time=_time(header, "AcquisitionTime") or _time(header, "ContentTime"),
        )


def study_key(header: Dataset) -> str | None:
    """The one definition of a study: a hash of its patient, its Study UID and its accession number.

    The UID is not enough, since a misfiled image keeps it, and some anonymisers give every study the same one. None
    for a header that has neither a UID nor an accession number.
    """
    study = [identifier(header, keyword) for keyword in ("StudyInstanceUID", "AccessionNumber")]
    known_by = _PATIENT_ID if identifier(header, "PatientID") else _PATIENT_NAME
    patient = [identifier(header, keyword) for keyword in known_by]
    return hashlib.sha256(json.dumps([*patient, *study]).encode()).hexdigest()[:32] if any(study) else None


def _time(header: Dataset, keyword: str) -> datetime.time | None:
    with suppress(ValueError):
        return datetime.time.fromisoformat(text(header, keyword)).replace(microsecond=0, tzinfo=None)
    return None


def _age(header: Dataset, taken: datetime.date | None) -> int | None:
    stated, born = tags.stated_age(header), date(header, "PatientBirthDate")
    # Devices write an age of zero when they know none, and anonymisers write one date everywhere.
    if stated:
        return min(int(stated), OLDEST)
    if born and taken and born < taken:
        return min(taken.year - born.year - ((taken.month, taken.day) < (born.month, born.day)), OLDEST)
    return None
