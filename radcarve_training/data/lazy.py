"""Sequences that hold an index and not their items, so that no corpus need fit in memory."""

import pickle
import tempfile
import weakref
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar, cast

from torch.utils.data import ConcatDataset, Dataset

T = TypeVar("T")
U = TypeVar("U")


class Lazy(Sequence[T]):
    """A sequence whose items are made only when they are asked for."""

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


def taken(items: Sequence[T], places: Iterable[int]) -> Sequence[T]:
    return mapped(items.__getitem__, array("q", places))


def selected(keep: Callable[[T], object], items: Sequence[T]) -> Sequence[T]:
    return taken(items, (at for at, item in enumerate(items) if keep(item)))


def joined(*parts: Sequence[T]) -> Sequence[T]:
    whole: ConcatDataset[T] = ConcatDataset(cast(Sequence[Dataset[T]], parts or [()]))
    return Lazy(len(whole), whole.__getitem__)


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
