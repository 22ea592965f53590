"""A run's account of itself: `summary.json`, the exit code that follows from it, and its progress in the log."""

import json
import logging
import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack, suppress
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Literal, Self

from filelock import FileLock, Timeout
from pydantic import TypeAdapter

from radcarve.errors import InputRejected, RadCarveError
from radcarve.export.formats import SUMMARY
from radcarve.imaging.discovery import Found
from radcarve.report.audit_record import AuditRecord
from radcarve.util.files import make_private_folder, write_atomically
from radcarve.util.record import Record

LOCK = ".radcarve.lock"
SOMETHING_FAILED = 1
NOTHING_TO_REPORT = 3
INTERRUPTED = InputRejected("interrupted", "the run stopped before this file was finished; run it again", failed=True)
_PROGRESS_SECONDS = 15
_ANY = TypeAdapter(object)
_log = logging.getLogger(__name__)


class FolderRecord(Record):
    """It goes through the json module, since pydantic's refuses file names that are not valid UTF-8."""

    def encode(self, exclude_none: bool = False) -> bytes:
        content = self.model_dump(exclude_none=exclude_none)
        return f"{json.dumps(content, indent=2, default=partial(_ANY.dump_python, mode='json'))}\n".encode()

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls.model_validate(json.loads(path.read_bytes()))


class Entry(Record):
    """What the summary says of one input."""

    root: str
    source: str
    status: Literal["reported", "skipped", "failed"]
    reason: str | None = None
    message: str | None = None
    outputs: dict[str, str] | None = None
    """The path of each format's file, relative to the output folder."""
    resumed: bool | None = None
    """True when an earlier run wrote the outputs."""
    duplicate_of: str | None = None
    clashes_with: str | None = None
    """Another file with this one's SOPInstanceUID and different content."""
    record: AuditRecord | None = None
    """What `radcarve audit` counts of an image that got no report."""

    @classmethod
    def rejected(cls, found: Found, rejection: InputRejected, duplicate_of: str | None = None) -> "Entry":
        """The entry of a file that gets no report."""
        return cls(
            root=str(found.root),
            source=found.source,
            status="failed" if rejection.failed else "skipped",
            reason=rejection.reason,
            message=rejection.message,
            duplicate_of=duplicate_of,
        )


class Summary(FolderRecord):
    """The content of `summary.json`: an entry for every input of the last run."""

    schema_version: Literal[1] = 1
    complete: bool
    """False while the run is going, and after one that was stopped."""
    signal: int | None = None
    inputs: tuple[Entry, ...]

    @property
    def exit_code(self) -> int:
        """128 plus the signal, or else 1 if something failed, 3 if nothing was reported, and 0 otherwise."""
        if self.signal:
            return 128 + self.signal
        statuses = {entry.status for entry in self.inputs}
        if "failed" in statuses:
            return SOMETHING_FAILED
        return 0 if "reported" in statuses else NOTHING_TO_REPORT

    def __str__(self) -> str:
        counts = Counter(entry.status for entry in self.inputs)
        totals = f"{counts['reported']} reported, {counts['skipped']} skipped, {counts['failed']} failed"
        return totals if self.complete else f"stopped early: {totals} or not reached"

    def write(self, output: Path) -> None:
        """Replace `summary.json` in the output folder."""
        try:
            write_atomically(output / SUMMARY, self.encode(exclude_none=True))
        except OSError as error:
            raise RadCarveError(f"cannot write to the output folder {output}: {error.strerror}") from None

    @classmethod
    def read(cls, output: Path) -> "Summary":
        """The summary in an output folder."""
        path = output / SUMMARY
        try:
            return cls.load(path)
        except OSError as error:
            raise RadCarveError(f"cannot read {path}: {error.strerror}") from None
        except ValueError:
            raise RadCarveError(f"{path} is not a summary that this version of RadCarve wrote") from None


class RateLog:
    """Logs a long run's rate and time left now and then, rather than drawing a bar, since a MAP has no terminal."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._last = self._shown = clock()
        self._files, self._seconds = 0, 0.0

    def advance(self, done: int, total: int, resumed: bool) -> None:
        """One more file is done. One that an earlier run finished says nothing of the rate."""
        now = self._clock()
        if not resumed:
            self._files, self._seconds = self._files + 1, self._seconds + now - self._last
        self._last = now
        if now - self._shown >= _PROGRESS_SECONDS and self._seconds and done < total:
            self._shown, each = now, self._seconds / self._files
            left = timedelta(seconds=round(each * (total - done)))
            _log.info("%d of %d files done, at %.1f a minute; about %s left", done, total, 60 / each, left)


def claim_output(output: Path) -> ExitStack:
    """Hold the folder for this run, since two at once would each write a summary that is false of the other's files.

    Close what this returns to let go. The system does so when the process ends, so a killed run blocks no other.
    """
    _check_summary(output)
    lock = FileLock(output / LOCK, blocking=False, mode=0o666, thread_local=False)
    try:
        make_private_folder(output)
        lock.acquire()
    except Timeout:
        raise RadCarveError(f"another run is writing to {output}; wait for it, or choose another folder") from None
    except OSError as error:
        raise RadCarveError(f"cannot write to the output folder {output}: {error.strerror}") from None
    claim = ExitStack()
    claim.callback(lock.release)
    claim.enter_context(suppress(OSError))  # Windows cannot delete an open file.
    claim.callback((output / LOCK).unlink)
    return claim


def _check_summary(output: Path) -> None:
    """Refuse a folder that holds another program's `summary.json`, which a run would replace."""
    path = output / SUMMARY
    try:
        found = json.loads(path.read_bytes())
    except OSError:
        return
    except ValueError:
        found = {}
    if not (isinstance(found, dict) and found.keys() >= {"schema_version", "inputs"}):
        raise RadCarveError(f"{path} is not a RadCarve summary; move it, or choose another output folder")
