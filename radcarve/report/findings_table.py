"""Another model's findings, as a table: long, with a row for each finding, or wide, with a column for each."""

import re
import sys
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice, product
from pathlib import Path
from typing import NamedTuple

from radcarve.anatomy.regions import Box
from radcarve.errors import RadCarveError
from radcarve.language import table_words as words
from radcarve.language.documents.table import ATTRIBUTE_COLUMNS, PATIENT_COLUMNS, TEXT_COLUMNS
from radcarve.language.reading import MentionSide, joint_side
from radcarve.language.vocabulary import Vocabulary
from radcarve.report.stated import Status
from radcarve.util import keys
from radcarve.util.tables import Row, plain, read_rows

THRESHOLD = 0.5
"""A finding is stated from this probability on, unless a site says otherwise."""
ABNORMAL = "abnormal"
"""Stands among the findings for a table's answer about the whole image."""

_KEYS = keys.IMAGE_COLUMNS | keys.KEY_COLUMNS
CORNERS = {"x0": ("x min",), "y0": ("y min",), "x1": ("x max",), "y1": ("y max",)}
_LONG = {
    "finding": ("findings", "label", "labels", "finding label", "finding labels", "class name", "pathology"),
    "probability": ("prob", "score", "confidence", "value"),
    "status": ("present",),
    "side": ("laterality",),
    **CORNERS,
}
_AUTHORS = {"model": ("model name",), "vendor": (), "reader": ("reader id",)}
_COLUMNS = {**_KEYS, **_LONG, **_AUTHORS, **PATIENT_COLUMNS, **ATTRIBUTE_COLUMNS}
_MEASURE = re.compile(r"^(p|prob|probability|score)[ _]|[ _](prob|probability|score|confidence)$")
_MOST_NAMED = 20
_POSSIBLE = ("possible", "uncertain", "equivocal", "-1")


class ListedFinding(NamedTuple):
    """What one cell or row says of a finding: a probability, or else a status."""

    name: str
    probability: float | None
    status: Status | None = None
    side: MentionSide | None = None
    boxes: tuple[Box, ...] = ()
    """The lesion's boxes, in the image's pixels."""

    @property
    def is_stated(self) -> bool:
        return self.status in ("present", "possible")

    def decided(self, threshold: float = THRESHOLD, low: Status = "undecided") -> "ListedFinding":
        """With a status: its own, or else the one that its probability gives it."""
        return self._replace(status=self.status or ("present" if (self.probability or 0) >= threshold else low))


@dataclass(eq=False, slots=True)
class TableImage:
    """The rows that a table has under one key, which may be an image's or a study's."""

    row: Row
    """The first of them, with bare keys and without its findings."""
    patient: str = ""
    listed: list[ListedFinding] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)
    """What they state under names that the vocabulary does not have."""
    disputed: bool = False
    """They are rows of a wide table that differ, and so are about different images."""


@dataclass(frozen=True, eq=False)
class FindingsTable:
    """A findings table as it was read."""

    images: Sequence[TableImage]
    names: frozenset[str]
    """Every finding that it has, by the vocabulary's names."""
    scored: frozenset[str]
    """The findings that it gives probabilities for. One that is only ever 0 or 1 has a no or a yes."""
    is_long: bool
    unread: tuple[str, ...]
    """The columns, and the names under `finding`, that the vocabulary does not know. They are left out."""
    model: str
    """What its column `model` or `vendor` says, if it has one."""
    doubtful: Sequence[str]
    """Unread columns that may hold the probabilities of a long table, which without them states all that it lists."""

    def left_out(self, name: str) -> list[str]:
        """The sentence that names what is `unread`, if anything is, in a table of this name."""
        listed = ", ".join(self.unread[:_MOST_NAMED]) + (", and more" if len(self.unread) > _MOST_NAMED else "")
        return [f"Not read as findings in {name}, since the vocabulary does not know them: {listed}."] if listed else []

    def findings(self, image: TableImage, thresholds: Mapping[str, float]) -> dict[str, ListedFinding]:
        """Each finding of an image once, with its status, and with the sides and boxes of the rows that state it.

        A long table may list only what was detected, so there a finding with no row has the probability 0. An empty
        cell of a wide table is no answer, and its finding is not here.
        """
        rows: dict[str, list[ListedFinding]] = {}
        for each in image.listed:
            threshold = thresholds.get(each.name, THRESHOLD)
            if each.name in self.scored:
                rows.setdefault(each.name, []).append(each.decided(threshold))
            else:
                rows.setdefault(each.name, []).append(each.decided(threshold, "absent")._replace(probability=None))
        unlisted = self.names - rows.keys() if self.is_long else ()
        found = {name: ListedFinding(name, 0.0 if name in self.scored else None, "undecided") for name in unlisted}
        return found | {name: own[0] if len(own) == 1 else _joined(own) for name, own in rows.items()}


def holds_reports(path: Path) -> bool:
    """Whether a table has the text of reports, and not findings. A column `findings` may be either."""
    rows = read_rows(path, _KEYS | TEXT_COLUMNS, [tuple(_KEYS)], others=True)
    headers = {plain(name) for row in islice(rows, 1) for name in row.cells}
    has_scores = not headers.isdisjoint(("probability", *_LONG["probability"]))
    return bool(headers & {"report", "impression"}) or ("findings" in headers and not has_scores)


def read_findings_table(path: Path, vocabulary: Vocabulary) -> FindingsTable:
    """Read a CSV file or a workbook. What cannot be read is an error that names its row, and is never guessed."""
    images: dict[tuple[str, ...], TableImage] = {}
    first, unread, unknown = None, [], dict[str, None]()
    for row in read_rows(path, _COLUMNS, [tuple(_KEYS)], others=True):
        if first is None:
            first, unread = row, [name for name in row.cells if name not in _COLUMNS and not _named(name, vocabulary)]
        key = [keys.bare_key(row[name]) for name in _KEYS]
        patient = keys.bare_key(next(filter(None, (row[name] for name in PATIENT_COLUMNS)), ""))
        if (whose := (*key, patient)) not in images:
            kept = {name: cell for name, cell in row.cells.items() if name in unread or name in ATTRIBUTE_COLUMNS}
            kept |= {name: each for name, each in zip(_KEYS, key, strict=True) if each}
            images[whose] = TableImage(Row(row.line, kept), patient)
        image = images[whose]
        try:
            _check_row(row, first, key)
            if "finding" in first.cells:
                image.listed += read_long_row(row, vocabulary, image.unknown, unknown)
            else:
                _add_wide_row(row, vocabulary, image)
        except ValueError as error:
            raise RadCarveError(f"{path}, row {row.line}: {error}") from None
    listed = [each for image in images.values() for each in image.listed]
    if first is None or not (names := frozenset(each.name for each in listed)):
        others = ", ".join(words.advice(name, vocabulary) for name in [*unknown, *unread][:_MOST_NAMED])
        wanted = "a column `finding`, a column for each finding or, for an audit, a column `report`"
        raise RadCarveError(
            f"{path} holds no report and no finding. It needs rows under {wanted}{others and f'; it has {others}'}"
        )
    for column in keys.KEY_COLUMNS:
        rounded = keys.rounded_keys(image.row[column] for image in images.values())
        if line := next((image.row.line for image in images.values() if image.row[column] in rounded), None):
            raise RadCarveError(f"{path}, row {line}: {keys.rounding_problem(column)}")
    scored = frozenset(each.name for each in listed if each.probability not in (None, 0, 1))
    answers = [column for column in unread if _holds_answers(column, images.values())]
    if not (is_long := "finding" in first.cells):
        for image, column in product(images.values(), answers):
            if ListedFinding(column, *_answer(image.row[column], column) or (0, None)).decided().is_stated:
                image.unknown.append(column[:40])
    doubtful = answers if is_long and not first.cells.keys() & {"probability", "status"} else []
    model = " ".join(filter(None, (first["vendor"], first["model"])))
    return FindingsTable(list(images.values()), names, scored, is_long, (*unknown, *unread), model, doubtful)


@lru_cache(maxsize=4096)
def _named(text: str, vocabulary: Vocabulary) -> words.Named | None:
    name = _MEASURE.sub("", text.lower()).replace("_", " ")
    if name in (ABNORMAL, *words.NO_FINDING):
        return words.Named(name)
    return words.resolve_name(name, vocabulary) or words.resolve_name(name.removesuffix("s"), vocabulary)


def _check_row(row: Row, first: Row, key: Sequence[str]) -> None:
    if not any(key):
        raise ValueError("it has no image, sop uid, accession or study uid")
    for column in _AUTHORS:
        if row[column] != first[column]:
            raise ValueError(f"its {column} differs from row {first.line}'s; give each {column} a table of its own")


def _add_wide_row(row: Row, vocabulary: Vocabulary, image: TableImage) -> None:
    """A study may have a row for each of its images, but one image has one answer."""
    listed = [
        _listed(name, *answer)
        for column, cell in row.cells.items()
        if column not in _COLUMNS and (name := _named(column, vocabulary)) and (answer := _answer(cell, column))
    ]
    if row.line != image.row.line and set(listed) != set(image.listed):
        if row["image"] or row["sop uid"]:
            raise ValueError(f"row {image.row.line} gives the same image other findings; keep one")
        image.disputed = True
    image.listed += listed


def _holds_answers(column: str, images: Iterable[TableImage]) -> bool:
    """Whether a column has probabilities, or yes and no, and nothing else."""
    try:
        return {_answer(image.row[column], column) for image in images} != {None}
    except ValueError:
        return False


def read_long_row(
    row: Row, vocabulary: Vocabulary, stated_unknown: list[str], unknown: dict[str, None] | None = None
) -> Iterator[ListedFinding]:
    """A row with no finding says that the model read the image. A cell may list several, as in `Mass|Nodule`.

    A name that the vocabulary lacks goes into `unknown`, and into `stated_unknown` if the row states it.
    """
    probability, status = _answer(row["probability"], "the probability") or (None, None)
    if decision := _answer(row["status"], "the status"):
        status = decision[1] or ("present" if decision[0] == 1 else "absent")
    for text in re.split(r"\s*[|;]\s*", row["finding"]):
        if text.lower() in (*words.MISSING, "none"):
            continue
        if not (name := _named(text, vocabulary)):
            # A slip in one row would make a miss of a finding that the other rows have.
            if (advice := words.advice(text[:40], vocabulary)) != repr(text[:40]):
                raise ValueError(f"{advice} is not in the vocabulary; correct the name, or add the finding")
            if unknown is not None:
                unknown[text[:40]] = None
            if ListedFinding(text, 1 if probability is None else probability, status).decided().is_stated:
                stated_unknown.append(text[:40])
            continue
        if probability is None and status is None:
            if name.finding in words.NO_FINDING:
                continue
            if row.cells.keys() & {"probability", "status"}:
                raise ValueError(f"{text} has no probability")
        each = _listed(name, probability, status or ("present" if probability is None else None))
        yield each._replace(side=_side(row["side"]) or each.side, boxes=_boxes(row))


def _listed(name: words.Named, probability: float | None, status: Status | None) -> ListedFinding:
    if name.finding not in words.NO_FINDING:
        return ListedFinding(sys.intern(name.finding), probability, status, name.side)
    opposite: dict[Status | None, Status] = {"present": "absent", "absent": "present"}
    return ListedFinding(ABNORMAL, None if probability is None else 1 - probability, opposite.get(status, status))


def _answer(cell: str, what: str) -> tuple[float | None, Status | None] | None:
    """A probability or a status. None for an empty cell."""
    text = unicodedata.normalize("NFKC", cell).lower().replace("−", "-")
    if text in words.MISSING:
        return None
    if re.fullmatch(r"\+?(\d+([.,]\d*)?|[.,]\d+)(e[-+]?\d+)? ?%?", text):
        if (value := float(text.rstrip("%").replace(",", ".")) / (100 if text.endswith("%") else 1)) <= 1:
            return value, None
    elif re.sub(r"[.,]0+$", "", text) in _POSSIBLE:
        return None, "possible"
    elif (yes := words.VALUES.get(text)) is not None:
        return None, "present" if yes else "absent"
    raise ValueError(f"{what} is {cell[:40]!r}; write a number from 0 to 1, a percentage with its % sign, yes or no")


def _side(cell: str) -> MentionSide | None:
    if (word := cell.lower()) not in (*words.SIDE_WORDS, *words.MISSING, "-", "none"):
        raise ValueError(f"the side is {cell[:40]!r}, not right, left or both")
    return words.SIDE_WORDS.get(word)


def _boxes(row: Row) -> tuple[Box, ...]:
    if all(row[corner].lower() in words.MISSING for corner in CORNERS):
        return ()
    marks = words.decimal_marks(row[corner] for corner in CORNERS)
    x0, y0, x1, y1 = (words.number(row, corner, marks) for corner in CORNERS)
    if x0 > x1 or y0 > y1:
        raise ValueError("the box is not x0, y0, x1, y1: the top left corner, and then the bottom right")
    return ((x0, y0, x1, y1),)


def _joined(rows: Sequence[ListedFinding]) -> ListedFinding:
    """The surest of a finding's rows stands."""
    surest = min(rows, key=lambda each: ("present", "possible", "undecided", "absent").index(each.status))
    stated = [each for each in rows if each.is_stated]
    return surest._replace(
        probability=max((each.probability for each in rows if each.probability is not None), default=None),
        side=joint_side(each.side for each in stated),
        boxes=tuple(box for each in stated or rows for box in each.boxes),
    )
