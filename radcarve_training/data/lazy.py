"""Sequences that hold an index and not their items, so that no corpus need fit in memory."""

import pickle
import sqlite3
import tempfile
import weakref
from array import array
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import accumulate
from typing import Any, TypeVar

T = TypeVar("T")
U = TypeVar("U")


class Lazy(Sequence[T]):
    def __init__(self, length: int, get: Callable[[int], T]) -> None:
        self._places, self._get = range(length), get

    def __len__(self) -> int:
        return len(self._places)

    def __getitem__(self, at: Any) -> Any:
        return mapped(self._get, self._places[at]) if isinstance(at, slice) else self._get(self._places[at])

    def __iter__(self) -> Iterator[T]:
        return map(self._get, self._places)


def mapped(function: Callable[[T], U], items: Sequence[T]) -> Sequence[U]:
    return Lazy(len(items), lambda at: function(items[at]))


def selected(keep: Callable[[T], object], items: Sequence[T]) -> Sequence[T]:
    return mapped(items.__getitem__, array("q", (at for at, item in enumerate(items) if keep(item))))


def joined(*parts: Sequence[T]) -> Sequence[T]:
    starts = [0, *accumulate(map(len, parts))]

    def get(at: int) -> T:
        part = bisect_right(starts, at) - 1
        return parts[part][at - starts[part]]

    return Lazy(starts[-1], get)


def chunks(items: Sequence[T], size: int) -> Sequence[Sequence[T]]:
    return mapped(lambda start: list(items[start : start + size]), range(0, len(items), size))


def spooled(items: Iterable[T]) -> Sequence[T]:
    """The items, kept in a temporary file that has no name, and so holds only what this process wrote."""
    file, offsets = tempfile.TemporaryFile(), array("q")  # noqa: SIM115
    for item in items:
        offsets.append(file.tell())
        pickle.dump(item, file)

    def get(at: int) -> T:
        file.seek(offsets[at])
        return pickle.load(file)

    weakref.finalize(spool := Lazy(len(offsets), get), file.close)
    return spool


@contextmanager
def first_values() -> Iterator[Callable[[str, str], str]]:
    """`dict.setdefault`, on disk."""
    with closing(sqlite3.connect("")) as database:
        database.execute("CREATE TABLE seen (key BLOB PRIMARY KEY, value BLOB) WITHOUT ROWID")

        def first(key: str, value: str) -> str:
            row = [text.encode(errors="surrogatepass") for text in (key, value)]
            database.execute("INSERT OR IGNORE INTO seen VALUES (?, ?)", row)
            (found,) = database.execute("SELECT value FROM seen WHERE key = ?", row[:1]).fetchone()
            return found.decode(errors="surrogatepass")

        yield first
