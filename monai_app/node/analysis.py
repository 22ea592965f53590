"""Takes each received image to its results, or to the reason that it has none."""

import itertools
import logging
import threading

from monai_app.node.analyst import Analyst
from monai_app.node.config import NodeConfig
from monai_app.node.logs import describe
from monai_app.node.metrics import Metrics
from monai_app.node.spool import Fingerprint, QueuedImage, Spool
from monai_app.node.worker import Stopping, Worker, WorkerDied, WorkerLost
from radcarve.batch.layout import NOT_ANALYSED
from radcarve.errors import InputRejected, ModelError, RadCarveError
from radcarve.export import dicom
from radcarve.export.source import derive_uid
from radcarve.imaging.dicom import read_header
from radcarve.reporting.report import ModelInfo

MAX_ATTEMPTS = 3
_CRASHED = InputRejected("crashed", f"the analysis crashed or ran out of time {MAX_ATTEMPTS} times", failed=True)
_CLASH = InputRejected(
    "uid-clash",
    "different pixels were reported under this SOPInstanceUID, so that report may not fit this image",
    failed=True,
)
_log = logging.getLogger(__name__)


class Analysis:
    def __init__(
        self, config: NodeConfig, spool: Spool, metrics: Metrics, stopping: threading.Event, analyst: type[Analyst]
    ) -> None:
        self._config, self._spool, self._metrics = config, spool, metrics
        self._stopping, self._analyst = stopping, analyst
        self._worker: Worker | None = None

    @property
    def model_loaded(self) -> bool:
        """False at the start, and while a worker that died is being replaced."""
        return self._worker is not None

    def step(self) -> bool:
        """Settle one image. False when there is none.

        Raises:
            ModelError: The model cannot be loaded, so the node cannot go on.
        """
        if self._worker is None or not self._worker.alive:
            self.close()
            self._worker, self._model = self._start_worker()
        job = self._spool.next_analysis()
        if job is None:
            return False
        # Counted beforehand, for an image that takes down the whole node, as by exhausting the machine's memory.
        self._spool.set_attempts(job.id, job.attempts + 1)
        try:
            if job.attempts >= MAX_ATTEMPTS:
                self._reject(job, _CRASHED)
            else:
                with self._metrics.seconds.time():
                    self._analyse(job, self._worker)
        except WorkerLost as loss:
            self._metrics.crashes.inc()
            _log.error("%s: attempt %d of %d failed: %s", job.id, job.attempts + 1, MAX_ATTEMPTS, loss)
        except Exception:
            # A stop or a full disk is not the image's fault.
            self._spool.set_attempts(job.id, job.attempts)
            raise
        return True

    def close(self) -> None:
        """End the worker."""
        if self._worker:
            self._worker.end()
        self._worker = None

    def _start_worker(self) -> tuple[Worker, ModelInfo]:
        for deaths in itertools.count(1):
            if self._stopping.is_set():
                raise Stopping
            worker = Worker(self._analyst, self._config, self._stopping)
            try:
                model: ModelInfo = worker.call("start")
                break
            except (RadCarveError, WorkerLost) as error:
                worker.end()
                if self._stopping.wait(0.5):
                    # A signal to the whole group can reach a worker too young to ignore it.
                    raise Stopping from None
                if not isinstance(error, WorkerDied):
                    raise ModelError(f"the model cannot be loaded: {error}") from None
                delay = self._config.retry.delay(deaths)
                self._metrics.crashes.inc()
                _log.error("%s while it loaded the model; next try in %g s", error, delay)
                self._stopping.wait(delay)
        self._metrics.model.info(model.model_dump())
        _log.info("loaded the model %s %s", model.name, model.version)
        return worker, model

    def _analyse(self, job: QueuedImage, worker: Worker) -> None:
        timeout = self._config.model.timeout_seconds
        try:
            fingerprint = worker.call("open", self._spool.image(job.id), timeout=timeout)
            withheld = self._spool.withheld(fingerprint)
            # A resend is no duplicate when results.send has gained a kind of result since.
            if withheld is not None and (self._config.shadow or withheld.isdisjoint(self._config.results.send)):
                self._record_outcome(job, "duplicate")
            elif self._spool.clashes(fingerprint):
                self._reject(job, _CLASH)
            else:
                files = worker.call("report", timeout=timeout)
                if withheld:
                    files = {role: files[role] for role in files if role in withheld}
                self._record_outcome(job, "reported", results=(files, fingerprint))
        except InputRejected as rejection:
            self._reject(job, rejection)
        except RadCarveError as error:
            self._reject(job, InputRejected("model-error", str(error), failed=True))

    def _reject(self, job: QueuedImage, rejection: InputRejected) -> None:
        outcome = "failed" if rejection.failed else "skipped"
        if not rejection.failed and rejection.reason not in self._config.results.explain_skips:
            self._record_outcome(job, outcome, rejection)
            return
        try:
            with self._spool.image(job.id).open("rb") as stream:
                header = read_header(stream)
            document = dicom.not_analysed(header, rejection, self._model, self._config.results.export_settings())
            files = {NOT_ANALYSED: dicom.encode(document)}
        except Exception as error:
            if isinstance(error, OSError) and not isinstance(error, FileNotFoundError):
                raise
            _log.error('%s: cannot write the "not analysed" SR: %s', job.id, describe(error))
            self._record_outcome(job, "failed-without-sr", rejection)
            return
        fingerprint = Fingerprint(derive_uid(document.SOPInstanceUID, self._config.shadow))
        if self._spool.withheld(fingerprint) is not None:
            self._record_outcome(job, "duplicate")
        else:
            self._record_outcome(job, outcome, rejection, (files, fingerprint))

    def _record_outcome(
        self,
        job: QueuedImage,
        outcome: str,
        rejection: InputRejected | None = None,
        results: tuple[dict[str, bytes], Fingerprint] | None = None,
    ) -> None:
        if results:
            self._spool.store_results(job.id, *results, self._config.shadow)
        else:
            self._spool.finish(job.id)
        self._metrics.images.labels(outcome, rejection.reason if rejection else "").inc()
        level = logging.WARNING if rejection and rejection.failed else logging.INFO
        _log.log(level, "%s: %s%s", job.id, outcome, f" ({rejection})" if rejection else "")
