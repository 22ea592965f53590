"""Load balancers, idle senders and old devices at the receiver. The odd requests are written out byte by byte."""

import socket
import struct
from contextlib import ExitStack

import pytest
from pydicom import dcmread, uid
from pynetdicom.sop_class import ModalityWorklistInformationFind, Verification

from tests.node.peers import LOOPBACK, PATIENT_ID, echo, make_image, wait_for

ACCEPTED, REJECTED, ABORTED = b"\x02", b"\x03", b"\x07"
CR = uid.ComputedRadiographyImageStorage


def request(calling=b"ROOM1", called=b"RADCARVE", version=b"V1", implementation=b"1.2.3", protocol=1, context_id=1):
    """An A-ASSOCIATE-RQ for Verification (PS3.8 9.3.2)."""

    def item(kind, content):
        return struct.pack(">BxH", kind, len(content)) + content

    context = (
        struct.pack("B3x", context_id)
        + item(0x30, Verification.encode())
        + item(0x40, uid.ImplicitVRLittleEndian.encode())
    )
    user = item(0x51, struct.pack(">I", 16384)) + item(0x52, implementation) + item(0x55, version)
    body = struct.pack(">H2x", protocol) + called.ljust(16) + calling.ljust(16) + bytes(32)
    body += item(0x10, b"1.2.840.10008.3.1.1.1") + item(0x20, context) + item(0x50, user)
    return struct.pack(">BxI", 1, len(body)) + body


def first_answer(site, content):
    with socket.create_connection((LOOPBACK, site.port), timeout=120) as connection:
        connection.sendall(content)
        try:
            return connection.recv(1)
        except ConnectionResetError:
            return b""


def refusals(receiver):
    [family] = (each for each in receiver.registry.collect() if each.name == "radcarve_callers_refused")
    counts = {sample.labels["cause"]: sample.value for sample in family.samples if sample.name.endswith("_total")}
    return {cause: count for cause, count in counts.items() if count}


def test_probes_and_silent_connections_take_no_slot_and_raise_no_alarm(site, listen, monkeypatch, caplog):
    monkeypatch.setattr("radcarve.node.receiver.MAX_SILENT", 5)
    receiver = listen(listen={"max_associations": 1, "allowed_callers": [{"address": LOOPBACK}]})
    for source in (LOOPBACK, "127.0.3.1") * 10:
        socket.create_connection((LOOPBACK, site.port), source_address=(source, 0)).close()
    wait_for(lambda: receiver.registry.get_sample_value("radcarve_probes_total") == 20)
    with ExitStack() as stack:
        stack.enter_context(socket.create_connection((LOOPBACK, site.port))).sendall(request()[:40])
        for _ in range(12):
            stack.enter_context(socket.create_connection((LOOPBACK, site.port)))
        wait_for(lambda: receiver.registry.get_sample_value("radcarve_probes_total") >= 20 + 12 - 5, 50)
        assert site.send(make_image()) == [0]
    assert not receiver.refused_lately
    assert "turned away" not in caplog.text


def test_an_idle_association_gives_way_and_a_busy_one_does_not(site, listen, monkeypatch):
    receiver = listen(listen={"max_associations": 2})
    monkeypatch.setattr("radcarve.node.receiver.IDLE_SECONDS", 3600)
    working, idle = (site.associate([(CR, uid.ExplicitVRLittleEndian), (Verification,)]) for _ in range(2))
    assert echo(site) == "Local limit exceeded"
    assert (refusals(receiver), receiver.refused_lately) == ({"busy": 1}, True)

    assert working.send_c_store(make_image()).Status == idle.send_c_echo().Status == 0
    monkeypatch.setattr("radcarve.node.receiver.IDLE_SECONDS", 0)
    assert site.send(make_image()) == [0]
    wait_for(lambda: idle.is_aborted)
    assert working.send_c_store(make_image()).Status == 0
    working.release()


@pytest.mark.filterwarnings("ignore:.*exceeds the maximum")
def test_harmless_faults_in_a_request_are_accepted(site, listen):
    receiver = listen(listen={"allowed_callers": [{"ae_title": "ROOM1"}]})
    for odd in (
        {"calling": b"ROOM1".ljust(16, b"\0"), "called": b"RADCARVE".ljust(16, b"\0")},
        {"calling": b"ROOM1\0\xcd\xcd\xcdold"},
        {"version": b"A Vendor's DICOM Toolkit 12.4.1"},
        {"version": b"V1\0"},
        {"version": b"Ger\xe4t"},
        {"implementation": b"1.2." + b"3" * 70},
    ):
        assert first_answer(site, request(**odd)) == ACCEPTED, odd
    assert refusals(receiver) == {}


@pytest.mark.parametrize(
    ("content", "answer", "cause", "words"),
    [
        (request(calling=b"ROOM2\0"), REJECTED, "calling-title", "'ROOM2' is not in allowed_callers"),
        (request(called=b"RAD\nCARVE"), REJECTED, "called-title", r"it called 'RAD\nCARVE'"),
        (request(calling=b""), ABORTED, "protocol", "'Calling AE Title' value - must not consist entirely of spaces"),
        (request(context_id=2), ABORTED, "protocol", "must be an odd integer"),
        (request(protocol=2), REJECTED, "protocol", "unknown version of the DICOM protocol"),
        (b"\x16\x03\x01\x02\x00\x01", b"", "tls", "it speaks TLS, and listen.tls is not set"),
        (b"GET / HTTP/1.0\r\n\r\n", b"", "not-dicom", "it does not speak DICOM"),
    ],
    ids=["calling", "called", "blank", "context", "version", "tls", "http"],
)
def test_each_refusal_is_counted_and_logged_with_its_cause(site, listen, caplog, content, answer, cause, words):
    receiver = listen(listen={"allowed_callers": [{"ae_title": "ROOM1"}]})
    assert first_answer(site, content) == answer
    wait_for(lambda: any(line.startswith("turned away") and words in line for line in caplog.messages))
    assert (refusals(receiver), receiver.refused_lately) == ({cause: 1}, cause != "not-dicom")


def test_declined_contexts_are_named(site, listen, caplog):
    receiver = listen()
    site.associate([(CR,), (ModalityWorklistInformationFind,)]).release()
    assert "does not offer 'Modality Worklist Information Model - FIND'" in caplog.text
    assert (refusals(receiver), receiver.refused_lately) == ({"service": 1}, False)
    assert not site.associate([(CR, "2.25.77")]).is_established
    wait_for(lambda: "no known transfer syntax for 'Computed Radiography Image Storage'" in caplog.text)
    assert receiver.refused_lately


def test_a_malformed_message_in_an_association_is_logged(site, listen, caplog):
    receiver = listen()
    association = site.associate([(CR,)])
    association.dul.socket.send(b"\x09\0\0\0\0\0")
    wait_for(lambda: "it sent a message that is malformed" in caplog.text and association.is_aborted)
    assert refusals(receiver) == {"protocol": 1}


@pytest.mark.filterwarnings("ignore:.*(Invalid value|exceeds the maximum)")
def test_private_classes_and_long_uids_are_reported_and_health_shows_a_refusal(site, pacs, start, monkeypatch):
    pacs.start()
    start()
    private, long_uid = make_image(SOPClassUID="2.25.4711"), make_image(SOPInstanceUID="1.2." + "3" * 70)
    no_image = make_image(SOPClassUID="2.25.4712")
    del no_image[0x00280000:]
    assert site.send(private, long_uid, no_image) == [0, 0, 0]
    site.drain()
    assert [pacs.series(image) for image in (private, long_uid, no_image)] == [[9001, 9002, 9003]] * 2 + [[]]
    assert {item.PatientID for item in pacs.received} == {PATIENT_ID}
    assert {dcmread(path).SOPInstanceUID for path in site.queue.glob("images/*")} == {
        private.SOPInstanceUID,
        long_uid.SOPInstanceUID,
    }

    assert site.problems() == []
    echo(site, called="TYPO")
    assert (site.problems(), site.metric("callers_refused_total", cause="called-title")) == (["senders-refused"], 1)
    monkeypatch.setattr("radcarve.node.receiver.REFUSAL_SECONDS", 0)
    assert site.problems() == []
