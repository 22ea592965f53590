"""A result as an HL7 v2.5.1 ORU^R01 message."""

from collections.abc import Iterator
from datetime import datetime

from hl7apy import core
from hl7apy.base_datatypes import TX
from pydicom.sr.coding import Code

from radcarve.export import codes
from radcarve.export.messages.message import Message
from radcarve.imaging.tags import MAKER

_VERSION = "2.5.1"
_PRELIMINARY = "P"
_STUDY = Code("113014", "DCM", "Study")
_SOURCE_IMAGE = Code("121324", "DCM", "Source image")
_FINDING = Code("121071", "DCM", "Finding")


def encode(message: Message) -> bytes:
    """In UTF-8, each segment ending in a carriage return, without MLLP's frame."""
    now, control_id = datetime.now().astimezone().strftime("%Y%m%d%H%M%S%z"), message.id("message").hex[:20].upper()
    oru = core.Message("ORU_R01", version=_VERSION)
    _fill(oru.msh, {3: MAKER.upper(), 7: now, 9: "ORU^R01^ORU_R01", 10: control_id, 11: "P", 18: "UNICODE UTF-8"})
    result = oru.add_group("ORU_R01_PATIENT_RESULT")
    if (patient := message.patient).id:
        family, given, middle, prefix, suffix = patient.name
        # The name is required. Its type U says that it is unspecified.
        name = _field(family, given, middle, suffix, prefix) or "^^^^^^U"
        identifier = _field(patient.id, "", "", patient.issuer, "MR")
        pid = result.add_group("ORU_R01_PATIENT").add_segment("PID")
        _fill(pid, {1: "1", 3: identifier, 5: name, 7: patient.birth_date, 8: patient.sex})
    order, accession = result.add_group("ORU_R01_ORDER_OBSERVATION"), _field(message.accession)
    request = {1: "1", 3: accession, 4: _coded(codes.REPORT), 7: message.study_time, 18: accession, 22: now}
    _fill(order.add_segment("OBR"), request | {24: "RAD", 25: _PRELIMINARY})
    for number, fields in enumerate(_observations(message), 1):
        _fill(order.add_group("ORU_R01_OBSERVATION").add_segment("OBX"), {1: str(number), 11: _PRELIMINARY} | fields)
    return f"{oru.to_er7()}\r".encode()


def _observations(message: Message) -> Iterator[dict[int, str]]:
    """The text, the study and image, then the findings. A finding and its modifiers share a sub-ID."""
    for number, line in enumerate(filter(None, message.lines), 1):
        yield {2: "TX", 3: _coded(codes.REPORT), 4: str(number), 5: _field(line.strip())}
    for name, uid in ((_STUDY, message.study_uid), (_SOURCE_IMAGE, message.image_uid)):
        if uid:
            yield {2: "ST", 3: _coded(name), 5: _field(uid)}
    for number, (_, coded) in enumerate(message.findings, 1):
        for name, value in ((_FINDING, coded.finding), *coded.modifiers):
            yield {2: "CE", 3: _coded(name), 4: str(number), 5: _coded(value)}
    if message.ratio:
        ratio = f"{message.ratio.value:.2f}"
        yield {2: "NM", 3: _coded(codes.CARDIOTHORACIC_RATIO), 5: ratio, 6: _coded(codes.RATIO_UNIT)}


def _fill(segment: core.Segment, fields: dict[int, str]) -> None:
    for number, value in sorted(fields.items()):
        if value:
            setattr(segment, f"{segment.name}_{number}", value)


def _coded(code: Code) -> str:
    return _field(code.value, code.meaning, code.scheme_designator)


def _field(*components: str) -> str:
    # hl7apy leaves alone a backslash that looks like part of an escape sequence, as in "A\T\B".
    return "^".join(TX(each.replace("\\", "\\E\\")).to_er7() for each in components).rstrip("^")
