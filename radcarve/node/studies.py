"""Which results are current in each study, and what each destination is owed when that changes.

Every analysed job has a status:

- current: its result is part of its study's message.
- copy: the study has these pixels under another UID, so it has no result of its own.
- replaced: the image came again, and got its results from another model, or for another destination.
- amended: the image came again with a corrected header, in the same study.
- withdrawn: a rejection note named it, or it came again under another patient or study.

Each change is one transaction. Files and records are deleted before it commits, since it is done again after a crash.
"""

import logging
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any, Literal

from radcarve.api.outcome import Outcome, ResultKey
from radcarve.errors import InputRejected
from radcarve.export.dicom.source import derive_uid
from radcarve.export.dicom.withdrawal import reissue
from radcarve.export.formats import NOT_ANALYSED
from radcarve.export.messages.message import Message
from radcarve.export.settings import ROLES
from radcarve.node.config import NodeConfig
from radcarve.node.outbox import MESSAGES, Outbox, State, Withdrawal
from radcarve.node.records import Records
from radcarve.node.spool import Job, Spool, hashed, received_at
from radcarve.report.audit_record import AuditRecord
from radcarve.report.frontals import DISAGREEMENT, Frontal
from radcarve.report.record import ReportRecord
from radcarve.util.files import write_atomically

_DICOM_ROLES = (*ROLES, NOT_ANALYSED)
_CLASH = "different pixels were reported under this SOPInstanceUID, so that report may not fit this image"
_log = logging.getLogger(__name__)


class Studies:
    """Safe to share between threads."""

    def __init__(self, config: NodeConfig, spool: Spool, records: Records) -> None:
        self._config, self._spool, self._records = config, spool, records
        self._database, self._outbox, self._jobs = spool.database, Outbox(spool), spool.jobs
        self.shadow_changes = 0
        """Grows whenever the shadow results change."""

    def frontals(self, key: ResultKey) -> list[Frontal]:
        """Those that a new draft is compared with. No reader has seen a shadow draft, so a live one ignores it."""
        current = self._current(key.study, self._config.shadow)
        return [_frontal(each) for each in current if each.frontal and each.setup in (key.setup, None)]

    def message(self, study: str | None, shadow: bool = False) -> Message | None:
        """The study's whole result as it stands. None when it has nothing to tell."""
        jobs = [each for each in self._current(study, shadow) if each.message]
        jobs.sort(key=lambda each: (0, _frontal(each).number, "") if each.frontal else (1, 0, each.instance or ""))
        parts = [Message.model_validate_json(each.message) for each in jobs]
        return None if all(each.is_routine for each in parts) else Message.join(parts)

    def screen(self, job: str, key: ResultKey, roles: Collection[str]) -> Literal["rejected", "duplicate"] | None:
        """Finish a job that needs no results with these roles, and say why. Raises InputRejected for a UID's clash."""
        shadow = self._config.shadow
        with self._database.transaction():
            if self._was_rejected(job, key):
                return "rejected"
            earlier = [each for each in self._with_uid(key.image) if each.status == "current"]
            if any(each.results == key.digest and each.shadow == shadow for each in earlier):
                if self._owed(key, roles):
                    return None
                self._spool.finish(job)
                # A destination may have been added since, or have been given up on.
                self.announce(job, key.study, shadow)
                return "duplicate"
            if any(each.frontal and not _shows(each, key) for each in earlier):
                raise InputRejected("uid-clash", _CLASH, failed=True)
            others = (each for each in self._current(key.study, shadow) if each not in earlier)
            if key.pixels and any(each.frontal and each.pixels == key.pixels for each in others):
                self.supersede(job, key, shadow)
                self._set(job, key, status="copy", results=key.digest)
                if earlier:
                    self.announce(job, key.study, shadow)
                self._spool.finish(job)
                return "duplicate"
        return None

    def store(
        self, job: str, outcome: Outcome, message: Message, record: AuditRecord | None, cited: list[Frontal] | None
    ) -> Literal["rejected", "stale"] | None:
        """Make an outcome its image's current result, or say why not. It is stale if the frontals `cited` changed."""
        key, report, shadow = outcome.key, outcome.report, self._config.shadow
        assert key is not None
        self._spool.require_room(outcome.files)
        with self._database.transaction():
            if self._was_rejected(job, key):
                return "rejected"
            if self._jobs("id = ? AND state != 'received'", job) or cited not in (None, self.frontals(key)):
                return "stale"
            owed = self._owed(key, outcome.files)
            is_new = not self._jobs("results = ? AND shadow = ? AND message NOT NULL", key.digest, shadow)
            columns = described(report, message)
            self.supersede(job, key, shadow, columns["frontal"], bool(outcome.rejection and outcome.rejection.failed))
            taken_back = "instance = ? AND study = ? AND status NOT NULL AND results IS NULL"
            edition = len(self._jobs(taken_back, hashed(key.image), key.study))
            self._spool.delete_results(job)
            for role, content in outcome.files.items():
                renewed = reissue(content, edition) if edition and role in _DICOM_ROLES else content
                write_atomically(self._spool.result(job, role, shadow), renewed)
            if record and is_new:
                self._records.keep(job, record)
            self._set(job, key, status="current", results=key.digest, **columns)
            for destination, roles in owed.items():
                self._outbox.open(job, destination, "dicom", "waiting", job=job, unsent=" ".join(roles))
            self.announce(job, key.study, shadow)
            self._spool.finish(job)
        return None

    def reject(self, images: Mapping[str, str | None]) -> None:
        """Act on what `rejected_images` read from a note, and remember it for images that are still to come."""
        with self._database.transaction():
            withdrawn = []
            for image, study_uid in images.items():
                study, now = hashed(study_uid), self._database.clock.wall()
                self._database.insert("rejections", instance=hashed(image), study_uid=study, received=now)
                named = (each for each in self._with_uid(image) if not study or each.study_uid in (None, study))
                withdrawn += [self._take_back(each, "withdrawn", "a rejection note names its image") for each in named]
            # A modality corrects an image by rejecting it, and sending its pixels again under a new UID.
            for job in (each for each in withdrawn if each.status == "current"):
                copies = self._jobs("study = ? AND pixels = ? AND +status = 'copy'", job.study, job.pixels)
                for copy in (each for each in copies if each.shadow == self._config.shadow):
                    self._analyse_again(copy, f"it is a copy of {job.id}")

    def supersede(
        self, job: str, key: ResultKey, shadow: bool, frontal: str | None = None, failed: bool = False
    ) -> None:
        """Retire the earlier results of an image that has come again."""
        for old in self._with_uid(key.image):
            if old.id == job:
                break  # Any that follow came later.
            if not _shows(old, key):
                continue
            if old.study not in (None, key.study):
                self._take_back(old, "withdrawn", f"its image came again in another study or patient, as {job}")
            elif old.shadow != shadow or old.status == "amended" or (failed and old.frontal):
                continue  # A resend that arrives damaged does not make a draft wrong.
            elif old.setup == key.setup and old.results != key.digest:
                self._take_back(old, "amended", f"its image has a corrected result, {job}", old.frontal == frontal)
            elif old.status != "replaced":
                self._spool.update(old.id, status="replaced")
        self._spool.cancel_analysis_again(job, hashed(key.image))

    def announce(self, job: str, study: str | None, shadow: bool, only_waiting: bool = False) -> None:
        """The study has changed, so its message waits for the quiet time anew. `job` names it in the log.

        Every RIS and FHIR server is owed it, or with `only_waiting` those that were owed one already.
        """
        if shadow:
            self.shadow_changes += 1
            return
        message, now = self.message(study), self._database.clock.steady()
        routes = self._config.message_routes if message and not (self._config.shadow or only_waiting) else {}
        for name, to in routes.items():
            self._outbox.open(study, name, to.format, "done")
        for each in self._outbox.select("subject = ?", study):
            withdrawal, route = Withdrawal.NONE, routes.get(each.destination)
            if each.held and (not message or message.disowns(MESSAGES.validate_json(each.held))):
                withdrawal = Withdrawal.PART if message else Withdrawal.ALL
            is_owed = message and (each.state != "done" or (route and route.format == each.format))
            own = {"job": job, "withdrawal": withdrawal, "due": now + self._config.delivery.quiet_seconds}
            if message:
                own |= {"lane": _lane(message), "taken": _began(message, self._current(study, shadow)[0].id)}
            self._outbox.restart(each, "waiting" if withdrawal or is_owed else "done", **own)
            if withdrawal == Withdrawal.ALL and each.format == "hl7":
                # A RIS may keep one result for an accession number, and would be left with the withdrawal.
                others = "lane = ? AND +destination = ? AND format = 'hl7' AND held NOT NULL AND NOT withdrawal"
                for other in self._outbox.select(others, each.lane, each.destination):
                    self._outbox.restart(other, "waiting", repeats=other.repeats + 1)
        self._spool.settle(study or job)

    def send_again(self, subject: str) -> None:
        """Analyse a job, or a study's jobs, again. Each destination then gets what it lacks."""
        named = "(id = ?1 AND +status = 'replaced') OR ((id = ?1 OR study = ?1) AND +status = 'current')"
        for job in self._jobs(f"({named}) AND NOT shadow", subject):
            self._analyse_again(job, "its results cannot be sent as they are")

    def _current(self, study: str | None, shadow: bool) -> list[Job]:
        return self._jobs("study = ? AND +status = 'current' AND shadow = ?", study, shadow)

    def _with_uid(self, image: str) -> list[Job]:
        return self._jobs("instance IN (?, ?) AND +status != 'withdrawn'", hashed(image), hashed(image, shadow=True))

    def _was_rejected(self, job: str, key: ResultKey) -> bool:
        query = "SELECT 1 FROM rejections WHERE instance = ? AND ifnull(study_uid = ?, 1)"
        if not self._database.run(query, hashed(key.image), hashed(key.study_uid)):
            return False
        # An attempt that the node did not survive may have left these.
        self._spool.delete_results(job)
        self._records.withdraw(job, None)
        self._spool.finish(job)
        return True

    def _owed(self, key: ResultKey, roles: Collection[str]) -> dict[str, list[str]]:
        """What each PACS lacks of these results, for those that want some of it.

        So a resend is no duplicate when a destination, or a kind of result in `results.send`, has been added since.
        """
        owed = {}
        for name in () if self._config.shadow else self._config.routes.keys() - self._config.message_routes.keys():
            lacking = self._outbox.lacks(name, key.digest, [role for role in _DICOM_ROLES if role in roles])
            if set(lacking) & set(self._config.results.roles):
                owed[name] = lacking
        return owed

    def _set(self, job: str, key: ResultKey, **columns: object) -> None:
        columns |= {"instance": hashed(key.image), "study_uid": hashed(key.study_uid), "study": key.study}
        self._spool.update(job, setup=key.setup, pixels=key.pixels, shadow=self._config.shadow, **columns)

    def _take_back(self, job: Job, status: str, cause: str, says_the_same: bool = False) -> Job:
        """From the queue, the records, each destination, and the later drafts that cite it. Returns `job`."""
        withdrawal = Withdrawal.ALL if status == "withdrawn" else Withdrawal.PART
        self._spool.update(job.id, status=status)
        self._records.withdraw(job.id, job.instance)
        self._recall(job, withdrawal)
        if job.status == "current" and status == "withdrawn":
            self.announce(job.id, job.study, job.shadow)
        if job.status == "current" and job.frontal and not says_the_same:
            for later in self._current(job.study, job.shadow):
                if later.cites and _frontal(later).number > _frontal(job).number:
                    self._recall(later, withdrawal)
                    if later.shadow == self._config.shadow:
                        self._analyse_again(later, f"its draft cites that of {job.id}")
        _log.info("%s: %s, since %s", job.id, status, cause)
        return job

    def _recall(self, job: Job, withdrawal: Withdrawal) -> None:
        """Delete the job's files, and take its objects back from each PACS that may hold one."""
        self._spool.delete_results(job.id)
        self.shadow_changes += job.shadow
        self._spool.update(job.id, results=None)
        for each in self._outbox.select("subject = ?", job.id):
            state: State = "waiting" if each.held or each.untracked else "done"
            self._outbox.restart(each, state, withdrawal=max(each.withdrawal, withdrawal))
        self._spool.settle(job.id)

    def _analyse_again(self, job: Job, cause: str) -> None:
        if self._spool.analyse_again(job.id):
            _log.info("%s: to be analysed again, since %s", job.id, cause)
        else:
            _log.warning("%s: %s, and its image is no longer here; send it again for new results", job.id, cause)


def described(report: ReportRecord | None, message: Message | None) -> dict[str, Any]:
    """The columns of a job that its study's later drafts and its message are made from."""
    return {
        "frontal": report and Frontal.of(report).model_dump_json(),
        "cites": report is not None and any(each.code == DISAGREEMENT for each in report.warnings),
        "message": message and message.model_dump_json(),
    }


def _shows(job: Job, key: ResultKey) -> bool:
    """Whether its image may be one with the key's pixels. Those of an image that could not be read are unknown."""
    return None in (job.pixels, key.pixels) or job.pixels == key.pixels


def _frontal(job: Job) -> Frontal:
    return Frontal.model_validate_json(job.frontal)


def _lane(message: Message) -> str | None:
    return derive_uid(message.order.accession.value) if message.order.accession.value else None


def _began(message: Message, first_job: str) -> float:
    """A study with no date, or with one that is still to come, begins when it is first seen."""
    now = received_at(first_job).timestamp()
    with suppress(OverflowError, OSError, ValueError):
        return min(message.taken.timestamp(), now) if message.taken else now
    return 0
