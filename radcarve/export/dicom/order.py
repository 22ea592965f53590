"""The patient, order and visit that an image's header names, each with the authority that issued its number."""

import re
from dataclasses import dataclass
from datetime import timedelta, timezone

from pydicom import Dataset

from radcarve.imaging.attributes import identifier, values


@dataclass(frozen=True)
class Issuer:
    """An assigning authority (PS3.3 10.14). Each field is empty where the header does not give it."""

    name: str = ""
    universal_id: str = ""
    universal_id_type: str = ""

    @classmethod
    def of(cls, parent: Dataset, sequence: str) -> "Issuer":
        item = _first(parent, sequence)
        universal = _text(item, "UniversalEntityID"), _text(item, "UniversalEntityIDType")
        name = _text(parent, "IssuerOfPatientID") if "Patient" in sequence else _text(item, "LocalNamespaceEntityID")
        return cls(name, *universal) if all(universal) else cls(name)


@dataclass(frozen=True)
class Identifier:
    """A number and its issuer. The value is empty where the header gives none."""

    value: str = ""
    issuer: Issuer = Issuer()


@dataclass(frozen=True)
class Order:
    """What a reporting system files a result by."""

    patient: Identifier = Identifier()
    accession: Identifier = Identifier()
    placer: Identifier = Identifier()
    filler: Identifier = Identifier()
    visit: Identifier = Identifier()
    procedure: tuple[str, ...] = ()
    """Its code's value, meaning and scheme."""

    @classmethod
    def of(cls, header: Dataset) -> "Order":
        """From the header's top level, or else from its Request Attributes."""
        accession = _text(header, "AccessionNumber")
        # An image that was moved to another order may keep the request of the first, and one image may serve several.
        requests = [item for item in values(header, "RequestAttributesSequence") if isinstance(item, Dataset)]
        own = [item for item in requests if _text(item, "AccessionNumber") == accession]
        unclaimed = [item for item in requests if not (accession and _text(item, "AccessionNumber"))]
        places = [header, *(own or unclaimed)[:1]]

        def find(keyword: str, sequence: str) -> Identifier:
            issuers = (Issuer.of(place, sequence) for place in places)
            value = next(filter(None, (_text(place, keyword) for place in places)), "")
            return Identifier(value, next((each for each in issuers if value and each != Issuer()), Issuer()))

        sequences = ("RequestedProcedureCodeSequence", "ProcedureCodeSequence")
        codes = [_first(place, sequence) for sequence in sequences for place in places]
        parts = ("CodeValue", "CodeMeaning", "CodingSchemeDesignator")
        return cls(
            find("PatientID", "IssuerOfPatientIDQualifiersSequence"),
            find("AccessionNumber", "IssuerOfAccessionNumberSequence"),
            find("PlacerOrderNumberImagingServiceRequest", "OrderPlacerIdentifierSequence"),
            find("FillerOrderNumberImagingServiceRequest", "OrderFillerIdentifierSequence"),
            find("AdmissionID", "IssuerOfAdmissionIDSequence"),
            next((tuple(_text(code, part) for part in parts) for code in codes if _text(code, "CodeValue")), ()),
        )


def zone_of(offset: str) -> timezone | None:
    """A Timezone Offset From UTC, such as "+1000". None for one that is missing or malformed."""
    if match := re.fullmatch(r"([+-])(0\d|1[0-4]):?([0-5]\d)", offset):
        return timezone(int(f"{match[1]}1") * timedelta(hours=int(match[2]), minutes=int(match[3])))
    return None


def _first(parent: Dataset, sequence: str) -> Dataset:
    return next((item for item in values(parent, sequence) if isinstance(item, Dataset)), Dataset())


def _text(parent: Dataset, keyword: str) -> str:
    return identifier(parent, keyword) or ""
