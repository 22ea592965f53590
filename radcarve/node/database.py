"""The queue's SQLite file: its tables, and the steps from each earlier format."""

import sqlite3
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from radcarve.errors import RadCarveError
from radcarve.node.config import PACS

# Each takes the file from the format before it to the next. A new file goes through them all.
MIGRATIONS = (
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
    """
    -- From here on `study` is the study key, `results` the result key's digest, and `instance` a hash of the UID.
    ALTER TABLE jobs ADD COLUMN status TEXT;     -- see studies.py; NULL until it is analysed, or if it adds nothing
    ALTER TABLE jobs ADD COLUMN study_uid TEXT;  -- a hash
    ALTER TABLE jobs ADD COLUMN setup TEXT;      -- a hash of the model, the version, the site file and the settings
    ALTER TABLE jobs ADD COLUMN shadow INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE jobs ADD COLUMN cites INTEGER NOT NULL DEFAULT 0;  -- its draft quotes an earlier frontal's
    ALTER TABLE jobs ADD COLUMN message TEXT;    -- its part of its study's message, as JSON
    UPDATE jobs SET study = NULL, pixels = CASE WHEN frontal NOT NULL THEN pixels END,
        due = CASE state WHEN 'received' THEN received ELSE due END,
        status = CASE WHEN results NOT NULL THEN 'current' END,
        shadow = results NOT NULL AND id NOT IN (SELECT job FROM deliveries);
    CREATE TABLE rejections (instance TEXT NOT NULL, study_uid TEXT, received REAL NOT NULL);
    CREATE INDEX by_image ON rejections (instance);
    ALTER TABLE deliveries RENAME TO upgrade;    -- upgrade.py drops it, once it has read the stored files
    CREATE TABLE deliveries (
        subject TEXT NOT NULL,                   -- a job for a PACS, and a study for a RIS or a FHIR server
        destination TEXT NOT NULL,
        format TEXT NOT NULL,                    -- dicom, hl7 or fhir
        job TEXT,                                -- its name in the log
        version INTEGER NOT NULL DEFAULT 0,      -- grows when the subject changes, which overtakes a try in hand
        state TEXT NOT NULL DEFAULT 'done',      -- or waiting, or aside
        cause TEXT,                              -- of its last failure
        opened REAL, due REAL,
        attempts INTEGER NOT NULL DEFAULT 0,
        refusals INTEGER NOT NULL DEFAULT 0,
        withdrawal INTEGER NOT NULL DEFAULT 0,   -- see outbox.py
        held TEXT,                               -- the objects or messages that the destination may hold, as JSON
        untracked INTEGER NOT NULL DEFAULT 0,    -- it may also hold what an earlier format did not list
        unsent TEXT NOT NULL DEFAULT '',         -- a PACS's roles; once it is done, those that were left out
        lane TEXT,                               -- a hash of a message's accession number
        taken REAL,                              -- when its study began
        content TEXT,                            -- a hash of the last message that was offered,
        edition INTEGER NOT NULL DEFAULT 0,      -- its number,
        confirmed INTEGER NOT NULL DEFAULT 0,    -- and that of the last one that was confirmed
        repeats INTEGER NOT NULL DEFAULT 0,      -- grows to have the same content sent anew
        PRIMARY KEY (subject, destination, format)
    );
    INSERT INTO deliveries (subject, job, destination, format, state, opened, due, attempts, unsent, untracked)
        SELECT job, job, destination, CASE WHEN upgrade.unsent IN ('hl7', 'fhir') THEN upgrade.unsent ELSE 'dicom' END,
            CASE WHEN waiting THEN 'waiting' ELSE 'done' END, received, upgrade.due, upgrade.attempts, upgrade.unsent,
            upgrade.unsent NOT IN ('sr narrative sc', 'not_analysed', 'hl7', 'fhir')
        FROM upgrade JOIN jobs ON id = job;
    CREATE INDEX by_destination ON deliveries (destination, state, attempts, withdrawal DESC, due);
    CREATE INDEX by_lane ON deliveries (lane);
    """,
)


class Clock:
    """The node's two times, in seconds since 1970."""

    def __init__(self) -> None:
        self._offset = time.time() - time.monotonic()

    def wall(self) -> float:
        """For ages: the time as the machine has it."""
        return time.time()

    def steady(self) -> float:
        """For waiting: the time as it was at the start, plus what has passed, however the clock is set since."""
        return self._offset + time.monotonic()


class Row(sqlite3.Row):
    """A row as it was when it was read, with the columns above as its attributes."""

    def __getattr__(self, column: str) -> Any:
        return self[column]


class Database:
    """Safe to share between threads, and with another process. Outside a transaction, a change is on disk at once."""

    def __init__(self, path: Path, clock: Clock) -> None:
        self._lock, self.clock = threading.RLock(), clock
        try:
            with ExitStack() as on_failure:
                self._connection = sqlite3.connect(path, timeout=10, isolation_level=None, check_same_thread=False)
                on_failure.callback(self.close)
                self._set_up(path)
                on_failure.pop_all()
        except sqlite3.Error as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise RadCarveError(f"another node is using the queue folder {path.parent}") from None
            damaged = error.sqlite_errorcode in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
            advice = "; move it away, and the node will queue the stored images again" if damaged else ""
            raise RadCarveError(f"cannot open {path}: {error}{advice}") from None

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    def run(self, statement: str, *values: object) -> list[Row]:
        with self._lock:
            return self._connection.execute(statement, values).fetchall()

    def value(self, query: str, *values: object) -> Any:
        """The answer to a query that has one, such as a count."""
        return self.run(query, *values)[0][0]

    def insert(self, table: str, **columns: object) -> None:
        """Add a row, unless one has its key."""
        marks = ", ".join("?" * len(columns))
        self.run(f"INSERT OR IGNORE INTO {table} ({', '.join(columns)}) VALUES ({marks})", *columns.values())

    def update(self, table: str, where: Mapping[str, object], **columns: object) -> bool:
        """Set columns of the rows that have the values in `where`. False if there is none."""
        changes, condition = ", ".join(f"{n} = ?" for n in columns), " AND ".join(f"{n} = ?" for n in where)
        with self._lock:
            statement = f"UPDATE {table} SET {changes} WHERE {condition}"
            return self._connection.execute(statement, (*columns.values(), *where.values())).rowcount > 0

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """The block's statements take effect together or not at all, and no others come between them."""
        with self._lock, ExitStack() as stack:
            if not self._connection.in_transaction:
                stack.enter_context(self._connection).execute("BEGIN IMMEDIATE")
            yield

    def age(self, query: str, *values: object) -> float:
        """The seconds since the steady time that a query gives, or 0 if it gives none."""
        moment = self.value(query, *values)
        return 0.0 if moment is None else max(self.clock.steady() - moment, 0.0)

    def _set_up(self, path: Path) -> None:
        self._connection.row_factory, script = Row, self._connection.executescript
        # It holds names, so a deleted row is overwritten.
        script("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON;")
        if (version := self.value("PRAGMA user_version")) > (newest := len(MIGRATIONS)):
            raise RadCarveError(f"{path} has format {version}, and this RadCarve reads up to {newest}; upgrade it")
        for reached, step in enumerate(MIGRATIONS[version:], version + 1):
            script(f"BEGIN IMMEDIATE; {step} PRAGMA user_version = {reached}; COMMIT;")
