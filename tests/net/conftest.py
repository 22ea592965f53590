import ssl

import pytest
import trustme

from tests.node.conftest import pacs  # noqa: F401
from tests.node.peers import LOOPBACK


@pytest.fixture
def mutual_tls(tmp_path):
    """A server's context, and the settings of a client that it accepts."""
    authority = trustme.CA()
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.verify_mode = ssl.CERT_REQUIRED
    authority.issue_cert(LOOPBACK).configure_cert(context)
    authority.configure_trust(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    authority.issue_cert("node.test").private_key_and_cert_chain_pem.write_to_path(tmp_path / "node.pem")
    return context, {"ca": tmp_path / "ca.pem", "certificate": tmp_path / "node.pem"}
