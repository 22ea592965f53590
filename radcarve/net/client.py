"""A connection to a DICOMweb server."""

import base64
import ssl
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import requests
from dicomweb_client.web import DICOMwebClient
from requests.adapters import HTTPAdapter

from radcarve.errors import RadCarveError


def authorization(username: str | None, password_file: Path | None, token_file: Path | None) -> dict[str, str]:
    """The HTTP header for a token, or for a name and password. Empty when there is neither."""
    if token_file:
        return {"Authorization": f"Bearer {_secret(token_file)}"}
    if not (username and password_file):
        return {}
    try:
        credentials = f"{username}:{_secret(password_file)}".encode("latin-1")
    except UnicodeError:
        raise RadCarveError("the username and the password must be in Latin-1 characters") from None
    return {"Authorization": f"Basic {base64.b64encode(credentials).decode()}"}


@contextmanager
def connect(url: str, headers: Mapping[str, str], context: ssl.SSLContext, timeout: float) -> Iterator[DICOMwebClient]:
    """A client for searching and retrieving."""
    with requests.Session() as session:
        # Patient data goes to the given URL: through no proxy from the environment, and after no redirect.
        session.trust_env, session.max_redirects = False, 0
        session.mount("https://", _TlsAdapter(context))
        session.headers.update(headers)
        client = DICOMwebClient(url, session, chunk_size=2**31, timeout=timeout)
        client.set_http_retry_params(retry=False)
        yield client


class _TlsAdapter(HTTPAdapter):
    """Trusts what the context trusts and nothing else."""

    def __init__(self, context: ssl.SSLContext) -> None:
        super().__init__()
        self.init_poolmanager(1, 1, ssl_context=context)

    def cert_verify(self, conn: Any, url: str, verify: Any, cert: Any) -> None:
        """requests would add its own list of authorities here."""


def _secret(path: Path) -> str:
    try:
        secret = path.read_text("utf-8-sig").strip()
    except (OSError, UnicodeError):
        raise RadCarveError(f"{path} cannot be read as UTF-8 text") from None
    if "\n" in secret:
        raise RadCarveError(f"{path} must hold one line")
    return secret
