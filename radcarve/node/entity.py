"""What the node's two DICOM roles share."""

import socket

from pynetdicom import AE, _config

from radcarve.export.dicom.source import derive_uid
from radcarve.version import __version__

IMPLEMENTATION_CLASS_UID = derive_uid("node")


def application_entity(title: str, timeout: float) -> AE:
    """Our side of an association. From the first call on, pynetdicom tolerates peers' names in the whole process."""
    # By default it aborts on a title padded with NUL, a long or non-ASCII version name, or a UID over 64 characters.
    # None of them does harm: titles are compared through `plain_title`, and the others are only passed on.
    _config.VALIDATORS.update(AE=_accept, UI=_accept)
    _config.CODECS = ("ascii", "latin-1")
    entity = AE(title)
    entity.implementation_class_uid = IMPLEMENTATION_CLASS_UID
    entity.implementation_version_name = f"RADCARVE_{__version__}"[:16]
    entity.maximum_pdu_size = 2**17
    entity.connection_timeout = entity.acse_timeout = entity.dimse_timeout = entity.network_timeout = timeout
    return entity


def plain_title(title: str) -> str:
    """An AE title without its padding. Some devices send a C string, with whatever followed it in their buffer."""
    return title.partition("\0")[0].strip()


def configure_socket(connection: socket.socket, timeout: float) -> None:
    """pynetdicom's sockets block for ever on a peer that stalls in the middle of a PDU."""
    connection.settimeout(timeout)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)


def _accept(_: object) -> tuple[bool, str]:
    return True, ""
