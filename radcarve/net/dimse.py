"""DICOM's own protocol: our side of an association, and the Storage SCU."""

import socket
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from pydicom import Dataset, uid
from pynetdicom import AE, _config, build_context, evt
from pynetdicom.status import STATUS_SUCCESS, STATUS_WARNING, code_to_category

from radcarve.export.dicom.source import derive_uid
from radcarve.net.exchange import DUPLICATE, Refused, Send, Unavailable, Unconfirmed, configure_socket, deadline
from radcarve.net.settings import CStore
from radcarve.version import __version__

_SYNTAXES = [uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian]
_ABORT = b"\x07"
_NAMED = "AffectedSOPInstanceUID"


def application_entity(title: str, timeout: float) -> AE:
    """Our side of an association. From the first call on, pynetdicom tolerates peers' names in the whole process."""
    # By default it aborts on a title padded with NUL, a long or non-ASCII version name, or a UID over 64 characters.
    # None of them does harm: titles are compared through `plain_title`, and the others are only passed on.
    _config.VALIDATORS.update(dict.fromkeys(("AE", "UI"), lambda _: (True, "")))
    _config.CODECS = ("ascii", "latin-1")
    entity = AE(title)
    entity.implementation_class_uid = derive_uid("node")
    entity.implementation_version_name = f"RADCARVE_{__version__}"[:16]
    entity.maximum_pdu_size = 2**17
    entity.connection_timeout = entity.acse_timeout = entity.dimse_timeout = entity.network_timeout = timeout
    return entity


def plain_title(title: str) -> str:
    """An AE title without its padding. Some devices send a C string, with whatever followed it in their buffer."""
    return title.partition("\0")[0].strip()


@contextmanager
def associate(to: CStore, title: str, objects: Sequence[Dataset]) -> Iterator[Send]:
    """One association, on which each of `objects` can be sent."""
    # What pynetdicom does not pass on: its socket, each PDU's type, and the object that each answer names.
    seconds, sockets, pdu_types, answered_for = to.timeout_seconds, list[socket.socket](), list[bytes](), list[str]()

    def note_connection(event: Any) -> None:
        sockets.append(event.assoc.dul.socket.socket)
        configure_socket(sockets[0], seconds)

    def send(dataset: Dataset) -> None:
        if dataset.SOPClassUID not in {context.abstract_syntax for context in association.accepted_contexts}:
            raise Refused(f"it does not accept {dataset.SOPClassUID.name}")
        status = None
        with deadline(seconds, sockets) as expired, suppress(RuntimeError):  # The association has ended.
            status = association.send_c_store(dataset).get("Status")
        if status is None:
            late = f"no answer came within {seconds:g} s"
            raise Unconfirmed(late if expired.is_set() else "it ended the association without an answer")
        if status >> 8 == 0xA7:
            raise Unconfirmed(f"it is out of resources (status 0x{status:04X})")
        if status != DUPLICATE and code_to_category(status) not in (STATUS_SUCCESS, STATUS_WARNING):
            raise Refused(f"status 0x{status:04X}")
        if answered_for[-1] and answered_for[-1] != dataset.SOPInstanceUID:  # An answer need not name its object.
            raise Unconfirmed("the answer is about another object")

    contexts = [build_context(sop_class, list(_SYNTAXES)) for sop_class in {item.SOPClassUID for item in objects}]
    handlers: list[Any] = [
        (evt.EVT_CONN_OPEN, note_connection),
        (evt.EVT_DATA_RECV, lambda event: pdu_types.append(event.data[:1])),
        (evt.EVT_DIMSE_RECV, lambda event: answered_for.append(event.message.command_set.get(_NAMED))),
    ]
    try:
        entity, tls = application_entity(title, seconds), (to.tls.context(server=False), to.host) if to.tls else None
        with deadline(2 * seconds, sockets):  # Connecting and negotiating may each take the whole timeout.
            association = entity.associate(to.host, to.port, contexts, to.ae_title, tls_args=tls, evt_handlers=handlers)
    except OSError as error:
        raise Unavailable(f"cannot connect to {to.host}: {error.strerror}") from None
    # One that ended only because no class was accepted is left to `send`, which refuses each object.
    if not (association.is_established or association.rejected_contexts):
        raise Unavailable(_why_not_established(to, association, bool(sockets), pdu_types))
    try:
        yield send
    finally:
        with deadline(seconds, sockets):
            association.release()


def _why_not_established(to: CStore, association: Any, has_connected: bool, pdu_types: Sequence[bytes]) -> str:
    if association.is_rejected:
        return f"the association was rejected: {association.acceptor.primitive.reason_str}"
    if not has_connected:
        untrusted = ", or its certificate is not trusted for this host" if to.tls else ""
        return f"cannot connect to {to.host} port {to.port}{untrusted}"
    if _ABORT in pdu_types:
        return "it aborted the association request"
    if pdu_types:
        return "its answer to the association request is malformed"
    doubt = "does it trust the node's certificate?" if to.tls else "is it a DICOM port, and does it expect TLS?"
    return f"it took the connection but did not answer the association request; {doubt}"
