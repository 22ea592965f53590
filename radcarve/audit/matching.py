"""Which signed report belongs to which study. Where that is unclear, nothing is guessed."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from radcarve.audit.signed import MATCHED_BY, Signed
from radcarve.audit.studies import Study
from radcarve.util.keys import KeyIndex, without_extension


@dataclass(frozen=True, eq=False)
class Match:
    """A study with its signed report, or either one alone."""

    study: Study | None
    signed: Signed | None
    problem: str | None = None
    """Why a row was given no study, or why a study's rows cannot be used."""


def match(studies: Sequence[Study], reports: Sequence[Signed]) -> list[Match]:
    """Every study once, and then each row that found none."""
    index, strays = _Index(studies), []
    rows: dict[Study, list[Signed]] = {study: [] for study in studies}
    for signed in reports:
        try:
            rows[index.find(signed)].append(signed)
        except ValueError as error:
            strays.append(Match(None, signed, str(error)))
    return [*(_with_rows(study, own) for study, own in rows.items()), *strays]


def _with_rows(study: Study, rows: Sequence[Signed]) -> Match:
    if not rows:
        return Match(study, None)
    usable = [each for each in rows if not each.problem] or rows
    meanings = {frozenset((name, said.status, said.side) for name, said in each.findings.items()) for each in usable}
    if len(meanings) > 1:
        lines = ", ".join(str(each.row.line) for each in usable)
        return Match(study, usable[0], f"lines {lines} give it different reports; keep the final one, in one row")
    return Match(study, usable[0], usable[0].problem)


class _Index:
    def __init__(self, studies: Sequence[Study]) -> None:
        self._by = {column: KeyIndex[Study](column) for column in MATCHED_BY}
        for study in studies:
            self._by["study uid"].add(study.record.study_uid, study)
            self._by["accession"].add(study.exam.accession, study)
            for file in study.files:
                self._by["image"].add(_path(file).name, study)

    def find(self, signed: Signed) -> Study:
        """By the first of the row's keys that some study has. Raises ValueError with the reason that there is none."""
        given = [column for column in MATCHED_BY if signed.row[column]]
        for column in given:
            key = signed.row[column]
            found = list(dict.fromkeys(self._with_file(key) if column == "image" else self._by[column].find(key)))
            # A lateral may have a study UID of its own, and a picture file is a study by itself.
            found = [study for study in found if study.drafts] or found[:1]
            if len(found) > 1:
                raise ValueError(f"{len(found)} studies have that {column}; give the study uid, or the whole path")
            if found:
                return found[0]
        raise ValueError(
            f"no result has that {' or '.join(given)}" if given else "the row has no accession or study uid"
        )

    def _with_file(self, name: str) -> list[Study]:
        """Either path may start at a higher folder than the other."""
        wanted = _path(name)
        return [
            study
            for study in self._by["image"].find(wanted.name)
            for path in map(_path, study.files)
            if all(ours == theirs for ours, theirs in zip(path.parts[::-1], wanted.parts[::-1], strict=False))
        ]


def _path(name: str) -> PurePosixPath:
    return PurePosixPath(without_extension(name.replace("\\", "/")).casefold())
