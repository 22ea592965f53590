"""The durable queue: files in one folder, and their states in SQLite.

A job goes from received (its image is on disk) to ready (its results are) to finished (no destination waits for it).
Files are always synced before the row that names them, so a process that dies at any point leaves a job in its earlier
state, to be done again.
"""

import errno
import secrets
import shutil
import sqlite3
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from radcarve.errors import RadCarveError
from radcarve.export.formats import FILE_NAMES, NOT_ANALYSED
from radcarve.node.config import Queue
from radcarve.node.database import Database
from radcarve.node.outbox import Outbox
from radcarve.report.frontals import Frontal
from radcarve.util.files import PARTIAL_SUFFIX, write_atomically

_STAMP = "%Y%m%dT%H%M%SZ"

Waiting = Literal["received", "ready"]
Shortage = Literal["queue-full", "disk-full"]


@dataclass(frozen=True)
class QueuedImage:
    id: str
    attempts: int

    @property
    def received(self) -> datetime:
        """From the id, so that it is the same after a restart. Now, for a file that someone else has named."""
        try:
            return datetime.strptime(self.id.partition("-")[0], _STAMP).replace(tzinfo=UTC)
        except ValueError:
            return datetime.now(UTC)


@dataclass(frozen=True)
class Fingerprint:
    """Hashes, so that remembering an image keeps no patient data."""

    results: str
    """Equal for two images that would get the same results."""
    instance: str | None = None
    pixels: str | None = None


class Spool:
    """Safe to share between threads. A second process cannot open it."""

    def __init__(self, settings: Queue) -> None:
        self._settings, self._admission = settings, threading.Lock()
        self._folder, self._reserve = settings.folder, settings.min_free_mb * 2**20
        try:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._database = Database(self._folder / "queue.sqlite3")
            self._run, self._steady_time = self._database.run, self._database.steady_time
            self._recover()
        except OSError as error:
            raise RadCarveError(f"cannot use the queue folder {self._folder}: {error.strerror}") from None

    def close(self) -> None:
        """Let another node open the queue."""
        self._database.close()

    def outbox(self, destination: str) -> Outbox:
        """The part of the queue that concerns the destination with this name."""
        return Outbox(self._database, destination)

    def owed_destinations(self) -> set[str]:
        """The names of those that some job waits for."""
        return {name for (name,) in self._run("SELECT DISTINCT destination FROM deliveries WHERE waiting")}

    def image(self, job: str) -> Path:
        """Where the job's image is, until it is purged."""
        return self._folder / "images" / f"{job}.dcm"

    def result(self, job: str, role: str, shadow: bool = False) -> Path:
        """Where the job's result with this role is, or would be."""
        return self._folder / ("shadow" if shadow else "results") / f"{job}.{FILE_NAMES[role]}"

    def add(self, image: bytes) -> tuple[str, None] | tuple[None, Shortage]:
        """The new job, which is on disk when this returns, or else why there is no room."""
        with self._admission:
            if shortage := self.shortage(len(image)):
                return None, shortage
            job = _new_id()
            write_atomically(self.image(job), image)
            try:
                self._insert(job)
            except sqlite3.Error:
                self.image(job).unlink()
                raise
        return job, None

    def shortage(self, incoming: int = 0) -> Shortage | None:
        """Why there is no room for an image of this many bytes, if there is none."""
        # An image that has reached one destination is not counted, or another's outage would in time stop them all.
        unserved = "SELECT count(*) FROM jobs WHERE state = 'ready' AND NOT EXISTS"
        unserved += " (SELECT 1 FROM deliveries WHERE job = id AND NOT waiting)"
        if self.count("received") + self._run(unserved)[0][0] >= self._settings.max_images:
            return "queue-full"
        return "disk-full" if self.free_bytes() - incoming < self._reserve else None

    def free_bytes(self) -> int:
        """On the queue's disk."""
        return shutil.disk_usage(self._folder).free

    def count(self, state: Waiting) -> int:
        """How many jobs are in this state."""
        return int(self._run("SELECT count(*) FROM jobs WHERE state = ?", state)[0][0])

    def longest_wait(self) -> float:
        """The seconds since the oldest unfinished job was received, or 0 without one."""
        oldest = self._run("SELECT min(received) FROM jobs WHERE state IN ('received', 'ready')")[0][0]
        return 0.0 if oldest is None else max(self._steady_time() - oldest, 0.0)

    def next_analysis(self) -> QueuedImage | None:
        """The image that has waited longest."""
        rows = self._run("SELECT id, attempts FROM jobs WHERE state = 'received' ORDER BY due LIMIT 1")
        return QueuedImage(*rows[0]) if rows else None

    def set_attempts(self, job: str, attempts: int) -> None:
        """At analysis. Also sends the job to the back of that queue."""
        self._run("UPDATE jobs SET attempts = ?, due = ? WHERE id = ?", attempts, self._steady_time(), job)

    def knows(self, fingerprint: Fingerprint) -> bool:
        """Whether some job has had these results."""
        return bool(self._run("SELECT 1 FROM jobs WHERE results = ? LIMIT 1", fingerprint.results))

    def clashes(self, fingerprint: Fingerprint) -> bool:
        """Whether other pixels were reported under this SOPInstanceUID."""
        query = "SELECT 1 FROM jobs WHERE instance = ? AND pixels != ? LIMIT 1"
        return bool(self._run(query, fingerprint.instance, fingerprint.pixels))

    def frontals(self, study: str | None) -> list[Frontal]:
        """Those that have been reported in the study with this hash, the latest report last."""
        rows = self._run("SELECT frontal FROM jobs WHERE study = ? AND pixels IS NOT NULL ORDER BY rowid", study)
        return [Frontal.model_validate_json(frontal) for (frontal,) in rows]

    def set_frontal(self, job: str, study: str | None, frontal: Frontal) -> None:
        """It counts among the study's `frontals` once the job's results are stored."""
        self._run("UPDATE jobs SET study = ?, frontal = ? WHERE id = ?", study, frontal.model_dump_json(), job)

    def store_results(
        self, job: str, files: Mapping[str, bytes], fingerprint: Fingerprint, owed: Mapping[str, Sequence[str]]
    ) -> None:
        """`owed` has the roles for each destination, by its name.

        With none, as in shadow mode, the files go to the shadow folder and the job is finished, so that going live
        later sends no old drafts.
        """
        shadow = not owed
        # Results pile up in an outage. On a full disk the database could not record their delivery either.
        if self.free_bytes() - sum(map(len, files.values())) < self._reserve / 2:
            raise OSError(errno.ENOSPC, "less than half of min_free_mb would be left")
        for role in FILE_NAMES:
            if role in files:
                write_atomically(self.result(job, role, shadow), files[role])
            else:
                self.result(job, role, shadow).unlink(missing_ok=True)
        with self._database.transaction():
            hashes = (fingerprint.results, fingerprint.instance, fingerprint.pixels)
            self._run("UPDATE jobs SET results = ?, instance = ?, pixels = ? WHERE id = ?", *hashes, job)
            for destination, roles in owed.items():
                row = (job, destination, self._steady_time(), " ".join(roles))
                self._run("INSERT INTO deliveries (job, destination, due, unsent) VALUES (?, ?, ?, ?)", *row)
            self._settle(job)

    def close_delivery(self, job: str, destination: str) -> None:
        """The destination waits for the job no more. What is still unsent there goes only if the image comes again."""
        with self._database.transaction():
            self._close_delivery(job, destination)

    def analyse_again(self, job: str, destination: str) -> str:
        """For results that are lost: queue the image as if it had been sent again, and return that new job."""
        again = _new_id()
        with suppress(FileNotFoundError):  # The new job then fails, and says so.
            write_atomically(self.image(again), self.image(job).read_bytes())
        with self._database.transaction():
            self._insert(again)
            self._close_delivery(job, destination)
        return again

    def finish(self, job: str) -> None:
        """For a job that has no results."""
        self._settle(job)

    def purge(self) -> None:
        """Delete finished jobs' files, but for shadow results, once they are old or their room is needed."""
        expiry = time.time() - self._settings.keep_hours * 3600
        while oldest := self._run("SELECT id, due FROM jobs WHERE state = 'finished' ORDER BY due LIMIT 1"):
            [(job, finished)] = oldest
            if finished > expiry and self.free_bytes() >= 2 * self._reserve:
                break
            for path in (self.image(job), *(self.result(job, role) for role in FILE_NAMES), self._marker(job)):
                path.unlink(missing_ok=True)
            self._run("UPDATE jobs SET state = 'purged' WHERE id = ?", job)
        forgotten = time.time() - self._settings.remember_days * 86400
        self._run("DELETE FROM jobs WHERE state = 'purged' AND due <= ?", forgotten)

    def _close_delivery(self, job: str, destination: str) -> None:
        self._run("UPDATE deliveries SET waiting = 0 WHERE job = ? AND destination = ?", job, destination)
        self._settle(job)

    def _settle(self, job: str) -> None:
        """Set the state of a job that has been analysed."""
        if self._run("SELECT 1 FROM deliveries WHERE job = ? AND waiting", job):
            self._run("UPDATE jobs SET state = 'ready' WHERE id = ?", job)
        else:
            self._run("UPDATE jobs SET state = 'finished', due = ? WHERE id = ?", time.time(), job)
            self._mark_finished(job)

    def _recover(self) -> None:
        for name in ("images", "results", "shadow"):
            (self._folder / name).mkdir(mode=0o700, exist_ok=True)
            for partial in (self._folder / name).glob(f".*{PARTIAL_SUFFIX}"):
                partial.unlink()
        # An image without a row may be one that was never acknowledged, or the database may have been removed.
        # One that was finished must stay so, or what shadow mode kept from the PACS would now be sent to it.
        for job in sorted(image.stem for image in (self._folder / "images").glob("*.dcm")):
            traces = (self._marker(job), *(self.result(job, role, shadow=True) for role in ("sr", NOT_ANALYSED)))
            self._insert(job, "finished" if any(path.exists() for path in traces) else "received")
        for (job,) in self._run("SELECT id FROM jobs WHERE state = 'finished'"):
            self._mark_finished(job)
        # Whoever restarts the node may just have mended the destination, or set the clock back.
        now = self._steady_time()
        waiting = "state IN ('received', 'ready')"
        self._run(f"UPDATE jobs SET received = min(received, ?), due = min(due, ?) WHERE {waiting}", now, now)
        self._run("UPDATE deliveries SET due = min(due, ?) WHERE waiting", now)

    def _insert(self, job: str, state: str = "received") -> None:
        now = self._steady_time()
        self._run("INSERT OR IGNORE INTO jobs (id, state, received, due) VALUES (?, ?, ?, ?)", job, state, now, now)

    def _marker(self, job: str) -> Path:
        return self._folder / "results" / f"{job}.finished"

    def _mark_finished(self, job: str) -> None:
        """Only a rebuilt database needs the mark, so a disk too full for it must not hold up the job."""
        with suppress(OSError):
            self._marker(job).touch()


def _new_id() -> str:
    return f"{time.strftime(_STAMP, time.gmtime())}-{secrets.token_hex(6)}"
