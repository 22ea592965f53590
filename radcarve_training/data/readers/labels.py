"""A user's own table of finding labels and lesion boxes. docs/reference/corpora.md gives the layouts."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from radcarve.anatomy.regions import Box
from radcarve.errors import RadCarveError
from radcarve.imaging.radiograph import Radiograph
from radcarve.language.documents.table import ATTRIBUTE_COLUMNS, PATIENT_COLUMNS
from radcarve.language.reading import MentionSide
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
from radcarve_training.data.readers.answers import Answer, Source, labels_of
from radcarve_training.data.readers.archive import Archive
from radcarve_training.data.readers.common import (
    IDENTITY_COLUMNS,
    LATERAL_VIEWS,
    Item,
    Skipped,
    attributes_of,
    identify,
    scaled,
)
from radcarve_training.data.sample import FindingLabel, Sample
from radcarve_training.data.splits import SplitList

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
_SOURCES: dict[str, Source] = {"people": "people", "human": "people", "radiologist": "people", "mined": "mined"}


def read_labels(
    source: Path,
    images: Path,
    vocabulary: Vocabulary,
    splits: SplitList | None,
    notes: list[str],
    mined: bool = False,
    exhaustive: bool = False,
) -> Iterator[Item]:
    """A column for each finding, a row for each finding or box, or both. An image may have several rows.

    `exhaustive` says that every finding that an image has is named, and that a boxed finding has all its boxes.
    """
    rows = list(read_rows(source, _COLUMNS | ATTRIBUTE_COLUMNS, ["image"], others=True))
    if not rows:
        return
    table = _Table(source, rows, vocabulary, "mined" if mined else "people", exhaustive)
    notes += table.notes()
    archive, by_image = Archive(images), defaultdict(list)
    for row in rows:
        by_image[row["image"]].append(row)
    for name, own in by_image.items():
        if splits and name not in splits:
            continue
        try:
            yield table.sample(own, archive)
        except ValueError as error:
            yield Skipped(own[0].line, name, str(error))


class _Table:
    """What the table's headers and names mean."""

    def __init__(
        self, path: Path, rows: Sequence[Row], vocabulary: Vocabulary, source: Source, exhaustive: bool
    ) -> None:
        self.rows, self.vocabulary, self.source, self.exhaustive = rows, vocabulary, source, exhaustive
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

    def sample(self, rows: Sequence[Row], archive: Archive) -> Sample:
        """The sample of one image's rows. Raises ValueError with the reason to skip it."""
        cells = {name: next((row[name] for row in rows if row[name]), "") for row in rows for name in row.cells}
        for column in (*PATIENT_COLUMNS, "split"):
            if len({row[column].lower() for row in rows} - {""}) > 1:
                raise ValueError(f"its rows give more than one {column}")
        if any(cells.get(column, "").lower() in LATERAL_VIEWS for column in ("view", "frontal/lateral")):
            raise ValueError("it is a lateral view")
        sample, radiograph = identify(Row(rows[0].line, cells | {"image": archive.named(cells["image"])}), archive.root)
        answers = [answer for row in rows for answer in self._answers(row, radiograph)]
        name = cells["image"]
        is_copy = without_extension(name) != name and Path(name).suffix.lower() != Path(sample.id).suffix.lower()
        if is_copy and any(max(_corners(row, self.marks) or [0]) > _MOST_FRACTION for row in rows):
            raise ValueError(
                f"its boxes are in pixels, and only {sample.id} is there, which may be of another size; "
                "give them as fractions, or name that file if they are in its pixels"
            )
        findings = self._unnamed(rows, answers) | labels_of(answers, self.vocabulary, self.exhaustive)
        if not findings:
            raise ValueError("none of its findings is known to be present or absent")
        return sample.model_copy(update={"findings": findings, "attributes": attributes_of(cells, self.attributes)})

    def _names(self, row: Row) -> list[str]:
        return [name for part in re.split(r"[|;,]", row["finding"]) if (name := spaced(part))]

    def _answers(self, row: Row, radiograph: Radiograph) -> Iterator[Answer]:
        source = self._source(row)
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
        elif self.exhaustive:
            named = [Named(answer.finding) for answer in answers if answer.present is None]
            absent = self._families(list(self.listed.values())) - self._families(named)
        else:
            absent = set()
        return dict.fromkeys(sorted(absent), FindingLabel(present=False, source=self._source(rows[0])))

    def _families(self, names: Sequence[Named]) -> set[str]:
        return {self.vocabulary.family_of(named.finding) for named in names}

    def _source(self, row: Row) -> Source:
        if (word := row["labelled by"].lower()) and word not in _SOURCES:
            raise ValueError(f"row {row.line} is labelled by {row['labelled by']!r}, not people or mined")
        return _SOURCES.get(word, self.source)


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


def _corners(row: Row, marks: Collection[str]) -> list[float] | None:
    if all(VALUES.get(_word(row[column]), True) is None for column in ("x", "y", "x1", "y1")):
        return None
    if "x1" in row.cells:
        columns = ("x1", "y1", "x2", "y2") if "x2" in row.cells else ("x", "y", "x1", "y1")
        return [number(row, column, marks) for column in columns]
    x, y, width, height = (number(row, column, marks) for column in ("x", "y", "width", "height"))
    return [x, y, x + width, y + height]
