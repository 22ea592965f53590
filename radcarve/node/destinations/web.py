"""How the node and the labelling server present themselves to a web server."""

from contextlib import AbstractContextManager

from dicomweb_client.web import DICOMwebClient

from radcarve.errors import RadCarveError
from radcarve.net import client
from radcarve.node.config import StowRs, Tls, WebServer
from radcarve.node.destinations.exchange import Unavailable

DICOM_JSON = "application/dicom+json"


def authorization(server: WebServer) -> dict[str, str]:
    """The header, if any. The secrets are read for each request, so that they can be renewed without a restart."""
    try:
        return client.authorization(server.username, server.password_file, server.token_file)
    except RadCarveError as error:
        raise Unavailable(str(error)) from None


def dicomweb(server: StowRs) -> AbstractContextManager[DICOMwebClient]:
    """A client for searching and retrieving."""
    headers, context = {"Accept": DICOM_JSON, **authorization(server)}, (server.tls or Tls()).context(server=False)
    return client.connect(server.url, headers, context, server.timeout_seconds)
