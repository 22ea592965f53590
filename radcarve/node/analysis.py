"""Takes each received image to its results, or to the reason that it has none."""

import itertools
import logging
import sqlite3
import threading
from dataclasses import replace
from functools import partial
from typing import Any

from radcarve.api.outcome import Outcome, ResultKey, Setup, as_rejection
from radcarve.errors import InputRejected, ModelError, RadCarveError
from radcarve.export.formats import NOT_ANALYSED
from radcarve.export.messages.message import Message
from radcarve.export.settings import ROLES
from radcarve.imaging.loader import load_header
from radcarve.node.analyst import Analyst
from radcarve.node.config import NodeConfig
from radcarve.node.monitoring import Metrics
from radcarve.node.spool import Spool, received_at
from radcarve.node.studies import Studies
from radcarve.report.audit_record import AuditRecord
from radcarve.util.child import Child, ChildDied, ChildLost

MAX_ATTEMPTS = 3
_CRASHED = InputRejected("crashed", f"the analysis crashed or ran out of time {MAX_ATTEMPTS} times", failed=True)
_log = logging.getLogger(__name__)


class Analysis:
    """The node's side of the child process that has the model."""

    def __init__(
        self,
        config: NodeConfig,
        spool: Spool,
        studies: Studies,
        metrics: Metrics,
        stopping: threading.Event,
        analyst: type[Analyst],
    ) -> None:
        self._config, self._spool, self._studies, self._metrics = config, spool, studies, metrics
        self._stopping, self._analyst = stopping, analyst
        self._child, self._loaded_in = Child(Analyst.__module__), -1
        self._roles = {"json", *ROLES, *(("html",) if config.shadow else ())}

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
        if (job := self._spool.next_analysis()) is None:
            return False
        # Counted beforehand, for an image that takes down the whole node, as by exhausting the machine's memory.
        self._spool.update(job.id, attempts=job.attempts + 1)
        take_back = partial(self._spool.update, job.id, attempts=job.attempts)
        try:
            if job.attempts >= 2 * MAX_ATTEMPTS:  # Images are taken in order, so it would hold up the rest for ever.
                self._spool.finish(job.id)
                self._note(job.id, "failed-without-sr", _CRASHED)
            elif job.attempts >= MAX_ATTEMPTS:
                self._refuse(job.id, _CRASHED)
            else:
                with self._metrics.seconds.time():
                    if not self._analyse(job.id):
                        take_back()
        except ChildLost as loss:
            if self._stopping.is_set():
                take_back()
                return False
            self._metrics.crashes.inc()
            _log.error("%s: attempt %d of %d failed: %s", job.id, job.attempts + 1, MAX_ATTEMPTS, loss)
        except (OSError, sqlite3.Error):  # A full disk is not the image's fault.
            take_back()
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
                    is_the_site = isinstance(error, RadCarveError) and not isinstance(error, ModelError)
                    raise ModelError(str(error) if is_the_site else f"the model cannot be loaded: {error}") from None
                delay = self._config.retry.delay(deaths)
                self._metrics.crashes.inc()
                _log.error("%s while it loaded the model; next try in %g s", error, delay)
                self._stopping.wait(delay)
        self._loaded_in, model = self._child.pid or -1, self._setup.model
        self._metrics.model.info(model.parts[0].model_dump())
        _log.info("loaded the model %s", model.title)

    def _ask(self, *request: object) -> Any:
        return self._child.ask(*request, seconds=self._config.model.timeout_seconds, cancel=self._stopping)

    def _analyse(self, job: str) -> bool:
        """False when it has to be done again, since its study changed meanwhile."""
        pixels = None
        try:
            key: ResultKey = self._ask("open", self._spool.image(job))
            pixels = key.pixels
            verdict: str | None = self._studies.screen(job, key, self._roles)
            if verdict is None:
                earlier = self._studies.frontals(key)
                outcome, message = self._ask("draft", self._roles, earlier)
                record = AuditRecord.of_report(outcome.report, received_at(job))
                verdict = self._studies.store(job, outcome, message, record, earlier)
        except RadCarveError as error:
            self._refuse(job, as_rejection(error), pixels)
            return True
        if verdict != "stale":
            self._note(job, verdict or "reported")
        return verdict != "stale"

    def _refuse(self, job: str, rejection: InputRejected, pixels: str | None = None) -> None:
        """A failure gets a "not analysed" result, so that silence is never read as normal."""
        header, model = load_header(self._spool.image(job)), self._setup.model
        explained = rejection.failed or rejection.reason in self._config.results.explain_skips
        outcome = Outcome().refused(rejection, header, self._setup, [NOT_ANALYSED] * explained)
        if outcome.key is None:  # The study's message can still say so.
            outcome = Outcome().refused(rejection, header, self._setup, [])
        label = "failed-without-sr" if explained and not outcome.files else "failed" if rejection.failed else "skipped"
        if header is None or outcome.key is None:
            _log.error('%s: no "not analysed" result can be made, since the image is missing or damaged', job)
            self._spool.finish(job)
            return self._note(job, label, rejection)
        if verdict := self._studies.screen(job, outcome.key, outcome.files):
            return self._note(job, verdict)
        outcome = replace(outcome, key=outcome.key.model_copy(update={"pixels": pixels}))
        message = Message.of_refusal(header, rejection, model, routine=not explained)
        record = AuditRecord.of_refusal(header, rejection, model, received_at(job))
        if self._studies.store(job, outcome, message, record, None) == "rejected":
            return self._note(job, "rejected")
        return self._note(job, label, rejection)

    def _note(self, job: str, outcome: str, rejection: InputRejected | None = None) -> None:
        self._metrics.images.labels(outcome, rejection.reason if rejection else "").inc()
        level = logging.WARNING if rejection and rejection.failed else logging.INFO
        _log.log(level, "%s: %s%s", job, outcome, f" ({rejection})" if rejection else "")
