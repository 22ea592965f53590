"""Starts the node's parts, says how they are, and stops them."""

import logging
import threading
from collections.abc import Callable
from contextlib import ExitStack
from socketserver import BaseServer
from typing import Self, TypeVar

from monai_app.node.analysis import Analysis
from monai_app.node.analyst import Analyst
from monai_app.node.config import Listen, Monitoring, NodeConfig
from monai_app.node.delivery import Delivery
from monai_app.node.logs import describe
from monai_app.node.metrics import Metrics
from monai_app.node.monitoring import MonitoringServer
from monai_app.node.receiver import Receiver
from monai_app.node.spool import Spool
from monai_app.node.worker import Stopping
from radcarve.errors import ModelError, RadCarveError

Server = TypeVar("Server", bound=BaseServer)

_IDLE_SECONDS = 0.2
_PURGE_SECONDS = 2
_FAULT_SECONDS = 5
_GRACE_SECONDS = 10
_log = logging.getLogger(__name__)


class Node:
    """A context manager. It receives from the start, while the model is still loading."""

    def __init__(self, config: NodeConfig, analyst: type[Analyst] = Analyst) -> None:
        self._config, self._analyst = config, analyst
        self._stopping = threading.Event()
        self._faults: dict[str, bool] = {}
        self._fatal: ModelError | None = None
        self._delivery: Delivery | None = None

    def __enter__(self) -> Self:
        config, listen = self._config, self._config.listen
        with ExitStack() as stack:
            self._spool = spool = Spool(config.queue)
            stack.callback(spool.close)
            metrics = Metrics(spool)
            self._analysis = Analysis(config, spool, metrics, self._stopping, self._analyst)
            stack.callback(self._analysis.close)
            self._repeat(stack, "analysis", self._analysis.step, _IDLE_SECONDS)
            self._repeat(stack, "purge", spool.purge, _PURGE_SECONDS)
            if config.destination and not config.shadow:
                self._delivery = Delivery(config, config.destination, spool, metrics)
                stack.callback(self._delivery.close, _GRACE_SECONDS)
                self._repeat(stack, "delivery", self._delivery.step, _IDLE_SECONDS)
            self._receiver = _serve(stack, listen, lambda: Receiver(listen, spool, metrics))
            _serve(
                stack, config.monitoring, lambda: MonitoringServer(config.monitoring, metrics.registry, self.problems)
            )
            self._stack = stack.pop_all()
        mode = ", in shadow mode" if config.shadow else ""
        waiting = spool.count("received") + spool.count("ready")
        _log.info(
            "listening as %s on %s port %d%s; %d queued", listen.ae_title, listen.host, listen.port, mode, waiting
        )
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        waiting = self._spool.count("received") + self._spool.count("ready")
        self._stack.close()
        _log.info("stopped; %d queued for the next start", waiting)

    def watch(self, seconds: float) -> None:
        """Wait, and raise the error if there is one that the node cannot go on from."""
        if self._stopping.wait(seconds) and self._fatal:
            raise self._fatal

    def problems(self) -> list[str]:
        """The codes that /health gives."""
        found = {
            "model-loading": not self._analysis.model_loaded,
            "write-failed": self._receiver.cannot_write,
            "senders-refused": self._receiver.refused_lately,
            "delivery-failing": self._delivery is not None and self._delivery.failing,
            **{f"{name}-error": failed for name, failed in self._faults.items()},
        }
        shortage = self._spool.shortage()
        return [name for name, present in found.items() if present] + ([shortage] if shortage else [])

    def _repeat(self, stack: ExitStack, name: str, step: Callable[[], bool | None], idle: float) -> None:
        """Run `step` in a thread until the node stops, pausing whenever it finds nothing to do."""

        def loop() -> None:
            while not self._stopping.is_set():
                try:
                    pause, self._faults[name] = 0 if step() else idle, False
                except Stopping:
                    return
                except ModelError as error:
                    self._fatal = error
                    self._stopping.set()
                    return
                except Exception as error:
                    pause, self._faults[name] = _FAULT_SECONDS, True
                    _log.error("%s will be tried again after %s", name, describe(error))
                self._stopping.wait(pause)

        self._faults[name] = False
        thread = threading.Thread(target=loop, name=name, daemon=True)
        thread.start()
        stack.callback(thread.join, _GRACE_SECONDS)
        stack.callback(self._stopping.set)


def _serve(stack: ExitStack, address: Listen | Monitoring, make: Callable[[], Server]) -> Server:
    try:
        server = make()
    except OSError as error:
        raise RadCarveError(f"cannot listen on {address.host} port {address.port}: {error.strerror}") from None
    threading.Thread(target=server.serve_forever, args=(_IDLE_SECONDS,), daemon=True).start()
    stack.callback(server.server_close)
    stack.callback(server.shutdown)
    return server
