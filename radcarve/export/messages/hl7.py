"""A message as an HL7 v2.5.1 ORU^R01, laid out after IHE Results Distribution.

It has no ORC or TQ1 segment, and OBR-25 is never X, so nothing in it can cancel an order or change its priority.
"""

from collections.abc import Iterator
from dataclasses import astuple
from datetime import datetime

from hl7apy import core
from hl7apy.base_datatypes import TX
from pydicom.sr.coding import Code

from radcarve.export import codes
from radcarve.export.dicom.order import Identifier
from radcarve.export.messages.message import Message
from radcarve.export.outline import name_model
from radcarve.export.text import printable
from radcarve.imaging.tags import MAKER

_VERSION = "2.5.1"
# Tables 0123 and 0085. P would say that someone has verified the result.
_NOT_VERIFIED, _ORDER_DETAIL, _POSTED_IN_ERROR = "R", "O", "W"
_ABNORMAL = "A"
_STUDY = Code("113014", "DCM", "DICOM Study")
_SOURCE_IMAGE = Code("121324", "DCM", "Source image")
_FINDING = Code("121071", "DCM", "Finding")
_ALGORITHM = Code("111001", "DCM", "Algorithm Name")


def encode(message: Message) -> bytes:
    """In UTF-8, each segment ending in a carriage return, without MLLP's frame."""
    now, control_id = datetime.now().astimezone().strftime("%Y%m%d%H%M%S%z"), message.id("message").hex[:20].upper()
    oru, order = core.Message("ORU_R01", version=_VERSION), message.order
    _fill(oru.msh, {3: MAKER.upper(), 7: now, 9: "ORU^R01^ORU_R01", 10: control_id, 11: "P", 18: "UNICODE UTF-8"})
    result = oru.add_group("ORU_R01_PATIENT_RESULT")
    if order.patient.value:
        family, given, middle, prefix, suffix = message.name
        # The name and the patient's class are required. U says that each is unknown.
        name, patient = _field(family, given, middle, suffix, prefix) or "^^^^^^U", result.add_group("ORU_R01_PATIENT")
        pid = {1: "1", 3: _number(order.patient, "MR"), 5: name, 7: message.birth_date, 8: message.sex}
        _fill(patient.add_segment("PID"), pid)
        if order.visit.value:
            _fill(patient.add_group("ORU_R01_VISIT").add_segment("PV1"), {2: "U", 19: _number(order.visit, "VN")})
    request = {
        1: "1",
        2: _entity(order.placer),
        3: _entity(order.filler) or _entity(order.accession),
        4: _field(*order.procedure) or _coded(codes.REPORT),
        7: message.study_time,
        18: _field(order.accession.value),
        19: _field(order.accession.issuer.name or order.accession.issuer.universal_id),
        22: now,
        24: "RAD",
        25: _NOT_VERIFIED,
        44: _field(*order.procedure),
    }
    group, status = result.add_group("ORU_R01_ORDER_OBSERVATION"), _NOT_VERIFIED if message.images else _POSTED_IN_ERROR
    _fill(group.add_segment("OBR"), request)
    for number, fields in enumerate(_observations(message), 1):
        _fill(group.add_group("ORU_R01_OBSERVATION").add_segment("OBX"), {1: str(number), 11: status} | fields)
    return f"{oru.to_er7()}\r".encode()


def _observations(message: Message) -> Iterator[dict[int, str]]:
    """The text, the study and the model, then each drafted image with its findings.

    A finding and its modifiers share a sub-ID. There is no flag for normal, since no draft can vouch for that.
    """
    for number, line in enumerate(filter(None, message.lines), 1):
        yield {
            2: "TX",
            3: _coded(codes.REPORT),
            4: str(number),
            5: _field(line.strip()),
            8: _ABNORMAL * message.priority,
        }
    if message.study_uid:
        yield {2: "ST", 3: _coded(_STUDY), 5: _field(message.study_uid), 11: _ORDER_DETAIL}
    for number, model in enumerate(message.models, 1):
        yield {2: "ST", 3: _coded(_ALGORITHM), 4: str(number), 5: _field(name_model(model))}
    count = 0
    for number, image in enumerate((each for each in message.images if not each.routine), 1):
        if image.uid:
            yield {2: "ST", 3: _coded(_SOURCE_IMAGE), 4: str(number), 5: _field(image.uid)}
        for finding in image.findings:
            count += 1
            common = {2: "CE", 4: str(count)}
            yield common | {3: _coded(_FINDING), 5: _coded(finding.codes.finding), 8: _ABNORMAL * finding.priority}
            yield from (common | {3: _coded(name), 5: _coded(value)} for name, value in finding.codes.modifiers)
        if image.ratio:
            name, unit = _coded(codes.CARDIOTHORACIC_RATIO), _coded(codes.RATIO_UNIT)
            yield {2: "NM", 3: name, 4: str(number), 5: f"{image.ratio:.2f}", 6: unit}


def _fill(segment: core.Segment, fields: dict[int, str]) -> None:
    for number, value in sorted(fields.items()):
        if value:
            setattr(segment, f"{segment.name}_{number}", value)


def _number(number: Identifier, kind: str) -> str:
    """The data type CX."""
    return f"{_field(number.value)}^^^{_field(*astuple(number.issuer), separator='&')}^{kind}"


def _entity(number: Identifier) -> str:
    """The data type EI."""
    return _field(number.value, *astuple(number.issuer))


def _coded(code: Code) -> str:
    return _field(code.value, code.meaning, code.scheme_designator)


def _field(*components: str, separator: str = "^") -> str:
    # hl7apy leaves alone a backslash that looks like part of an escape sequence, as in "A\T\B".
    escaped = (TX(printable(each).replace("\\", "\\E\\")).to_er7() for each in components)
    return separator.join(escaped).rstrip(separator)
