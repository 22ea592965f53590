"""Takes each received image to its results, or to the reason that it has none."""

import itertools
import logging
import threading
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any

from pydicom import Dataset

from radcarve.api.outcome import Outcome, ResultKey, Setup
from radcarve.errors import InputRejected, ModelError, RadCarveError
from radcarve.export import formats
from radcarve.export.dicom.source import derive_uid
from radcarve.export.formats import NOT_ANALYSED
from radcarve.export.settings import ROLES
from radcarve.imaging.dicom import read_header
from radcarve.node.analyst import Analyst
from radcarve.node.config import NodeConfig
from radcarve.node.monitoring import Metrics
from radcarve.node.records import Records
from radcarve.node.spool import Fingerprint, QueuedImage, Spool
from radcarve.report.audit_record import AuditRecord
from radcarve.report.frontals import Frontal
from radcarve.util.child import Child, ChildDied, ChildLost

MAX_ATTEMPTS = 3
_CRASHED = InputRejected("crashed", f"the analysis crashed or ran out of time {MAX_ATTEMPTS} times", failed=True)
_CLASH = InputRejected(
    "uid-clash",
    "different pixels were reported under this SOPInstanceUID, so that report may not fit this image",
    failed=True,
)
_log = logging.getLogger(__name__)


class Analysis:
    """The node's side of the child process that has the model."""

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
        self._child, self._loaded_in = Child(Analyst.__module__), -1
        # Shadow mode makes each destination's messages too, so that they can be checked before going live.
        self._messages = {role for to in config.routes.values() for role in to.carries if role in formats.MESSAGES}
        self._report_roles = {"json", *ROLES, *self._messages, *(("html",) if config.shadow else ())}

    @property
    def model_loaded(self) -> bool:
        """False at the start, and while a worker that died is being replaced."""
        return self._child.pid == self._loaded_in

    def step(self) -> bool:
        """Settle one image. False when there is none.

        Raises:
            ModelError: The model cannot be loaded, so the node cannot go on.
        """
        if not self.model_loaded:
            self._load_model()
            return True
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
                    self._analyse(job)
        except ChildLost as loss:
            if self._stopping.is_set():
                self._spool.set_attempts(job.id, job.attempts)
                return False
            self._metrics.crashes.inc()
            _log.error("%s: attempt %d of %d failed: %s", job.id, job.attempts + 1, MAX_ATTEMPTS, loss)
        except Exception:
            # A full disk is not the image's fault.
            self._spool.set_attempts(job.id, job.attempts)
            raise
        return True

    def close(self) -> None:
        """End the worker."""
        self._child.stop()

    def _load_model(self) -> None:
        for deaths in itertools.count(1):
            try:
                self._setup: Setup = self._child.ask("start", self._analyst(self._config), cancel=self._stopping)
                break
            except (RadCarveError, ChildLost) as error:
                if self._stopping.is_set():
                    return
                if not isinstance(error, ChildDied):
                    raise ModelError(f"the model cannot be loaded: {error}") from None
                delay = self._config.retry.delay(deaths)
                self._metrics.crashes.inc()
                _log.error("%s while it loaded the model; next try in %g s", error, delay)
                self._stopping.wait(delay)
        self._loaded_in, model = self._child.pid or -1, self._setup.model
        self._metrics.model.info(model.model_dump())
        _log.info("loaded the model %s %s", model.name, model.version)

    def _ask(self, *request: object) -> Any:
        return self._child.ask(*request, seconds=self._config.model.timeout_seconds, cancel=self._stopping)

    def _fingerprint(self, key: ResultKey) -> Fingerprint:
        shadow = self._config.shadow
        return Fingerprint(derive_uid(key.digest, shadow), derive_uid(key.image, shadow), key.pixels)

    def _analyse(self, job: QueuedImage) -> None:
        try:
            key: ResultKey = self._ask("open", self._spool.image(job.id))
            fingerprint = self._fingerprint(key)
            owed = self._owed(fingerprint, self._report_roles)
            if not owed and self._spool.knows(fingerprint):
                self._spool.finish(job.id)
                self._note(job, "duplicate")
            elif self._spool.clashes(fingerprint):
                self._reject(job, _CLASH)
            else:
                # No reader has seen a shadow draft, so a live one must not refer to it.
                study = derive_uid(key.study, key.setup, self._config.shadow)
                outcome = self._ask("draft", self._report_roles, self._spool.frontals(study))
                self._spool.set_frontal(job.id, study, Frontal.of(outcome.report))
                record = AuditRecord.of_report(outcome.report, job.received)
                self._store(job, outcome.files, fingerprint, owed, record)
                self._note(job, "reported")
        except InputRejected as rejection:
            self._reject(job, rejection)
        except RadCarveError as error:
            self._reject(job, InputRejected("model-error", str(error), failed=True))

    def _reject(self, job: QueuedImage, rejection: InputRejected) -> None:
        outcome, header = "failed" if rejection.failed else "skipped", self._header(job)
        record = AuditRecord.of_refusal(header, rejection, self._setup.model, job.received)
        if rejection.failed or rejection.reason in self._config.results.explain_skips:
            refused = Outcome().refused(rejection, header, self._setup, {NOT_ANALYSED, *self._messages})
            if refused.key:
                files, fingerprint = refused.files, self._fingerprint(refused.key)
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
        files: Mapping[str, bytes],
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
