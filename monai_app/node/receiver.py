"""The Verification and Storage SCP."""

import io
import ipaddress
import logging
import socket
import sqlite3
import sys
from socketserver import BaseServer
from typing import Any
from weakref import WeakKeyDictionary

from pydicom import Dataset, uid
from pynetdicom import ALL_TRANSFER_SYNTAXES, AllStoragePresentationContexts, build_context, evt
from pynetdicom.association import Association
from pynetdicom.sop_class import Verification  # type: ignore[attr-defined]
from pynetdicom.transport import ThreadedAssociationServer

from monai_app.node.config import Listen
from monai_app.node.entity import application_entity, configure_socket
from monai_app.node.logs import describe
from monai_app.node.metrics import Metrics
from monai_app.node.spool import Spool
from radcarve.errors import InputRejected
from radcarve.imaging import dicom, limits, tags

# PS3.4 B.2.3.
SUCCESS = 0x0000
OUT_OF_RESOURCES = 0xA700
DOES_NOT_MATCH_SOP_CLASS = 0xA900
CANNOT_UNDERSTAND = 0xC000

_TIMEOUT_SECONDS = 60
_NEVER_OURS = ("own-output", "not-an-image", "not-a-radiograph")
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
_STORAGE_CLASSES = {context.abstract_syntax for context in AllStoragePresentationContexts}
_log = logging.getLogger(__name__)


class Receiver(ThreadedAssociationServer):
    """Takes every storage class, since a PACS that routes whole studies retries for ever what is turned down."""

    request_queue_size = 64
    daemon_threads = True

    def __init__(self, settings: Listen, spool: Spool, metrics: Metrics) -> None:
        self._settings, self._spool, self._metrics = settings, spool, metrics
        self._tls = settings.tls.context(server=True) if settings.tls else None
        self._unanswered_bytes: WeakKeyDictionary[Association, int] = WeakKeyDictionary()
        self.cannot_write = False
        entity = application_entity(settings.ae_title, _TIMEOUT_SECONDS)
        entity.require_called_aet = True
        entity.maximum_associations = settings.max_associations
        entity.add_supported_context(Verification)
        handlers: list[Any] = [
            (evt.EVT_REQUESTED, self._negotiate),
            (evt.EVT_REJECTED, self._note_rejection),
            (evt.EVT_DATA_RECV, self._check_size),
            (evt.EVT_C_STORE, self._answer_store),
        ]
        address = (settings.host, settings.port)
        super().__init__(entity, address, settings.ae_title, entity.supported_contexts, evt_handlers=handlers)

    def shutdown(self) -> None:
        """A sender whose image was not yet acknowledged sees the abort, and sends it again."""
        # Past pynetdicom's own, which expects a server that the AE started.
        BaseServer.shutdown(self)
        for association in self.active_associations:
            if association.is_established:
                association.abort(block=False)

    def verify_request(self, request: Any, client_address: Any) -> bool:
        callers = self._settings.allowed_callers
        if callers and not any(caller.is_at(_plain(client_address[0])) for caller in callers):
            self._turn_away(client_address[0], "its address is not in allowed_callers")
            return False
        return True

    def finish_request(self, request: Any, client_address: Any) -> None:
        # pynetdicom would shake hands in the accepting thread, where one silent client stops all others.
        connection: socket.socket = request
        configure_socket(connection, _TIMEOUT_SECONDS)
        if self._tls:
            try:
                connection = self._tls.wrap_socket(connection, server_side=True)
            except OSError as error:
                cause = getattr(error, "reason", None) or type(error).__name__
                self._turn_away(client_address[0], f"the TLS handshake failed ({cause})")
                return
        super().finish_request(connection, client_address)

    def handle_error(self, request: Any, client_address: Any) -> None:
        _log.error("a connection from %s failed: %s", client_address[0], describe(sys.exception()))

    def _negotiate(self, event: evt.Event) -> None:
        requestor: Any = event.assoc.requestor
        title, callers = requestor.primitive.calling_ae_title, self._settings.allowed_callers
        address = _plain(requestor.address)
        if callers and not any(caller.ae_title in (None, title) and caller.is_at(address) for caller in callers):
            self._turn_away(address, f"{title!r} is not in allowed_callers for this address")
            # PS3.8 9.3.4: permanent, by the service user, calling AE title not recognised.
            event.assoc.acse.send_reject(0x01, 0x01, 0x03)
            event.assoc.kill()
            return
        # Only those proposed: pynetdicom deep-copies a server's whole list for each association, which is slow.
        proposed = {context.abstract_syntax for context in requestor.primitive.presentation_context_definition_list}
        event.assoc.acceptor.supported_contexts += [
            build_context(sop_class, list(_SYNTAXES)) for sop_class in proposed & _STORAGE_CLASSES
        ]

    def _note_rejection(self, event: evt.Event) -> None:
        answer: Any = event.assoc.acceptor.primitive
        self._turn_away(event.assoc.requestor.address, answer.reason_str)

    def _turn_away(self, address: str, cause: str) -> None:
        self._metrics.callers_refused.inc()
        _log.warning("turned away %s: %s", address, cause)

    def _check_size(self, event: evt.Event) -> None:
        """pynetdicom holds a whole object in memory before anyone can refuse it."""
        before = self._unanswered_bytes.get(event.assoc, 0)
        self._unanswered_bytes[event.assoc] = after = before + len(event.data)
        if before <= limits.MAX_FILE_BYTES < after:
            self._refuse(OUT_OF_RESOURCES, "too-large", f"it is over {limits.MAX_FILE_BYTES // 2**20} MiB")
            event.assoc.abort(block=False)

    def _answer_store(self, event: evt.Event) -> Dataset:
        self._unanswered_bytes[event.assoc] = 0
        try:
            return self._store(event.encoded_dataset(), event.assoc.requestor.ae_title)
        except (OSError, sqlite3.Error) as error:
            self.cannot_write = True
            _log.error("cannot write to the queue: %s", describe(error))
            return self._refuse(OUT_OF_RESOURCES, "write-failed", "it cannot be written to disk")
        except Exception as error:
            _log.error("unexpected %s", describe(error))
            return self._refuse(CANNOT_UNDERSTAND, "internal-error", "an unexpected error")

    def _store(self, image: bytes, caller: str) -> Dataset:
        # Without a header no result could be filed, not even "not analysed", so the sender has to be told.
        try:
            header = dicom.read_header(io.BytesIO(image))
        except InputRejected as rejection:
            return self._refuse(CANNOT_UNDERSTAND, "unreadable", rejection.message)
        try:
            tags.screen(header)
        except InputRejected as rejection:
            if rejection.reason in _NEVER_OURS:
                self._metrics.stores.labels("ignored").inc()
                _log.info("ignored an object from %r: %s", caller, rejection)
                return _status(SUCCESS)
        for keyword in ("SOPInstanceUID", "StudyInstanceUID"):
            if not tags.identifier(header, keyword):
                return self._refuse(DOES_NOT_MATCH_SOP_CLASS, "no-uid", f"it has no {keyword}")
        job, shortage = self._spool.add(image)
        if shortage:
            return self._refuse(OUT_OF_RESOURCES, shortage, f"the {shortage.replace('-', ' is ')}")
        self.cannot_write = False
        self._metrics.stores.labels("queued").inc()
        _log.info("%s: received from %r", job, caller)
        return _status(SUCCESS)

    def _refuse(self, code: int, result: str, cause: str) -> Dataset:
        self._metrics.stores.labels(result).inc()
        _log.warning("refused an object: %s", cause)
        status = _status(code)
        status.ErrorComment = cause[:64]
        return status


def _status(code: int) -> Dataset:
    status = Dataset()
    status.Status = code
    return status


def _plain(address: str) -> str:
    """An IPv6 listener sees an IPv4 caller as ::ffff:a.b.c.d."""
    return str(getattr(ipaddress.ip_address(address), "ipv4_mapped", None) or address)
