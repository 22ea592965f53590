"""What Prometheus sees. Every label is one of our own codes, or the name of a destination or a finding."""

from collections.abc import Callable
from functools import partial
from typing import Literal, get_args

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, Info

from radcarve.node.outbox import Outbox
from radcarve.node.spool import Spool

Refusal = Literal[
    "address", "calling-title", "called-title", "busy", "tls", "not-dicom", "protocol", "service", "transfer-syntax"
]
"""Why a caller is turned away."""
_DELIVERY_RESULTS = ("delivered", "unavailable", "unconfirmed", "refused", "error")


class Metrics:
    """The node's metrics, in a registry of their own."""

    def __init__(self, spool: Spool) -> None:
        self.registry = registry = CollectorRegistry()
        self.stores = Counter("radcarve_stores", "C-STORE requests, by answer", ["result"], registry=registry)
        self.callers_refused = Counter("radcarve_callers_refused", "Callers turned away", ["cause"], registry=registry)
        for cause in get_args(Refusal):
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
        self._waiting, self._oldest, self._failing = (
            Gauge(f"radcarve_destination_{name}", meaning, ["destination"], registry=registry)
            for name, meaning in (
                ("waiting_images", "Images whose results the destination has yet to confirm"),
                ("oldest_seconds", "Age of the oldest image that waits for the destination"),
                ("failing", "1 while the destination is out of reach, or a result waits for a retry"),
            )
        )

    def watch(self, outbox: Outbox, failing: Callable[[], bool]) -> None:
        """Publish a destination's metrics."""
        name = outbox.destination
        self._waiting.labels(name).set_function(outbox.count)
        self._oldest.labels(name).set_function(outbox.longest_wait)
        self._failing.labels(name).set_function(failing)
        for result in _DELIVERY_RESULTS:
            self.deliveries.labels(name, result)
