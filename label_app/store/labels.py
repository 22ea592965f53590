"""Finished labels with their history, and each annotator's work in hand."""

import hashlib
import threading
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Literal

from pydantic import AwareDatetime

from label_app.errors import Conflict
from label_app.store.records import read_record, write_record
from radcarve.report.label import Edit, Label
from radcarve.util.record import Record

HOLD = timedelta(hours=12)


class Work(Record):
    """An annotator has the study open, and nobody else is given it until `HOLD` after `time`."""

    schema_version: Literal[1, 2] = 2
    study: str
    annotator: str
    time: AwareDatetime
    edit: Edit | None = None
    guest: bool = False
    """Someone else held the study at `time`, and keeps it."""
    base: str | None = None
    """Where `edit` came too late: the stamp of the autosave that it was made from. Version 1 lacks it."""


def stamp_of(edit: Edit | None) -> str:
    """Names one autosave, so that a viewer can say which it means to replace."""
    return hashlib.sha256(edit.model_dump_json(exclude={"schema_version"}).encode()).hexdigest()[:24] if edit else ""


class Labels:
    """The workspace's labels and autosaves. Only the server writes them, so it keeps the latest of each in memory."""

    def __init__(self, workspace: Path) -> None:
        self._labels, self._work, self._aside = workspace / "labels", workspace / "work", workspace / "set-aside"
        self._shared = workspace / "shared"
        self.lock = threading.RLock()
        latest = (self._last_readable(folder.name) for folder in sorted(self._labels.glob("*")))
        self.latest = {label.study: label for label in latest if label}
        work = (read_record(Work, path) for path in self._work.glob("[!.]*.json"))
        self.work = {(each.study, each.annotator): each for each in work if each}

    def path(self, study: str, revision: int) -> Path:
        return self._labels / study / f"{revision:06}.json"

    def read(self, study: str, revision: int) -> Label | None:
        return read_record(Label, self.path(study, revision))

    def history(self, study: str) -> list[Label]:
        return [label for path in self._history(study) if (label := read_record(Label, path))]

    def finished(self) -> list[Label]:
        """Each study's latest label, skips included, oldest first."""
        with self.lock:
            return sorted(self.latest.values(), key=lambda label: label.time)

    def revision(self, study: str) -> int:
        return self.latest[study].revision if study in self.latest else 0

    def add(self, label: Label) -> None:
        with self.lock:
            self.check_base(label.study, label.revision - 1)
            write_record(label, self.path(label.study, label.revision))
            self.latest[label.study] = label
            self.release(label.study, label.annotator)

    def hold(self, study: str, annotator: str, edit: Edit | None = None, base: str | None = None) -> None:
        """Without `edit`, any earlier autosave stays. It never takes the study from someone who holds it."""
        with self.lock:
            if (earlier := self.work.get((study, annotator))) and earlier.edit:
                edit = edit or earlier.edit
                if earlier.base is not None and earlier.edit.revision == edit.revision:
                    base = earlier.base
            guest = self.holders().get(study, annotator) != annotator
            work = Work(study=study, annotator=annotator, time=datetime.now(UTC), edit=edit, guest=guest, base=base)
            write_record(work, self._work_path(study, annotator))
            self.work[study, annotator] = work

    def release(self, study: str, annotator: str) -> None:
        with self.lock:
            self.work.pop((study, annotator), None)
            with suppress(OSError):  # The label before it is stored, and must not be answered with an error.
                self._work_path(study, annotator).unlink()

    def autosave(self, study: str, annotator: str) -> Edit | None:
        work = self.work.get((study, annotator))
        return work.edit if work else None

    def autosaves(self, annotator: str) -> list[Work]:
        """All that the annotator has changed and not submitted, oldest first."""
        with self.lock:
            own = (work for work in self.work.values() if work.annotator == annotator and work.edit)
            return sorted(own, key=lambda work: work.time)

    def current_work(self) -> list[Work]:
        """The work that has not lapsed. A study's holder comes after its guests."""
        with self.lock:
            current = [work for work in self.work.values() if datetime.now(UTC) - work.time < HOLD]
            return sorted(current, key=lambda work: (not work.guest, work.time))

    def holders(self) -> dict[str, str]:
        """Who has each unfinished study now."""
        return {work.study: work.annotator for work in self.current_work() if work.study not in self.latest}

    def set_aside(self, edit: Edit, annotator: str, base: str | None = None) -> None:
        """Keep for good a version that gave way in a conflict."""
        work = Work(study=edit.study, annotator=annotator, time=datetime.now(UTC), edit=edit, base=base)
        write_record(work, self._aside / edit.study / f"{_digest(annotator)}-{stamp_of(edit)}.json")

    def aside(self, study: str, annotator: str) -> list[Work]:
        """The annotator's versions that were set aside, newest first."""
        found = (read_record(Work, path) for path in (self._aside / study).glob(f"{_digest(annotator)}-*.json"))
        return sorted(filter(None, found), key=lambda work: work.time, reverse=True)

    def share(self, study: str, annotator: str) -> None:
        """Keep the autosave as it is now. More than one window has it, so it may become the base of a conflict."""
        if autosave := self.autosave(study, annotator):
            write_record(autosave, self._shared / study / f"{stamp_of(autosave)}.json")

    def shared_base(self, edit: Edit, annotator: str) -> Edit | None:
        """The autosave that an edit which came too late was made from, if another window had that too."""
        works = filter(None, (self.work.get((edit.study, annotator)), *self.aside(edit.study, annotator)))
        stamp = next((work.base for work in works if work.base and work.edit and work.edit.says_the_same(edit)), None)
        paths = (path for path in (self._shared / edit.study).glob("*.json") if path.stem == stamp)
        return next((read_record(Edit, path) for path in paths), None)

    def check_base(self, study: str, revision: int) -> None:
        """Raises Conflict unless that is the study's latest revision."""
        if revision != self.revision(study):
            now = self.latest.get(study)
            since = f"{now.annotator} has saved revision {now.revision}" if now else "the study has no label"
            raise Conflict(f"this edit was made from revision {revision}, but {since}; nothing was overwritten")

    def _history(self, study: str) -> list[Path]:
        return sorted((self._labels / study).glob(f"{'[0-9]' * 6}.json"))

    def _last_readable(self, study: str) -> Label | None:
        return next(filter(None, (read_record(Label, path) for path in reversed(self._history(study)))), None)

    def _work_path(self, study: str, annotator: str) -> Path:
        return self._work / f"{study}-{_digest(annotator)}.json"


def _digest(annotator: str) -> str:
    return hashlib.sha256(annotator.encode()).hexdigest()[:16]
