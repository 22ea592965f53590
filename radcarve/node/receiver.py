"""The Verification and Storage SCP: who may connect, what is negotiated, and the answer to each object."""

import io
import ipaddress
import logging
import socket
import sqlite3
import ssl
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from socketserver import BaseServer
from typing import Any
from weakref import WeakKeyDictionary

from pydicom import Dataset, uid
from pynetdicom import ALL_TRANSFER_SYNTAXES, build_context, evt
from pynetdicom.association import Association
from pynetdicom.dimse_messages import C_ECHO_RQ, C_STORE_RQ
from pynetdicom.pdu import A_ASSOCIATE_RQ
from pynetdicom.pdu_primitives import SOPClassCommonExtendedNegotiation
from pynetdicom.service_class import NonPatientObjectStorageServiceClass, ServiceClass, StorageServiceClass
from pynetdicom.sop_class import Verification, uid_to_service_class  # type: ignore[attr-defined]
from pynetdicom.transport import ThreadedAssociationServer

from radcarve.errors import InputRejected
from radcarve.imaging import dicom, limits
from radcarve.imaging.attributes import identifier
from radcarve.imaging.rejection_notes import rejected_images
from radcarve.net.dimse import application_entity, plain_title
from radcarve.net.exchange import configure_socket
from radcarve.net.fetch import never_reported
from radcarve.node.config import Listen
from radcarve.node.logs import describe
from radcarve.node.monitoring import Metrics, TurnedAway
from radcarve.node.spool import Spool
from radcarve.node.studies import Studies

REFUSAL_SECONDS = 300
"""How long a sender that was turned away counts as a problem."""
MAX_SILENT = 100
IDLE_SECONDS = 10
_TIMEOUT_SECONDS = 60
_ECHO_BYTES = 128
_ASSOCIATION_REQUEST, _TLS_HANDSHAKE = b"\x01", b"\x16"
# PS3.4 B.2.3.
SUCCESS, OUT_OF_RESOURCES, DOES_NOT_MATCH_SOP_CLASS, CANNOT_UNDERSTAND = 0x0000, 0xA700, 0xA900, 0xC000
_PRIVATE = "not-an-image: an object of a private class that holds no image"
# PS3.8 9.2.
_OUR_ABORT, _INVALID_PDU = "Evt15", "Evt19"
# PS3.8 9.3.4: the result, source and reason of an A-ASSOCIATE-RJ.
_REJECTIONS = {"calling-title": (1, 1, 3), "called-title": (1, 1, 7), "busy": (2, 3, 2)}
# In order of preference, so that a sender that can choose is never asked to compress with loss.
_LOSSLESS = (
    uid.ExplicitVRLittleEndian,
    uid.ImplicitVRLittleEndian,
    uid.JPEGLosslessSV1,
    uid.JPEGLossless,
    uid.JPEGLSLossless,
    uid.JPEG2000Lossless,
    uid.HTJ2KLossless,
    uid.HTJ2KLosslessRPCL,
    uid.RLELossless,
    uid.DeflatedExplicitVRLittleEndian,
    uid.ExplicitVRBigEndian,
)
_SYNTAXES = list(dict.fromkeys([*_LOSSLESS, *ALL_TRANSFER_SYNTAXES]))
_log = logging.getLogger(__name__)


class Storage:
    """Success is answered only once the image or the rejection is on disk, or for what is never analysed."""

    def __init__(self, spool: Spool, studies: Studies, metrics: Metrics) -> None:
        self._spool, self._studies, self._metrics = spool, studies, metrics
        self.cannot_write = False
        """Whether the last image could not be written to the queue."""

    def answer(self, image: bytes, caller: str) -> Dataset:
        """The status for a PS3.10 file that the AE titled `caller` sent."""
        try:
            return self._store(image, caller)
        except (OSError, sqlite3.Error) as error:
            self.cannot_write = True
            _log.error("cannot write to the queue: %s", describe(error))
            return self.refuse(OUT_OF_RESOURCES, "write-failed", "it cannot be written to disk")
        except Exception as error:
            _log.error("unexpected %s", describe(error))
            return self.refuse(CANNOT_UNDERSTAND, "internal-error", "an unexpected error")

    def refuse(self, code: int, result: str, cause: str) -> Dataset:
        """Count the refusal under `result`, log its cause, and give the status that tells the sender."""
        _log.warning("refused an object: %s", cause)
        status = self._status(result, code)
        status.ErrorComment = cause[:64]
        return status

    def _store(self, image: bytes, caller: str) -> Dataset:
        # Without a header no result could be filed, not even "not analysed", so the sender has to be told.
        try:
            header = dicom.read_header(io.BytesIO(image))
        except InputRejected as rejection:
            return self.refuse(CANNOT_UNDERSTAND, "unreadable", rejection.message)
        if rejected := rejected_images(header):
            _log.info("a rejection note from %r names %d object(s)", caller, len(rejected))
            self._studies.reject(rejected)
            return self._status("rejection-note")
        # A file like this could be an image that was cut short, but an object that came over the network is whole.
        is_private = "Rows" not in header and not uid.UID(identifier(header, "SOPClassUID") or "").keyword
        if cause := _PRIVATE if is_private else never_reported(header):
            _log.info("ignored an object from %r: %s", caller, cause)
            return self._status("ignored")
        for keyword in ("SOPInstanceUID", "StudyInstanceUID"):
            if not identifier(header, keyword):
                return self.refuse(DOES_NOT_MATCH_SOP_CLASS, "no-uid", f"it has no {keyword}")
        job, shortage = self._spool.add(image, header)
        if shortage:
            return self.refuse(OUT_OF_RESOURCES, shortage, f"the {shortage.replace('-', ' is ')}")
        self.cannot_write = False
        _log.info("%s: received from %r", job, caller)
        return self._status("queued")

    def _status(self, result: str, code: int = SUCCESS) -> Dataset:
        self._metrics.stores.labels(result).inc()
        status = Dataset()
        status.Status = code
        return status


@dataclass
class _Traffic:
    """What is known of one association."""

    has_slot: bool = False
    last_used: float = field(default_factory=time.monotonic)
    unanswered_bytes: int = 0
    fault: str | None = None
    """What is wrong with its request."""


class Receiver(ThreadedAssociationServer):
    """Takes every storage class, since a PACS that routes whole studies retries for ever what is turned down."""

    request_queue_size = 64
    daemon_threads = True

    def __init__(self, settings: Listen, storage: Storage, metrics: Metrics) -> None:
        self._settings, self._metrics, self._storage = settings, metrics, storage
        self._tls = settings.tls.context(server=True) if settings.tls else None
        self._silent, self._lock = list[socket.socket](), threading.Lock()
        self._traffic = WeakKeyDictionary[Association, _Traffic]()
        self._last_refusal = float("-inf")
        entity = application_entity(settings.ae_title, _TIMEOUT_SECONDS)
        # pynetdicom would count every connection, for a minute after one that closed without a request.
        entity.maximum_associations = sys.maxsize
        entity.add_supported_context(Verification)
        handlers: list[Any] = [
            (evt.EVT_REQUESTED, self._negotiate),
            (evt.EVT_SOP_COMMON, _route_to_storage),
            (evt.EVT_ACCEPTED, self._note_declined_contexts),
            (evt.EVT_FSM_TRANSITION, self._note_protocol_error),
            (evt.EVT_DIMSE_RECV, self._note_other_service),
            (evt.EVT_DATA_RECV, self._meter),
            (evt.EVT_C_STORE, self._answer_store),
        ]
        address = (settings.host, settings.port)
        super().__init__(entity, address, settings.ae_title, entity.supported_contexts, evt_handlers=handlers)

    @property
    def refused_lately(self) -> bool:
        """Whether a sender was turned away in the last REFUSAL_SECONDS."""
        return time.monotonic() - self._last_refusal < REFUSAL_SECONDS

    def shutdown(self) -> None:
        """A sender whose image was not yet acknowledged sees the abort, and sends it again."""
        # Past pynetdicom's own, which expects a server that the AE started.
        BaseServer.shutdown(self)
        for association in self.active_associations:
            if association.is_established:
                association.abort(block=False)

    def finish_request(self, request: Any, client_address: Any) -> None:
        """Runs in the connection's own thread, so that one silent caller stops no other."""
        configure_socket(request, _TIMEOUT_SECONDS)
        if connection := self._admit(request, _plain(client_address[0])):
            super().finish_request(connection, client_address)
        else:
            self.shutdown_request(request)

    def handle_error(self, request: Any, client_address: Any) -> None:
        """In place of socketserver's, which prints the error's message."""
        _log.error("a connection from %s failed: %s", client_address[0], describe(sys.exception()))

    def _admit(self, connection: socket.socket, address: str) -> socket.socket | None:
        """The socket to speak DICOM on, or None for a connection that is to be closed."""
        first, callers = self._first_byte(connection), self._settings.allowed_callers
        if not first:
            self._metrics.probes.inc()
        elif first not in (_ASSOCIATION_REQUEST, _TLS_HANDSHAKE):
            self._turn_away(address, "not-dicom", "it does not speak DICOM", is_problem=False)
        elif callers and not any(caller.is_at(address) for caller in callers):
            self._turn_away(address, "address", "its address is not in allowed_callers")
        elif first == _TLS_HANDSHAKE and not self._tls:
            self._turn_away(address, "tls", "it speaks TLS, and listen.tls is not set")
        elif first == _ASSOCIATION_REQUEST and self._tls:
            self._turn_away(address, "tls", "it speaks DICOM without TLS, and listen.tls is set")
        else:
            try:
                return self._tls.wrap_socket(connection, server_side=True) if self._tls else connection
            except OSError as error:
                cause = getattr(error, "reason", None) or type(error).__name__
                hung_up = isinstance(error, ssl.SSLEOFError | ConnectionError)
                self._turn_away(address, "tls", f"the TLS handshake failed ({cause})", is_problem=not hung_up)
        return None

    def _first_byte(self, connection: socket.socket) -> bytes:
        """The byte, left unread. Empty when the connection closes or times out first, or newer ones push it out.

        A load balancer's check never speaks, and so costs no association.
        """
        with self._lock, suppress(OSError):
            self._silent.append(connection)
            if len(self._silent) > MAX_SILENT:
                self._silent.pop(0).shutdown(socket.SHUT_RDWR)
        try:
            return connection.recv(1, socket.MSG_PEEK)
        except OSError:
            return b""
        finally:
            with self._lock, suppress(ValueError):
                self._silent.remove(connection)

    def _negotiate(self, event: Any) -> None:
        association, request, own = event.assoc, event.assoc.requestor.primitive, self._settings.ae_title
        calling, called = plain_title(request.calling_ae_title), plain_title(request.called_ae_title)
        address, callers = _plain(association.requestor.address), self._settings.allowed_callers
        if callers and not any(caller.ae_title in (None, calling) and caller.is_at(address) for caller in callers):
            self._reject(association, "calling-title", f"{calling!r} is not in allowed_callers for this address")
        elif called != own:
            self._reject(association, "called-title", f"it called {called!r}, and listen.ae_title is {own!r}")
        elif not self._take_slot(association):
            most = self._settings.max_associations
            self._reject(association, "busy", f"all {most} of listen.max_associations are in use")
        else:
            # Only those proposed: pynetdicom deep-copies a server's whole list for each association, which is slow.
            proposed = [build_context(sop_class, list(_SYNTAXES)) for sop_class in _storage_classes(association)]
            association.acceptor.supported_contexts += proposed

    def _reject(self, association: Association, refusal: TurnedAway, cause: str) -> None:
        self._turn_away(association.requestor.address, refusal, cause)
        association.acse.send_reject(*_REJECTIONS[refusal])
        association.kill()

    def _take_slot(self, association: Association) -> bool:
        """When all are taken, the association that has been idle longest gives way. False if none is idle."""
        with self._lock:
            unended = (each for each in self.active_associations if not (each.is_released or each.is_aborted))
            holders = {each: self._of(each).last_used for each in unended if self._of(each).has_slot}
            if len(holders) >= self._settings.max_associations:
                idlest = min(holders, key=holders.__getitem__)
                if time.monotonic() - holders[idlest] < IDLE_SECONDS:
                    return False
                # Nothing is lost: what was acknowledged is on disk, and a sender repeats what was not.
                self._of(idlest).has_slot = False
                idlest.abort(block=False)
                _log.info("closed an idle association from %s to make room", idlest.requestor.address)
            self._of(association).has_slot = True
        return True

    def _note_declined_contexts(self, event: evt.Event) -> None:
        association, address = event.assoc, event.assoc.requestor.address
        accepted = {context.abstract_syntax for context in association.accepted_contexts}
        declined = {context.abstract_syntax for context in association.rejected_contexts} - accepted
        if unreadable := declined & _storage_classes(association):
            self._turn_away(address, "transfer-syntax", f"it offers no known transfer syntax for {_names(unreadable)}")
        if services := declined - unreadable:
            # A modality that also asks for storage commitment or a worklist can still send its images.
            cause = f"the node does not offer {_names(services)}"
            self._turn_away(address, "service", cause, is_problem=not accepted)

    def _note_protocol_error(self, event: evt.Event) -> None:
        """pynetdicom tells only its own logger, which quotes patient data. The names are those of PS3.8 9.2."""
        if event.action == "AE-6" and event.next_state == "Sta13":
            cause = "it asks for an unknown version of the DICOM protocol"
        elif event.action not in ("AA-1", "AA-8") or event.fsm_event == _OUR_ABORT:
            return
        elif fault := self._of(event.assoc).fault:
            cause = f"its association request is malformed ({fault})"
        else:
            cause = f"it sent a message that is {'malformed' if event.fsm_event == _INVALID_PDU else 'out of turn'}"
        self._turn_away(event.assoc.requestor.address, "protocol", cause)

    def _note_other_service(self, event: evt.Event) -> None:
        if not isinstance(event.message, C_STORE_RQ | C_ECHO_RQ):
            name = type(event.message).__name__.replace("_", "-")
            self._turn_away(event.assoc.requestor.address, "service", f"the node does not answer {name}")

    def _turn_away(self, address: str, refusal: TurnedAway, cause: str, is_problem: bool = True) -> None:
        if is_problem:
            self._last_refusal = time.monotonic()
        self._metrics.callers_refused.labels(refusal).inc()
        _log.warning("turned away %s: %s", address, cause)

    def _meter(self, event: evt.Event) -> None:
        """Sees each PDU before it is decoded. pynetdicom holds a whole object in memory before anyone can refuse it."""
        traffic, size = self._of(event.assoc), len(event.data)
        # A request that decodes but holds an illegal value would end pynetdicom's thread, and leave the caller waiting.
        if event.data.startswith(_ASSOCIATION_REQUEST) and (fault := _fault_in(event.data)):
            traffic.fault = fault
            event.assoc.dul.event_queue.put(_INVALID_PDU)
        if size > _ECHO_BYTES:  # An association that is only kept alive with C-ECHO is idle.
            traffic.last_used = time.monotonic()
        traffic.unanswered_bytes += size
        if traffic.unanswered_bytes - size <= limits.MAX_FILE_BYTES < traffic.unanswered_bytes:
            self._storage.refuse(OUT_OF_RESOURCES, "too-large", f"it is over {limits.MAX_FILE_BYTES // 2**20} MiB")
            event.assoc.abort(block=False)

    def _answer_store(self, event: evt.Event) -> Dataset:
        traffic = self._of(event.assoc)
        traffic.unanswered_bytes, traffic.last_used = 0, float("inf")  # One that waits for us is not idle.
        try:
            return self._storage.answer(event.encoded_dataset(), plain_title(event.assoc.requestor.ae_title))
        finally:
            traffic.last_used = time.monotonic()

    def _of(self, association: Association) -> _Traffic:
        return self._traffic.setdefault(association, _Traffic())


def _storage_classes(association: Association) -> set[Any]:
    """Those proposed that are for storage, or that pynetdicom does not know: private, retired and new ones."""
    request: Any = association.requestor.primitive
    proposed = {context.abstract_syntax for context in request.presentation_context_definition_list}
    services = (StorageServiceClass, NonPatientObjectStorageServiceClass, ServiceClass)
    return {sop_class for sop_class in proposed if sop_class and uid_to_service_class(sop_class) in services}


def _route_to_storage(event: evt.Event) -> dict[str, SOPClassCommonExtendedNegotiation]:
    """Tells pynetdicom which service a class belongs to, or it would abort at the first object of an unknown one."""
    routes = {sop_class: SOPClassCommonExtendedNegotiation() for sop_class in _storage_classes(event.assoc)}
    for sop_class, route in routes.items():
        route.sop_class_uid, route.service_class_uid = sop_class, StorageServiceClass.uid
    return routes


def _names(sop_classes: set[Any]) -> str:
    return ", ".join(sorted(repr(str(getattr(sop_class, "name", None))[:64]) for sop_class in sop_classes))


def _fault_in(request: bytes) -> str | None:
    """What pynetdicom finds wrong with an association request, which holds no patient data."""
    try:
        pdu = A_ASSOCIATE_RQ()
        pdu.decode(request)
        pdu.to_primitive()
    except ValueError as error:
        return str(error)[:200].encode("unicode_escape").decode()
    except Exception:
        return "an item is of an unknown type or a wrong length"
    return None


def _plain(address: str) -> str:
    """An IPv6 listener sees an IPv4 caller as ::ffff:a.b.c.d."""
    return str(getattr(ipaddress.ip_address(address), "ipv4_mapped", None) or address)
