"""Only a confirmed store counts as delivered."""

import socket
import threading
from contextlib import ExitStack, suppress

import pytest
from pydicom import uid
from pynetdicom import _config, _validators, evt

from radcarve.net.exchange import Refused, Unavailable, Unconfirmed
from radcarve.net.sending import connect
from radcarve.net.settings import CStore, StowRs
from tests.node.orthanc import PROGRAM, Orthanc, private_network
from tests.node.peers import LOOPBACK, free_port, make_image
from tests.node.stow import JSON, StowServer, listing, response, trickle

RESULT = "2.25.1"


def deliver(settings, **changes):
    result = make_image(SOPClassUID=uid.SecondaryCaptureImageStorage, SOPInstanceUID=RESULT, SeriesNumber=9003)
    kind = CStore if settings["protocol"] == "c-store" else StowRs
    with connect(kind(**settings | changes), "RADCARVE", [result]) as send:
        send(result)
    return result


@pytest.fixture
def web():
    """Starts a STOW-RS server that gives every object one answer."""
    with ExitStack() as stack:

        def serve(pieces, tls=None):
            server = StowServer(lambda dataset: pieces, tls).start()
            stack.callback(server.stop)
            return server

        yield serve


@pytest.mark.parametrize(
    ("status", "error"), [(0xB000, None), (0x0111, None), (0xA700, Unavailable), (0xA900, Refused), (0x0110, Refused)]
)
def test_c_store_statuses(pacs, status, error):
    offered = []
    pacs.answer = lambda dataset: offered.append(dataset) or status
    pacs.start()
    with pytest.raises(error, match=f"0x{status:04X}") if error else ExitStack():
        deliver(pacs.settings)
    assert len(offered) == 1


def test_c_store_failures_name_their_cause(pacs):
    with pytest.raises(Unavailable, match=f"cannot connect to 127.0.0.1 port {pacs.port}"):
        deliver(pacs.settings)
    pacs.start(classes=[uid.ComprehensiveSRStorage])
    with pytest.raises(Unavailable, match="Called AE title not recognised"):
        deliver(pacs.settings, ae_title="TYPO")
    with pytest.raises(Refused, match="does not accept Secondary Capture Image Storage"):
        deliver(pacs.settings)


def test_a_pacs_that_never_answers_times_out(pacs):
    release = threading.Event()
    pacs.answer = lambda dataset: release.wait(240) and 0
    pacs.start()
    with pytest.raises(Unavailable):
        deliver(pacs.settings, timeout_seconds=1)
    release.set()


@pytest.mark.parametrize("version", ["A Vendor's DICOM Toolkit 12.4.1", "V1\0"])
def test_a_pacs_with_an_odd_version_name_is_sent_to(pacs, version, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setitem(_config.VALIDATORS, "AE", lambda value: (True, ""))
        pacs.start(version=version)
    monkeypatch.setitem(_config.VALIDATORS, "AE", _validators.validate_ae)
    result = deliver(pacs.settings)
    assert pacs.received == [result]


def test_a_c_store_answer_about_another_object_confirms_nothing(pacs):
    def misname(event):
        event.message.command_set.AffectedSOPInstanceUID = "2.25.2"

    pacs.start()
    pacs._server.bind(evt.EVT_DIMSE_SENT, misname)
    with pytest.raises(Unconfirmed, match="about another object"):
        deliver(pacs.settings)


def test_a_c_store_answer_that_trickles_meets_the_deadline(pacs):
    def answer_slowly(event):
        with suppress(AttributeError, OSError):
            for piece in trickle(b"\x04\0\0\1\0\0"):
                event.assoc.dul.socket.socket.send(piece)

    pacs.start()
    pacs._server.bind(evt.EVT_C_STORE, answer_slowly)
    with pytest.raises(Unconfirmed, match="no answer came within 3 s"):
        deliver(pacs.settings, timeout_seconds=3)


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (b"\x07\0\0\0\0\4\0\0\0\0", "it aborted the association request"),
        (b"\x02\0\0\0\0\1\0", "its answer to the association request is malformed"),
        (b"", "does it expect TLS"),
    ],
)
def test_an_association_that_fails_names_its_own_cause(pacs, answer, cause):
    def serve(server):
        with server.accept()[0] as connection:
            connection.recv(2**16)
            connection.sendall(answer)
            if answer:
                connection.recv(2**16)

    with socket.create_server((LOOPBACK, pacs.port)) as server:
        threading.Thread(target=serve, args=(server,), daemon=True).start()
        with pytest.raises(Unavailable, match=cause):
            deliver(pacs.settings)


def test_c_store_checks_the_certificate_of_the_pacs(pacs, mutual_tls):
    context, tls = mutual_tls
    pacs.start(tls=context)
    for wrong in ({"tls": {"certificate": tls["certificate"]}}, {"tls": tls, "host": "localhost"}):
        with pytest.raises(Unavailable, match="certificate is not trusted for this host"):
            deliver(pacs.settings, **wrong)
    result = deliver(pacs.settings, tls=tls)
    assert pacs.received == [result]


def test_stow_rs_stores_in_orthanc_with_a_password(tmp_path, program):
    program(PROGRAM)
    users = {"AuthenticationEnabled": True, "RegisteredUsers": {"node": "secret"}}
    password = tmp_path / "password"
    orthanc = Orthanc(tmp_path / "orthanc", **users)
    with private_network(), orthanc:
        password.write_text("wrong")
        with pytest.raises(Unavailable, match="HTTP status 401"):
            deliver(orthanc.stow_rs, username="node", password_file=password)
        password.write_bytes(b"\xef\xbb\xbfsecret\r\n")
        result = deliver(orthanc.stow_rs, username="node", password_file=password)
    stored = [path for path in (tmp_path / "orthanc").glob("??/??/*") if result.PixelData in path.read_bytes()]
    assert len(stored) == 1


def failed(reason, instance=RESULT):
    return listing(instance, "FailedSOPSequence", FailureReason=reason)


def in_xml(instance):
    uid_element = f'<DicomAttribute tag="00081155" vr="UI"><Value number="1">{instance}</Value></DicomAttribute>'
    sequence = f'<DicomAttribute tag="00081199" vr="SQ"><Item number="1">{uid_element}</Item></DicomAttribute>'
    return f'<NativeDicomModel xmlns="http://dicom.nema.org/PS3.19/models/NativeDICOM">{sequence}</NativeDicomModel>'


ANSWERS = {
    "warning": (202, JSON, listing(RESULT, WarningReason=0xB000), None, None),
    "charset": (200, {"Content-Type": "application/dicom+json; charset=utf-8"}, f"\ufeff{listing(RESULT)}", None, None),
    "in a list": (200, {"Content-Type": "text/plain"}, f"[{listing(RESULT)}]", None, None),
    "xml": (200, {"Content-Type": "application/dicom+xml"}, in_xml(RESULT), None, None),
    "empty": (200, {}, "", None, None),
    "only a url": (200, JSON, '{"00081190": {"vr": "UR", "Value": ["/studies/1"]}}', None, None),
    "duplicate": (409, JSON, failed(0x0111), None, None),
    "duplicate at azure": (409, JSON, failed(45070), None, None),
    "still being stored at azure": (409, JSON, failed(45071), Refused, "0xB00F"),
    "accepted but failed": (202, JSON, failed(0x0110), Refused, "0x0110"),
    "failed": (409, JSON, failed(0xC000), Refused, "0xC000"),
    "conflict": (409, {}, "conflict", Refused, "409"),
    "another is a duplicate": (409, JSON, failed(0x0111, "2.25.2"), Refused, "409"),
    "another is stored": (200, JSON, listing("2.25.2"), Unconfirmed, "does not list the object"),
    "another in xml": (200, {}, in_xml("2.25.2"), Unconfirmed, "does not list the object"),
    "accepted and no more": (202, {}, "", Unconfirmed, "does not list the object"),
    "cut short": (200, {"Content-Length": 300}, "", Unconfirmed, "cut short"),
    "login page": (200, {"Content-Type": "text/html"}, "<h1>Sign in</h1>", Unconfirmed, "does not list the object"),
    "other json": (200, JSON, '{"error": "sign in"}', Unconfirmed, "does not list the object"),
    "busy": (503, {}, "", Unconfirmed, "503"),
    "wrong root": (404, {}, "", Unavailable, "404"),
    "redirect": (307, {"Location": "/elsewhere"}, "", Unavailable, "redirects"),
}


@pytest.mark.parametrize("name", ANSWERS)
def test_stow_rs_answers(web, name):
    *answer, error, cause = ANSWERS[name]
    server = web([response(*answer)])
    with pytest.raises(error, match=cause) if error else ExitStack() as caught:
        deliver(server.settings)
    assert not error or caught.type is error
    assert [headers["Host"] for headers, _ in server.seen] == [f"{LOOPBACK}:{server.port}"]


@pytest.mark.parametrize(
    ("value", "seconds"), [("120", 120), ("Wed, 01 Jan 2020 00:02:00 GMT", 120), ("86400", 3600), ("soon", 0)]
)
def test_retry_after_is_in_seconds_or_a_date_by_the_servers_clock(web, value, seconds):
    with pytest.raises(Unconfirmed) as caught:
        deliver(web([response(503, {"Retry-After": value, "Date": "Wed, 01 Jan 2020 00:00:00 GMT"}, "")]).settings)
    assert caught.value.retry_after == seconds


@pytest.mark.parametrize(
    "start", [b"HTTP/1.1 200 OK\r\nServer:", b"HTTP/1.1 200 OK\r\n\r\n", response(200, {"Content-Length": 10**5}, "")]
)
def test_a_stow_rs_answer_that_trickles_meets_the_deadline(web, start):
    with pytest.raises(Unconfirmed, match="no whole answer came within"):
        deliver(web(trickle(start)).settings, timeout_seconds=0.5)


def test_stow_rs_over_tls_with_a_token_and_past_any_proxy(web, mutual_tls, tmp_path, monkeypatch):
    context, tls = mutual_tls
    monkeypatch.setenv("https_proxy", f"http://{LOOPBACK}:{free_port()}")
    (tmp_path / "token").write_text("abc\n")
    server = web([response(200, JSON, listing(RESULT))], context)
    for wrong in ({}, {"tls": tls, "url": server.settings["url"].replace(LOOPBACK, "localhost")}):
        with pytest.raises(Unavailable, match="TLS handshake failed"):
            deliver(server.settings, token_file=tmp_path / "token", **wrong)
    deliver(server.settings, token_file=tmp_path / "token", tls=tls)
    assert [headers["Authorization"] for headers, _ in server.seen] == ["Bearer abc"]
