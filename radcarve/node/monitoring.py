"""`/health` and `/metrics` over HTTP. Every label is one of our own codes, or names a destination or a finding."""

import json
import socket
from collections.abc import Callable
from functools import partial
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Literal, get_args

from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Counter, Gauge, Histogram, Info, generate_latest

from radcarve.node.config import Monitoring
from radcarve.node.outbox import Outbox
from radcarve.node.spool import Spool
from radcarve.util.record import Record

DestinationState = Literal["ok", "failing", "missing", "shadow"]
TurnedAway = Literal[
    "address", "calling-title", "called-title", "busy", "tls", "not-dicom", "protocol", "service", "transfer-syntax"
]
"""Why a caller is turned away."""
_DELIVERY_RESULTS = ("delivered", "withdrawn", "expired", "set-aside", "unavailable", "unconfirmed", "refused", "error")


class Metrics:
    """The node's metrics, in a registry of their own."""

    def __init__(self, spool: Spool) -> None:
        self.registry = registry = CollectorRegistry()
        self.stores = Counter("radcarve_stores", "C-STORE requests, by answer", ["result"], registry=registry)
        self.callers_refused = Counter("radcarve_callers_refused", "Callers turned away", ["cause"], registry=registry)
        for cause in get_args(TurnedAway):
            self.callers_refused.labels(cause)
        self.probes = Counter("radcarve_probes", "Connections that ended without a word", registry=registry)
        self.images = Counter("radcarve_images", "Images settled, by outcome", ["outcome", "reason"], registry=registry)
        self.crashes = Counter("radcarve_analysis_crashes", "Analyses that died or hung", registry=registry)
        self.deliveries = Counter(
            "radcarve_deliveries", "Tries to deliver an image", ["destination", "result"], registry=registry
        )
        self.model = Info("radcarve_model", "The model in use", registry=registry)
        self.seconds = Histogram(
            "radcarve_analysis_seconds",
            "Time to analyse an image",
            buckets=(0.5, 1, 2, 5, 10, 30, 60, 300),
            registry=registry,
        )
        queued = Gauge("radcarve_queue_images", "Images waiting", ["step"], registry=registry)
        queued.labels("analysis").set_function(partial(spool.count, "received"))
        queued.labels("delivery").set_function(partial(spool.count, "ready"))
        wait = Gauge("radcarve_queue_oldest_seconds", "Age of the oldest waiting image", registry=registry)
        wait.set_function(spool.longest_wait)
        free = Gauge("radcarve_disk_free_bytes", "Free space for the queue", registry=registry)
        free.set_function(spool.free_bytes)
        self._waiting, self._aside, self._oldest, self._failing = (
            Gauge(f"radcarve_destination_{name}", meaning, ["destination"], registry=registry)
            for name, meaning in (
                ("waiting_images", "Images or studies whose results the destination has yet to confirm"),
                ("set_aside", "Results and withdrawals that wait for the operator"),
                ("oldest_seconds", "Age of the oldest image that waits for the destination"),
                ("failing", "1 while the destination is out of reach, or a result waits for a retry"),
            )
        )

    def watch(self, outbox: Outbox, failing: Callable[[], bool]) -> None:
        """Publish a destination's metrics."""
        name = outbox.destination
        self._waiting.labels(name).set_function(outbox.count)
        self._aside.labels(name).set_function(partial(outbox.count, "aside"))
        self._oldest.labels(name).set_function(outbox.longest_wait)
        self._failing.labels(name).set_function(failing)
        for result in _DELIVERY_RESULTS:
            self.deliveries.labels(name, result)


class DestinationHealth(Record):
    """One destination, as /health shows it."""

    state: DestinationState
    waiting: int
    """Images, or for a RIS or a FHIR server studies, whose results it has yet to confirm."""
    set_aside: int
    """How many results and withdrawals wait for the operator."""


class Health(Record):
    """The answer at /health."""

    problems: tuple[str, ...]
    destinations: dict[str, DestinationHealth]


class MonitoringServer(ThreadingTCPServer):
    """The HTTP server for a load balancer's checks and for Prometheus."""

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
