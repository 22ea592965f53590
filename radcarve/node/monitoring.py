"""`/health` and `/metrics` over HTTP."""

import json
import socket
from collections.abc import Callable
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Literal

from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest

from radcarve.node.config import Monitoring
from radcarve.util.record import Record

DestinationState = Literal["ok", "failing", "missing", "shadow"]


class DestinationHealth(Record):
    """One destination, as /health shows it."""

    state: DestinationState
    waiting: int
    """Images whose results it has yet to confirm."""


class Health(Record):
    """The answer at /health."""

    problems: tuple[str, ...]
    destinations: dict[str, DestinationHealth]


class MonitoringServer(ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True

    def __init__(self, settings: Monitoring, registry: CollectorRegistry, health: Callable[[], Health]) -> None:
        self.address_family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
        self.registry, self.health = registry, health
        super().__init__((settings.host, settings.port), _Handler)


class _Handler(BaseHTTPRequestHandler):
    server: MonitoringServer
    timeout = 30

    def do_GET(self) -> None:
        path = self.path.partition("?")[0]
        if path == "/metrics":
            self._answer(HTTPStatus.OK, CONTENT_TYPE_LATEST, generate_latest(self.server.registry))
        elif path == "/health":
            health = self.server.health()
            body = json.dumps({"schema_version": 1, "healthy": not health.problems, **health.model_dump()})
            status = HTTPStatus.SERVICE_UNAVAILABLE if health.problems else HTTPStatus.OK
            self._answer(status, "application/json", f"{body}\n".encode())
        else:
            self._answer(HTTPStatus.NOT_FOUND, "text/plain", b"Try /health or /metrics.\n")

    do_HEAD = do_GET

    def log_message(self, format: str, *args: object) -> None:
        """Probes would drown the log."""

    def _answer(self, status: HTTPStatus, media_type: str, body: bytes) -> None:
        self.send_response(status)
        self.send_header("Content-Type", media_type)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)
