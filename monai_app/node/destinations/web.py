"""How the node and the labelling server present themselves to a DICOMweb server."""

import base64
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import requests
from dicomweb_client.web import DICOMwebClient
from requests.adapters import HTTPAdapter

from monai_app.node.config import StowRs, Tls
from monai_app.node.destinations.exchange import Unavailable


def request_headers(server: StowRs) -> dict[str, str]:
    """The secrets are read for each request, so that they can be renewed without a restart."""
    headers = {"Accept": "application/dicom+json"}
    if server.username and server.password_file:
        try:
            credentials = f"{server.username}:{_secret(server.password_file)}".encode("latin-1")
        except UnicodeError:
            raise Unavailable("the username and the password must be in Latin-1 characters") from None
        headers["Authorization"] = f"Basic {base64.b64encode(credentials).decode()}"
    if server.token_file:
        headers["Authorization"] = f"Bearer {_secret(server.token_file)}"
    return headers


@contextmanager
def dicomweb(server: StowRs) -> Iterator[DICOMwebClient]:
    """A client for searching and retrieving."""
    with requests.Session() as session:
        # Patient data goes to the configured URL: through no proxy from the environment, and after no redirect.
        session.trust_env, session.max_redirects = False, 0
        session.mount("https://", _TlsAdapter((server.tls or Tls()).context(server=False)))
        session.headers.update(request_headers(server))
        client = DICOMwebClient(server.url, session, chunk_size=2**31, timeout=server.timeout_seconds)
        client.set_http_retry_params(retry=False)
        yield client


class _TlsAdapter(HTTPAdapter):
    """Trusts what the context trusts and nothing else, as C-STORE does."""

    def __init__(self, context: ssl.SSLContext) -> None:
        super().__init__()
        self.init_poolmanager(1, 1, ssl_context=context)

    def cert_verify(self, conn: Any, url: str, verify: Any, cert: Any) -> None:
        """requests would add its own list of authorities here."""


def _secret(path: Path) -> str:
    try:
        secret = path.read_text("utf-8-sig").strip()
    except (OSError, UnicodeError):
        raise Unavailable(f"{path} cannot be read as UTF-8 text") from None
    if "\n" in secret:
        raise Unavailable(f"{path} must hold one line")
    return secret
