"""`/health` and `/metrics` over HTTP. Every label is one of our own codes, or names a destination or a finding."""

import json
import socket
from collections.abc import Callable
from functools import partial
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any, Literal, get_args

from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Counter, Gauge, Histogram, Info, generate_latest

from radcarve.node.config import Monitoring
from radcarve.node.outbox import Outbox
from radcarve.node.spool import Spool

TurnedAway = Literal[
    "address", "calling-title", "called-title", "busy", "tls", "not-dicom", "protocol", "service", "transfer-syntax"
]
"""Why a caller is turned away."""
_SECONDS = (0.5, 1, 2, 5, 10, 30, 60, 300)
_DELIVERY_RESULTS = ("delivered", "withdrawn", "expired", "set-aside", "unavailable", "unconfirmed", "refused", "error")


class Metrics:
    """The node's metrics, in a registry of their own."""

    def __init__(self, spool: Spool) -> None:
        self.registry, self._outbox = CollectorRegistry(), Outbox(spool)
        ours: dict[str, Any] = {"namespace": "radcarve", "registry": self.registry}
        self.stores = Counter("stores", "C-STORE requests, by answer", ["result"], **ours)
        self.callers_refused = Counter("callers_refused", "Callers turned away", ["cause"], **ours)
        for cause in get_args(TurnedAway):
            self.callers_refused.labels(cause)
        self.probes = Counter("probes", "Connections that ended without a word", **ours)
        self.images = Counter("images", "Images settled, by outcome", ["outcome", "reason"], **ours)
        self.crashes = Counter("analysis_crashes", "Analyses that died or hung", **ours)
        self.deliveries = Counter("deliveries", "Tries to deliver an image", ["destination", "result"], **ours)
        self.model = Info("model", "The model in use", **ours)
        self.seconds = Histogram("analysis_seconds", "Time to analyse an image", buckets=_SECONDS, **ours)
        queued = Gauge("queue_images", "Images waiting", ["step"], **ours)
        queued.labels("analysis").set_function(partial(spool.count, "received"))
        queued.labels("delivery").set_function(partial(spool.count, "ready"))
        Gauge("queue_oldest_seconds", "Age of the oldest waiting image", **ours).set_function(spool.longest_wait)
        Gauge("disk_free_bytes", "Free space for the queue", **ours).set_function(spool.free_bytes)
        gauge: Callable[[str, str], Gauge] = partial(Gauge, subsystem="destination", labelnames=["destination"], **ours)
        self._waiting = gauge("waiting_images", "Images or studies whose results the destination has yet to confirm")
        self._aside = gauge("set_aside", "Results and withdrawals that wait for the operator")
        self._oldest = gauge("oldest_seconds", "Age of the oldest image that waits for the destination")
        self._failing = gauge("failing", "1 while the destination is out of reach, or a result waits for a retry")

    def watch(self, destination: str, is_failing: Callable[[], bool]) -> None:
        """Publish a destination's metrics."""
        self._waiting.labels(destination).set_function(partial(self._outbox.count, destination))
        self._aside.labels(destination).set_function(partial(self._outbox.count, destination, "aside"))
        self._oldest.labels(destination).set_function(partial(self._outbox.longest_wait, destination))
        self._failing.labels(destination).set_function(is_failing)
        for result in _DELIVERY_RESULTS:
            self.deliveries.labels(destination, result)


class MonitoringServer(ThreadingTCPServer):
    """The HTTP server for a load balancer's checks and for Prometheus."""

    allow_reuse_address = daemon_threads = True

    def __init__(self, settings: Monitoring, metrics: Metrics, health: Callable[[], dict[str, Any]]) -> None:
        self.address_family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
        self.registry, self.health = metrics.registry, health
        super().__init__((settings.host, settings.port), _Handler)


class _Handler(BaseHTTPRequestHandler):
    server: MonitoringServer
    timeout = 30

    def do_GET(self) -> None:
        path = self.path.partition("?")[0]
        status, media_type, body = 404, "text/plain", b"Try /health or /metrics.\n"
        if path == "/metrics":
            status, media_type, body = 200, CONTENT_TYPE_LATEST, generate_latest(self.server.registry)
        elif path == "/health":
            health = self.server.health()
            status = 200 if health["healthy"] else 503
            media_type, body = "application/json", f"{json.dumps(health)}\n".encode()
        self.send_response(status)
        self.send_header("Content-Type", media_type)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, format: str, *args: object) -> None:
        """Probes would drown the log."""
