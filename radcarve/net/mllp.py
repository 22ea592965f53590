"""Sending an HL7 version 2 message over MLLP, and reading its acknowledgement (HL7 2.5.1, 2.9 and appendix C.4).

python-hl7 parses the messages. Its blocking client is not used: that has no TLS and no timeout, and takes the first
packet for the whole answer. Each message has a connection of its own, so no late answer is taken for the next one's.
"""

import re
import socket
from collections.abc import Iterator

import hl7
from hl7.client import CR, EB, SB

from radcarve.net.exchange import Refused, Unconfirmed, exchange
from radcarve.net.settings import Mllp

_HEADER_FIELDS = {
    "sending_application": 3,
    "sending_facility": 4,
    "receiving_application": 5,
    "receiving_facility": 6,
    "processing_id": 11,
}
# Tables 0008 and 0357.
_ACCEPTED = ("AA", "CA")
_NOT_ACCEPTED = {"AE": "application error", "AR": "application reject", "CE": "commit error", "CR": "commit reject"}
_ERRORS = {
    "100": "segment sequence error",
    "101": "required field missing",
    "102": "data type error",
    "103": "table value not found",
    "200": "unsupported message type",
    "201": "unsupported event code",
    "202": "unsupported processing id",
    "203": "unsupported version id",
    "204": "unknown key identifier",
    "205": "duplicate key identifier",
    "206": "application record locked",
    "207": "application internal error",
}
_DUPLICATE_KEY = "205"
_MAX_ANSWER_BYTES = 2**20


def addressed(destination: Mllp, content: bytes) -> bytes:
    """The message with the header fields that the destination's settings give."""
    message = hl7.parse(content)
    for setting, field in _HEADER_FIELDS.items():
        if value := getattr(destination, setting):
            message[f"MSH.F{field}"] = value
    return str(message).encode()


def send(to: Mllp, content: bytes) -> None:
    """Return once the receiver has accepted the message."""
    control_id, stray = hl7.parse(content)["MSH.F10"], None
    try:
        with exchange(to.host, to.port, to.tls, to.timeout_seconds) as connection:
            connection.sendall(SB + content + EB + CR)
            for block in _blocks(connection):
                if not (stray := _check_answer(block, control_id)):
                    return
            doubt = "" if stray or to.tls else "; is it an MLLP port, and does it expect TLS?"
            raise Unconfirmed(f"it closed the connection without acknowledging{doubt}")
    except Unconfirmed as error:
        raise Unconfirmed(f"it sent {stray}, and then {error}" if stray else str(error)) from None


def _blocks(connection: socket.socket) -> Iterator[bytes]:
    """The content of each whole block, until the peer stops sending. What lies between blocks is passed over."""
    pending, received = b"", 0
    while piece := connection.recv(2**16):
        if (received := received + len(piece)) > _MAX_ANSWER_BYTES:
            raise Unconfirmed("the answer is too long")
        *whole, pending = (pending + piece).split(EB)
        yield from (block.rpartition(SB)[2] for block in whole)


def _check_answer(block: bytes, control_id: str) -> str | None:
    """None if the block accepts the message, or what it is if it does not answer it. Raises Refused otherwise."""
    # All that is read of it is ASCII, whatever its character set. Some receivers end their segments with LF.
    text = re.sub(r"[\r\n]+", "\r", block.decode("ascii", "ignore"))

    def field(key: str) -> str:
        try:
            return str(hl7.parse(text)[key]).strip()
        except (hl7.ParseException, AssertionError, LookupError):
            return ""

    if (code := field("MSA.F1").upper()) not in (*_ACCEPTED, *_NOT_ACCEPTED):
        return "an answer that is no acknowledgement"
    if field("MSA.F2") not in (control_id, ""):  # One that could not read the message cannot name it.
        return "an acknowledgement of another message"
    # Where version 2.5 puts each, and where earlier versions do.
    error = next((each for each in map(field, ("ERR.F3", "ERR.F1.R1.C4", "MSA.F6")) if each in _ERRORS), None)
    # A duplicate key in the header is our control id. One elsewhere may be the order's, with this message lost.
    if code in _ACCEPTED or (error == _DUPLICATE_KEY and (field("ERR.F2") or field("ERR.F1")) == "MSH"):
        return None
    raise Refused(f"{code} ({_NOT_ACCEPTED[code]})" + (f", error {error} ({_ERRORS[error]})" if error else ""))
