"""What the node's two DICOM roles share."""

import socket

from pynetdicom import AE

from radcarve.export.source import derive_uid
from radcarve.version import __version__

IMPLEMENTATION_CLASS_UID = derive_uid("node")


def application_entity(title: str, timeout: float) -> AE:
    entity = AE(title)
    entity.implementation_class_uid = IMPLEMENTATION_CLASS_UID
    entity.implementation_version_name = f"RADCARVE_{__version__}"[:16]
    entity.maximum_pdu_size = 2**17
    entity.connection_timeout = entity.acse_timeout = entity.dimse_timeout = entity.network_timeout = timeout
    return entity


def configure_socket(connection: socket.socket, timeout: float) -> None:
    """pynetdicom's sockets block for ever on a peer that stalls in the middle of a PDU."""
    connection.settimeout(timeout)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
