"""Takes results to the destination, and never gives one up."""

import logging
import threading

from pydicom import dcmread
from pydicom.errors import InvalidDicomError

from monai_app.node.config import CStore, NodeConfig, StowRs
from monai_app.node.destinations import Refused, Unavailable, connect
from monai_app.node.logs import describe
from monai_app.node.metrics import Metrics
from monai_app.node.spool import NOT_ANALYSED, QueuedImage, Spool

_log = logging.getLogger(__name__)


class Delivery:
    """Each job backs off by itself, so that a refused one holds up no other. An outage pauses them all."""

    def __init__(
        self,
        config: NodeConfig,
        destination: CStore | StowRs,
        spool: Spool,
        metrics: Metrics,
        stopping: threading.Event,
    ) -> None:
        self._config, self._destination, self._spool, self._metrics = config, destination, spool, metrics
        self._stopping, self._outages = stopping, 0

    def step(self) -> bool:
        """Try one job. False when none is due."""
        job = self._spool.next("ready")
        if job is None:
            return False
        try:
            self._send(job)
        except Unavailable as error:
            self._outages += 1
            pause = self._config.retry.delay(self._outages)
            self._defer(job, "unavailable", f"the destination is unavailable: {error}", pause)
            self._stopping.wait(pause)
            return True
        except Refused as error:
            self._defer(job, "refused", f"the destination refused a result: {error}")
        except Exception as error:
            self._defer(job, "error", describe(error))
        self._outages = 0
        return True

    def _send(self, job: QueuedImage) -> None:
        unsent = [role for role in job.unsent if role in (NOT_ANALYSED, *self._config.results.send)]
        try:
            objects = {role: dcmread(self._spool.result(job.id, role)) for role in unsent}
        except (FileNotFoundError, InvalidDicomError):
            _log.warning("%s: a result is missing from the queue folder, so the image is analysed again", job.id)
            self._spool.analyse_again(job.id)
            return
        refusal = None
        if objects:
            with connect(self._destination, self._config.listen.ae_title, list(objects.values())) as send:
                for role, dataset in objects.items():
                    try:
                        send(dataset)
                    except Refused as error:
                        refusal = error
                    else:
                        unsent.remove(role)
                        self._spool.set_unsent(job.id, unsent)
        if refusal:
            raise refusal
        self._spool.finish(job.id)
        self._metrics.deliveries.labels("delivered").inc()
        _log.info("%s: delivered", job.id)

    def _defer(self, job: QueuedImage, result: str, cause: str, delay: float | None = None) -> None:
        delay = delay or self._config.retry.delay(job.attempts + 1)
        self._spool.set_attempts(job.id, job.attempts + 1, delay)
        self._metrics.deliveries.labels(result).inc()
        _log.warning("%s: %s; next try in %g s", job.id, cause, delay)
