"""The durable queue: files in one folder, and their states in SQLite.

A job goes from received (its image is on disk) to ready (its results are) to finished. Files are always synced before
the row that names them, so a process that dies at any point leaves a job in its earlier state, to be done again.
"""

import errno
import math
import secrets
import shutil
import sqlite3
import threading
import time
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from monai_app.node.config import Queue
from radcarve.batch.layout import FILE_NAMES, NOT_ANALYSED
from radcarve.errors import RadCarveError
from radcarve.files import PARTIAL_SUFFIX, write_atomically

FORMAT_VERSION = 1
_SCHEMA = f"""
BEGIN;
CREATE TABLE jobs (
    id TEXT PRIMARY KEY,
    state TEXT NOT NULL DEFAULT 'received',  -- then ready, finished, and purged once its files are deleted
    received REAL NOT NULL,
    due REAL NOT NULL,                       -- when to take it next; for a finished job, when it finished
    attempts INTEGER NOT NULL DEFAULT 0,     -- at the step that it waits for
    unsent TEXT NOT NULL DEFAULT '',         -- for a finished job, what results.send left out
    results TEXT, instance TEXT, pixels TEXT
);
CREATE INDEX by_state ON jobs (state, due);
CREATE INDEX by_results ON jobs (results);
CREATE INDEX by_instance ON jobs (instance);
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""

Waiting = Literal["received", "ready"]
Shortage = Literal["queue-full", "disk-full"]


@dataclass(frozen=True)
class QueuedImage:
    id: str
    attempts: int
    unsent: tuple[str, ...]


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
        self._settings, self._lock, self._admission = settings, threading.Lock(), threading.Lock()
        self._folder, self._reserve = settings.folder, settings.min_free_mb * 2**20
        self._clock_offset = time.time() - time.monotonic()
        try:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._database = _connect(self._folder / "queue.sqlite3")
            self._recover()
        except OSError as error:
            raise RadCarveError(f"cannot use the queue folder {self._folder}: {error.strerror}") from None

    def close(self) -> None:
        """Let another node open the queue."""
        with self._lock:
            self._database.close()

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
            job = f"{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime())}-{secrets.token_hex(6)}"
            write_atomically(self.image(job), image)
            try:
                self._insert(job)
            except sqlite3.Error:
                self.image(job).unlink()
                raise
        return job, None

    def shortage(self, incoming: int = 0) -> Shortage | None:
        """Why there is no room for an image of this many bytes, if there is none."""
        if self.count("received") + self.count("ready") >= self._settings.max_images:
            return "queue-full"
        return "disk-full" if self.free_bytes() - incoming < self._reserve else None

    def free_bytes(self) -> int:
        """On the queue's disk."""
        return shutil.disk_usage(self._folder).free

    def count(self, state: Waiting) -> int:
        """How many jobs are in this state."""
        return int(self._run("SELECT count(*) FROM jobs WHERE state = ?", state)[0][0])

    def count_undeliverable(self) -> int:
        """How many jobs wait for another try at delivery."""
        return int(self._run("SELECT count(*) FROM jobs WHERE state = 'ready' AND attempts > 0")[0][0])

    def longest_wait(self) -> float:
        """The seconds since the oldest unfinished job was received, or 0 without one."""
        oldest = self._run("SELECT min(received) FROM jobs WHERE state IN ('received', 'ready')")[0][0]
        return 0.0 if oldest is None else max(self._steady_time() - oldest, 0.0)

    def next_analysis(self) -> QueuedImage | None:
        """The image that has waited longest."""
        return self._first("state = 'received' ORDER BY due")

    def next_delivery(self, in_hand: Collection[str], attempts_below: float = math.inf) -> QueuedImage | None:
        """Of the jobs that are due, the one that has failed least, and of those the one that has been due longest."""
        others = f"id NOT IN ({', '.join('?' * len(in_hand))})"
        is_due = "(attempts = 0 OR (attempts < ? AND due <= ?))"
        condition = f"state = 'ready' AND {others} AND {is_due} ORDER BY attempts, due"
        return self._first(condition, *in_hand, attempts_below, self._steady_time())

    def set_attempts(self, job: str, attempts: int, delay: float = 0) -> None:
        """Also sends the job to the back of its queue."""
        self._run("UPDATE jobs SET attempts = ?, due = ? WHERE id = ?", attempts, self._steady_time() + delay, job)

    def withheld(self, fingerprint: Fingerprint) -> set[str] | None:
        """The roles that every job with these results finished without sending. None when no job has had them."""
        rows = self._run("SELECT state, unsent FROM jobs WHERE results = ?", fingerprint.results)
        left_out = [set() if state == "ready" else set(unsent.split()) for state, unsent in rows]
        return set.intersection(*left_out) if rows else None

    def clashes(self, fingerprint: Fingerprint) -> bool:
        """Whether other pixels were reported under this SOPInstanceUID."""
        query = "SELECT 1 FROM jobs WHERE instance = ? AND pixels != ? LIMIT 1"
        return bool(self._run(query, fingerprint.instance, fingerprint.pixels))

    def store_results(self, job: str, files: Mapping[str, bytes], fingerprint: Fingerprint, shadow: bool) -> None:
        """In shadow mode this finishes the job, so that going live later sends no old drafts."""
        # Results pile up in an outage. On a full disk the database could not record their delivery either.
        if self.free_bytes() - sum(map(len, files.values())) < self._reserve / 2:
            raise OSError(errno.ENOSPC, "less than half of min_free_mb would be left")
        for role in FILE_NAMES:
            if role in files:
                write_atomically(self.result(job, role, shadow), files[role])
            else:
                self.result(job, role, shadow).unlink(missing_ok=True)
        self._run(
            "UPDATE jobs SET state = ?, due = ?, attempts = 0, unsent = ?, results = ?, instance = ?, pixels = ?"
            " WHERE id = ?",
            "finished" if shadow else "ready",
            time.time() if shadow else self._steady_time(),
            " ".join(role for role in files if FILE_NAMES[role].endswith(".dcm")),
            fingerprint.results,
            fingerprint.instance,
            fingerprint.pixels,
            job,
        )
        if shadow:
            self._mark_finished(job)

    def set_unsent(self, job: str, roles: Sequence[str]) -> None:
        """Record the roles that are still to be sent, in the order to send them."""
        self._run("UPDATE jobs SET unsent = ? WHERE id = ?", " ".join(roles), job)

    def analyse_again(self, job: str) -> None:
        """Put a job whose results are lost back in the queue for analysis."""
        self._run("UPDATE jobs SET state = 'received', attempts = 0, results = NULL WHERE id = ?", job)

    def finish(self, job: str) -> None:
        """Nothing more is to be done for the job."""
        self._run("UPDATE jobs SET state = 'finished', due = ? WHERE id = ?", time.time(), job)
        self._mark_finished(job)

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

    def _insert(self, job: str, state: str = "received") -> None:
        now = self._steady_time()
        self._run("INSERT OR IGNORE INTO jobs (id, state, received, due) VALUES (?, ?, ?, ?)", job, state, now, now)

    def _marker(self, job: str) -> Path:
        return self._folder / "results" / f"{job}.finished"

    def _mark_finished(self, job: str) -> None:
        """Only a rebuilt database needs the mark, so a disk too full for it must not hold up the job."""
        with suppress(OSError):
            self._marker(job).touch()

    def _steady_time(self) -> float:
        """For waiting jobs: the time as it was at the start, plus what has passed, however the clock is set since."""
        return self._clock_offset + time.monotonic()

    def _first(self, condition: str, *values: object) -> QueuedImage | None:
        rows = self._run(f"SELECT id, attempts, unsent FROM jobs WHERE {condition} LIMIT 1", *values)
        return QueuedImage(rows[0][0], rows[0][1], tuple(rows[0][2].split())) if rows else None

    def _run(self, statement: str, *values: object) -> list[Any]:
        with self._lock:
            return self._database.execute(statement, values).fetchall()


def _connect(path: Path) -> sqlite3.Connection:
    try:
        database = sqlite3.connect(path, timeout=2, isolation_level=None, check_same_thread=False)
        # The exclusive lock is what keeps a second node out, and the system drops it when the process dies.
        database.executescript(
            "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
            "BEGIN EXCLUSIVE; COMMIT;"
        )
        version = database.execute("PRAGMA user_version").fetchone()[0]
        if version == 0:
            database.executescript(_SCHEMA)
    except sqlite3.Error as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            raise RadCarveError(f"another node is using the queue folder {path.parent}") from None
        damaged = error.sqlite_errorcode in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
        advice = "; move it away, and the node will queue the stored images again" if damaged else ""
        raise RadCarveError(f"cannot open {path}: {error}{advice}") from None
    if version > FORMAT_VERSION:
        database.close()
        raise RadCarveError(f"{path} has format {version}, and this RadCarve reads up to {FORMAT_VERSION}; upgrade it")
    return database
