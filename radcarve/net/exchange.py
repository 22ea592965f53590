"""What the protocols share: the ways in which sending an object can fail, and its deadline."""

import socket
import ssl
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

Send = Callable[[Any], None]
"""Takes a data set for a PACS, and bytes for a RIS or a FHIR server."""

DUPLICATE_INSTANCE = 0x0111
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


@contextmanager
def connecting(address: str) -> Iterator[None]:
    """Turns a failure to connect, or to agree on TLS, into Unavailable."""
    try:
        yield
    except ssl.SSLError:
        raise Unavailable(_TLS_FAILED) from None
    except OSError as error:
        raise Unavailable(f"cannot connect to {address}: {error.strerror or 'it timed out'}") from None


@contextmanager
def answered_within(seconds: float, connection: socket.socket) -> Iterator[threading.Event]:
    """A `deadline` for sending one object and reading its answer. A broken connection becomes Unconfirmed."""
    with deadline(seconds, [connection]) as expired:
        try:
            yield expired
        except (OSError, Unconfirmed) as error:
            # Under TLS 1.3, a server's refusal of our certificate shows only now.
            if isinstance(error, ssl.SSLError) and "ALERT" in (getattr(error, "reason", None) or ""):
                raise Unavailable(_TLS_FAILED) from None
            if expired.is_set() or isinstance(error, TimeoutError):
                raise Unconfirmed(f"no whole answer came within {seconds:g} s") from None
            if isinstance(error, OSError):
                raise Unconfirmed(f"no usable answer ({type(error).__name__})") from None
            raise
