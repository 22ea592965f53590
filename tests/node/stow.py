"""A STOW-RS server on loopback that answers as it is told to, for the node's tests and benchmark."""

import email
import io
import json
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from pydicom import Dataset, dcmread

from tests.node.peers import LOOPBACK, ThreadedPeer, free_port

JSON = {"Content-Type": "application/dicom+json"}


def listing(instance, sequence="ReferencedSOPSequence", **item):
    answer, entry = Dataset(), Dataset()
    entry.update({"ReferencedSOPInstanceUID": instance, **item})
    setattr(answer, sequence, [entry])
    return json.dumps(answer.to_json_dict())


def response(status, headers, body):
    lines = [f"{name}: {value}\r\n" for name, value in {"Content-Length": len(body.encode()), **headers}.items()]
    return f"HTTP/1.1 {status} Status\r\nConnection: close\r\n{''.join(lines)}\r\n{body}".encode()


def stored(dataset):
    """As ASP.NET servers say it, with a charset."""
    headers = {"Content-Type": "application/dicom+json; charset=utf-8"}
    yield response(200, headers, listing(dataset.SOPInstanceUID))


def trickle(start):
    """An answer that never ends, and never pauses for long."""
    yield start
    while True:
        time.sleep(0.05)
        yield b" "


class StowServer(ThreadedPeer):
    """`answer` takes each object and gives the pieces of the response. `seen` has each request's headers and time."""

    def __init__(self, answer=stored, tls=None):
        self.port, self.answer, self.seen, self._tls, self._server = free_port(), answer, [], tls, None
        self.settings = {"protocol": "stow-rs", "url": f"http{'s' if tls else ''}://{LOOPBACK}:{self.port}"}

    def read(self, headers, body):
        [part] = email.message_from_bytes(
            f"Content-Type: {headers['Content-Type']}\r\n\r\n".encode() + body
        ).get_payload()
        return dcmread(io.BytesIO(part.get_payload(decode=True)))

    def start(self):
        server = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                server.seen.append((self.headers, time.monotonic()))
                length = int(self.headers["Content-Length"])
                if len(body := self.rfile.read(length)) < length:
                    return
                with suppress(OSError):
                    for piece in server.answer(server.read(self.headers, body)):
                        self.wfile.write(piece)

        return self.serve(ThreadingHTTPServer((LOOPBACK, self.port), Handler))
