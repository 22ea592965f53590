"""The training loop that every part shares: seeded, logged and resumable, in one process or many."""

import math
import random
import time
from array import array
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, nullcontext
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

import torch
from accelerate.utils import gather_object
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn

from radcarve.errors import RadCarveError
from radcarve.util.progress import console, track
from radcarve.util.record import Record
from radcarve_training.data.lazy import chunks, mapped, taken
from radcarve_training.engine import parallel
from radcarve_training.engine.checkpoint import Checkpoint
from radcarve_training.engine.loader import Feed

T = TypeVar("T")


class Schedule(Record):
    """AdamW, with a linear warm-up and a cosine decay."""

    epochs: PositiveInt
    """The number of passes over the training data."""
    batch_size: PositiveInt
    """The size of one step's batch, over all processes. The generator's counts units."""
    learning_rate: PositiveFloat
    """The highest learning rate, which is reached at the end of the warm-up."""
    weight_decay: NonNegativeFloat = 0.01
    """AdamW's weight decay. Biases and other vectors have none."""
    warmup: NonNegativeFloat = 0.05
    """The share of all steps over which the learning rate rises."""
    clip_norm: PositiveFloat = 1.0
    """The gradient is clipped to this norm."""
    micro_batch: PositiveInt | None = None
    """The most that a process takes in one pass. A step accumulates the gradients of as many passes as it needs."""
    checkpoint_steps: PositiveInt = 500
    """A checkpoint is written every so many steps, as well as after each epoch."""


@dataclass(frozen=True)
class Task(Generic[T]):
    """What `fit` needs to know of one part: its module, data, loss and validation."""

    module: nn.Module
    """Its parameters that require gradients are trained."""
    batches: Callable[[int, random.Random], Sequence[Sequence[T]]]
    """An epoch's batches, given its number from 0."""
    loss: Callable[[Sequence[T]], Tensor]
    """The loss of one process's share of a batch, so its denominators come from `parallel`."""
    validate: Callable[[], Mapping[str, float]]
    select: str | None
    """The validation metric whose best epoch is kept: the lowest `loss`, the highest of any other, or the last."""
    feed: Feed[T] = field(default_factory=Feed)
    """Reads ahead the files that `loss` will ask for."""


def shuffled_batches(items: Sequence[T], size: int, rng: random.Random) -> Sequence[Sequence[T]]:
    order = array("q", range(len(items)))
    rng.shuffle(order)
    return chunks(taken(items, order), size)


def batches_by_length(
    items: Sequence[T], lengths: Sequence[int], size: int, rng: random.Random
) -> Sequence[Sequence[T]]:
    """Shuffled batches whose members are of much the same length, so that little is padding."""
    pools = shuffled_batches(range(len(items)), 16 * size, rng)
    ordered = (sorted(pool, key=lengths.__getitem__) for pool in pools)
    batches = [array("q", batch) for pool in ordered for batch in chunks(pool, size)]
    rng.shuffle(batches)
    return mapped(lambda batch: [items[at] for at in batch], batches)


def fit(task: Task[Any], schedule: Schedule, checkpoint: Checkpoint, seed: int) -> None:
    """Train, or go on from the last checkpoint, and leave the module in evaluation mode at its best epoch."""
    state = checkpoint.read() or {"epochs": 0, "score": -math.inf}
    if state["epochs"] < schedule.epochs:
        trainer = _Trainer(task, schedule, checkpoint, state)
        try:
            for epoch in range(state["epochs"], schedule.epochs):
                trainer.epoch(epoch, seed)
        finally:
            parallel.accelerator().free_memory()
        # As the first process wrote it: the others' batch statistics differ from its own.
        state = checkpoint.read() or state
    task.module.load_state_dict(state["best"], strict=False)
    task.module.eval()


class _Loss(nn.Module):
    """The loss as a forward pass, which is where Accelerate puts mixed precision and the averaging of gradients."""

    def __init__(self, task: Task[Any]) -> None:
        super().__init__()
        self.module, self.loss = task.module, task.loss

    def forward(self, items: Iterator[Any]) -> Tensor:
        """An iterator, so that DistributedDataParallel does not search the items for tensors."""
        with parallel.sharing(list(items)) as share:
            return self.loss(share)


class _Trainer:
    def __init__(self, task: Task[Any], schedule: Schedule, checkpoint: Checkpoint, state: dict[str, Any]) -> None:
        self.task, self.schedule, self.checkpoint, self.state = task, schedule, checkpoint, state
        self.accelerator = parallel.accelerator()
        self.parameters = [parameter for parameter in task.module.parameters() if parameter.requires_grad]
        groups = [
            {"params": [p for p in self.parameters if p.ndim > 1], "weight_decay": schedule.weight_decay},
            {"params": [p for p in self.parameters if p.ndim <= 1], "weight_decay": 0.0},
        ]
        optimiser = torch.optim.AdamW(groups, lr=schedule.learning_rate, fused=True)
        if "latest" in state:
            console.print(f"{checkpoint.name}: resuming after epoch {state['epochs']}, step {state.get('step', 0)}")
            task.module.load_state_dict(state["latest"], strict=False)
            optimiser.load_state_dict(state["optimiser"])
            if self.accelerator.scaler and state.get("scaler"):
                self.accelerator.scaler.load_state_dict(state["scaler"])
        self.loss, self.optimiser = self.accelerator.prepare(_Loss(task), optimiser)

    def epoch(self, epoch: int, seed: int) -> None:
        task, schedule, state, name = self.task, self.schedule, self.state, self.checkpoint.name
        started, first, total = time.monotonic(), state.get("step", 0), state.get("loss", 0.0)
        # Seeding each epoch afresh makes a resumed run the same as an unbroken one.
        rng = random.Random(f"{seed} {name} {epoch}")
        torch.manual_seed(rng.getrandbits(63) + self.accelerator.process_index)
        batches = task.batches(epoch, rng)
        if first:
            self._set_random_state(state["random"][self.accelerator.process_index % len(state["random"])])
        task.module.train()
        with closing(task.feed(batches[first:], self._own)) as fed:
            shown = track(fed, f"{name} {epoch + 1}/{schedule.epochs}", len(batches) - first)
            for step, batch in enumerate(shown, first):
                rate = _rate(schedule, (epoch + (step + 0.5) / len(batches)) / schedule.epochs)
                total += self._step(batch, rate) / len(batches)
                if (step + 1) % schedule.checkpoint_steps == 0 and step + 1 < len(batches):
                    self._save(step=step + 1, loss=total, latest=_trained_state(task.module))
        task.module.eval()
        with torch.no_grad():
            metrics = task.validate()
        score = epoch if task.select is None else metrics[task.select] * (-1 if task.select == "loss" else 1)
        latest = _trained_state(task.module)
        if score >= state["score"]:
            state["score"], state["best"] = score, latest
        self._save(epochs=epoch + 1, step=0, loss=0.0, latest=latest)
        validation = {f"val_{name}": value for name, value in metrics.items()}
        self.checkpoint.log(epoch=epoch + 1, loss=total, **validation, seconds=round(time.monotonic() - started))

    def _passes(self, batch: Sequence[Any]) -> Sequence[Sequence[Any]]:
        return chunks(batch, (self.schedule.micro_batch or len(batch)) * self.accelerator.num_processes)

    def _own(self, batch: Sequence[Any]) -> Iterator[Any]:
        return (item for part in self._passes(batch) for item in parallel.share_of(part))

    def _step(self, batch: Sequence[Any], rate: float) -> float:
        accelerator, total, passes = self.accelerator, 0.0, self._passes(batch)
        for group in self.optimiser.param_groups:
            group["lr"] = rate
        self.optimiser.zero_grad()
        for number, part in enumerate(passes, 1):
            with accelerator.no_sync(self.loss) if number < len(passes) else nullcontext():
                loss = self.loss(iter(part)) * (len(part) / len(batch))
                total += parallel.shared(loss).item()
                if not math.isfinite(total):
                    raise RadCarveError(f"the {self.checkpoint.name}'s loss is not finite; lower its learning_rate")
                accelerator.backward(loss)
        accelerator.clip_grad_norm_(self.parameters, self.schedule.clip_norm)
        self.optimiser.step()
        return total

    def _save(self, **progress: Any) -> None:
        self.state.update(progress)
        device, scaler = self.parameters[0].device, self.accelerator.scaler
        generators = [torch.get_rng_state(), *([torch.cuda.get_rng_state(device)] if device.type == "cuda" else [])]
        extra = {"random": gather_object([generators]), "scaler": scaler.state_dict() if scaler else None}
        self.checkpoint.write({**self.state, **extra, "optimiser": self.optimiser.state_dict()})

    def _set_random_state(self, generators: Sequence[Tensor]) -> None:
        torch.set_rng_state(generators[0])
        if len(generators) > 1 and self.parameters[0].is_cuda:
            torch.cuda.set_rng_state(generators[1], self.parameters[0].device)


def _rate(schedule: Schedule, progress: float) -> float:
    warming = min(1.0, progress / schedule.warmup) if schedule.warmup else 1.0
    return schedule.learning_rate * warming * (1 + math.cos(math.pi * progress)) / 2


def _trained_state(module: nn.Module) -> dict[str, Tensor]:
    frozen = {name for name, p in module.named_parameters(remove_duplicate=False) if not p.requires_grad}
    return {
        name: value.detach().to("cpu", copy=True) for name, value in module.state_dict().items() if name not in frozen
    }
