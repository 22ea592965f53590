"""A model's results gathered into studies, and which study a table's keys name. Where that is unclear, none."""

import datetime
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Literal, NamedTuple, TypeVar

from radcarve.anatomy.regions import Box
from radcarve.imaging.exam import Exam
from radcarve.language.reading import MentionSide, joint_side
from radcarve.language.vocabulary import Vocabulary
from radcarve.report.audit_record import Refusal
from radcarve.report.record import ModelInfo
from radcarve.util.keys import KeyIndex, without_extension

KEYS = ("sop uid", "study uid", "accession", "image")
"""The columns by which a table names a study."""
STATED = ("present", "possible")
_SUREST_FIRST = (*STATED, "unknown", "undecided", "absent")
_Item = TypeVar("_Item")
_Key = TypeVar("_Key")


class Said(NamedTuple):
    """What a draft or a signed report says of one finding."""

    status: Literal["present", "possible", "absent", "undecided", "unknown"]
    """What a signed report leaves unknown is not scored."""
    side: MentionSide | None = None
    sentence: str | None = None
    probability: float | None = None
    boxes: tuple[Box, ...] = ()

    @property
    def words(self) -> str:
        """Its status, for a reviewer."""
        return "not mentioned" if self.status == "undecided" else self.status


UNSAID = Said("undecided")


@dataclass(frozen=True, eq=False, slots=True)
class AuditedImage:
    """One model's draft or refusal for one image, or what a table has under one key."""

    study: object
    """Results with the same value are of one study."""
    keys: Mapping[str, str]
    """Its values for those of KEYS that it has."""
    findings: Mapping[str, Said]
    """What it says of each family."""
    exam: Exam = field(default=Exam())
    date: datetime.date | None = None
    """When it was taken, or else when the node got it."""
    model: ModelInfo | None = None
    site: str | None = None
    refusal: Refusal | None = None
    needs_review: bool = False
    unfamiliarity: float | None = None
    trained_on: bool = False
    text: str = ""
    """The report that a table gives."""
    stored: Path | None = None
    """The report.json of this draft or, for a table's row, of a folder's draft of its study."""
    original: Path | None = None
    """The image's file."""


@dataclass(frozen=True, eq=False, slots=True)
class AuditedStudy:
    """One model's results for one study, since a radiologist signs one report for all of a study's images."""

    results: Sequence[AuditedImage]
    drafts: Sequence[AuditedImage]
    """Empty when every image was refused."""
    findings: Mapping[str, Said]
    """What its drafts say of each family. The surer statement stands, and a denial needs them all."""
    lead: AuditedImage
    """The result that speaks for the study: its last draft, or else a failure before a skip."""

    @classmethod
    def of(cls, results: Sequence[AuditedImage]) -> "AuditedStudy":
        drafts = [each for each in results if not each.refusal]
        failures = [each for each in results if each.refusal and each.refusal.failed]
        items = (item for draft in drafts for item in draft.findings.items())
        findings = drafts[0].findings if len(drafts) == 1 else surest(items)
        return cls(results, drafts, findings, (drafts or failures or results)[-1])

    def keys(self, column: str) -> list[str]:
        """Each value that its results have for one of KEYS."""
        return list(dict.fromkeys(each.keys[column] for each in self.results if column in each.keys))

    def states(self, finding: str) -> bool:
        """Whether a draft says that it is, or may be, present."""
        return self.findings.get(finding, UNSAID).status in STATED


def in_families(findings: Iterable[tuple[str, Said]], vocabulary: Vocabulary) -> dict[str, Said]:
    """The findings under their families' names."""
    return surest((vocabulary.family_of(name), said) for name, said in findings)


def surest(findings: Iterable[tuple[str, Said]]) -> dict[str, Said]:
    """One statement for each name: the surest, with the highest probability and every side that is stated."""
    found: dict[str, Said] = {}
    for name, said in findings:
        if other := found.get(name):
            both = sorted((other, said), key=lambda each: _SUREST_FIRST.index(each.status))
            stated = [each for each in both if each.status in STATED] or both[:1]
            said = Said(
                both[0].status,
                joint_side(each.side for each in stated),
                " ".join(dict.fromkeys(each.sentence for each in stated if each.sentence)) or None,
                max((each.probability for each in both if each.probability is not None), default=None),
                tuple(box for each in stated for box in each.boxes),
            )
        found[name] = said
    return found


def grouped(items: Iterable[_Item], key: Callable[[_Item], _Key]) -> dict[_Key, list[_Item]]:
    """The items that have each key, in their order."""
    groups: dict[_Key, list[_Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


_Studies = dict[AuditedStudy, None]
"""An ordered set."""


class StudyIndex:
    """Finds the study that a row of a table names."""

    def __init__(self, studies: Collection[AuditedStudy], prefix: str) -> None:
        # A lateral may have a study UID of its own, and a picture file is a study by itself.
        self._drafted = _Keyed([each for each in studies if each.drafts], prefix)
        self._refused = _Keyed([each for each in studies if not each.drafts], prefix)

    def find(self, keys: Mapping[str, str], uid_is_shared: bool = False) -> AuditedStudy:
        """The one study that all the keys which find any agree on. Raises ValueError with the reason if there is none.

        `uid_is_shared` says that the table has this study UID under other accession numbers too.
        """
        for keyed in (self._drafted, self._refused):
            if not (found := keyed.find(keys)):
                continue
            column = min(found, key=lambda name: len(found[name]))
            agreed = [each for each in found[column] if all(each in studies for studies in found.values())]
            if not agreed:
                raise ValueError(f"its {' and '.join(found)} are of different studies")
            # Many patients may share a UID or a file's name, so neither overrules an accession that differs.
            is_weak = "sop uid" not in found and (uid_is_shared or "study uid" not in found)
            if is_weak and "accession" in keys and "accession" not in found and agreed[0].keys("accession"):
                continue
            if len(agreed) > 1 and keyed is self._drafted:
                advice = "the whole path" if column == "image" else "the accession and the study uid"
                raise ValueError(f"{len(agreed)} studies have that {column}; give {advice}")
            return agreed[0]
        raise ValueError(f"no result has that {' or '.join(keys)}")


class _Keyed:
    """Studies under each of their keys. A file is under every ending of its path."""

    def __init__(self, studies: Collection[AuditedStudy], prefix: str) -> None:
        by = {column: KeyIndex[AuditedStudy](column, prefix) for column in KEYS if column != "image"}
        # Thousands may share a UID, and their set is made once however many rows have it.
        self._with_key = lru_cache(maxsize=64)(lambda column, key: dict.fromkeys(by[column].find(key)))
        self._endings, self._paths = defaultdict[str, _Studies](dict), defaultdict[str, _Studies](dict)
        for study in studies:
            for column, index in by.items():
                for key in study.keys(column):
                    index.add(key, study)
            for file in study.keys("image"):
                self._paths[next(_endings(file))][study] = None
            for file in (*study.keys("image"), *(str(each.original) for each in study.results if each.original)):
                for ending in _endings(file):
                    self._endings[ending][study] = None

    def find(self, keys: Mapping[str, str]) -> dict[str, _Studies]:
        """The studies that each key finds. If none finds any, raises ValueError for one that is unclear."""
        found, problems = {}, []
        for column, key in keys.items():
            try:
                if studies := self._with_file(key) if column == "image" else self._with_key(column, key):
                    found[column] = studies
            except ValueError as error:
                problems.append(error)
        if problems and not found:
            raise problems[0]
        return found

    def _with_file(self, name: str) -> _Studies:
        """Either path may start at a higher folder than the other."""
        whole, *shorter = _endings(name)
        return self._endings.get(whole) or next((self._paths[each] for each in shorter if each in self._paths), {})


def _endings(file: str) -> Iterator[str]:
    """A path without its extension, then without its first folder, and so on."""
    parts = [part for part in without_extension(file.replace("\\", "/")).casefold().split("/") if part not in ("", ".")]
    return ("/".join(parts[at:]) for at in range(max(len(parts), 1)))
