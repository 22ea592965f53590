"""The queue's SQLite file: its tables, and the steps from each earlier format."""

import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from radcarve.errors import RadCarveError
from radcarve.node.config import PACS

# Each takes the file from the format before it to the next. A new file goes through them all.
_MIGRATIONS = (
    """
    CREATE TABLE jobs (
        id TEXT PRIMARY KEY,
        state TEXT NOT NULL DEFAULT 'received',  -- then ready, finished, and purged once its files are deleted
        received REAL NOT NULL,
        due REAL NOT NULL,                       -- when to analyse it; for a finished job, when it finished
        attempts INTEGER NOT NULL DEFAULT 0,     -- at analysis
        unsent TEXT NOT NULL DEFAULT '',         -- only format 1 uses it
        results TEXT, instance TEXT, pixels TEXT
    );
    CREATE INDEX by_state ON jobs (state, due);
    CREATE INDEX by_results ON jobs (results);
    CREATE INDEX by_instance ON jobs (instance);
    """,
    f"""
    CREATE TABLE deliveries (
        job TEXT NOT NULL REFERENCES jobs ON DELETE CASCADE,
        destination TEXT NOT NULL,
        waiting INTEGER NOT NULL DEFAULT 1,
        due REAL NOT NULL,
        attempts INTEGER NOT NULL DEFAULT 0,
        unsent TEXT NOT NULL,                    -- roles; once it waits no more, those that were left out
        PRIMARY KEY (job, destination)
    );
    CREATE INDEX by_turn ON deliveries (destination, attempts, due) WHERE waiting;
    INSERT INTO deliveries SELECT id, '{PACS}', state = 'ready', due, attempts, unsent FROM jobs
        WHERE state != 'received' AND results IS NOT NULL;
    ALTER TABLE jobs ADD COLUMN study TEXT;      -- a hash
    ALTER TABLE jobs ADD COLUMN frontal TEXT;    -- what the study's later frontals are compared with, as JSON
    CREATE INDEX by_study ON jobs (study);
    """,
)
FORMAT_VERSION = len(_MIGRATIONS)


class Database:
    """Safe to share between threads. A second process cannot open it."""

    def __init__(self, path: Path) -> None:
        self._connection, self._lock = _connect(path), threading.RLock()
        self._clock_offset = time.time() - time.monotonic()

    def close(self) -> None:
        """Let another process open it."""
        with self._lock:
            self._connection.close()

    def run(self, statement: str, *values: object) -> list[Any]:
        """The rows of one statement. Outside a transaction, what it changes is on disk when this returns."""
        with self._lock:
            return self._connection.execute(statement, values).fetchall()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """The block's statements take effect together or not at all, and no other thread's come between them."""
        with self._lock, self._connection:
            self._connection.execute("BEGIN")
            yield

    def steady_time(self) -> float:
        """For waiting jobs: the time as it was at the start, plus what has passed, however the clock is set since."""
        return self._clock_offset + time.monotonic()


def _connect(path: Path) -> sqlite3.Connection:
    try:
        with ExitStack() as on_failure:
            database = sqlite3.connect(path, timeout=2, isolation_level=None, check_same_thread=False)
            on_failure.callback(database.close)
            # The exclusive lock is what keeps a second node out, and the system drops it when the process dies.
            database.executescript(
                "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
                "PRAGMA foreign_keys = ON; BEGIN EXCLUSIVE; COMMIT;"
            )
            _migrate(database, path)
            on_failure.pop_all()
    except sqlite3.Error as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            raise RadCarveError(f"another node is using the queue folder {path.parent}") from None
        damaged = error.sqlite_errorcode in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
        advice = "; move it away, and the node will queue the stored images again" if damaged else ""
        raise RadCarveError(f"cannot open {path}: {error}{advice}") from None
    return database


def _migrate(database: sqlite3.Connection, path: Path) -> None:
    version = database.execute("PRAGMA user_version").fetchone()[0]
    if version > FORMAT_VERSION:
        raise RadCarveError(f"{path} has format {version}, and this RadCarve reads up to {FORMAT_VERSION}; upgrade it")
    for reached, script in enumerate(_MIGRATIONS[version:], version + 1):
        database.executescript(f"BEGIN; {script} PRAGMA user_version = {reached}; COMMIT;")
