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
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from filelock import FileLock, Timeout
from pydicom import Dataset

from radcarve.errors import RadCarveError
from radcarve.export.dicom.source import derive_uid
from radcarve.export.formats import FILE_NAMES, NOT_ANALYSED
from radcarve.imaging.attributes import identifier
from radcarve.imaging.exam import study_key
from radcarve.imaging.loader import load_header
from radcarve.node.config import Queue
from radcarve.node.database import Clock, Database, Row
from radcarve.util.files import PARTIAL_SUFFIX, make_private_folder, write_atomically

_STAMP = "%Y%m%dT%H%M%SZ"
_AGAIN = "-again"
_AHEAD = 0
"""The `due` of an image that is analysed again. It came before all that wait, one of which may correct it."""
_DELIVERIES = "SELECT 1 FROM deliveries WHERE subject IN (jobs.id, jobs.study) AND deliveries.state"

Job = Row
"""A row of the table `jobs`."""
Shortage = Literal["queue-full", "disk-full"]


class Spool:
    """Safe to share between threads, and with an operator's command. Only one node can `claim` it."""

    def __init__(self, settings: Queue, clock: Clock | None = None) -> None:
        self._settings, self._admission = settings, threading.Lock()
        self._folder, self._reserve = settings.folder, settings.min_free_mb * 2**20
        self._claim = FileLock(self._folder / "node.lock", thread_local=False)
        self.shadow_folder = self._folder / "shadow"
        with self._using_the_folder():
            make_private_folder(self._folder)
            self.database = Database(self._folder / "queue.sqlite3", clock or Clock())
        self._run, self._clock = self.database.run, self.database.clock

    def claim(self) -> None:
        """Keep every other node out, and take up what the last one left."""
        with self._using_the_folder():
            self._claim.acquire(timeout=2)
            self._recover()

    def close(self) -> None:
        """Let another node claim the queue."""
        self.database.close()
        self._claim.release()

    def jobs(self, condition: str, *values: object) -> list[Job]:
        """In the order in which they were queued."""
        return self._run(f"SELECT * FROM jobs WHERE {condition} ORDER BY rowid", *values)

    def update(self, job: str, **columns: object) -> None:
        self.database.update("jobs", {"id": job}, **columns)

    def image(self, job: str) -> Path:
        """Where the job's image is, until it is purged."""
        return self._folder / "images" / f"{job}.dcm"

    def result(self, job: str, role: str, shadow: bool = False) -> Path:
        """Where the job's result with this role is, or would be."""
        return (self.shadow_folder if shadow else self._folder / "results") / f"{job}.{FILE_NAMES[role]}"

    def add(self, image: bytes, header: Dataset) -> tuple[str, None] | tuple[None, Shortage]:
        """The new job, which is on disk when this returns, or else why there is no room."""
        with self._admission:
            if shortage := self.shortage(len(image)):
                return None, shortage
            job = self._new_id()
            write_atomically(self.image(job), image)
            try:
                self._insert(job, header)
            except sqlite3.Error:
                self.image(job).unlink()
                raise
        return job, None

    def analyse_again(self, job: str) -> bool:
        """Queue the job's image as if it had been sent again. False when it has been deleted."""
        if (header := load_header(self.image(job))) is None:
            return False
        again = self._new_id() + _AGAIN
        write_atomically(self.image(again), self.image(job).read_bytes())
        self._insert(again, header, due=_AHEAD)
        return True

    def cancel_analysis_again(self, newer: str, instance: str | None) -> None:
        """Drop the repeats that wait for an image that has come anew, whose old header would undo a correction."""
        for job in self.jobs("instance = ? AND state = 'received' AND due = ? AND id != ?", instance, _AHEAD, newer):
            self.finish(job.id)

    def shortage(self, incoming: int = 0) -> Shortage | None:
        """Why there is no room for an image of this many bytes, if there is none."""
        # An image that has reached one destination is not counted, or another's outage would in time stop them all.
        unserved = f"SELECT count(*) FROM jobs WHERE state = 'ready' AND NOT EXISTS ({_DELIVERIES} = 'done')"
        if self.count("received") + self.database.value(unserved) >= self._settings.max_images:
            return "queue-full"
        return "disk-full" if self.free_bytes() - incoming < self._reserve else None

    def free_bytes(self) -> int:
        """The free space on the queue's disk."""
        return shutil.disk_usage(self._folder).free

    def needs_room(self) -> bool:
        """Whether files that are only kept for reference should go before their time."""
        return self.free_bytes() < 2 * self._reserve

    def count(self, state: Literal["received", "ready"]) -> int:
        """How many jobs are in this state."""
        return self.database.value("SELECT count(*) FROM jobs WHERE state = ?", state)

    def longest_wait(self) -> float:
        """The seconds since the oldest waiting image or delivery was queued, or 0 without one."""
        images = "SELECT received FROM jobs WHERE state = 'received'"
        query = f"SELECT min(received) FROM ({images} UNION ALL SELECT opened FROM deliveries WHERE state = 'waiting')"
        return self.database.age(query)

    def next_analysis(self) -> Job | None:
        """The job that came first. The order matters, since a later image may correct it."""
        return next(iter(self._run("SELECT * FROM jobs WHERE state = 'received' ORDER BY due, rowid LIMIT 1")), None)

    def require_room(self, files: Mapping[str, bytes]) -> None:
        """Raise OSError unless these results fit. On a full disk the database could not record a delivery."""
        if self.free_bytes() - sum(map(len, files.values())) < self._reserve / 2:
            raise OSError(errno.ENOSPC, "less than half of min_free_mb would be left")

    def delete_results(self, job: str) -> None:
        """Delete a job's result files, those of shadow mode too."""
        for role in FILE_NAMES:
            for shadow in (False, True):
                self.result(job, role, shadow).unlink(missing_ok=True)

    def finish(self, job: str) -> None:
        """The job needs no more analysis."""
        self.update(job, state="ready")
        self.settle(job)

    def settle(self, subject: str) -> None:
        """Bring the state of a job, or of a study's jobs, in line with their deliveries."""
        waits = f"NOT shadow AND status IS NOT 'withdrawn' AND EXISTS ({_DELIVERIES} = 'waiting')"
        query = f"SELECT id, state, {waits} FROM jobs WHERE (id = ?1 OR study = ?1) AND +state IN ('ready', 'finished')"
        for job, state, is_waited_for in self._run(query, subject):
            if is_waited_for:
                self.update(job, state="ready")
            elif state == "ready":
                self.update(job, state="finished", due=self._clock.wall())
                self._mark_finished(job)

    def purge(self) -> None:
        """Delete finished jobs' files, but for shadow results, once they are old or their room is needed."""
        expiry = self._clock.wall() - self._settings.keep_hours * 3600
        free = f"state = 'finished' AND NOT EXISTS ({_DELIVERIES} = 'aside' AND NOT withdrawal)"
        while oldest := self._run(f"SELECT id, due FROM jobs WHERE {free} ORDER BY due LIMIT 1"):
            [(job, finished)] = oldest
            if finished > expiry and not self.needs_room():
                break
            for path in (self.image(job), *(self.result(job, role) for role in FILE_NAMES), self._marker(job)):
                path.unlink(missing_ok=True)
            self.update(job, state="purged")

    def forget(self) -> None:
        """Delete what is known of images and rejection notes after `remember_days`."""
        before = self._clock.wall() - self._settings.remember_days * 86400
        done = f"state = 'purged' AND NOT EXISTS ({_DELIVERIES} != 'done')"
        its_jobs = "SELECT 1 FROM jobs WHERE id = subject OR study = subject"
        with self.database.transaction():
            self._run(f"DELETE FROM jobs WHERE {done} AND due <= ?", before)
            self._run(f"DELETE FROM deliveries WHERE NOT EXISTS ({its_jobs})")
            self._run("DELETE FROM rejections WHERE received <= ?", before)

    @contextmanager
    def _using_the_folder(self) -> Iterator[None]:
        try:
            yield
        except Timeout:
            raise RadCarveError(f"another node is using the queue folder {self._folder}") from None
        except OSError as error:
            raise RadCarveError(f"cannot use the queue folder {self._folder}: {error.strerror}") from None

    def _recover(self) -> None:
        for name in ("images", "results", "shadow"):
            make_private_folder(self._folder / name)
            for partial in (self._folder / name).glob(f".*{PARTIAL_SUFFIX}"):
                partial.unlink()
        # Whoever restarts the node may just have mended the destination, or set the clock back.
        now = self._clock.steady()
        self._run("UPDATE jobs SET received = min(received, ?1), due = min(due, ?1) WHERE state = 'received'", now)
        self._run("UPDATE deliveries SET due = min(due, ?1) WHERE state = 'waiting' AND (attempts OR opened > ?1)", now)
        self._run("UPDATE deliveries SET opened = ?1 WHERE opened > ?1", now)
        # An image without a row may be one that was never acknowledged, or the database may have been removed.
        # One that was finished must stay so, or what shadow mode kept from the PACS would now be sent to it.
        known = {job for (job,) in self._run("SELECT id FROM jobs WHERE state != 'purged'")}
        strays = (image for image in (self._folder / "images").glob("*.dcm") if image.stem not in known)
        for image in sorted(strays, key=lambda path: (path.stat().st_mtime_ns, path.name)):
            job = image.stem
            if job.endswith(_AGAIN):  # What asked for it was never committed, and it could undo a later correction.
                image.unlink()
                continue
            self._insert(job, load_header(image) or Dataset())
            traces = (self._marker(job), *(self.result(job, role, shadow=True) for role in ("json", NOT_ANALYSED)))
            if any(path.exists() for path in traces):
                self.finish(job)
        for (job,) in self._run("SELECT id FROM jobs WHERE state = 'finished'"):
            self._mark_finished(job)

    def _insert(self, job: str, header: Dataset, due: float | None = None) -> None:
        now = self._clock.steady()
        self.database.insert("jobs", id=job, received=now, due=now if due is None else due, **keys_of(header))

    def _marker(self, job: str) -> Path:
        return self._folder / "results" / f"{job}.finished"

    def _mark_finished(self, job: str) -> None:
        """Only a rebuilt database needs the mark, so a disk too full for it must not hold up the job."""
        with suppress(OSError):
            self._marker(job).touch()

    def _new_id(self) -> str:
        return f"{time.strftime(_STAMP, time.gmtime(self._clock.wall()))}-{secrets.token_hex(6)}"


def received_at(job: str) -> datetime:
    """From the id, so that it is the same after a restart. Now, for a file that someone else has named."""
    try:
        return datetime.strptime(job.partition("-")[0], _STAMP).replace(tzinfo=UTC)
    except ValueError:
        return datetime.now(UTC)


def keys_of(header: Dataset) -> dict[str, str | None]:
    """The columns by which an image's job is found."""
    instance, study_uid = (hashed(identifier(header, f"{level}InstanceUID")) for level in ("SOP", "Study"))
    return {"instance": instance, "study_uid": study_uid, "study": study_key(header)}


def hashed(uid: str | None, shadow: bool = False) -> str | None:
    """A UID as the database has it. Formats 1 and 2 hashed those of shadow mode in another way."""
    return uid and derive_uid(uid, shadow)
