"""The frontals that an output folder holds of each study, from this run and from earlier ones."""

from collections import defaultdict
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Literal

from radcarve.export.formats import FILE_NAMES
from radcarve.report.frontals import Frontal, study_key, with_earlier
from radcarve.report.record import ReportRecord
from radcarve.results.layout import FRONTAL_NOTE, RESULT_FOLDER
from radcarve.util.files import write_atomically
from radcarve.util.record import Record


class _Note(Record):
    schema_version: Literal[1] = 1
    study: str
    frontal: Frontal

    @classmethod
    def of(cls, report: ReportRecord) -> "_Note | None":
        key = study_key(report)
        return cls(study=key, frontal=Frontal.of(report)) if key else None


class Studies:
    """Call `place` before a report is rendered, and `keep` once it is written."""

    def __init__(self, output: Path) -> None:
        self._output = output

    def place(self, report: ReportRecord) -> ReportRecord:
        """The report with its number in its study, and its warnings."""
        key = study_key(report)
        return with_earlier(report, self._frontals[key]) if key else report

    def keep(self, report: ReportRecord, folder: Path) -> None:
        """Later runs learn of it from its `report.json`, or from a hidden note where that was not asked for."""
        if note := _Note.of(report):
            self._frontals[note.study].append(note.frontal)
            if not (folder / FILE_NAMES["json"]).is_file():
                write_atomically(folder / FRONTAL_NOTE, note.model_dump_json().encode())

    @cached_property
    def _frontals(self) -> defaultdict[str, list[Frontal]]:
        """Read when the first new report needs it, so that a run with nothing new does not."""
        frontals = defaultdict(list)
        for folder in sorted(self._output.iterdir()):
            if RESULT_FOLDER.fullmatch(folder.name) and (note := _read(folder)):
                frontals[note.study].append(note.frontal)
        return frontals


def _read(folder: Path) -> _Note | None:
    """None for a folder that holds no report, or a damaged one."""
    with suppress(OSError, ValueError):
        return _Note.model_validate_json((folder / FRONTAL_NOTE).read_bytes())
    with suppress(OSError, ValueError):
        return _Note.of(ReportRecord.model_validate_json((folder / FILE_NAMES["json"]).read_bytes()))
    return None
