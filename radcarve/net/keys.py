"""The accession numbers and study UIDs by which a table names studies, after a spreadsheet has had its way."""

import re
from typing import Generic, TypeVar

T = TypeVar("T")

KEYS = {"study uid": "StudyInstanceUID", "accession": "AccessionNumber"}
"""Each column, the surest first, with its DICOM attribute."""
KEY_COLUMNS = {
    "accession": ("accession number", "accession no", "accession num", "acc no"),
    "study uid": ("study instance uid",),
}


class KeyIndex(Generic[T]):
    """What is filed under the keys of one column."""

    def __init__(self, column: str) -> None:
        self._column = column
        self._items: dict[str, dict[str, list[T]]] = {}

    def add(self, key: str | None, item: T) -> None:
        """File the item, if it has a key."""
        if key:
            self._items.setdefault(loose_key(key), {}).setdefault(key, []).append(item)

    def find(self, key: str) -> list[T]:
        """The items under that key, or under the only one that it can stand for. ValueError says why it is unclear."""
        check_key(self._column, key)
        variants = self._items.get(loose_key(key), {})
        if key not in variants and len(variants) > 1:
            raise ValueError(f"more than one study has that {self._column}")
        return variants.get(key) or next(iter(variants.values()), [])


def check_key(column: str, key: str) -> None:
    """Raise ValueError for a key that has lost digits."""
    if re.fullmatch(r"\d([.,]\d+)?[eE]\+\d+", key):
        raise ValueError(f"a spreadsheet has rounded the {column} to {key}; export that column as text")


def loose_key(key: str) -> str:
    """What is left of a key after a spreadsheet has taken it for a number."""
    number = re.fullmatch(r"'?0*(\d+)(?:[.,]0+)?", key)
    return number[1] if number else key.casefold()
