"""Takes each received image to its results, or to the reason that it has none."""

import itertools
import logging
import threading
from collections.abc import Collection
from contextlib import suppress

from pydicom import Dataset

from radcarve.errors import InputRejected, ModelError, RadCarveError
from radcarve.export import formats
from radcarve.export.dicom import objects as dicom
from radcarve.export.dicom.source import derive_uid
from radcarve.export.formats import NOT_ANALYSED
from radcarve.export.settings import ROLES
from radcarve.imaging.dicom import read_header
from radcarve.node.analyst import Analyst, Draft
from radcarve.node.config import NodeConfig
from radcarve.node.logs import describe
from radcarve.node.metrics import Metrics
from radcarve.node.records import Records
from radcarve.node.spool import Fingerprint, QueuedImage, Spool
from radcarve.node.worker import Stopping, Worker, WorkerDied, WorkerLost
from radcarve.report.audit_record import AuditRecord
from radcarve.report.record import ModelInfo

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
        self,
        config: NodeConfig,
        spool: Spool,
        records: Records,
        metrics: Metrics,
        stopping: threading.Event,
        analyst: type[Analyst],
    ) -> None:
        self._config, self._spool, self._records, self._metrics = config, spool, records, metrics
        self._stopping, self._analyst = stopping, analyst
        self._worker: Worker | None = None
        # Shadow mode makes each destination's messages too, so that they can be checked before going live.
        self._messages = {role for to in config.routes.values() for role in to.carries if role in formats.MESSAGES}
        self._report_roles = {"json", *ROLES, *self._messages, *(("html",) if config.shadow else ())}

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
        try:
            fingerprint = worker.call("open", self._spool.image(job.id), timeout=self._config.model.timeout_seconds)
            owed = self._owed(fingerprint, self._report_roles)
            if not owed and self._spool.knows(fingerprint):
                self._spool.finish(job.id)
                self._note(job, "duplicate")
            elif self._spool.clashes(fingerprint):
                self._reject(job, _CLASH)
            else:
                self._report(job, worker, fingerprint, owed)
        except InputRejected as rejection:
            self._reject(job, rejection)
        except RadCarveError as error:
            self._reject(job, InputRejected("model-error", str(error), failed=True))

    def _report(self, job: QueuedImage, worker: Worker, fingerprint: Fingerprint, owed: dict[str, list[str]]) -> None:
        timeout = self._config.model.timeout_seconds
        study = worker.call("report", timeout=timeout)
        draft: Draft = worker.call(
            "render", self._report_roles, self._spool.frontals(study), job.received, timeout=timeout
        )
        self._spool.set_frontal(job.id, study, draft.frontal)
        self._store(job, draft.files, fingerprint, owed, draft.record)
        self._note(job, "reported")

    def _reject(self, job: QueuedImage, rejection: InputRejected) -> None:
        outcome, header = "failed" if rejection.failed else "skipped", self._header(job)
        record = AuditRecord.of_refusal(header, rejection, self._model, job.received)
        if rejection.failed or rejection.reason in self._config.results.explain_skips:
            if results := self._explain(job, header, rejection):
                files, fingerprint = results
                owed = self._owed(fingerprint, files)
                if not owed and self._spool.knows(fingerprint):
                    self._spool.finish(job.id)
                    self._note(job, "duplicate")
                else:
                    self._store(job, files, fingerprint, owed, record)
                    self._note(job, outcome, rejection)
                return
            outcome = "failed-without-sr"
        if record:
            self._records.keep(job.id, record)
        self._spool.finish(job.id)
        self._note(job, outcome, rejection)

    def _header(self, job: QueuedImage) -> Dataset | None:
        """None when the file has been deleted or damaged since it was received."""
        with suppress(FileNotFoundError, InputRejected), self._spool.image(job.id).open("rb") as stream:
            return read_header(stream)
        return None

    def _explain(
        self, job: QueuedImage, header: Dataset | None, rejection: InputRejected
    ) -> tuple[dict[str, bytes], Fingerprint] | None:
        """The "not analysed" results, so that silence is never read as normal. None when they cannot be made."""
        cause = "the image is missing from the queue folder, or damaged"
        if header is not None:
            try:
                settings = self._config.results.export_settings()
                document = dicom.not_analysed(header, rejection, self._model, settings)
                files = formats.render_not_analysed(header, rejection, self._model, self._messages, settings)
                files[NOT_ANALYSED] = dicom.encode(document)
                return files, Fingerprint(derive_uid(document.SOPInstanceUID, self._config.shadow))
            except Exception as error:
                cause = describe(error)
        _log.error('%s: cannot write the "not analysed" result: %s', job.id, cause)
        return None

    def _owed(self, fingerprint: Fingerprint, roles: Collection[str]) -> dict[str, list[str]]:
        """What each destination lacks of these results, for those that want some of it.

        So a resend is no duplicate when a destination, or a kind of result in `results.send`, has been added since.
        """
        owed = {}
        for name, to in () if self._config.shadow else self._config.routes.items():
            lacking = self._spool.outbox(name).lacks(
                fingerprint.results, [role for role in to.carries if role in roles]
            )
            if set(lacking) & set(self._config.roles_for(to)):
                owed[name] = lacking
        return owed

    def _store(
        self,
        job: QueuedImage,
        files: dict[str, bytes],
        fingerprint: Fingerprint,
        owed: dict[str, list[str]],
        record: AuditRecord | None,
    ) -> None:
        # The record goes first. If the node dies in between, the job is done again and the record replaced.
        if record and not self._spool.knows(fingerprint):
            self._records.keep(job.id, record)
        self._spool.store_results(job.id, files, fingerprint, owed)

    def _note(self, job: QueuedImage, outcome: str, rejection: InputRejected | None = None) -> None:
        self._metrics.images.labels(outcome, rejection.reason if rejection else "").inc()
        level = logging.WARNING if rejection and rejection.failed else logging.INFO
        _log.log(level, "%s: %s%s", job.id, outcome, f" ({rejection})" if rejection else "")
