"""What the protocols share: the ways in which sending an object can fail, and a connection with a deadline."""

import socket
import ssl
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http.client import HTTPException
from typing import Any

from radcarve.net.settings import Tls

Send = Callable[[Any], None]
"""Takes a data set for a PACS, and bytes for a RIS or a FHIR server."""

DUPLICATE = 0x0111
"""DICOM's status for an object that is already stored."""
_TLS_FAILED = "the TLS handshake failed; check both certificates and the host name"


class Unavailable(Exception):
    """The destination can take nothing now."""


class Unconfirmed(Unavailable):
    """The destination was given this object, and did not confirm it. It may be down, or fail on this object alone.

    Attributes:
        retry_after: The seconds for which the destination asked to be left alone, if it did.
    """

    def __init__(self, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class Refused(Exception):
    """The destination did not take this object, but may take others."""


@contextmanager
def deadline(seconds: float, connections: list[socket.socket]) -> Iterator[threading.Event]:
    """Cuts whatever is in `connections` when the time is up, and then sets the event.

    A socket's own timeout starts again with each byte, so it never ends an answer that trickles in.
    """
    expired = threading.Event()

    def cut() -> None:
        expired.set()
        for connection in connections:
            with suppress(OSError):
                # Not a TLS socket's own method, which would unwrap it under the thread that is using it.
                socket.socket.shutdown(connection, socket.SHUT_RDWR)

    timer = threading.Timer(seconds, cut)
    timer.daemon = True
    timer.start()
    try:
        yield expired
    finally:
        timer.cancel()


def configure_socket(connection: socket.socket, timeout: float) -> None:
    """pynetdicom's sockets would block for ever on a peer that stalls in the middle of a PDU."""
    connection.settimeout(timeout)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)


@contextmanager
def exchange(host: str, port: int, tls: Tls | None, seconds: float) -> Iterator[socket.socket]:
    """A connection for sending one object and reading its whole answer in time.

    Raises Unavailable if it cannot be made, and Unconfirmed if it breaks.
    """
    try:
        context = tls.context(server=False) if tls else None
        configure_socket(connection := socket.create_connection((host, port), seconds), seconds)
        if context:
            connection = context.wrap_socket(connection, server_hostname=host)
    except ssl.SSLError:
        raise Unavailable(_TLS_FAILED) from None
    except OSError as error:
        raise Unavailable(f"cannot connect to {host} port {port}: {error.strerror or 'it timed out'}") from None
    with connection, deadline(seconds, [connection]) as expired:
        try:
            yield connection
            if expired.is_set():  # An answer that was cut off may look whole.
                raise TimeoutError
        except (OSError, HTTPException, Unconfirmed) as error:
            # Under TLS 1.3, a server's refusal of our certificate shows only now.
            if isinstance(error, ssl.SSLError) and "ALERT" in (getattr(error, "reason", None) or ""):
                raise Unavailable(_TLS_FAILED) from None
            if expired.is_set() or isinstance(error, TimeoutError):
                raise Unconfirmed(f"no whole answer came within {seconds:g} s") from None
            if isinstance(error, Unconfirmed):
                raise
            raise Unconfirmed(f"no usable answer ({type(error).__name__})") from None
