"""The keys by which a table names studies and images, and what a spreadsheet or a RIS does to them."""

import re
from collections.abc import Iterable
from typing import Generic, TypeVar

T = TypeVar("T")

KEYS = {"study uid": "StudyInstanceUID", "accession": "AccessionNumber"}
"""The columns that name a study, the surest first, each with its DICOM attribute."""
KEY_COLUMNS = {
    "accession": ("accession number", "accession no", "accession num", "acc no", "accessions", "accession numbers"),
    "study uid": ("study instance uid",),
}
IMAGE_COLUMNS = {
    "image": ("file", "file name", "image file", "path", "image path", "image index", "image id", "image name"),
    "sop uid": ("sop instance uid",),
}
PREFIX_OPTION = "--accession-prefix"

_EXTENSION = re.compile(r"(\.(dcm|dicom|png|jpe?g))+$", re.IGNORECASE)
_PREFIX = re.compile(r"[^\W\d]+[\W_]?(?=\d{3})")
_SPREADSHEET_DIGITS = 15


class KeyIndex(Generic[T]):
    """Items filed under the keys of one column. An accession's `prefix` is ignored wherever it stands."""

    def __init__(self, column: str, prefix: str = "") -> None:
        self._column, self._prefix = column, prefix if column == "accession" else ""
        self._items: dict[str, dict[str, list[T]]] = {}
        self._prefixes: dict[str, str] = {}

    def add(self, key: str | None, item: T) -> None:
        """File the item, if it has a key."""
        if key := bare_key(key or "", self._prefix):
            self._items.setdefault(loose_key(key), {}).setdefault(key, []).append(item)
            if self._column == "accession" and (found := _PREFIX.match(key)):
                self._prefixes[loose_key(key[found.end() :])] = found[0]

    def find(self, key: str) -> list[T]:
        """The items under that key, or under the only one that it can stand for. ValueError says why it is unclear."""
        if _is_exponent(key := bare_key(key, self._prefix)):
            raise ValueError(rounding_problem(self._column))
        variants = self._items.get(loose_key(key), {})
        if key not in variants and len(variants) > 1:
            raise ValueError(f"more than one study has that {self._column}")
        if not variants and self._column == "accession":
            own = _PREFIX.match(key)
            known = own and loose_key(key[own.end() :]) in self._items
            if prefix := own[0] if own and known else self._prefixes.get(loose_key(key)):
                raise ValueError(
                    f"the accession matches only without the prefix {prefix}; "
                    f"if they are the same studies, give {PREFIX_OPTION} {prefix}"
                )
        return variants.get(key) or next(iter(variants.values()), [])


def bare_key(cell: str, prefix: str = "") -> str:
    """A key without the prefix, and without the marks that keep it as text in a spreadsheet: ="0041" and '0041."""
    key = re.sub(r"""^=?"(.*)"$|^'""", r"\1", cell.strip(), flags=re.DOTALL).strip()
    return key[len(prefix) :].lstrip(" -_:") if prefix and key.casefold().startswith(prefix.casefold()) else key


def split_accessions(cell: str, prefix: str = "") -> tuple[str, ...]:
    """The accession numbers in a cell. A space or a slash parts only numbers of one length, since one may hold it."""
    cell = bare_key(cell)
    parts = [part.strip() for part in re.split(r"[,;|&\n]|\s(?:and|\+)\s", cell) if part.strip()]
    if len(parts) == 1 and len(set(map(len, spaced := re.split(r"[\s/+]+", parts[0])))) == 1 and len(spaced[0]) > 4:
        parts = spaced
    if not all(len(part) > 3 and re.search(r"\d", part) for part in parts) or _is_exponent(cell):
        parts = [cell]
    return tuple(dict.fromkeys(bare_key(part, prefix) for part in parts))


def rounded_keys(keys: Iterable[str]) -> set[str]:
    """Those of a column's keys that a spreadsheet has rounded.

    It keeps 15 digits of a number and writes zeros for the rest. One longer key with other digits there shows that
    the column was kept as text.
    """
    keys = set(keys)
    long = {key for key in keys if re.fullmatch(rf"[1-9]\d{{{_SPREADSHEET_DIGITS},}}", key)}
    intact = any(key[_SPREADSHEET_DIGITS:].strip("0") for key in long)
    return set(filter(_is_exponent, keys)) | (set() if intact else long)


def rounding_problem(column: str) -> str:
    """The reason given for a row whose key has lost digits."""
    return f"a spreadsheet has rounded the {column}; export that column as text"


def loose_key(key: str) -> str:
    """What is left of a key after a spreadsheet has taken it for a number."""
    key = bare_key(key)
    number = re.fullmatch(r"0*(\d+)(?:[.,]0+)?", key)
    return number[1] if number else key.casefold()


def without_extension(name: str) -> str:
    """Only an image's extension goes, since a file named by a UID has dots of its own."""
    return _EXTENSION.sub("", name)


def _is_exponent(key: str) -> bool:
    return bool(re.fullmatch(r"\d([.,]\d+)?[eE]\+\d+", key))
