"""Only an acknowledgement of the message itself counts as delivered."""

import socket
import struct
import threading
import time
from contextlib import ExitStack, suppress
from itertools import repeat

import pytest

from radcarve.net.exchange import Refused, Unavailable, Unconfirmed
from radcarve.net.mllp import addressed
from radcarve.net.sending import connect
from radcarve.net.settings import Mllp
from tests.node.peers import LOOPBACK, PATIENT_NAME, free_port
from tests.node.reporting_systems import Ris
from tests.node.stow import trickle

MESSAGE = (
    "MSH|^~\\&|RADCARVE||||20200101000000||ORU^R01^ORU_R01|OURS|P|2.5.1||||||UNICODE UTF-8\r"
    "PID|1||4711||Müller \\T\\ Söhne^Zoë\r"
    "OBX|1|TX|18782-3^Findings^LN||One\\.br\\two~three \\F\\ 陳||||||P\r"
)
HALF_CLOSE, RESET = "half close", "reset"


def deliver(settings, **changes):
    with connect(to := Mllp(**settings | changes), "RADCARVE", []) as send:
        send(addressed(to, MESSAGE.encode()))


def ack(code, control_id="OURS", rest="", header="MSH|^~\\&|RIS||||20200101||ACK^R01^ACK|1|P|2.5.1"):
    return f"\x0b{header}\rMSA|{code}|{control_id}{rest}\r\x1c\r".encode("latin-1")


@pytest.fixture
def receiver():
    """Starts a receiver that answers one message with the pieces it is given, and leaves the connection open."""
    with socket.create_server((LOOPBACK, free_port())) as server, ExitStack() as stack:

        def answer(pieces, received):
            with suppress(OSError):
                connection = stack.enter_context(server.accept()[0])
                while not received.endswith(b"\x1c\r") and (piece := connection.recv(2**16)):
                    received += piece
                for piece in pieces:
                    if piece == HALF_CLOSE:
                        connection.shutdown(socket.SHUT_WR)
                    elif piece == RESET:
                        connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
                        connection.close()
                    else:
                        connection.sendall(piece)
                        time.sleep(0.002)

        def serve(pieces, received=None):
            arguments = (pieces, bytearray() if received is None else received)
            threading.Thread(target=answer, args=arguments, daemon=True).start()
            return {"protocol": "mllp", "host": LOOPBACK, "port": server.getsockname()[1]}

        yield serve


def error(code, location=""):
    return f"|{PATIENT_NAME}\rERR||{location}|{code}^{PATIENT_NAME}^HL70357|E||||{PATIENT_NAME}"


ANSWERS = {
    "accepted": ([ack("AA")], None, None),
    "committed": ([ack("CA")], None, None),
    "a byte at a time": ([bytes([byte]) for byte in ack("AA")], None, None),
    "line feeds": ([b"\r\n" + ack("AA").replace(b"\r", b"\r\n")], None, None),
    "other delimiters": ([ack("AA").replace(b"|", b"#")], None, None),
    "latin-1 text": ([ack("AA", rest="|Empfangen für Müller")], None, None),
    "no control id": ([ack("AA", "")], None, None),
    "after one for another message": ([ack("AE", "THEIRS") + ack("AA")], None, None),
    "after a transport acknowledgement": ([b"\x0b\x06\x1c\r", ack("AA")], None, None),
    "then half closed": ([ack("AA"), HALF_CLOSE], None, None),
    "it has the message already": ([ack("AR", rest=error(205, "MSH^1^10"))], None, None),
    "the same in version 2.3": ([ack("AE", rest="\rERR|MSH^1^10^205&Duplicate&HL70357")], None, None),
    "it has the order already": ([ack("AE", rest=error(205, "OBR^1^3"))], Refused, r"205 \(duplicate key"),
    "error": ([ack("AE", rest=error(204))], Refused, r"AE \(application error\), error 204 \(unknown key"),
    "a code of its own": ([ack("AE", rest=error(4711))], Refused, r"AE \(application error\)$"),
    "rejected": ([ack("AR", rest="||||203")], Refused, r"AR .* \(unsupported version id"),
    "rejected unread": ([ack("AR", "")], Refused, "AR"),
    "not committed": ([ack("CE")], Refused, "CE"),
    "commit rejected": ([ack("CR")], Refused, "CR"),
    "for another message": ([ack("AA", "THEIRS"), HALF_CLOSE], Unconfirmed, "acknowledgement of another message"),
    "an echo": ([f"\x0b{MESSAGE}\x1c\r".encode(), HALF_CLOSE], Unconfirmed, "no acknowledgement"),
    "an unknown code": ([ack("OK"), HALF_CLOSE], Unconfirmed, "no acknowledgement"),
    "scraps": ([b"\x0bMSH\x1c\r\x0b\x1c\r\x0bMSH|\x1c\r\x0bOK\x1c\r", HALF_CLOSE], Unconfirmed, "no acknowledgement"),
    "cut short": ([ack("AA")[:-3], HALF_CLOSE], Unconfirmed, "closed the connection without acknowledging"),
    "half closed": ([HALF_CLOSE], Unconfirmed, "closed the connection without acknowledging"),
    "reset": ([RESET], Unconfirmed, "ConnectionResetError"),
    "a web server": ([b"HTTP/1.1 400 Bad Request\r\n\r\n", HALF_CLOSE], Unconfirmed, "is it an MLLP port"),
    "endless": (repeat(b"x" * 2**16), Unconfirmed, "too long"),
}


@pytest.mark.parametrize("name", ANSWERS)
def test_answers(receiver, name):
    pieces, failure, cause = ANSWERS[name]
    received = bytearray()
    with pytest.raises(failure, match=cause) if failure else ExitStack() as caught:
        deliver(receiver(pieces, received))
    assert received == f"\x0b{MESSAGE}\x1c\r".encode()
    assert not failure or (caught.type is failure and "Synthetic" not in str(caught.value))


@pytest.mark.parametrize("pieces", [[], trickle(b"\x0bMSH|"), [ack("AA", "THEIRS")]], ids=["silent", "slow", "stray"])
def test_a_receiver_that_never_acknowledges_meets_the_deadline(receiver, pieces):
    with pytest.raises(Unconfirmed, match=r"no whole answer came within 0\.3 s"):
        deliver(receiver(pieces), timeout_seconds=0.3)


def test_the_header_is_addressed_as_configured_over_mutual_tls(mutual_tls):
    context, tls = mutual_tls
    ris = Ris(context)
    with pytest.raises(Unavailable, match=f"cannot connect to 127.0.0.1 port {ris.port}"):
        deliver(ris.settings, tls=tls)
    ris.start()
    try:
        for wrong in ({"tls": {"certificate": tls["certificate"]}}, {"tls": tls, "host": "localhost"}):
            with pytest.raises(Unavailable, match="TLS handshake failed"):
                deliver(ris.settings, **wrong)
        for wrong in ({}, {"tls": {"ca": tls["ca"]}}):
            with pytest.raises(Unavailable):
                deliver(ris.settings, **wrong)
        deliver(ris.settings, tls=tls, receiving_application="RIS", sending_facility="X^1.2^ISO", processing_id="T")
    finally:
        ris.stop()
    [message] = ris.received
    assert message.msh.to_er7().startswith("MSH|^~\\&|RADCARVE|X^1.2^ISO|RIS||20200101000000||ORU^R01^ORU_R01|OURS|T|")
