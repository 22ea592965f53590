"""Only a transaction-response in which every entry succeeded counts as delivered."""

import json
from contextlib import ExitStack

import pytest

from radcarve.net.exchange import Refused, Unavailable, Unconfirmed
from radcarve.net.sending import connect
from radcarve.net.settings import Fhir
from tests.node.peers import PATIENT_NAME
from tests.node.stow import StowServer, response, trickle

BUNDLE = {"resourceType": "Bundle", "type": "transaction", "entry": [{"resource": {"id": "ä"}}, {"resource": {}}]}


class ScriptedServer(StowServer):
    def read(self, headers, body):
        assert (headers.get_content_type(), json.loads(body)) == ("application/fhir+json", BUNDLE)


def deliver(pieces, tls_context=None, **changes):
    server = ScriptedServer(lambda _: pieces, tls_context).start()
    try:
        with connect(Fhir(**server.settings | {"protocol": "fhir"} | changes), "RADCARVE", []) as send:
            send(json.dumps(BUNDLE, ensure_ascii=False).encode())
    finally:
        server.stop()
    return server


def outcome(code, severity="error"):
    issue = {"severity": severity, "code": code, "diagnostics": PATIENT_NAME, "details": {"text": PATIENT_NAME}}
    return {"resourceType": "OperationOutcome", "issue": [issue]}


def answered(*statuses, kind="transaction-response", **last):
    entries = [{"response": {"status": status}} for status in statuses]
    entries[-1]["response"] |= last
    return {"resourceType": "Bundle", "type": kind, "entry": entries}


ANSWERS = {
    "created": (200, answered("201 Created", "201"), None, None),
    "there already": (200, answered("200 OK", "200 OK"), None, None),
    "with a warning": (200, answered("201", "201", outcome=outcome("informational", "warning")), None, None),
    "with a byte order mark": (200, f"\ufeff{json.dumps(answered('201', 201))}", None, None),
    "run as a batch": (200, answered("201", "201", kind="batch-response"), None, None),
    "an entry failed": (200, answered("201", "422 No", outcome=outcome("required")), Refused, "422, with .* required"),
    "an entry has no code": (200, answered("201", PATIENT_NAME), Refused, "no status code"),
    "an entry is missing": (200, answered("201"), Unconfirmed, "not a transaction-response"),
    "filed as a Bundle": (201, BUNDLE, Unconfirmed, "is the url the server's base"),
    "queued": (202, outcome("informational", "information"), Unconfirmed, "not a transaction-response"),
    "empty": (200, "", Unconfirmed, "not a transaction-response"),
    "login page": (200, "<h1>Sign in</h1>", Unconfirmed, "not a transaction-response"),
    "an error under 200": (200, outcome("processing"), Refused, "200, with an OperationOutcome of type processing"),
    "invalid": (422, outcome("business-rule"), Refused, "422, with an OperationOutcome of type business-rule"),
    "a code of its own": (400, outcome(PATIENT_NAME), Refused, "of type unknown"),
    "two matches": (412, outcome("multiple-matches"), Refused, "multiple-matches"),
    "a conflict is no duplicate": (409, outcome("duplicate"), Refused, "409"),
    "forbidden": (403, outcome("forbidden"), Unconfirmed, "403, with .* forbidden"),
    "broken": (500, "<html>", Unconfirmed, "HTTP status 500$"),
    "expired token": (401, outcome("expired"), Unavailable, "401"),
    "throttled": (429, outcome("throttled"), Unavailable, "429"),
}


@pytest.mark.parametrize("name", ANSWERS)
def test_answers(name):
    status, body, failure, cause = ANSWERS[name]
    with pytest.raises(failure, match=cause) if failure else ExitStack() as caught:
        deliver([response(status, {}, body if isinstance(body, str) else json.dumps(body))])
    assert not failure or (caught.type is failure and "Synthetic" not in str(caught.value))


def test_a_request_to_wait_is_passed_on():
    with pytest.raises(Unconfirmed) as caught:
        deliver([response(429, {"Retry-After": 30}, json.dumps(outcome("throttled")))])
    assert caught.value.retry_after == 30


def test_an_answer_that_trickles_meets_the_deadline():
    with pytest.raises(Unconfirmed, match="no whole answer came within"):
        deliver(trickle(b"HTTP/1.1 200 OK\r\n\r\n"), timeout_seconds=0.3)


def test_over_mutual_tls_with_a_token(mutual_tls, tmp_path):
    context, tls = mutual_tls
    (tmp_path / "token").write_text("abc\n")
    pieces = [response(200, {}, json.dumps(answered("201", "201")))]
    with pytest.raises(Unavailable, match="TLS handshake failed"):
        deliver(pieces, context, token_file=tmp_path / "token")
    server = deliver(pieces, context, token_file=tmp_path / "token", tls=tls)
    assert [headers["Authorization"] for headers, _ in server.seen] == ["Bearer abc"]
