"""Finished labels with their history, and each annotator's work in hand."""

import hashlib
import threading
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Literal

from pydantic import AwareDatetime

from label_app.errors import Conflict
from label_app.store.records import read_record, write_record
from radcarve.record import Record
from radcarve.reporting.label import Edit, Label

HOLD = timedelta(hours=12)


class Work(Record):
    """An annotator has the study open, and nobody else is given it until `HOLD` after `time`."""

    schema_version: Literal[1] = 1
    study: str
    annotator: str
    time: AwareDatetime
    edit: Edit | None = None


class Labels:
    """Only the server writes here, so it keeps the latest of each in memory."""

    def __init__(self, workspace: Path) -> None:
        self._labels, self._work = workspace / "labels", workspace / "work"
        self.lock = threading.RLock()
        histories = (self._history(folder.name) for folder in sorted(self._labels.glob("*")))
        latest = (read_record(Label, history[-1]) for history in histories if history)
        self.latest = {label.study: label for label in latest if label}
        work = (read_record(Work, path) for path in self._work.glob("[!.]*.json"))
        self.work = {(each.study, each.annotator): each for each in work if each}

    def path(self, study: str, revision: int) -> Path:
        return self._labels / study / f"{revision:06}.json"

    def history(self, study: str) -> list[Label]:
        return [label for path in self._history(study) if (label := read_record(Label, path))]

    def finished(self) -> list[Label]:
        """Skips too, oldest first."""
        with self.lock:
            return sorted(self.latest.values(), key=lambda label: label.time)

    def revision(self, study: str) -> int:
        return self.latest[study].revision if study in self.latest else 0

    def add(self, label: Label) -> None:
        with self.lock:
            self._check_base(label.study, label.revision - 1)
            write_record(label, self.path(label.study, label.revision))
            self.latest[label.study] = label
            self.release(label.study, label.annotator)

    def hold(self, study: str, annotator: str, edit: Edit | None = None) -> None:
        """Without `edit`, any earlier autosave stays."""
        with self.lock:
            if edit:
                self._check_base(study, edit.revision)
            edit = edit or self.autosave(study, annotator)
            work = Work(study=study, annotator=annotator, time=datetime.now(UTC), edit=edit)
            write_record(work, self._work_path(study, annotator))
            self.work[study, annotator] = work

    def release(self, study: str, annotator: str) -> None:
        with self.lock:
            self._work_path(study, annotator).unlink(missing_ok=True)
            self.work.pop((study, annotator), None)

    def autosave(self, study: str, annotator: str) -> Edit | None:
        work = self.work.get((study, annotator))
        return work.edit if work else None

    def holders(self) -> dict[str, str]:
        """Who has each unfinished study now."""
        with self.lock:
            current = [work for work in self.work.values() if datetime.now(UTC) - work.time < HOLD]
            current.sort(key=lambda work: work.time)
            return {work.study: work.annotator for work in current if work.study not in self.latest}

    def _check_base(self, study: str, revision: int) -> None:
        if revision != self.revision(study):
            now = self.latest.get(study)
            since = f"{now.annotator} has saved revision {now.revision}" if now else "the study has no label"
            raise Conflict(f"this edit was made from revision {revision}, but {since}; nothing was overwritten")

    def _history(self, study: str) -> list[Path]:
        return sorted((self._labels / study).glob(f"{'[0-9]' * 6}.json"))

    def _work_path(self, study: str, annotator: str) -> Path:
        return self._work / f"{study}-{hashlib.sha256(annotator.encode()).hexdigest()[:16]}.json"
