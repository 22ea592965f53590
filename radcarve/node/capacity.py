"""Sharing the receiver among its callers, so that those with nothing to send keep no one out."""

import logging
import socket
import threading
import time
from contextlib import suppress

from pynetdicom.association import Association

MAX_SILENT = 100
IDLE_SECONDS = 10
_log = logging.getLogger(__name__)


class Lobby:
    """Holds each connection until it speaks. A load balancer's check never does, and so costs no association."""

    def __init__(self) -> None:
        self._silent: list[socket.socket] = []
        self._lock = threading.Lock()

    def first_byte(self, connection: socket.socket) -> bytes:
        """The byte, left unread. Empty when the connection closes or times out first, or newer ones push it out."""
        with self._lock:
            self._silent.append(connection)
            if len(self._silent) > MAX_SILENT:
                with suppress(OSError):
                    self._silent.pop(0).shutdown(socket.SHUT_RDWR)
        try:
            return connection.recv(1, socket.MSG_PEEK)
        except OSError:
            return b""
        finally:
            with self._lock, suppress(ValueError):
                self._silent.remove(connection)


class Slots:
    """The open associations. When all are taken, the one that has been idle longest gives way to a new one."""

    def __init__(self, count: int) -> None:
        self._count, self._lock = count, threading.Lock()
        self._last_used: dict[Association, float] = {}

    def take(self, association: Association) -> bool:
        """False when every slot is in use."""
        with self._lock:
            self._last_used = {held: used for held, used in self._last_used.items() if _is_open(held)}
            if len(self._last_used) >= self._count:
                idlest = min(self._last_used, key=self._last_used.__getitem__)
                if time.monotonic() - self._last_used[idlest] < IDLE_SECONDS:
                    return False
                # Nothing is lost: what was acknowledged is on disk, and a sender repeats what was not.
                del self._last_used[idlest]
                idlest.abort(block=False)
                _log.info("closed an idle association from %s to make room", idlest.requestor.address)
            self._last_used[association] = time.monotonic()
        return True

    def use(self, association: Association, until_next_call: bool = False) -> None:
        """Note that the association is at work now, or else that it is waiting for us and so cannot be idle."""
        with self._lock:
            if association in self._last_used:
                self._last_used[association] = float("inf") if until_next_call else time.monotonic()


def _is_open(association: Association) -> bool:
    return association.is_alive() and not (association.is_released or association.is_aborted)
