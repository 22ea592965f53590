"""A user's own table of finding labels and lesion boxes, and how its answers add up to one label for each family.

docs/reference/corpora.md gives the layouts.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from radcarve.anatomy.regions import SIDES, Box
from radcarve.errors import RadCarveError
from radcarve.imaging.radiograph import Radiograph
from radcarve.language.documents.table import ATTRIBUTE_COLUMNS, PATIENT_COLUMNS
from radcarve.language.reading import MentionSide, joint_side
from radcarve.language.table_words import (
    NO_FINDING,
    SIDE_WORDS,
    VALUES,
    Named,
    advice,
    decimal_marks,
    number,
    resolve_name,
    spaced,
)
from radcarve.language.vocabulary import Vocabulary
from radcarve.util.keys import without_extension
from radcarve.util.tables import Row, read_rows
from radcarve_training.data.readers.common import (
    IDENTITY_COLUMNS,
    LATERAL_VIEWS,
    Item,
    attributes_of,
)
from radcarve_training.data.readers.source import (
    Source,
    rows_by_image,
    scaled,
    sized_box,
)
from radcarve_training.data.sample import FindingLabel, Sample

_COLUMNS = {
    **IDENTITY_COLUMNS,
    "finding": ("findings", "label", "labels", "finding label", "finding labels", "class name"),
    "present": ("value", "status", "target"),
    "side": ("laterality",),
    "labelled by": ("labeled by", "label source"),
    "x": ("x0", "x min", "bbox x"),
    "y": ("y0", "y min", "bbox y"),
    "x1": ("x max",),
    "y1": ("y max",),
    "x2": (),
    "y2": (),
    "width": ("w",),
    "height": ("h",),
}
_OF_ONE_FINDING = ("present", "side", "x", "y", "x1", "y1")
_OF_A_BOX = ("x", "y", "x1", "y1", "x2", "y2", "width", "height")
_MOST_FRACTION = 1.05
Labeller = Literal["people", "mined"]
_LABELLERS: dict[str, Labeller] = {"people": "people", "human": "people", "radiologist": "people", "mined": "mined"}


@dataclass(frozen=True)
class Answer:
    """What one cell or row says of one finding."""

    name: str
    """The finding's name as the table has it. Two names, such as pneumonia and infiltrate, may be of one finding."""
    finding: str
    present: bool | None
    source: Labeller
    side: MentionSide | None = None
    box: Box | None = None


def labels_of(answers: Sequence[Answer], vocabulary: Vocabulary, complete: bool) -> dict[str, FindingLabel]:
    """One image's labels. People's answers overrule mined ones. Raises ValueError if two answers contradict."""
    groups = defaultdict(list)
    for answer in sorted(answers, key=lambda answer: answer.source == "people"):
        groups[vocabulary.family_of(answer.finding), answer.source].append(answer)
    labels = {}
    for (family, source), group in groups.items():
        members = {name for name in vocabulary.findings if vocabulary.family_of(name) == family} - {family}
        denied = _denied(group)
        if stated := [answer for answer in group if answer.present]:
            boxes = tuple(dict.fromkeys(answer.box for answer in stated if answer.box))
            boxed = {answer.finding for answer in stated if answer.box}
            labels[family] = FindingLabel(
                present=True,
                source=source,
                side=joint_side(answer.side for answer in stated),
                boxes=boxes,
                complete=complete and all(answer.finding in boxed for answer in stated),
            )
        # No pneumonia does not mean no opacity: that takes the family's own answer, or one for each of its members.
        elif family in denied or (members and members <= denied):
            labels[family] = FindingLabel(present=False, source=source)
    return labels


def _denied(answers: Sequence[Answer]) -> set[str]:
    """The findings that are absent on both sides, under every name that the table has for them."""
    clear: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
    for answer in answers:
        clear[answer.finding, answer.name] |= _sides(answer) if answer.present is False else set()
    for answer in answers:
        if answer.present and _sides(answer) <= clear[answer.finding, answer.name]:
            raise ValueError(f"its rows say that {answer.name} is both present and absent")
    denied = set()
    for finding in {finding for finding, _ in clear}:
        own = [sides for (other, _), sides in clear.items() if other == finding]
        if all(own) and set().union(*own) == set(SIDES):
            denied.add(finding)
    return denied


def _sides(answer: Answer) -> set[str]:
    return {answer.side} if answer.side in SIDES else set(SIDES)


def read_labels(source: Source) -> Iterator[Item]:
    """A column for each finding, a row for each finding or box, or both. An image may have several rows."""
    if rows := list(read_rows(source.path, _COLUMNS | ATTRIBUTE_COLUMNS, ["image"], others=True)):
        table, grouped = _Table(source, rows), rows_by_image(rows)
        source.notes += table.notes()
        yield from source.each((own[0] for own in grouped.values()), lambda row: table.sample(grouped[row["image"]]))


class _Table:
    """What the table's headers and names mean."""

    def __init__(self, source: Source, rows: Sequence[Row]) -> None:
        path, vocabulary = source.path, source.vocabulary
        self.source, self.rows, self.vocabulary = source, rows, vocabulary
        self.marks = decimal_marks(row[column] for row in rows for column in _OF_A_BOX)
        others = [name for name in dict.fromkeys(name for row in rows for name in row.cells) if name not in _COLUMNS]
        self.normal = [name for name in others if spaced(name) in NO_FINDING]
        self.columns = {name: named for name in others if (named := resolve_name(name, vocabulary))}
        self.attributes = [name for name in others if name not in (*self.columns, *self.normal)]
        names = sorted({name for row in rows for name in self._names(row)} - NO_FINDING)
        self.listed = {name: named for name in names if (named := resolve_name(name, vocabulary))}
        if unknown := [advice(name, vocabulary) for name in names if name not in self.listed]:
            raise RadCarveError(
                f"{path} names findings that the vocabulary does not have: {', '.join(unknown[:10])}. "
                "Rename them, or add them with --vocabulary FILE"
            )
        if not self.columns and not self.listed:
            headers = ", ".join(advice(name, vocabulary) for name in self.attributes) or "none"
            raise RadCarveError(
                f"{path} names no finding. Give it a `finding` column, or a column for each finding, and add any that "
                f"the vocabulary lacks with --vocabulary FILE. Its other columns are: {headers}"
            )
        if not names and (stray := [name for name in _OF_ONE_FINDING if any(row[name] for row in rows)]):
            raise RadCarveError(f"{path} has a column for {stray[0]}, but no `finding` column to say of which finding")

    def notes(self) -> Iterator[str]:
        """How the names were understood, and the columns that look like labels but were not."""
        for name, named in (self.columns | self.listed).items():
            if (family := self.vocabulary.family_of(named.finding)) != spaced(name):
                yield f"{name!r} counts as {family}."
        for name in self.attributes:
            if "box" in name:
                yield f"The column {name!r} is not read as a box. Give x, y, width and height a column each."
            values = {_word(row[name]) for row in self.rows}
            if name not in ATTRIBUTE_COLUMNS and values <= VALUES.keys() and any(VALUES[each] for each in values):
                yield (
                    f"The column {advice(name, self.vocabulary)} is no finding in the vocabulary. "
                    "If it is one, rename it or add it with --vocabulary FILE."
                )

    def sample(self, rows: Sequence[Row]) -> Sample:
        """The sample of one image's rows. Raises ValueError with the reason to skip it."""
        cells = {name: next((row[name] for row in rows if row[name]), "") for row in rows for name in row.cells}
        for column in (*PATIENT_COLUMNS, "split"):
            if len({row[column].lower() for row in rows} - {""}) > 1:
                raise ValueError(f"its rows give more than one {column}")
        if any(cells.get(column, "").lower() in LATERAL_VIEWS for column in ("view", "frontal/lateral")):
            raise ValueError("it is a lateral view")
        sample, radiograph = self.source.identify(Row(rows[0].line, cells))
        answers = [answer for row in rows for answer in self._answers(row, radiograph)]
        name = cells["image"]
        is_copy = without_extension(name) != name and Path(name).suffix.lower() != Path(sample.id).suffix.lower()
        if is_copy and any(max(_corners(row, self.marks) or [0]) > _MOST_FRACTION for row in rows):
            raise ValueError(
                f"its boxes are in pixels, and only {sample.id} is there, which may be of another size; "
                "give them as fractions, or name that file if they are in its pixels"
            )
        findings = self._unnamed(rows, answers) | labels_of(answers, self.vocabulary, self.source.exhaustive)
        if not findings:
            raise ValueError("none of its findings is known to be present or absent")
        return sample.model_copy(update={"findings": findings, "attributes": attributes_of(cells, self.attributes)})

    def _names(self, row: Row) -> list[str]:
        return [name for part in re.split(r"[|;,]", row["finding"]) if (name := spaced(part))]

    def _answers(self, row: Row, radiograph: Radiograph) -> Iterator[Answer]:
        source = self._labeller(row)
        for name, named in self.columns.items():
            present, side = _value(row, name)
            yield Answer(name, named.finding, present, source, side or named.side)
        names, box = [name for name in self._names(row) if name in self.listed], _box(row, radiograph, self.marks)
        if box and len(self._names(row)) != 1:
            raise ValueError(f"the box in row {row.line} needs exactly one finding")
        for name in names:
            present, side = _value(row, "present") if "present" in row.cells else (True, None)
            if box and present is False:
                raise ValueError(f"row {row.line} has a box for {name}, and says that it is absent")
            present = True if box and not row["present"] else present
            named = self.listed[name]
            yield Answer(name, named.finding, present, source, _side(row) or side or named.side, box)

    def _unnamed(self, rows: Sequence[Row], answers: Sequence[Answer]) -> dict[str, FindingLabel]:
        """The table's families that are absent because the image is normal, or because the table is exhaustive."""
        normal = any(
            any(_value(row, name)[0] for name in self.normal)
            or (NO_FINDING & set(self._names(row)) and (not row["present"] or _value(row, "present")[0]))
            for row in rows
        )
        if normal:
            absent = self._families([*self.columns.values(), *self.listed.values()])
        elif self.source.exhaustive:
            named = [Named(answer.finding) for answer in answers if answer.present is None]
            absent = self._families(list(self.listed.values())) - self._families(named)
        else:
            absent = set()
        return dict.fromkeys(sorted(absent), FindingLabel(present=False, source=self._labeller(rows[0])))

    def _families(self, names: Sequence[Named]) -> set[str]:
        return {self.vocabulary.family_of(named.finding) for named in names}

    def _labeller(self, row: Row) -> Labeller:
        if (word := row["labelled by"].lower()) and word not in _LABELLERS:
            raise ValueError(f"row {row.line} is labelled by {row['labelled by']!r}, not people or mined")
        return _LABELLERS.get(word, "mined" if self.source.mined else "people")


def _word(cell: str) -> str:
    """Spreadsheets and data frames write 1 as 1.0 or 1,00."""
    return re.sub(r"(?<=\d)[.,]0+$", "", unicodedata.normalize("NFKC", cell).lower().replace("−", "-"))


def _value(row: Row, column: str) -> tuple[bool | None, MentionSide | None]:
    """A side in place of a yes says both."""
    if (word := _word(row[column])) in SIDE_WORDS:
        return True, SIDE_WORDS[word]
    if word not in VALUES:
        raise ValueError(f"{column} is {row[column]!r} in row {row.line}; write 1 or yes, 0 or no, a side, or nothing")
    return VALUES[word], None


def _side(row: Row) -> MentionSide | None:
    if (word := _word(row["side"])) not in SIDE_WORDS and VALUES.get(word, True) is not None:
        raise ValueError(f"the side is {row['side']!r} in row {row.line}, not right, left or both")
    return SIDE_WORDS.get(word)


def _box(row: Row, radiograph: Radiograph, marks: Collection[str]) -> Box | None:
    """In pixels, or as fractions where it would otherwise lie within the first pixel."""
    if not (box := _corners(row, marks)):
        return None
    return scaled(
        box, (1, 1) if max(box) <= _MOST_FRACTION else (radiograph.info.rows, radiograph.info.columns), radiograph
    )


def _corners(row: Row, marks: Collection[str]) -> Sequence[float] | None:
    if all(VALUES.get(_word(row[column]), True) is None for column in ("x", "y", "x1", "y1")):
        return None
    if "x1" in row.cells:
        columns = ("x1", "y1", "x2", "y2") if "x2" in row.cells else ("x", "y", "x1", "y1")
        return [number(row, column, marks) for column in columns]
    return sized_box(row, marks)
