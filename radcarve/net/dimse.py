"""DICOM's own protocol: our side of an association, and the Storage SCU."""

import socket
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from pydicom import Dataset, uid
from pynetdicom import AE, _config, build_context, evt
from pynetdicom.status import STATUS_SUCCESS, STATUS_WARNING, code_to_category

from radcarve.export.dicom.source import derive_uid
from radcarve.net.exchange import DUPLICATE_INSTANCE, Refused, Send, Unavailable, Unconfirmed, deadline
from radcarve.net.settings import CStore
from radcarve.version import __version__

IMPLEMENTATION_CLASS_UID = derive_uid("node")
_SYNTAXES = [uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian]
_ABORT = b"\x07"


def application_entity(title: str, timeout: float) -> AE:
    """Our side of an association. From the first call on, pynetdicom tolerates peers' names in the whole process."""
    # By default it aborts on a title padded with NUL, a long or non-ASCII version name, or a UID over 64 characters.
    # None of them does harm: titles are compared through `plain_title`, and the others are only passed on.
    _config.VALIDATORS.update(AE=_accept, UI=_accept)
    _config.CODECS = ("ascii", "latin-1")
    entity = AE(title)
    entity.implementation_class_uid = IMPLEMENTATION_CLASS_UID
    entity.implementation_version_name = f"RADCARVE_{__version__}"[:16]
    entity.maximum_pdu_size = 2**17
    entity.connection_timeout = entity.acse_timeout = entity.dimse_timeout = entity.network_timeout = timeout
    return entity


def plain_title(title: str) -> str:
    """An AE title without its padding. Some devices send a C string, with whatever followed it in their buffer."""
    return title.partition("\0")[0].strip()


def configure_socket(connection: socket.socket, timeout: float) -> None:
    """pynetdicom's sockets block for ever on a peer that stalls in the middle of a PDU."""
    connection.settimeout(timeout)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)


def _accept(_: object) -> tuple[bool, str]:
    return True, ""


@contextmanager
def associate(destination: CStore, title: str, objects: Sequence[Dataset]) -> Iterator[Send]:
    """One association, on which each of `objects` can be sent."""
    link = _Link(destination)
    link.open(title, objects)
    try:
        yield link.send
    finally:
        link.release()


class _Link:
    """An association, with what pynetdicom does not pass on about it."""

    def __init__(self, destination: CStore) -> None:
        self._destination, self._seconds = destination, destination.timeout_seconds
        self._connections: list[socket.socket] = []
        self._last_pdu_type: bytes | None = None
        self._answered_for: str | None = None

    def open(self, title: str, objects: Sequence[Dataset]) -> None:
        to = self._destination
        contexts = [build_context(sop_class, list(_SYNTAXES)) for sop_class in {item.SOPClassUID for item in objects}]
        handlers: list[Any] = [
            (evt.EVT_CONN_OPEN, self._note_connection),
            (evt.EVT_DATA_RECV, self._note_pdu),
            (evt.EVT_DIMSE_RECV, self._note_answer),
        ]
        try:
            tls = (to.tls.context(server=False), to.host) if to.tls else None
            # Connecting and negotiating may each take the whole timeout.
            with deadline(2 * self._seconds, self._connections):
                self._association = application_entity(title, self._seconds).associate(
                    to.host, to.port, contexts, to.ae_title, tls_args=tls, evt_handlers=handlers
                )
        except OSError as error:
            raise Unavailable(f"cannot connect to {to.host}: {error.strerror}") from None
        if self._association.is_established:
            return
        if self._association.rejected_contexts:
            raise Refused(f"it does not accept {objects[0].SOPClassUID.name}")
        raise Unavailable(self._why_not_established())

    def send(self, dataset: Dataset) -> None:
        if dataset.SOPClassUID not in {context.abstract_syntax for context in self._association.accepted_contexts}:
            raise Refused(f"it does not accept {dataset.SOPClassUID.name}")
        status = self._answered_for = None
        with deadline(self._seconds, self._connections) as expired, suppress(RuntimeError):  # The association ended.
            status = self._association.send_c_store(dataset).get("Status")
        if status is None:
            late = f"no answer came within {self._seconds:g} s"
            raise Unconfirmed(late if expired.is_set() else "it ended the association without an answer")
        if status >> 8 == 0xA7:
            raise Unconfirmed(f"it is out of resources (status 0x{status:04X})")
        if status != DUPLICATE_INSTANCE and code_to_category(status) not in (STATUS_SUCCESS, STATUS_WARNING):
            raise Refused(f"status 0x{status:04X}")
        # An answer need not name its object.
        if self._answered_for and self._answered_for != dataset.SOPInstanceUID:
            raise Unconfirmed("the answer is about another object")

    def release(self) -> None:
        with deadline(self._seconds, self._connections):
            self._association.release()

    def _why_not_established(self) -> str:
        to = self._destination
        if self._association.is_rejected:
            answer: Any = self._association.acceptor.primitive
            return f"the association was rejected: {answer.reason_str}"
        if not self._connections:
            untrusted = ", or its certificate is not trusted for this host" if to.tls else ""
            return f"cannot connect to {to.host} port {to.port}{untrusted}"
        if self._last_pdu_type == _ABORT:
            return "it aborted the association request"
        if self._last_pdu_type:
            return "its answer to the association request is malformed"
        doubt = "does it trust the node's certificate?" if to.tls else "is it a DICOM port, and does it expect TLS?"
        return f"it took the connection but did not answer the association request; {doubt}"

    def _note_connection(self, event: Any) -> None:
        self._connections.append(event.assoc.dul.socket.socket)
        configure_socket(self._connections[0], self._seconds)

    def _note_pdu(self, event: evt.Event) -> None:
        self._last_pdu_type = event.data[:1]

    def _note_answer(self, event: evt.Event) -> None:
        self._answered_for = event.message.command_set.get("AffectedSOPInstanceUID")
