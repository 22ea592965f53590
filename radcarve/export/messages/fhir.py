"""A message as a FHIR R4 transaction, which a server can be given twice and stores once."""

import base64
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple
from urllib.parse import quote

from fhirclient.models.bundle import Bundle
from pydicom.sr.coding import Code

from radcarve.anatomy.codes import PRIVATE_SCHEME
from radcarve.export import codes
from radcarve.export.dicom.order import Identifier
from radcarve.export.dicom.source import as_uuid, derive_uid, device_uid
from radcarve.export.messages.message import WITHDRAWN, ImageSection, Message
from radcarve.export.text import printable
from radcarve.imaging.tags import MAKER
from radcarve.report.record import DISCLAIMER, ModelInfo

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
    "interpretation": f"{_TERMINOLOGY}/v3-ObservationInterpretation",
}
_URI, _DICOM_UID = "urn:ietf:rfc:3986", "urn:dicom:uid"
_SYSTEM_PREFIXES = {"ISO": "urn:oid:", "UUID": "urn:uuid:", "URI": ""}
# A report's `preliminary` would say that someone has verified it. An Observation's does not, and it has no `partial`.
_UNVERIFIED = {"DiagnosticReport": "partial", "Observation": "preliminary"}
_RETRACTED = "entered-in-error"
_REPLACED = "Disregard this draft. RadCarve has replaced it with a later one for the same study."


class Naming(NamedTuple):
    """How a server knows patients and orders. A system is one URI, or a URI for each issuer by its name."""

    patient_system: str | Mapping[str, str] | None = None
    accession_system: str | Mapping[str, str] | None = None
    patient_reference: bool = False
    """Have the server find its own Patient by the identifier, and link the draft to it."""


def encode(message: Message, earlier: Sequence[Message] = (), naming: Naming = Naming()) -> bytes:  # noqa: B008
    """The Bundle as JSON: the DiagnosticReport, its Observations and the Device, then the retraction of `earlier`."""
    now = datetime.now(UTC).isoformat(timespec="seconds")
    others = {image.model.findings_from for image in message.images if image.model}
    devices = [_device(model, is_ours=model not in others) for model in message.models]
    entries = [*_entries(message, naming, now), *devices] if message.images else []
    reason = _REPLACED if message.images and not message.disowns(earlier) else WITHDRAWN
    entries += [_retracted(entry, reason) for each in earlier for entry in _entries(each, naming, now)]
    bundle = {
        "resourceType": "Bundle",
        "identifier": {"system": _URI, "value": message.id("bundle").urn},
        "type": "transaction",
        "timestamp": now,
        "entry": entries,
    }
    # The model refuses a field that R4 does not have, a value of the wrong type, and a required one left out.
    return f"{json.dumps(Bundle(_pruned(bundle)).as_json(), indent=2, ensure_ascii=False)}\n".encode()


def _entries(message: Message, naming: Naming, now: str) -> list[Json]:
    """The DiagnosticReport and its Observations."""
    accession = _identifier(message.order.accession, Code("ACSN", "", "Accession ID"), naming.accession_system)
    taken = message.taken
    common = {
        "subject": _patient(message, naming),
        "basedOn": [accession and {"type": "ServiceRequest", "identifier": accession}],
        # FHIR allows no time without a zone.
        "effectiveDateTime": taken and (taken if taken.tzinfo else taken.date()).isoformat(),
        "issued": now,
    }
    observed = [own for image in message.drafts for own in _observations(image)]
    observations = [_entry(message, f"observation {number}", common | own) for number, own in enumerate(observed)]
    text = base64.b64encode(message.as_text().encode()).decode()
    flag = _concept(Code("PRIORITY", PRIVATE_SCHEME, "Flagged by the site's priority list"))
    report = {
        "resourceType": "DiagnosticReport",
        "meta": {"tag": flag["coding"] * message.priority},
        "identifier": [accession],
        "category": [_concept(Code("RAD", "report category", "Radiology"))],
        "code": _concept(codes.REPORT._replace(meaning="Diagnostic imaging study"), "RadCarve draft report"),
        "imagingStudy": [_dicom("ImagingStudy", message.study_uid)],
        "result": [{"reference": each["fullUrl"]} for each in observations],
        "conclusion": "\n".join(message.conclusion),
        "presentedForm": [{"contentType": "text/plain; charset=utf-8", "language": "en", "data": text}],
    }
    return [_entry(message, "report", common | report), *observations]


def _observations(image: ImageSection) -> Iterator[Json]:
    """A finding's device is the model that found it. The ratio is always ours."""
    assert image.model
    devices = [{"reference": as_uuid(device_uid(each)).urn} for each in image.model.parts]
    common = {
        "resourceType": "Observation",
        "category": [_concept(Code("imaging", "observation category", "Imaging"))],
        "derivedFrom": [_dicom("Media", image.uid)],
        "note": [{"text": DISCLAIMER}],
    }
    for finding in image.findings:
        name, certainty, side, site = finding.codes
        yield common | {
            "device": devices[-1],
            "code": _concept(name, finding.words),
            "valueCodeableConcept": _concept(certainty),
            "interpretation": [_concept(Code("A", "interpretation", "Abnormal"))] * finding.priority,
            "bodySite": site and _concept(site),
            "component": side and [{"code": _concept(codes.LATERALITY), "valueCodeableConcept": _concept(side)}],
        }
    if image.ratio:
        unit = {"unit": codes.RATIO_UNIT.meaning, "system": _SYSTEMS["UCUM"], "code": codes.RATIO_UNIT.value}
        ratio = {"code": _concept(codes.CARDIOTHORACIC_RATIO), "valueQuantity": {"value": image.ratio, **unit}}
        yield common | ratio | {"device": devices[0]}


def _device(model: ModelInfo, is_ours: bool) -> Json:
    """One for each model, which all its reports share."""
    uid, sha256 = device_uid(model), {"type": {"text": "SHA-256"}, "value": model.sha256}
    device = {
        "resourceType": "Device",
        "manufacturer": MAKER * is_ours,
        "deviceName": [{"name": printable(model.name), "type": "model-name"}],
        "version": [{"value": printable(model.version)}, model.sha256 and sha256],
        "note": [{"text": "For research use only. It is not a medical device."}] * is_ours,
    }
    return _created_once(as_uuid(uid).urn, {"system": _DICOM_UID, "value": f"urn:oid:{uid}"}, device)


def _entry(message: Message, purpose: str, resource: Json) -> Json:
    # Not the fullUrl's own text, which a server may replace wherever it stands, and then never match again.
    own, status = message.id(purpose), _UNVERIFIED[resource["resourceType"]]
    return _created_once(own.urn, {"system": _URI, "value": f"urn:oid:2.25.{own.int}"}, resource | {"status": status})


def _created_once(urn: str, identifier: Json, resource: Json) -> Json:
    """A conditional create. An update would overwrite what someone has amended since."""
    condition = f"identifier={identifier['system']}|{identifier['value']}"
    return {
        "fullUrl": urn,
        "resource": resource | {"identifier": [identifier, *resource.get("identifier", ())]},
        "request": {"method": "POST", "url": resource["resourceType"], "ifNoneExist": condition},
    }


def _retracted(entry: Json, reason: str) -> Json:
    """A conditional update that leaves no finding behind. It does not match what someone has since made final."""
    resource, kind = entry["resource"], entry["request"]["url"]
    kept = (
        "resourceType",
        "identifier",
        "subject",
        "basedOn",
        "effectiveDateTime",
        "issued",
        "category",
        "imagingStudy",
    )
    emptied = {name: resource.get(name) for name in kept} | {"status": _RETRACTED}
    if kind == "Observation":
        emptied |= {"code": {"text": "Withdrawn"}, "note": [{"text": reason}]}
    else:
        emptied |= {"code": resource["code"], "conclusion": reason}
    condition = f"{entry['request']['ifNoneExist']}&status={_UNVERIFIED[kind]},{_RETRACTED}"
    return entry | {"resource": emptied, "request": {"method": "PUT", "url": f"{kind}?{condition}"}}


def _patient(message: Message, naming: Naming) -> Json | None:
    """By identifier, since a Patient of ours would double or overwrite the hospital's own."""
    number = _identifier(message.order.patient, Code("MR", "", "Medical record number"), naming.patient_system)
    if not (number or message.full_name):
        return None
    subject = {"type": "Patient", "identifier": number, "display": message.full_name}
    # Without a system the search would match the same number from any issuer.
    if naming.patient_reference and number and number["system"]:
        token = "|".join(quote(re.sub(r"[\\|,$]", r"\\\g<0>", number[part]), ":/") for part in ("system", "value"))
        subject["reference"] = f"Patient?identifier={token}"
    return subject


def _identifier(number: Identifier, kind: Code, systems: str | Mapping[str, str] | None) -> Json | None:
    """Its system is the one that is set for its issuer, or else the header's own, or else the one set for all."""
    if not number.value:
        return None
    issuer, prefix = number.issuer, _SYSTEM_PREFIXES.get(number.issuer.universal_id_type)
    system = None if prefix is None else prefix + issuer.universal_id
    if isinstance(systems, Mapping):
        system = systems.get(issuer.universal_id) or systems.get(issuer.name) or system
    elif not issuer.universal_id:
        system = systems
    return {
        "type": _concept(kind._replace(scheme_designator="identifier type")),
        "system": system,
        "value": printable(number.value),
        "assigner": {"display": printable(issuer.name)},
    }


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
