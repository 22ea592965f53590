"""The STOW-RS user agent (DICOM PS3.18 10.5), one object to a request.

It is built on http.client, which gives access to the socket for a deadline, uses no proxy and follows no redirect.
"""

import json
import re
import secrets
import ssl
import time
from contextlib import closing, suppress
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException, HTTPMessage, HTTPSConnection
from urllib.parse import urlsplit
from xml.etree import ElementTree

from pydicom import Dataset
from requests.utils import requote_uri

from monai_app.node.config import StowRs, Tls
from monai_app.node.destinations.exchange import DUPLICATE_INSTANCE, Refused, Unavailable, Unconfirmed, deadline
from monai_app.node.destinations.web import request_headers
from radcarve.export.dicom import encode

_DUPLICATES = (DUPLICATE_INSTANCE, 45070)
"""The standard's failure reason for an object that is already stored, and that of Azure's DICOM service."""
_ABOUT_THE_OBJECT = (400, 409, 413, 415, 422)
_ABOUT_EVERY_OBJECT = (401, 404, 405, 407, 429)
_ALL_STORED = (HTTPStatus.OK, HTTPStatus.CREATED, HTTPStatus.NO_CONTENT)
_MAX_ANSWER_BYTES = 2**20
_MAX_RETRY_AFTER = 3600
_STORED, _FAILED, _OTHER_FAILURES = "00081199", "00081198", "0008119A"
_INSTANCE, _REASON = "00081155", "00081197"
_TLS_FAILED = "the TLS handshake failed; check both certificates and the host name"


@dataclass(frozen=True)
class _Listed:
    """An item of the answer: the object that it names, if any, and whether and why that failed."""

    instance: str | None
    failed: bool
    reason: int | None


def store(destination: StowRs, dataset: Dataset) -> None:
    """Return once the destination has confirmed that it holds the object."""
    status, headers, body = _post(destination, encode(dataset))
    if 300 <= status < 400:
        raise Unavailable("it redirects to another URL; put that one in the config")
    if status >= 400 and (seconds := _retry_after(headers)):
        raise Unconfirmed(f"HTTP status {status}, with a request to wait", seconds)
    if status in _ABOUT_EVERY_OBJECT:
        raise Unavailable(f"HTTP status {status}")
    listed = _read_answer(body)
    ours = [item for item in listed or () if item.instance in (None, dataset.SOPInstanceUID)]
    if failures := [item for item in ours if item.failed and item.reason not in _DUPLICATES]:
        raise Refused("no reason given" if failures[0].reason is None else f"failure reason 0x{failures[0].reason:04X}")
    is_duplicate = status == HTTPStatus.CONFLICT and any(item.failed for item in ours)
    if status >= 400 and not is_duplicate:
        raise (Refused if status in _ABOUT_THE_OBJECT else Unconfirmed)(f"HTTP status {status}")
    # A proxy's login page answers 200 too, so an answer that lists nothing must be empty or be DICOM.
    if not ours and not (listed == [] and status in _ALL_STORED):
        raise Unconfirmed("the answer does not list the object as stored")


def _post(destination: StowRs, content: bytes) -> tuple[int, HTTPMessage, bytes]:
    boundary, seconds = secrets.token_hex(16), destination.timeout_seconds
    headers = request_headers(destination)
    headers["Content-Type"] = f'multipart/related; type="application/dicom"; boundary={boundary}'
    opening, ending = f"--{boundary}\r\nContent-Type: application/dicom\r\n\r\n", f"\r\n--{boundary}--"
    path = requote_uri(f"{urlsplit(destination.url).path}/studies")
    with closing(_connect(destination)) as connection, deadline(seconds, [connection.sock]) as expired:
        try:
            # A server may answer, as with 401 or 413, and close before it has read the whole request.
            with suppress(ConnectionError):
                connection.request("POST", path, opening.encode() + content + ending.encode(), headers)
            with connection.getresponse() as answer:
                body = answer.read(_MAX_ANSWER_BYTES)
                # http.client returns what it has when the connection ends early, and no body would mean success.
                if not (expired.is_set() or answer.length):
                    return answer.status, answer.headers, body
            cause = "the answer is cut short"
        except (OSError, HTTPException) as error:
            # Under TLS 1.3, a server's refusal of our certificate shows only now.
            if isinstance(error, ssl.SSLError) and "ALERT" in (getattr(error, "reason", None) or ""):
                raise Unavailable(_TLS_FAILED) from None
            cause = f"no usable answer ({type(error).__name__})"
    raise Unconfirmed(f"no whole answer came within {seconds:g} s" if expired.is_set() else cause)


def _connect(destination: StowRs) -> HTTPConnection:
    url, seconds = urlsplit(destination.url), destination.timeout_seconds
    try:
        if url.scheme == "https":
            context = (destination.tls or Tls()).context(server=False)
            connection: HTTPConnection = HTTPSConnection(url.netloc, timeout=seconds, context=context)
        else:
            connection = HTTPConnection(url.netloc, timeout=seconds)
        connection.connect()
    except ssl.SSLError:
        raise Unavailable(_TLS_FAILED) from None
    except OSError as error:
        raise Unavailable(f"cannot connect to {url.netloc}: {error.strerror or 'it timed out'}") from None
    return connection


def _retry_after(headers: HTTPMessage) -> float:
    """RFC 9110 10.2.3: seconds, or a date by the server's own clock."""
    value = headers.get("Retry-After", "").strip()
    if re.fullmatch(r"[0-9]{1,20}", value):
        return min(int(value), _MAX_RETRY_AFTER)
    until, now = parsedate_tz(value), parsedate_tz(headers.get("Date", ""))
    seconds = mktime_tz(until) - (mktime_tz(now) if now else time.time()) if until else 0
    return min(max(seconds, 0), _MAX_RETRY_AFTER)


def _read_answer(body: bytes) -> list[_Listed] | None:
    """The items of a Store Instances Response, or None for anything else. Its stated media type is not relied on."""
    if not body.strip():
        return []
    try:
        sequences = _xml_sequences(body) if body.lstrip(b"\xef\xbb\xbf \r\n\t")[:1] == b"<" else _json_sequences(body)
        return [
            _Listed(item.get(_INSTANCE), tag != _STORED, int(item[_REASON]) if item.get(_REASON) else None)
            for tag in (_STORED, _FAILED, _OTHER_FAILURES)
            for item in sequences.get(tag, ())
        ]
    except (AttributeError, LookupError, TypeError, ValueError, RecursionError, ElementTree.ParseError):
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
    root = ElementTree.fromstring(body.lstrip())
    if not root.tag.endswith("NativeDicomModel"):
        raise ValueError("not DICOM")
    return {
        attribute.attrib["tag"].upper(): [
            {element.attrib["tag"]: value for element in item if (value := element.findtext("{*}Value", "").strip())}
            for item in attribute.findall("{*}Item")
        ]
        for attribute in root
    }
