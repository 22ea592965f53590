"""When each delivery to one destination is tried, and when it is set aside for the operator."""

import logging
import math
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor, wait

from radcarve.net.exchange import Refused, Unavailable, Unconfirmed
from radcarve.node.config import NodeConfig
from radcarve.node.logs import describe
from radcarve.node.monitoring import Metrics
from radcarve.node.outbox import Delivery, Outbox
from radcarve.node.senders import Sender
from radcarve.node.spool import Spool
from radcarve.node.studies import Studies

OVERTAKE_SECONDS = 2
_log = logging.getLogger(__name__)


class Dispatcher:
    """No result waits for one that the destination chokes on.

    A delivery that fails backs off by itself, and those that have failed least go first. They are sent one after
    another, but one that is taking long is overtaken on another connection. Only a destination that cannot be reached,
    or that asks for it, pauses them all. Each destination has a Dispatcher, which shares nothing with the others.
    """

    def __init__(self, config: NodeConfig, name: str, spool: Spool, studies: Studies, metrics: Metrics) -> None:
        self._config, self._name, self._metrics, self._clock = config, name, metrics, spool.database.clock
        self.outbox = Outbox(spool, name)
        self._sender = Sender(config, self.outbox, spool, studies, metrics)
        self._max_connections = config.routes[name].max_connections or config.delivery.max_connections
        self._pool = ThreadPoolExecutor(self._max_connections, f"delivery to {name}")
        self._running: dict[Future[None], Delivery] = {}
        self._lock, self._outages = threading.Lock(), 0
        self._paused_until = self._next_retry = -math.inf

    @property
    def failing(self) -> bool:
        """Whether something waits while the destination is out of reach, or waits for a retry."""
        return self.outbox.count(failed=self._outages == 0) > 0

    def step(self) -> bool:
        """Start one delivery, and wait a little for it. False when none can start now."""
        for finished in [future for future in self._running if future.done()]:
            del self._running[finished]
            finished.result()
        running, now = self._running.values(), self._clock.steady()
        self._sender.expire()
        if now < self._paused_until or len(running) >= self._max_connections:
            return False
        # A retry overtakes only one that has failed more often, so results that hang cannot take every connection.
        attempts_below = min((each.attempts for each in running if each.attempts), default=math.inf)
        delivery = self.outbox.next(running, attempts_below if now >= self._next_retry else 1)
        if delivery is None:
            return False
        future = self._pool.submit(self._deliver, delivery)
        self._running[future] = delivery
        wait([future], OVERTAKE_SECONDS)
        return True

    def close(self, until: float) -> None:
        """Give those in hand until this monotonic time to finish. The next start repeats one that does not."""
        wait(self._running, max(until - time.monotonic(), 0))
        self._pool.shutdown(wait=False)

    def _deliver(self, delivery: Delivery) -> None:
        earlier_outages = self._outages
        try:
            if not self._sender.send(delivery):
                return
        except Unconfirmed as error:
            self._defer(delivery, "unconfirmed", f"{self._name} did not confirm a result: {error}", error.retry_after)
        except Unavailable as error:
            self._pause(delivery, f"{self._name} is unavailable: {error}", earlier_outages + 1)
            return
        except Refused as error:
            self._defer(delivery, "refused", f"{self._name} refused a result: {error}")
        except Exception as error:
            self._defer(delivery, "error", f"delivery to {self._name} met {describe(error)}")
        self._outages = 0

    def _defer(self, delivery: Delivery, result: str, cause: str, retry_after: float = 0) -> None:
        """Only a refusal counts towards setting it aside, since a destination that is ill confirms nothing."""
        refusals = delivery.refusals + (result != "unconfirmed")
        if refusals >= self._config.delivery.max_refusals:
            self._metrics.deliveries.labels(self._name, result).inc()
            self._sender.set_aside(delivery, f"it failed {refusals} times; the last time, {cause.splitlines()[0]}")
            return
        delay = max(self._config.retry.delay(delivery.attempts + 1), retry_after)
        self._note_failure(delivery, result, cause, delay)
        with self._lock:
            self._paused_until = max(self._paused_until, self._clock.steady() + retry_after)
            if delivery.attempts:
                # A destination that fails on everything is not to be hammered with the whole queue.
                self._next_retry = self._clock.steady() + self._config.retry.first_seconds
        self.outbox.postpone(
            delivery, delay, attempts=delivery.attempts + 1, refusals=refusals, cause=cause.splitlines()[0]
        )

    def _pause(self, delivery: Delivery, cause: str, outages: int) -> None:
        """An outage is not the delivery's fault, so it counts as none of its attempts."""
        with self._lock:
            # Tries that overlapped met the same outage, and double the pause once between them.
            self._outages = max(self._outages, outages)
            delay = self._config.retry.delay(self._outages)
            self._note_failure(delivery, "unavailable", cause, delay)
            self._paused_until = max(self._paused_until, self._clock.steady() + delay)
        self.outbox.postpone(delivery, 0, cause=cause)

    def _note_failure(self, delivery: Delivery, result: str, cause: str, delay: float) -> None:
        self._metrics.deliveries.labels(self._name, result).inc()
        _log.warning("%s: %s; next try in %g s", delivery.job, cause, delay)
