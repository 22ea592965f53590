"""What both protocols share: the ways in which sending an object can fail, and its deadline."""

import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from pydicom import Dataset

Send = Callable[[Dataset], None]

DUPLICATE_INSTANCE = 0x0111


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
