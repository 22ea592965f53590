"""Only a confirmed store counts as delivered."""

import json
import ssl
import threading
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import trustme
from pydicom import Dataset, uid

from monai_app.node.config import CStore, StowRs
from monai_app.node.destinations import Refused, Unavailable, connect
from tests.monai_app.node.orthanc import PROGRAM, Orthanc, private_network
from tests.monai_app.node.peers import LOOPBACK, free_port, make_image

JSON = {"Content-Type": "application/dicom+json"}


def deliver(settings, **changes):
    result = make_image(SOPClassUID=uid.SecondaryCaptureImageStorage, SeriesNumber=9003)
    kind = CStore if settings["protocol"] == "c-store" else StowRs
    with connect(kind(**settings | changes), "RADCARVE", [result]) as send:
        send(result)
    return result


def stow_answer(sequence, **item):
    answer, entry = Dataset(), Dataset()
    entry.update({"ReferencedSOPInstanceUID": "1.2.3", **item})
    setattr(answer, sequence, [entry])
    return json.dumps(answer.to_json_dict())


@pytest.fixture
def mutual_tls(tmp_path):
    """A server's context, and the settings of a client that it accepts."""
    authority = trustme.CA()
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.verify_mode = ssl.CERT_REQUIRED
    authority.issue_cert(LOOPBACK).configure_cert(context)
    authority.configure_trust(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    authority.issue_cert("node.test").private_key_and_cert_chain_pem.write_to_path(tmp_path / "node.pem")
    return context, {"ca": tmp_path / "ca.pem", "certificate": tmp_path / "node.pem"}


@pytest.fixture
def web():
    """Starts a server that gives every POST one answer. Returns its settings and the headers that it is sent."""
    with ExitStack() as stack:

        def serve(status, headers, body, tls=None):
            seen = []

            class Handler(BaseHTTPRequestHandler):
                def do_POST(self):
                    seen.append(self.headers)
                    self.rfile.read(int(self.headers["Content-Length"]))
                    self.send_response(status)
                    for name, value in {**headers, "Content-Length": len(body)}.items():
                        self.send_header(name, value)
                    self.end_headers()
                    self.wfile.write(body.encode())

            server = stack.enter_context(HTTPServer((LOOPBACK, 0), Handler))
            if tls:
                server.socket = tls.wrap_socket(server.socket, server_side=True)
            threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
            stack.callback(server.shutdown)
            return {"protocol": "stow-rs", "url": f"http{'s' if tls else ''}://{LOOPBACK}:{server.server_port}"}, seen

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


@pytest.mark.parametrize(
    ("status", "headers", "body", "error", "cause"),
    [
        (202, JSON, stow_answer("ReferencedSOPSequence", WarningReason=0xB000), None, None),
        (409, JSON, stow_answer("FailedSOPSequence", FailureReason=0x0111), None, None),
        (202, JSON, stow_answer("FailedSOPSequence", FailureReason=0x0110), Refused, "0x0110"),
        (409, JSON, stow_answer("FailedSOPSequence", FailureReason=0xC000), Refused, "0xC000"),
        (409, {}, "conflict", Refused, "409"),
        (503, {}, "", Unavailable, "503"),
        (200, {"Content-Type": "text/html"}, "<h1>Sign in</h1>", Unavailable, "does not list the object"),
        (307, {"Location": "/elsewhere"}, "", Unavailable, "redirects"),
    ],
    ids=["warning", "duplicate", "accepted-but-failed", "failed", "conflict", "busy", "login-page", "redirect"],
)
def test_stow_rs_answers(web, status, headers, body, error, cause):
    settings, seen = web(status, headers, body)
    with pytest.raises(error, match=cause) if error else ExitStack():
        deliver(settings)
    assert len(seen) == 1


def test_stow_rs_over_tls_with_a_token_and_past_any_proxy(web, mutual_tls, tmp_path, monkeypatch):
    context, tls = mutual_tls
    monkeypatch.setenv("https_proxy", f"http://{LOOPBACK}:{free_port()}")
    (tmp_path / "token").write_text("abc\n")
    settings, seen = web(200, JSON, stow_answer("ReferencedSOPSequence"), context)
    for wrong in ({}, {"tls": tls, "url": settings["url"].replace(LOOPBACK, "localhost")}):
        with pytest.raises(Unavailable, match="TLS handshake failed"):
            deliver(settings, token_file=tmp_path / "token", **wrong)
    deliver(settings, token_file=tmp_path / "token", tls=tls)
    assert [headers["Authorization"] for headers in seen] == ["Bearer abc"]
