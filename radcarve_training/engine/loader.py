"""Reading ahead in worker processes, so that a GPU does not wait for images to be decoded or for a disk.

Workers only do early what the main process would otherwise do itself. They make no choice and draw no number from a
shared generator, so a run gives the same model with any number of them.
"""

import os
from collections import defaultdict
from collections.abc import Callable, Generator, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import tee
from typing import Generic, Protocol, TypeVar

import torch
from torch import Tensor
from torch.utils.data import Dataset, default_collate

from radcarve.errors import RadCarveError

T = TypeVar("T")
U = TypeVar("U")
Tensors = dict[str, Tensor]
_MOST_WORKERS = 8


class Read(Protocol):
    """One image's tensors, from a file. It is hashed and pickled, and gives the same in any process."""

    @property
    def layout(self) -> Hashable:
        """Reads of one layout give tensors of the same names and shapes."""

    def __call__(self) -> Tensors: ...


def default_workers(device: torch.device) -> int:
    """None on a CPU, whose cores the step needs. For a GPU, this process's share of the cores."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    spare = cores // int(os.environ.get("LOCAL_WORLD_SIZE", 1)) - 1
    return 0 if device.type == "cpu" else min(max(spare, 0), _MOST_WORKERS)


class Loader:
    def __init__(self, workers: int = 0) -> None:
        self.workers = workers
        self._ready: dict[object, dict[Read, Tensors]] = {}

    def __getitem__(self, read: Read) -> Tensors:
        """What a worker read for the batch in hand. Anything else is read now."""
        return next((ready[read] for ready in self._ready.values() if read in ready), None) or read()

    def ahead(self, batches: Sequence[T], needs: Callable[[T], Iterable[Read]]) -> Generator[T, None, None]:
        """Each batch in order, once the workers have read what it needs."""
        if not self.workers or len(batches) < 2:
            yield from batches
            return
        from radcarve_training.data.monai_parts import DataLoader

        ours, theirs = tee((batch, _by_layout(needs(batch))) for batch in batches)
        loaded: Iterator[list[Tensors]] = iter(
            DataLoader(
                _Reader(),
                num_workers=min(self.workers, len(batches)),
                sampler=(groups for _, groups in theirs),
                batch_size=None,
                collate_fn=list,
                generator=torch.Generator(),  # Or it would draw from the one that dropout uses.
            )
        )
        token = object()
        try:
            for batch, groups in ours:
                self._ready[token] = {
                    read: {name: tensor[at] for name, tensor in stacked.items()}
                    for group, stacked in zip(groups, _next(loaded), strict=False)
                    for at, read in enumerate(group)
                }
                yield batch
        finally:
            self._ready.pop(token, None)
            del loaded  # Which ends the workers, even while a traceback holds this frame.


@dataclass(frozen=True)
class Feed(Generic[T]):
    """Batches of one kind of item, read ahead. The default is for items that need no file."""

    loader: Loader = Loader()  # noqa: RUF009
    needs: Callable[[T], Iterable[Read]] = lambda item: ()

    def __call__(
        self, batches: Sequence[Sequence[T]], share: Callable[[Sequence[T]], Iterable[T]] = iter
    ) -> Generator[Sequence[T], None, None]:
        """`share` gives the items of a batch that this process will use."""
        return self.loader.ahead(batches, lambda batch: (read for item in share(batch) for read in self.needs(item)))

    def of(self, part: Callable[[U], T]) -> "Feed[U]":
        """The feed for larger items, each of which has one of these as a part."""
        return Feed(self.loader, lambda item: self.needs(part(item)))

    def __add__(self, other: "Feed[T]") -> "Feed[T]":
        return Feed(self.loader, lambda item: (*self.needs(item), *other.needs(item)))


class _Reader(Dataset[list[Tensors]]):
    """Its index is the reads themselves, so that a worker holds no corpus and no model, however it is started."""

    def __getitem__(self, groups: list[list[Read]]) -> list[Tensors]:
        try:
            tensors = [[read() for read in group] for group in groups]
        except (RadCarveError, OSError):
            return []  # The main process meets the same fault, and raises it without a worker's traceback in its text.
        # Each tensor that goes to another process takes a file descriptor, so they go stacked.
        return [default_collate(group) for group in tensors]


def _by_layout(reads: Iterable[Read]) -> list[list[Read]]:
    groups = defaultdict(list)
    for read in dict.fromkeys(reads):
        groups[read.layout].append(read)
    return list(groups.values())


def _next(loaded: Iterator[list[Tensors]]) -> list[Tensors]:
    try:
        return next(loaded)
    except (RuntimeError, MemoryError) as error:
        raise RadCarveError(
            f"a worker failed to load a batch: {str(error).strip().splitlines()[-1]}. If memory or /dev/shm ran out, "
            "lower the recipe's `workers`; the run then resumes"
        ) from error
