"""Training's use of Accelerate. With one process, each function here does the plain thing.

Every process builds the same batches and takes its own share of each. They must all make the same calls here, in
the same order.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import timedelta
from typing import TypeVar

import torch
from accelerate import Accelerator, DistributedDataParallelKwargs, InitProcessGroupKwargs
from accelerate.utils import gather_object
from torch import Tensor

from radcarve.bundle.network import choose_device
from radcarve.errors import RadCarveError

T = TypeVar("T")
U = TypeVar("U")
_started: list[Accelerator] = []
_shares = ContextVar("shares", default=1)


def accelerator(cpu: bool = False) -> Accelerator:
    """The processes and the precision are those that `accelerate launch` or `torchrun` set up."""
    if not _started:
        handlers = [
            DistributedDataParallelKwargs(find_unused_parameters=True),
            InitProcessGroupKwargs(timeout=timedelta(hours=6)),  # One process may fill its share of a cache last.
        ]
        cpu = cpu or not torch.cuda.is_available()
        _started.append(Accelerator(cpu=cpu, device_placement=False, kwargs_handlers=handlers))
    return _started[0]


def start(device: str | None) -> torch.device:
    """This process's device."""
    if accelerator(cpu=choose_device(device).type == "cpu").num_processes == 1:
        return choose_device(device)
    if device not in (None, "cpu", "cuda"):
        raise RadCarveError("with several processes each has its own GPU; leave --device out, or give cpu")
    return torch.device("cpu") if accelerator().device.type == "cpu" else accelerator().device


def own(items: Sequence[T]) -> Sequence[T]:
    return items[accelerator().process_index :: accelerator().num_processes]


def share_of(batch: Sequence[T]) -> Sequence[T]:
    """This process's share. With too few items for that, each takes them all, and the mean gradient is the same."""
    return own(batch) if len(batch) >= accelerator().num_processes else batch


@contextmanager
def sharing(batch: Sequence[T]) -> Iterator[Sequence[T]]:
    """`share_of`, for a loss that calls `at_least_one`."""
    share = share_of(batch)
    token = _shares.set(accelerator().num_processes if len(share) < len(batch) else 1)
    try:
        yield share
    finally:
        _shares.reset(token)


def gathered(
    function: Callable[[T], U], items: Sequence[T], feed: Callable[[Sequence[T]], Iterable[T]] = iter
) -> list[U]:
    """Each item's result, in order, worked out by one process alone. `feed` may read a process's items ahead."""
    count, results = accelerator().num_processes, [function(item) for item in feed(own(items))]
    shares = gather_object([results])
    return [shares[at % count][at // count] for at in range(len(items))]


def shared(count: Tensor) -> Tensor:
    """A count's mean over the processes. Sums divided by it average to the loss of the whole batch."""
    return accelerator().reduce(count.detach().float(), "mean")


def at_least_one(count: Tensor) -> Tensor:
    """As `shared`, for a count that is taken as 1 where the whole batch's is less."""
    return shared(count).clamp(min=1 / _shares.get())


def mean(values: Tensor) -> Tensor:
    """As `shared`, for the mean of all processes' values."""
    if accelerator().num_processes == 1:
        return values.mean()
    return values.sum() / shared(torch.tensor(values.numel(), device=values.device))


@contextmanager
def alone() -> Iterator[bool]:
    """True in the one process that is to write. The others wait for it, and it for their earlier reads."""
    accelerator().wait_for_everyone()
    yield accelerator().is_main_process
    accelerator().wait_for_everyone()
