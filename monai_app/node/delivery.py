"""Takes results to the destination, and never gives one up."""

import logging
import math
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor, wait

from pydicom import Dataset
from pydicom.errors import InvalidDicomError

from monai_app.node.config import CStore, NodeConfig, StowRs
from monai_app.node.destinations import Refused, Unavailable, Unconfirmed, connect
from monai_app.node.logs import describe
from monai_app.node.metrics import Metrics
from monai_app.node.spool import QueuedImage, Spool
from radcarve.batch.layout import NOT_ANALYSED
from radcarve.export.source import read_result

OVERTAKE_SECONDS = 2
_log = logging.getLogger(__name__)


class Delivery:
    """No result waits for one that the destination chokes on.

    A job that fails backs off by itself, and those that have failed least go first. Jobs are sent one after another,
    but one that is taking long is overtaken on another connection. Only a destination that cannot be reached, or that
    asks for it, pauses them all.
    """

    def __init__(self, config: NodeConfig, destination: CStore | StowRs, spool: Spool, metrics: Metrics) -> None:
        self._config, self._destination, self._spool, self._metrics = config, destination, spool, metrics
        self._pool = ThreadPoolExecutor(config.delivery.max_connections, "delivery")
        self._running: dict[Future[None], QueuedImage] = {}
        self._lock, self._outages = threading.Lock(), 0
        self._paused_until = self._next_retry = -math.inf

    @property
    def failing(self) -> bool:
        """Whether the destination is out of reach, or some result is waiting for a retry."""
        return self._outages > 0 or self._spool.count_undeliverable() > 0

    def step(self) -> bool:
        """Start one job, and wait a little for it. False when none can start now."""
        for finished in [future for future in self._running if future.done()]:
            del self._running[finished]
            finished.result()
        running, now = self._running.values(), time.monotonic()
        if now < self._paused_until or len(running) >= self._config.delivery.max_connections:
            return False
        # A retry overtakes only one that has failed more often, so results that hang cannot take every connection.
        attempts_below = min((job.attempts for job in running if job.attempts), default=math.inf)
        job = self._spool.next_delivery([job.id for job in running], attempts_below if now >= self._next_retry else 1)
        if job is None:
            return False
        future = self._pool.submit(self._deliver, job)
        self._running[future] = job
        wait([future], OVERTAKE_SECONDS)
        return True

    def close(self, seconds: float) -> None:
        """Give the jobs in hand this long to finish. The next start repeats one that does not."""
        wait(self._running, seconds)
        self._pool.shutdown(wait=False)

    def _deliver(self, job: QueuedImage) -> None:
        earlier_outages = self._outages
        try:
            self._send(job)
        except Unconfirmed as error:
            self._defer(job, "unconfirmed", f"the destination did not confirm a result: {error}", error.retry_after)
        except Unavailable as error:
            self._pause(job, f"the destination is unavailable: {error}", earlier_outages + 1)
            return
        except Refused as error:
            self._defer(job, "refused", f"the destination refused a result: {error}")
        except Exception as error:
            self._defer(job, "error", describe(error))
        self._outages = 0

    def _send(self, job: QueuedImage) -> None:
        """Send each of the job's objects that is wanted, whatever becomes of the others. Raises the last failure."""
        unsent, wanted = list(job.unsent), (NOT_ANALYSED, *self._config.results.send)
        try:
            untried = {role: read_result(self._spool.result(job.id, role)) for role in unsent if role in wanted}
        except (FileNotFoundError, InvalidDicomError):
            _log.warning("%s: a result is missing from the queue folder, so the image is analysed again", job.id)
            self._spool.analyse_again(job.id)
            return
        failure: Exception | None = None
        while untried:
            try:
                failure = self._send_on_one_connection(job, untried, unsent) or failure
            except Unconfirmed as error:
                if error.retry_after:
                    raise
                failure = error
            except Unavailable as error:
                # A destination that is gone just after it failed on an object may have crashed on that object.
                raise failure or error from None
        if failure:
            raise failure
        self._spool.finish(job.id)
        self._metrics.deliveries.labels("delivered").inc()
        _log.info("%s: delivered", job.id)

    def _send_on_one_connection(
        self, job: QueuedImage, untried: dict[str, Dataset], unsent: list[str]
    ) -> Refused | None:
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
                    self._spool.set_unsent(job.id, unsent)
                    raise
                else:
                    unsent.remove(role)
                    self._spool.set_unsent(job.id, unsent)
        return refusal

    def _defer(self, job: QueuedImage, result: str, cause: str, retry_after: float = 0) -> None:
        delay = max(self._config.retry.delay(job.attempts + 1), retry_after)
        self._note_failure(job, result, cause, delay)
        with self._lock:
            self._paused_until = max(self._paused_until, time.monotonic() + retry_after)
            if job.attempts:
                # A destination that fails on everything is not to be hammered with the whole queue.
                self._next_retry = time.monotonic() + self._config.retry.first_seconds
        self._spool.set_attempts(job.id, job.attempts + 1, delay)

    def _pause(self, job: QueuedImage, cause: str, outages: int) -> None:
        """An outage is not the job's fault, so it counts as none of its attempts."""
        with self._lock:
            # Tries that overlapped met the same outage, and double the pause once between them.
            self._outages = max(self._outages, outages)
            delay = self._config.retry.delay(self._outages)
            self._note_failure(job, "unavailable", cause, delay)
            self._paused_until = max(self._paused_until, time.monotonic() + delay)
        self._spool.set_attempts(job.id, job.attempts)

    def _note_failure(self, job: QueuedImage, result: str, cause: str, delay: float) -> None:
        self._metrics.deliveries.labels(result).inc()
        _log.warning("%s: %s; next try in %g s", job.id, cause, delay)
