"""Starts the node's parts, says how they are, and stops them."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from socketserver import BaseServer
from typing import Self, TypeVar

from radcarve.errors import ModelError, RadCarveError
from radcarve.node.analysis import Analysis
from radcarve.node.analyst import Analyst
from radcarve.node.config import Listen, Monitoring, NodeConfig
from radcarve.node.delivery import Dispatcher
from radcarve.node.logs import describe
from radcarve.node.monitoring import DestinationHealth, DestinationState, Health, Metrics, MonitoringServer
from radcarve.node.outbox import Outbox
from radcarve.node.receiver import Receiver
from radcarve.node.records import Records
from radcarve.node.shadow import ShadowFolder
from radcarve.node.spool import Spool
from radcarve.node.storage import Storage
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
        self._deliveries: dict[str, Dispatcher] = {}

    def __enter__(self) -> Self:
        config, listen = self._config, self._config.listen
        with ExitStack() as stack:
            self._spool = spool = Spool(config.queue)
            stack.callback(spool.close)
            spool.claim()
            metrics, records = Metrics(spool), Records(config.queue)
            self._studies = studies = Studies(config, spool, records)
            finish_upgrade(spool, studies)
            metrics.registry.register(records)
            self._analysis = Analysis(config, spool, studies, metrics, self._stopping, self._analyst)
            stack.callback(self._analysis.close)
            self._repeat(stack, "analysis", self._analysis.step, _IDLE_SECONDS, problem="analysis-error")
            self._repeat(stack, "purge", spool.purge, _PURGE_SECONDS, problem="purge-error")
            self._repeat(
                stack, "shadow", ShadowFolder(config, spool, studies).tidy, _SHADOW_SECONDS, problem="purge-error"
            )
            self._repeat(stack, "forgetting", spool.forget, _EXPIRY_SECONDS, problem="purge-error")
            self._repeat(stack, "records", records.expire, _EXPIRY_SECONDS, problem="purge-error")
            if not config.shadow:
                self._start_deliveries(stack, metrics)
            self._receiver = _serve(stack, listen, lambda: Receiver(listen, Storage(spool, studies, metrics), metrics))
            _serve(stack, config.monitoring, lambda: MonitoringServer(config.monitoring, metrics.registry, self.health))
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

    def health(self) -> Health:
        """What /health gives."""
        outboxes = {name: Outbox(self._spool, name) for name in (*self._config.routes, *self._missing_destinations())}
        destinations = {
            name: DestinationHealth(state=self._state_of(name), waiting=outbox.count(), set_aside=outbox.count("aside"))
            for name, outbox in outboxes.items()
        }
        by_hand = sum(outbox.count("aside", withdrawals=True) for outbox in outboxes.values())
        # Nothing is sent in shadow mode, or to a destination that the config no longer names.
        stuck = any(outboxes[name].count(withdrawals=True) for name in outboxes.keys() - self._deliveries.keys())
        states = {each.state for each in destinations.values()}
        found = {
            "model-loading": not self._analysis.model_loaded,
            "write-failed": self._receiver.cannot_write,
            "senders-refused": self._receiver.refused_lately,
            "delivery-failing": "failing" in states,
            "destination-missing": "missing" in states,
            "results-set-aside": sum(each.set_aside for each in destinations.values()) > by_hand,
            "withdrawal-needed": by_hand or stuck,
        }
        problems = [*(name for name in found if found[name]), *self._faults.values(), self._spool.shortage()]
        return Health(problems=tuple(dict.fromkeys(filter(None, problems))), destinations=destinations)

    def _state_of(self, destination: str) -> DestinationState:
        if destination in self._deliveries:
            return "failing" if self._deliveries[destination].failing else "ok"
        return "shadow" if self._config.shadow else "missing"

    def _missing_destinations(self) -> list[str]:
        """Those that the queue owes results to, and the config does not name."""
        return sorted(self._spool.destinations() - set(self._config.routes))

    def _start_deliveries(self, stack: ExitStack, metrics: Metrics) -> None:
        self._deliveries = {
            name: Dispatcher(self._config, name, self._spool, self._studies, metrics) for name in self._config.routes
        }
        stack.callback(self._close_deliveries)
        for name, delivery in self._deliveries.items():
            metrics.watch(delivery.outbox, partial(getattr, delivery, "failing"))
            self._repeat(stack, f"delivery to {name}", delivery.step, _IDLE_SECONDS, problem="delivery-error")
        for name in self._missing_destinations():
            outbox = Outbox(self._spool, name)
            metrics.watch(outbox, lambda: True)
            advice = f"name it again, or run `radcarve serve CONFIG --give-up {name}`"
            _log.error("%d results wait for %s, which is not in the config; %s", outbox.count(), name, advice)

    def _close_deliveries(self) -> None:
        until = time.monotonic() + _GRACE_SECONDS
        for delivery in self._deliveries.values():
            delivery.close(until)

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
