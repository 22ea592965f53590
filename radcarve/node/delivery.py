"""Takes results to one destination, and never gives one up."""

import logging
import math
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any

from pydicom.errors import InvalidDicomError

from radcarve.net.exchange import Refused, Unavailable, Unconfirmed
from radcarve.net.sending import connect, read
from radcarve.node.config import NodeConfig
from radcarve.node.logs import describe
from radcarve.node.monitoring import Metrics
from radcarve.node.outbox import Parcel
from radcarve.node.spool import Spool

OVERTAKE_SECONDS = 2
_log = logging.getLogger(__name__)


class Delivery:
    """No result waits for one that the destination chokes on.

    A job that fails backs off by itself, and those that have failed least go first. Jobs are sent one after another,
    but one that is taking long is overtaken on another connection. Only a destination that cannot be reached, or that
    asks for it, pauses them all. Each destination has a Delivery of its own, which shares nothing with the others.
    """

    def __init__(self, config: NodeConfig, name: str, spool: Spool, metrics: Metrics) -> None:
        self._config, self._name, self._spool, self._metrics = config, name, spool, metrics
        self._destination, self.outbox = config.routes[name], spool.outbox(name)
        self._max_connections = self._destination.max_connections or config.delivery.max_connections
        self._pool = ThreadPoolExecutor(self._max_connections, f"delivery to {name}")
        self._running: dict[Future[None], Parcel] = {}
        self._lock, self._outages = threading.Lock(), 0
        self._paused_until = self._next_retry = -math.inf

    @property
    def failing(self) -> bool:
        """Whether the destination is out of reach, or some result is waiting for a retry."""
        return self._outages > 0 or self.outbox.count(failed=True) > 0

    def step(self) -> bool:
        """Start one job, and wait a little for it. False when none can start now."""
        for finished in [future for future in self._running if future.done()]:
            del self._running[finished]
            finished.result()
        running, now = self._running.values(), time.monotonic()
        if now < self._paused_until or len(running) >= self._max_connections:
            return False
        # A retry overtakes only one that has failed more often, so results that hang cannot take every connection.
        attempts_below = min((parcel.attempts for parcel in running if parcel.attempts), default=math.inf)
        parcel = self.outbox.next([parcel.job for parcel in running], attempts_below if now >= self._next_retry else 1)
        if parcel is None:
            return False
        future = self._pool.submit(self._deliver, parcel)
        self._running[future] = parcel
        wait([future], OVERTAKE_SECONDS)
        return True

    def close(self, until: float) -> None:
        """Give the jobs in hand until this monotonic time to finish. The next start repeats one that does not."""
        wait(self._running, max(until - time.monotonic(), 0))
        self._pool.shutdown(wait=False)

    def _deliver(self, parcel: Parcel) -> None:
        earlier_outages = self._outages
        try:
            self._send(parcel)
        except Unconfirmed as error:
            self._defer(parcel, "unconfirmed", f"{self._name} did not confirm a result: {error}", error.retry_after)
        except Unavailable as error:
            self._pause(parcel, f"{self._name} is unavailable: {error}", earlier_outages + 1)
            return
        except Refused as error:
            self._defer(parcel, "refused", f"{self._name} refused a result: {error}")
        except Exception as error:
            self._defer(parcel, "error", f"delivery to {self._name} met {describe(error)}")
        self._outages = 0

    def _send(self, parcel: Parcel) -> None:
        """Send each of the job's objects that is wanted, whatever becomes of the others. Raises the last failure."""
        unsent, wanted = list(parcel.unsent), self._config.roles_for(self._destination)
        if not set(unsent) <= set(self._destination.carries):
            raise Refused(f"{self._destination.protocol} cannot carry it, as it was made when the protocol was another")
        paths = {role: self._spool.result(parcel.job, role) for role in unsent if role in wanted}
        try:
            untried = {role: read(self._destination, path) for role, path in paths.items()}
        except (FileNotFoundError, InvalidDicomError):
            again = self._spool.analyse_again(parcel.job, self._name)
            _log.warning("%s: a result for %s is missing, so it is analysed again as %s", parcel.job, self._name, again)
            return
        failure: Exception | None = None
        while untried:
            try:
                failure = self._send_on_one_connection(parcel, untried, unsent) or failure
            except Unconfirmed as error:
                if error.retry_after:
                    raise
                failure = error
            except Unavailable as error:
                # A destination that is gone just after it failed on an object may have crashed on that object.
                raise failure or error from None
        if failure:
            raise failure
        self._spool.close_delivery(parcel.job, self._name)
        self._metrics.deliveries.labels(self._name, "delivered").inc()
        _log.info("%s: delivered to %s", parcel.job, self._name)

    def _send_on_one_connection(self, parcel: Parcel, untried: dict[str, Any], unsent: list[str]) -> Refused | None:
        """Takes each role out of `untried` as it is sent, and out of `unsent` once it is confirmed."""
        refusal = None
        with connect(self._destination, self._config.listen.ae_title, list(untried.values())) as send:
            for role in list(untried):
                try:
                    send(untried.pop(role))
                except Refused as error:
                    refusal = error
                except Unconfirmed:
                    # Last next time, so that the others are sent even if this one takes the destination down.
                    unsent.append(unsent.pop(unsent.index(role)))
                    self.outbox.set_unsent(parcel.job, unsent)
                    raise
                else:
                    unsent.remove(role)
                    self.outbox.set_unsent(parcel.job, unsent)
        return refusal

    def _defer(self, parcel: Parcel, result: str, cause: str, retry_after: float = 0) -> None:
        delay = max(self._config.retry.delay(parcel.attempts + 1), retry_after)
        self._note_failure(parcel, result, cause, delay)
        with self._lock:
            self._paused_until = max(self._paused_until, time.monotonic() + retry_after)
            if parcel.attempts:
                # A destination that fails on everything is not to be hammered with the whole queue.
                self._next_retry = time.monotonic() + self._config.retry.first_seconds
        self.outbox.set_attempts(parcel.job, parcel.attempts + 1, delay)

    def _pause(self, parcel: Parcel, cause: str, outages: int) -> None:
        """An outage is not the job's fault, so it counts as none of its attempts."""
        with self._lock:
            # Tries that overlapped met the same outage, and double the pause once between them.
            self._outages = max(self._outages, outages)
            delay = self._config.retry.delay(self._outages)
            self._note_failure(parcel, "unavailable", cause, delay)
            self._paused_until = max(self._paused_until, time.monotonic() + delay)
        self.outbox.set_attempts(parcel.job, parcel.attempts)

    def _note_failure(self, parcel: Parcel, result: str, cause: str, delay: float) -> None:
        self._metrics.deliveries.labels(self._name, result).inc()
        _log.warning("%s: %s; next try in %g s", parcel.job, cause, delay)
