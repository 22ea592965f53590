"""One HTTP POST to a destination, and the answers that mean the same whatever was posted.

It is built on http.client, which gives access to the socket for a deadline, uses no proxy and follows no redirect.
"""

import re
import time
from collections.abc import Mapping
from contextlib import closing, suppress
from email.utils import mktime_tz, parsedate_tz
from http.client import HTTPConnection, HTTPException, HTTPMessage, HTTPSConnection
from urllib.parse import urlsplit

from requests.utils import requote_uri

from radcarve.errors import RadCarveError
from radcarve.net.exchange import Refused, Unavailable, Unconfirmed, answered_within, connecting
from radcarve.net.settings import Tls, WebServer

_ABOUT_THE_OBJECT = (400, 409, 412, 413, 415, 422)
_ABOUT_EVERY_OBJECT = (401, 404, 405, 407, 429)
_MAX_ANSWER_BYTES = 2**24
_MAX_RETRY_AFTER = 3600


def post(server: WebServer, below_root: str, headers: Mapping[str, str], content: bytes) -> tuple[int, bytes]:
    """The status and body of a whole answer that is about `content`. Raises Unavailable when there is none."""
    path = requote_uri(urlsplit(server.url).path + below_root) or "/"
    try:
        headers = {**headers, **server.authorization()}
    except RadCarveError as error:
        raise Unavailable(str(error)) from None
    with closing(_connect(server)) as connection, answered_within(server.timeout_seconds, connection.sock) as expired:
        try:
            # A server may answer, as with 401 or 413, and close before it has read the whole request.
            with suppress(ConnectionError):
                connection.request("POST", path, content, headers)
            with connection.getresponse() as answer:
                body = answer.read(_MAX_ANSWER_BYTES)
                # http.client returns what it has when the connection ends early, and no body could mean success.
                if expired.is_set() or answer.length:
                    raise Unconfirmed("the answer is cut short")
        except HTTPException as error:
            raise Unconfirmed(f"no usable answer ({type(error).__name__})") from None
    if 300 <= answer.status < 400:
        raise Unavailable("it redirects to another URL; put that one in the config")
    if answer.status >= 400 and (seconds := retry_after(answer.headers)):
        raise Unconfirmed(f"HTTP status {answer.status}, with a request to wait", seconds)
    if answer.status in _ABOUT_EVERY_OBJECT:
        raise Unavailable(f"HTTP status {answer.status}")
    return answer.status, body


def failure_for(status: int, detail: str = "") -> Refused | Unconfirmed:
    """What an error status from `post` means."""
    return (Refused if status in _ABOUT_THE_OBJECT else Unconfirmed)(f"HTTP status {status}{detail}")


def _connect(server: WebServer) -> HTTPConnection:
    url, seconds = urlsplit(server.url), server.timeout_seconds
    with connecting(url.netloc):
        if url.scheme == "https":
            context = (server.tls or Tls()).context(server=False)
            connection: HTTPConnection = HTTPSConnection(url.netloc, timeout=seconds, context=context)
        else:
            connection = HTTPConnection(url.netloc, timeout=seconds)
        connection.connect()
    return connection


def retry_after(headers: HTTPMessage | Mapping[str, str]) -> float:
    """RFC 9110 10.2.3: seconds, or a date by the server's own clock."""
    value = headers.get("Retry-After", "").strip()
    if re.fullmatch(r"[0-9]{1,20}", value):
        return min(int(value), _MAX_RETRY_AFTER)
    until, now = parsedate_tz(value), parsedate_tz(headers.get("Date", ""))
    seconds = mktime_tz(until) - (mktime_tz(now) if now else time.time()) if until else 0
    return min(max(seconds, 0), _MAX_RETRY_AFTER)
