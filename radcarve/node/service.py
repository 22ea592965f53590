"""Starts the node's parts, says how they are, and stops them."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from socketserver import BaseServer
from typing import Any, Self, TypeVar

from radcarve.errors import ModelError, RadCarveError
from radcarve.node.analysis import Analysis
from radcarve.node.analyst import Analyst
from radcarve.node.config import Listen, Monitoring, NodeConfig
from radcarve.node.delivery import Dispatcher
from radcarve.node.logs import describe
from radcarve.node.monitoring import Metrics, MonitoringServer
from radcarve.node.outbox import Outbox
from radcarve.node.receiver import Receiver, Storage
from radcarve.node.records import Records
from radcarve.node.shadow import ShadowFolder
from radcarve.node.spool import Spool
from radcarve.node.studies import Studies
from radcarve.node.upgrade import finish_upgrade

Server = TypeVar("Server", bound=BaseServer)

_IDLE_SECONDS = 0.2
_PURGE_SECONDS = 2
_SHADOW_SECONDS = 5
_EXPIRY_SECONDS = 600
_FAULT_SECONDS = 5
_GRACE_SECONDS = 10
_log = logging.getLogger(__name__)


class Node:
    """A context manager. It receives from the start, while the model is still loading."""

    def __init__(self, config: NodeConfig, analyst: type[Analyst] = Analyst) -> None:
        self._config, self._analyst = config, analyst
        self._stopping = threading.Event()
        self._faults: dict[str, str | None] = {}
        self._fatal: ModelError | None = None
        self._dispatchers: dict[str, Dispatcher] = {}

    def __enter__(self) -> Self:
        config, listen = self._config, self._config.listen
        with ExitStack() as stack:
            self._spool = spool = Spool(config.queue)
            stack.callback(spool.close)
            spool.claim()
            metrics, records, self._outbox = Metrics(spool), Records(config.queue), Outbox(spool)
            metrics.registry.register(records)
            finish_upgrade(spool, studies := Studies(config, spool, records))
            self._analysis = Analysis(config, spool, studies, metrics, self._stopping, self._analyst)
            stack.callback(self._analysis.close)
            self._repeat(stack, "analysis", self._analysis.step, _IDLE_SECONDS, "analysis-error")
            self._repeat(stack, "purge", spool.purge, _PURGE_SECONDS, "purge-error")
            self._repeat(stack, "shadow", ShadowFolder(config, spool, studies).tidy, _SHADOW_SECONDS, "purge-error")
            self._repeat(stack, "forgetting", spool.forget, _EXPIRY_SECONDS, "purge-error")
            self._repeat(stack, "records", records.expire, _EXPIRY_SECONDS, "purge-error")
            if not config.shadow:
                self._start_deliveries(stack, studies, metrics)
            self._storage = Storage(spool, studies, metrics)
            self._receiver = _serve(stack, listen, lambda: Receiver(listen, self._storage, metrics))
            _serve(stack, config.monitoring, lambda: MonitoringServer(config.monitoring, metrics, self.health))
            self._stack = stack.pop_all()
        where = f"{listen.host} port {listen.port}{', in shadow mode' if config.shadow else ''}"
        _log.info("listening as %s on %s; %d queued", listen.ae_title, where, self._queued())
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        queued = self._queued()
        self._stack.close()
        _log.info("stopped; %d queued for the next start", queued)

    def watch(self, seconds: float) -> None:
        """Wait, and raise the error if there is one that the node cannot go on from."""
        if self._stopping.wait(seconds) and self._fatal:
            raise self._fatal

    def health(self) -> dict[str, Any]:
        """The answer at /health."""
        count, states = self._outbox.count, self._states()
        by_hand = sum(count(name, "aside", "withdrawal") for name in states)
        # Nothing is sent in shadow mode, or to a destination that the config no longer names.
        stuck = any(count(name, "waiting", "withdrawal") for name in states.keys() - self._dispatchers.keys())
        found = {
            "model-loading": not self._analysis.model_loaded,
            "write-failed": self._storage.cannot_write,
            "senders-refused": self._receiver.refused_lately,
            "delivery-failing": "failing" in states.values(),
            "destination-missing": "missing" in states.values(),
            "results-set-aside": any(count(name, "aside", "NOT withdrawal") for name in states),
            "withdrawal-needed": by_hand or stuck,
        }
        named = [*filter(found.get, found), *self._faults.values(), self._spool.shortage()]
        problems = list(dict.fromkeys(filter(None, named)))
        destinations = {n: {"state": states[n], "waiting": count(n), "set_aside": count(n, "aside")} for n in states}
        return {"schema_version": 1, "healthy": not problems, "problems": problems, "destinations": destinations}

    def _states(self) -> dict[str, str]:
        """Of each destination that the config names, or that the queue owes results to."""
        names = (*self._config.routes, *sorted(self._outbox.destinations()))
        served = {name: "failing" if each.is_failing() else "ok" for name, each in self._dispatchers.items()}
        return dict.fromkeys(names, "shadow" if self._config.shadow else "missing") | served

    def _queued(self) -> int:
        return self._spool.count("received") + self._spool.count("ready")

    def _start_deliveries(self, stack: ExitStack, studies: Studies, metrics: Metrics) -> None:
        stack.callback(self._close_deliveries)
        for name in self._config.routes:
            self._dispatchers[name] = dispatcher = Dispatcher(self._config, name, self._spool, studies, metrics)
            metrics.watch(name, dispatcher.is_failing)
            self._repeat(stack, f"delivery to {name}", dispatcher.step, _IDLE_SECONDS, "delivery-error")
        for name in sorted(self._outbox.destinations() - self._dispatchers.keys()):
            metrics.watch(name, lambda: True)
            advice = f"name it again, or run `radcarve serve CONFIG --give-up {name}`"
            _log.error("%d results wait for %s, which is not in the config; %s", self._outbox.count(name), name, advice)

    def _close_deliveries(self) -> None:
        until = time.monotonic() + _GRACE_SECONDS
        for dispatcher in self._dispatchers.values():
            dispatcher.close(until)

    def _repeat(self, stack: ExitStack, name: str, step: Callable[[], bool | None], idle: float, problem: str) -> None:
        """Run `step` in a thread until the node stops, pausing whenever it finds nothing to do.

        Health has `problem` for as long as the step raises.
        """

        def loop() -> None:
            while not self._stopping.is_set():
                try:
                    pause, self._faults[name] = 0 if step() else idle, None
                except ModelError as error:
                    self._fatal = error
                    self._stopping.set()
                    return
                except Exception as error:
                    pause, self._faults[name] = _FAULT_SECONDS, problem
                    _log.error("%s will be tried again after %s", name, describe(error))
                self._stopping.wait(pause)

        self._faults[name] = None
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
