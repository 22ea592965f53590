"""The shadow folder: how long its results are kept, each study's messages, and its index page."""

import logging
import os
from collections import defaultdict

from radcarve.export.dicom.source import as_uuid, derive_uid
from radcarve.export.formats import FILE_NAMES
from radcarve.node.config import NodeConfig
from radcarve.node.delivery import encode_for
from radcarve.node.spool import Job, Spool
from radcarve.node.studies import Studies
from radcarve.results.index import HIDDEN, INDEX, write_index
from radcarve.util.files import write_atomically

_LOOK_AGAIN_SECONDS = 600
_log = logging.getLogger(__name__)


class ShadowFolder:
    """`JOB.report.json` and the like for each image, and `JOB.DESTINATION.HASH.hl7` or `.fhir.json` for each study."""

    def __init__(self, config: NodeConfig, spool: Spool, studies: Studies) -> None:
        self._config, self._spool, self._studies, self._folder = config, spool, studies, spool.shadow_folder
        self._seen, self._looked = -1, 0.0

    def tidy(self) -> None:
        """Bring it up to date. It is quick when nothing has changed."""
        changes, now = self._studies.shadow_changes, self._spool.database.clock.wall()
        if changes == self._seen and abs(now - self._looked) < _LOOK_AGAIN_SECONDS and not self._spool.needs_room():
            return
        results, messages = defaultdict(list), set()
        for name in set(os.listdir(self._folder)) - {INDEX, *HIDDEN}:  # noqa: PTH208
            job, _, kind = name.partition(".")
            if kind in FILE_NAMES.values():
                results[job].append(name)
            elif job and name.endswith((".hl7", ".fhir.json")):
                messages.add(name)
        self._expire(results, now - self._config.queue.shadow_days * 86400)
        for name in messages - self._write_messages(set(results), messages):
            (self._folder / name).unlink(missing_ok=True)
        if results or self._config.shadow or (self._folder / INDEX).exists():
            write_index(self._folder)
        self._seen, self._looked = changes, now

    def _expire(self, results: dict[str, list[str]], before: float) -> None:
        """The oldest go first, and before their time only when deleting finished images has not made enough room."""
        self._spool.purge()
        early = 0
        for job in sorted(results):
            try:
                is_old = (self._folder / results[job][0]).stat().st_ctime <= before
            except FileNotFoundError:  # It has just been withdrawn.
                continue
            if not (is_old or self._spool.needs_room()):
                break
            early += not is_old
            for name in results.pop(job):
                (self._folder / name).unlink(missing_ok=True)
        if early:
            _log.warning("deleted the %d oldest shadow results before their time, since the disk is short", early)

    def _write_messages(self, kept: set[str], present: set[str]) -> set[str]:
        """Write those that are missing, as for a destination that has been added. Returns the names of all."""
        studies: dict[str | None, list[Job]] = defaultdict(list)
        for job in self._spool.jobs("shadow AND status = 'current' AND message NOT NULL"):
            studies[job.study].append(job)
        wanted = set()
        for study, jobs in studies.items():
            if not (named := [job.id for job in jobs if job.id in kept]):
                continue
            for destination, to in self._config.message_routes.items():
                digest = as_uuid(derive_uid([job.id for job in jobs], to.model_dump(mode="json"))).hex[:8]
                wanted.add(name := f"{named[-1]}.{destination}.{digest}{FILE_NAMES[to.format].removeprefix('report')}")
                if name not in present and (message := self._studies.message(study, shadow=True)):
                    write_atomically(self._folder / name, encode_for(to, message.issued(1, ())))
        return wanted
