"""A list of images and their splits, which decides what a corpus keeps."""

from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

import radcarve
from radcarve.errors import RadCarveError
from radcarve.language.documents.table import ATTRIBUTE_COLUMNS
from radcarve.util.keys import without_extension
from radcarve.util.tables import Row, read_rows
from radcarve_training.data.readers.common import IDENTITY_COLUMNS, Item, Skipped, attributes_of, split_of
from radcarve_training.data.sample import Sample

STARTER_SPLITS = Path(radcarve.__file__).with_name("starter_splits")
"""The lists that the starter was trained and measured with, one for each source."""

_COLUMNS = {"image": IDENTITY_COLUMNS["image"], "split": (), **ATTRIBUTE_COLUMNS}
_REQUIRED = ("image", "split")


class SplitList:
    """A table of `image` and `split`. A name matches whatever the image's extension and the folders above it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._rows: dict[str, Row] = {}
        for row in read_rows(path, _COLUMNS, _REQUIRED, others=True):
            try:
                split = split_of(row, "")
            except ValueError as error:
                raise RadCarveError(f"{path}, row {row.line}: {error}") from None
            earlier = self._rows.setdefault(_key(row["image"]), Row(row.line, {**row.cells, "split": split}))
            if earlier["split"] != split:
                raise RadCarveError(f"{path}, row {row.line}: {row['image']} is also in {earlier['split']}")
        if not self._rows:
            raise RadCarveError(f"{path} lists no image")

    def __contains__(self, name: str) -> bool:
        return self.find(name) is not None

    def find(self, name: str) -> Row | None:
        """The row that lists the image, if any does."""
        parts = _key(name).split("/")
        endings = ("/".join(parts[at:]) for at in range(len(parts)))
        return next((self._rows[key] for key in endings if key in self._rows), None)

    def apply(self, items: Iterable[Item]) -> Iterator[Item]:
        """The listed samples, with their splits and the list's other columns, then each listed image that was not."""
        met = set()
        for item in items:
            row = self.find(item.id if isinstance(item, Sample) else item.item)
            if row and isinstance(item, Sample):
                attributes = item.attributes | attributes_of(row.cells, (c for c in row.cells if c not in _REQUIRED))
                yield item.model_copy(update={"split": row["split"], "attributes": attributes})
            elif row or isinstance(item, Skipped):
                yield item
            met.add(row and row.line)
        reason = f"{self.path.name} lists it, but the source does not have it"
        yield from (Skipped(row.line, row["image"], reason) for row in self._rows.values() if row.line not in met)


def starter_split(name: str) -> str | None:
    """The split in which the starter's lists have a public image. Open-i's are published with and without "CXR"."""
    rows = (each.find(name) or each.find(f"CXR{Path(name).name}") for each in _starter_lists())
    return next((row["split"] for row in rows if row), None)


@cache
def _starter_lists() -> list[SplitList]:
    """Not those whose names, such as 030, any image might have."""
    return [SplitList(STARTER_SPLITS / f"{name}.csv") for name in ("openi", "openi-laterals", "nih", "rsna")]


def _key(name: str) -> str:
    return without_extension(name.replace("\\", "/").removeprefix("./")).casefold()
