"""Sending by HTTP: an object by STOW-RS, or a Bundle to a FHIR server, and whether the answer confirms it.

It is built on http.client, which works on a socket with our deadline, uses no proxy and follows no redirect.
"""

import json
import re
import secrets
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from http.client import HTTPConnection, HTTPMessage
from typing import NamedTuple
from urllib.parse import urlsplit
from xml.etree import ElementTree

from pydantic import BaseModel, ValidationError
from pydicom import Dataset
from requests.utils import requote_uri

from radcarve.errors import RadCarveError
from radcarve.export.dicom.objects import encode
from radcarve.net.exchange import DUPLICATE, Refused, Unavailable, Unconfirmed, exchange
from radcarve.net.settings import Fhir, StowRs, Tls, WebServer

DICOM_JSON, _FHIR_JSON = "application/dicom+json", "application/fhir+json"
_ABOUT_THE_OBJECT = (400, 409, 412, 413, 415, 422)
_ABOUT_EVERY_OBJECT = (401, 404, 405, 407, 429)
_MAX_ANSWER_BYTES = 2**24
_MAX_RETRY_AFTER = 3600
_DUPLICATE_AT_AZURE = 45070
_STORED, _FAILED, _OTHER_FAILURES = "00081199", "00081198", "0008119A"
_INSTANCE, _REASON = "00081155", "00081197"


def retry_after(headers: HTTPMessage | Mapping[str, str]) -> float:
    """RFC 9110 10.2.3: seconds, or a date by the server's own clock."""
    value = headers.get("Retry-After", "").strip()
    if re.fullmatch(r"[0-9]{1,20}", value):
        return min(int(value), _MAX_RETRY_AFTER)
    until, now = parsedate_tz(value), parsedate_tz(headers.get("Date", ""))
    seconds = mktime_tz(until) - (mktime_tz(now) if now else time.time()) if until else 0
    return min(max(seconds, 0), _MAX_RETRY_AFTER)


def _post(server: WebServer, below_root: str, media_type: str, accept: str, content: bytes) -> tuple[int, bytes]:
    """The status and body of a whole answer that is about `content`. Raises Unavailable when there is none."""
    try:
        headers = {"Content-Type": media_type, "Accept": accept, **server.authorization()}
    except RadCarveError as error:
        raise Unavailable(str(error)) from None
    url = urlsplit(server.url)
    client = HTTPConnection(url.netloc)
    tls, port = (server.tls or Tls(), 443) if url.scheme == "https" else (None, 80)
    with exchange(client.host, url.port or port, tls, server.timeout_seconds) as client.sock:
        # A server may answer, as with 401 or 413, and close before it has read the whole request.
        with suppress(ConnectionError):
            client.request("POST", requote_uri(url.path + below_root) or "/", content, headers)
        with client.getresponse() as answer:
            body = answer.read(_MAX_ANSWER_BYTES)
        # http.client returns what it has when the connection ends early, and no body could mean success.
        if answer.length:
            raise Unconfirmed("the answer is cut short")
    if 300 <= answer.status < 400:
        raise Unavailable("it redirects to another URL; put that one in the config")
    if answer.status >= 400 and (seconds := retry_after(answer.headers)):
        raise Unconfirmed(f"HTTP status {answer.status}, with a request to wait", seconds)
    if answer.status in _ABOUT_EVERY_OBJECT:
        raise Unavailable(f"HTTP status {answer.status}")
    return answer.status, body


def _failure_for(status: int, detail: str = "") -> Refused | Unconfirmed:
    return (Refused if status in _ABOUT_THE_OBJECT else Unconfirmed)(f"HTTP status {status}{detail}")


def store(destination: StowRs, dataset: Dataset) -> None:
    """STOW-RS (DICOM PS3.18 10.5). Returns once the destination has confirmed that it holds the object."""
    boundary = secrets.token_hex(16)
    media_type = f'multipart/related; type="application/dicom"; boundary={boundary}'
    opening, ending = f"--{boundary}\r\nContent-Type: application/dicom\r\n\r\n", f"\r\n--{boundary}--"
    content = opening.encode() + encode(dataset) + ending.encode()
    status, body = _post(destination, "/studies", media_type, DICOM_JSON, content)
    listed = _read_listing(body)
    ours = [item for item in listed or () if item.instance in (None, dataset.SOPInstanceUID)]
    if reasons := [item.reason for item in ours if item.failed and item.reason not in (DUPLICATE, _DUPLICATE_AT_AZURE)]:
        raise Refused(f"failure reason 0x{reasons[0]:04X}" if reasons[0] else "no reason given")
    is_duplicate = status == 409 and any(item.failed for item in ours)
    if status >= 400 and not is_duplicate:
        raise _failure_for(status)
    # A proxy's login page answers 200 too, so an answer that lists nothing must be empty or be DICOM.
    if not ours and not (listed == [] and status in (200, 201, 204)):
        raise Unconfirmed("the answer does not list the object as stored")


class _Listed(NamedTuple):
    """An item of the answer: the object that it names, if any, and whether and why that failed."""

    instance: str | None
    failed: bool
    reason: int


def _read_listing(body: bytes) -> list[_Listed] | None:
    """The items of a Store Instances Response, or None for anything else. Its stated media type is not relied on."""
    body = body.lstrip(b"\xef\xbb\xbf \r\n\t")
    with suppress(AttributeError, LookupError, TypeError, ValueError, RecursionError, ElementTree.ParseError):
        sequences = _xml_sequences(body) if body.startswith(b"<") else _json_sequences(body or b"{}")
        return [
            _Listed(item.get(_INSTANCE), tag != _STORED, int(item.get(_REASON) or 0))
            for tag in (_STORED, _FAILED, _OTHER_FAILURES)
            for item in sequences.get(tag, ())
        ]
    return None


def _json_sequences(body: bytes) -> dict[str, list[dict[str, str]]]:
    """PS3.18 F.2. Each sequence's items, as the first value of each attribute by its tag."""
    parsed = json.loads(body)
    [answer] = parsed if isinstance(parsed, list) else [parsed]
    return {
        f"{int(tag, 16):08X}": [
            {key: str(element["Value"][0]) for key, element in item.items() if element.get("Value")}
            for item in attribute.get("Value") or ()
            if isinstance(item, dict)
        ]
        for tag, attribute in answer.items()
    }


def _xml_sequences(body: bytes) -> dict[str, list[dict[str, str]]]:
    """The same from PS3.19 A.1, which some servers answer in whatever they are asked for."""
    root = ElementTree.fromstring(body)
    if not root.tag.endswith("NativeDicomModel"):
        raise ValueError("not DICOM")
    return {
        attribute.attrib["tag"].upper(): [
            {element.attrib["tag"]: value for element in item if (value := element.findtext("{*}Value", "").strip())}
            for item in attribute.findall("{*}Item")
        ]
        for attribute in root
    }


class _FhirElement(BaseModel):
    """The little that is needed of a Bundle, an OperationOutcome and their parts. Faults elsewhere do not matter."""

    type: str = ""
    status: str | int = ""
    severity: str = "error"
    code: str = ""
    entry: list["_FhirElement"] = []
    issue: list["_FhirElement"] = []
    response: "_FhirElement | None" = None
    outcome: "_FhirElement | None" = None

    def errors(self) -> str:
        """The codes of an OperationOutcome's issues, to follow a status. Their text may name the patient."""
        codes = {issue.code for issue in self.issue if issue.severity in ("fatal", "error")}
        named = sorted({code if re.fullmatch(r"[a-z-]{1,20}", code) else "unknown" for code in codes})
        return f", with an OperationOutcome of type {', '.join(named)}" if named else ""


def transact(destination: Fhir, bundle: bytes) -> None:
    """https://hl7.org/fhir/R4/http.html#transaction. Returns once the server has confirmed every resource.

    The Bundle's entries are conditional on their identifiers, so posting it again creates nothing.
    """
    status, body = _post(destination, "", f"{_FHIR_JSON}; charset=utf-8", _FHIR_JSON, bundle)
    answer = _FhirElement()
    with suppress(ValidationError):
        answer = _FhirElement.model_validate_json(body.decode("utf-8-sig", "replace"))
    if status >= 400:
        raise _failure_for(status, answer.errors())
    if answer.errors():
        raise Refused(f"HTTP status {status}{answer.errors()}")
    # A proxy's login page answers 200 too, and a server that files the Bundle as a document answers with the Bundle.
    responses, count = [entry.response for entry in answer.entry if entry.response], len(json.loads(bundle)["entry"])
    if answer.type not in ("transaction-response", "batch-response") or len(responses) != count:
        raise Unconfirmed("the answer is not a transaction-response for the Bundle; is the url the server's base?")
    # A server that runs a transaction as a batch answers 200, and has the failures in the entries.
    for response in responses:
        code = re.match(r"[0-9]{3}\b", str(response.status))
        if not code or not code[0].startswith("2"):
            errors = response.outcome.errors() if response.outcome else ""
            raise Refused(f"an entry has {f'status {code[0]}' if code else 'no status code'}{errors}")
