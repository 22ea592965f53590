"""A DICOMweb client (DICOM PS3.18): searching and retrieving. No error repeats the server's words."""

import logging
import math
import ssl
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http import HTTPStatus
from typing import Any

import requests
from dicomweb_client.web import DICOMwebClient
from pydicom import Dataset
from requests.adapters import HTTPAdapter

from radcarve.errors import RadCarveError
from radcarve.imaging.attributes import identifier
from radcarve.net.settings import StowRs, Tls
from radcarve.net.web import DICOM_JSON, retry_after

_log = logging.getLogger(__name__)
_PAGE = 200
"""The most that Azure's DICOM service lets a search ask for."""
_TRIES = 8
_ABOUT_EVERY_STUDY = {
    401: "it wants a login, or refused the one that was given",
    403: "the login may not read studies",
    404: "that is not its DICOMweb root, which often ends in /dicom-web",
    429: "it asks for fewer requests",
    502: "its gateway cannot reach it",
    503: "it is out of service",
}


@contextmanager
def open_client(server: StowRs) -> Iterator[DICOMwebClient]:
    """Use it inside `answering`, which names what went wrong."""
    with _Session(server) as session:
        client = DICOMwebClient(server.url, session, chunk_size=2**31, timeout=server.timeout_seconds)
        client.set_http_retry_params(retry=False)
        yield client


def search(ask: Callable[..., list[dict[str, Any]]], key: str, most: float = math.inf, **query: Any) -> list[Dataset]:
    """The matches of one of a client's searches, from all its pages, each once by the attribute `key`.

    It goes on until a page brings nothing new, since a server may cap the limit, or ignore the offset.
    """
    found: dict[str | None, Dataset] = {}
    offset, before = 0, -1
    while before < len(found) < most:
        before, page = len(found), ask(limit=_PAGE, offset=offset, **query)
        found |= {identifier(header, key): header for header in map(Dataset.from_json, page)}
        offset += len(page)
    return list(found.values())


@contextmanager
def answering(client: DICOMwebClient, is_search: bool = False) -> Iterator[None]:
    """Raises ValueError for a fault of one study, and RadCarveError for one of the server."""
    try:
        yield
        return
    except RadCarveError:
        raise
    except requests.HTTPError as error:
        status = error.response.status_code
        if status not in _ABOUT_EVERY_STUDY or (status in (403, 404) and not is_search):
            raise ValueError(f"the server answered with HTTP status {status}") from None
        cause = f"{_ABOUT_EVERY_STUDY[status]} (HTTP status {status})"
    except requests.exceptions.SSLError:
        cause = "the TLS handshake failed; check the host name, and its certificate authority (--ca or tls.ca)"
    except requests.TooManyRedirects:
        cause = "it redirects to another address; give that one"
    except requests.JSONDecodeError:
        cause = "its answer is not DICOMweb"
    except requests.RequestException:
        cause = "it cannot be reached, or stopped answering"
    except Exception as error:  # The client and pydicom raise whatever the answer leads them to.
        raise ValueError(f"the server's answer cannot be used ({type(error).__name__})") from None
    raise RadCarveError(f"{client.base_url}: {cause}")


class _Session(requests.Session):
    """Reads the login's file for each request, and waits when the server asks it to."""

    def __init__(self, server: StowRs) -> None:
        super().__init__()
        # Patient data goes to the given URL: through no proxy from the environment, and after no redirect.
        self._server, self.trust_env, self.max_redirects = server, False, 0
        self.mount("https://", _TlsAdapter((server.tls or Tls()).context(server=False)))
        self.headers["Accept"] = DICOM_JSON

    def request(self, *arguments: Any, **options: Any) -> requests.Response:
        for attempt in range(1, _TRIES + 1):
            self.headers.update(login := self._server.authorization())
            answer = super().request(*arguments, **options)
            status, asked = answer.status_code, retry_after(answer.headers)
            must_wait = status == HTTPStatus.TOO_MANY_REQUESTS or (status == HTTPStatus.SERVICE_UNAVAILABLE and asked)
            is_renewed = status == HTTPStatus.UNAUTHORIZED and login != self._server.authorization()
            if attempt == _TRIES or not (must_wait or is_renewed):
                break
            answer.close()
            if must_wait:
                _log.warning("the server asks for fewer requests; waiting %g s", seconds := asked or 2**attempt)
                time.sleep(seconds)
        return answer


class _TlsAdapter(HTTPAdapter):
    """Trusts what the context trusts and nothing else."""

    def __init__(self, context: ssl.SSLContext) -> None:
        super().__init__()
        self.init_poolmanager(1, 1, ssl_context=context)

    def cert_verify(self, conn: Any, url: str, verify: Any, cert: Any) -> None:
        """requests would add its own list of authorities here."""
