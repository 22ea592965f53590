"""Sending objects to the PACS, by C-STORE or STOW-RS. No error repeats what the PACS said, which may name a patient."""

import ssl
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from http import HTTPStatus
from pathlib import Path
from typing import Any

import requests
from dicomweb_client.web import DICOMwebClient
from pydicom import Dataset, uid
from pynetdicom import build_context, evt
from pynetdicom.association import Association
from pynetdicom.status import STATUS_SUCCESS, STATUS_WARNING, code_to_category
from requests.adapters import HTTPAdapter

from monai_app.node.config import CStore, StowRs, Tls
from monai_app.node.entity import application_entity, configure_socket

Send = Callable[[Dataset], None]

_DUPLICATE_INSTANCE = 0x0111
_SYNTAXES = [uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian]
_ABOUT_THE_OBJECT = (400, 409, 413, 415, 422)


class Unavailable(Exception):
    """The destination can take nothing now."""


class Refused(Exception):
    """The destination did not take this object, but may take others."""


def connect(destination: CStore | StowRs, title: str, objects: Sequence[Dataset]) -> AbstractContextManager[Send]:
    """Gives a function that returns only once the destination has confirmed that it holds the object."""
    return _associate(destination, title, objects) if isinstance(destination, CStore) else _session(destination)


@contextmanager
def _associate(destination: CStore, title: str, objects: Sequence[Dataset]) -> Iterator[Send]:
    connected = []

    def on_open(event: Any) -> None:
        connected.append(True)
        configure_socket(event.assoc.dul.socket.socket, destination.timeout_seconds)

    try:
        association = application_entity(title, destination.timeout_seconds).associate(
            destination.host,
            destination.port,
            [build_context(sop_class, list(_SYNTAXES)) for sop_class in {item.SOPClassUID for item in objects}],
            destination.ae_title,
            tls_args=(destination.tls.context(server=False), destination.host) if destination.tls else None,
            evt_handlers=[(evt.EVT_CONN_OPEN, on_open)],
        )
    except OSError as error:
        raise Unavailable(f"cannot connect to {destination.host}: {error.strerror}") from None
    if association.is_rejected:
        answer: Any = association.acceptor.primitive
        raise Unavailable(f"the association was rejected: {answer.reason_str}")
    if not association.is_established:
        if association.rejected_contexts:
            raise Refused(f"it does not accept {objects[0].SOPClassUID.name}")
        if connected:
            raise Unavailable("it took the connection but opened no association; does it expect TLS?")
        tls = ", or its certificate is not trusted for this host" if destination.tls else ""
        raise Unavailable(f"cannot connect to {destination.host} port {destination.port}{tls}")
    try:
        yield partial(_c_store, association)
    finally:
        association.release()


def _c_store(association: Association, dataset: Dataset) -> None:
    if dataset.SOPClassUID not in {context.abstract_syntax for context in association.accepted_contexts}:
        raise Refused(f"it does not accept {dataset.SOPClassUID.name}")
    status = None
    with suppress(RuntimeError):  # The association has ended.
        status = association.send_c_store(dataset).get("Status")
    if status is None:
        raise Unavailable("the association ended without an answer")
    if status >> 8 == 0xA7:
        raise Unavailable(f"it is out of resources (status 0x{status:04X})")
    if status != _DUPLICATE_INSTANCE and code_to_category(status) not in (STATUS_SUCCESS, STATUS_WARNING):
        raise Refused(f"status 0x{status:04X}")


class _TlsAdapter(HTTPAdapter):
    """Trusts what the context trusts and nothing else, as C-STORE does."""

    def __init__(self, context: ssl.SSLContext) -> None:
        super().__init__()
        self.init_poolmanager(1, 1, ssl_context=context)

    def cert_verify(self, conn: Any, url: str, verify: Any, cert: Any) -> None:
        """requests would add its own list of authorities here."""


@contextmanager
def _session(destination: StowRs) -> Iterator[Send]:
    with dicomweb(destination) as client:
        yield partial(_stow, client)


@contextmanager
def dicomweb(destination: StowRs) -> Iterator[DICOMwebClient]:
    with requests.Session() as session:
        # Patient data goes to the configured URL: through no proxy from the environment, and after no redirect.
        session.trust_env, session.max_redirects = False, 0
        session.mount("https://", _TlsAdapter((destination.tls or Tls()).context(server=False)))
        session.headers["Accept"] = "application/dicom+json"
        if destination.username and destination.password_file:
            session.auth = (destination.username, _secret(destination.password_file))
        if destination.token_file:
            session.headers["Authorization"] = f"Bearer {_secret(destination.token_file)}"
        client = DICOMwebClient(destination.url, session, chunk_size=2**31, timeout=destination.timeout_seconds)
        client.set_http_retry_params(retry=False)
        yield client


def _secret(path: Path) -> str:
    """Read for each delivery, so that it can be renewed without a restart."""
    try:
        return path.read_text("utf-8-sig").strip()
    except (OSError, UnicodeError):
        raise Unavailable(f"{path} cannot be read as UTF-8 text") from None


def _stow(client: DICOMwebClient, dataset: Dataset) -> None:
    try:
        answer = client.store_instances([dataset])
    except requests.HTTPError as error:
        code = error.response.status_code
        answer = Dataset()
        if code == HTTPStatus.CONFLICT:
            with suppress(Exception):
                answer = Dataset.from_json(error.response.json())
        if not answer.get("FailedSOPSequence"):
            raise (Refused if code in _ABOUT_THE_OBJECT else Unavailable)(f"HTTP status {code}") from None
    except requests.TooManyRedirects:
        raise Unavailable("it redirects to another URL; put that one in the config") from None
    except requests.exceptions.SSLError:
        raise Unavailable("the TLS handshake failed; check both certificates and the host name") from None
    except Exception as error:
        raise Unavailable(f"no usable answer ({type(error).__name__})") from None
    reasons = [item.get("FailureReason") for item in answer.get("FailedSOPSequence") or ()]
    if reasons and reasons != [_DUPLICATE_INSTANCE]:
        raise Refused(f"failure reason 0x{reasons[0]:04X}" if isinstance(reasons[0], int) else "no reason given")
    # A proxy's login page answers 200 too.
    if not reasons and not answer.get("ReferencedSOPSequence"):
        raise Unavailable("the answer does not list the object as stored")
