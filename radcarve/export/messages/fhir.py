"""A result as a FHIR R4 transaction, which a server can be given twice and stores once."""

import base64
import json
from datetime import UTC, datetime
from typing import Any

from fhirclient.models.bundle import Bundle
from pydicom.sr.coding import Code

from radcarve.anatomy.codes import PRIVATE_SCHEME
from radcarve.export import codes
from radcarve.export.dicom.source import as_uuid, derive_uid, device_uid
from radcarve.export.messages.message import Message
from radcarve.export.text import printable
from radcarve.imaging.tags import MAKER
from radcarve.report.record import DISCLAIMER

Json = dict[str, Any]

_TERMINOLOGY = "http://terminology.hl7.org/CodeSystem"
_SYSTEMS = {
    "SCT": "http://snomed.info/sct",
    "LN": "http://loinc.org",
    "UCUM": "http://unitsofmeasure.org",
    PRIVATE_SCHEME: f"urn:oid:{derive_uid('coding scheme')}",
    "report category": f"{_TERMINOLOGY}/v2-0074",
    "observation category": f"{_TERMINOLOGY}/observation-category",
    "identifier type": f"{_TERMINOLOGY}/v2-0203",
}
_URI, _DICOM_UID = "urn:ietf:rfc:3986", "urn:dicom:uid"


def encode(message: Message) -> bytes:
    """The Bundle as JSON: the DiagnosticReport, its Observations, and the Device."""
    now = datetime.now(UTC).isoformat(timespec="seconds")
    common = {
        "status": "preliminary",
        "subject": _patient(message),
        "basedOn": [_order(message.accession)] if message.accession else None,
        # DICOM's times have no zone, and FHIR allows no time without one.
        "effectiveDateTime": message.exam.date and message.exam.date.isoformat(),
        "issued": now,
    }
    observations = [
        _entry(message, f"observation {number}", common | _observation(message) | own)
        for number, own in enumerate(_observed(message))
    ]
    report = _entry(message, "report", common | _report(message, observations))
    bundle = {
        "resourceType": "Bundle",
        "identifier": {"system": _URI, "value": message.id("bundle").urn},
        "type": "transaction",
        "timestamp": now,
        "entry": [report, *observations, _device(message)],
    }
    # The model refuses a field that R4 does not have, a value of the wrong type, and a required one left out.
    return f"{json.dumps(Bundle(_pruned(bundle)).as_json(), indent=2, ensure_ascii=False)}\n".encode()


def _report(message: Message, observations: list[Json]) -> Json:
    text = base64.b64encode(message.as_text().encode()).decode()
    return {
        "resourceType": "DiagnosticReport",
        "category": [_concept(Code("RAD", "report category", "Radiology"))],
        "code": _concept(codes.REPORT._replace(meaning="Diagnostic imaging study"), message.lines[0]),
        "imagingStudy": [_dicom("ImagingStudy", message.study_uid)],
        "result": [{"reference": each["fullUrl"]} for each in observations],
        "conclusion": "\n".join([DISCLAIMER, *message.conclusion]),
        "presentedForm": [{"contentType": "text/plain; charset=utf-8", "language": "en", "data": text}],
    }


def _observation(message: Message) -> Json:
    return {
        "resourceType": "Observation",
        "category": [_concept(Code("imaging", "observation category", "Imaging"))],
        "device": {"reference": _device(message)["fullUrl"]},
        "derivedFrom": [_dicom("Media", message.image_uid)],
        "note": [{"text": DISCLAIMER}],
    }


def _observed(message: Message) -> list[Json]:
    observed: list[Json] = [
        {
            "code": _concept(coded.finding, words),
            "valueCodeableConcept": _concept(coded.certainty),
            "bodySite": coded.site and _concept(coded.site),
            "component": coded.laterality
            and [{"code": _concept(codes.LATERALITY), "valueCodeableConcept": _concept(coded.laterality)}],
        }
        for words, coded in message.findings
    ]
    if ratio := message.ratio:
        unit = {"unit": codes.RATIO_UNIT.meaning, "system": _SYSTEMS["UCUM"], "code": codes.RATIO_UNIT.value}
        observed.append(
            {
                "code": _concept(codes.CARDIOTHORACIC_RATIO),
                "valueQuantity": {"value": ratio.value, **unit},
                "note": [{"text": DISCLAIMER}, {"text": ratio.text}],
            }
        )
    return observed


def _device(message: Message) -> Json:
    """One for each model, which all its reports share."""
    model, uid = message.model, device_uid(message.model)
    device = {
        "resourceType": "Device",
        "manufacturer": MAKER,
        "deviceName": [{"name": printable(model.name), "type": "model-name"}],
        "version": [{"value": printable(model.version)}, {"type": {"text": "SHA-256"}, "value": model.sha256}],
        "note": [{"text": "For research use only. It is not a medical device."}],
    }
    return _created_once(as_uuid(uid).urn, {"system": _DICOM_UID, "value": f"urn:oid:{uid}"}, device)


def _entry(message: Message, purpose: str, resource: Json) -> Json:
    # Not the fullUrl's own text, which a server may replace wherever it stands, and then never match again.
    own = message.id(purpose)
    return _created_once(own.urn, {"system": _URI, "value": f"urn:oid:2.25.{own.int}"}, resource)


def _created_once(urn: str, identifier: Json, resource: Json) -> Json:
    """A conditional create. An update would overwrite what someone has amended since."""
    condition = f"identifier={identifier['system']}|{identifier['value']}"
    return {
        "fullUrl": urn,
        "resource": resource | {"identifier": [identifier]},
        "request": {"method": "POST", "url": resource["resourceType"], "ifNoneExist": condition},
    }


def _patient(message: Message) -> Json | None:
    """By identifier, since a Patient of ours would double or overwrite the hospital's own."""
    patient = message.patient
    if not (patient.id or patient.full_name):
        return None
    kind = _concept(Code("MR", "identifier type", "Medical record number"))
    identifier = patient.id and {"type": kind, "value": patient.id, "assigner": {"display": patient.issuer}}
    return {"type": "Patient", "identifier": identifier, "display": patient.full_name}


def _order(accession: str) -> Json:
    kind = _concept(Code("ACSN", "identifier type", "Accession ID"))
    return {"type": "ServiceRequest", "identifier": {"type": kind, "value": accession}}


def _dicom(resource_type: str, uid: str) -> Json | None:
    return {"type": resource_type, "identifier": {"system": _DICOM_UID, "value": f"urn:oid:{uid}"}} if uid else None


def _concept(code: Code, text: str | None = None) -> Json:
    coding = {"system": _SYSTEMS[code.scheme_designator], "code": code.value, "display": code.meaning}
    return {"coding": [coding], "text": text}


def _pruned(value: Any) -> Any:
    """FHIR has no null, and no empty string, list or object."""
    empty: tuple[object, ...] = (None, "", [], {})
    if isinstance(value, dict):
        return {key: kept for key, item in value.items() if (kept := _pruned(item)) not in empty}
    if isinstance(value, list):
        return [kept for item in value if (kept := _pruned(item)) not in empty]
    return value
