"""The training loop that every part shares: seeded, logged and resumable."""

import io
import json
import math
import random
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn

from radcarve.errors import RadCarveError
from radcarve.files import write_atomically
from radcarve.record import Record
from radcarve_training.progress import console, track

T = TypeVar("T")
Batch = TypeVar("Batch")
_FORMAT = 1


class Schedule(Record):
    """AdamW, with a linear warm-up and a cosine decay."""

    epochs: PositiveInt
    batch_size: PositiveInt
    learning_rate: PositiveFloat
    weight_decay: NonNegativeFloat = 0.01
    warmup: NonNegativeFloat = 0.05
    """As a share of all steps."""
    clip_norm: PositiveFloat = 1.0


@dataclass(frozen=True)
class Task(Generic[Batch]):
    module: nn.Module
    """Its parameters that require gradients are trained."""
    batches: Callable[[int, random.Random], Sequence[Batch]]
    """An epoch's batches, given its number from 0."""
    loss: Callable[[Batch], Tensor]
    validate: Callable[[], Mapping[str, float]]
    select: str | None
    """The validation metric whose best epoch is kept: the lowest `loss`, the highest of any other, or the last."""


@dataclass(frozen=True)
class Checkpoint:
    """Where one part's training is kept. The key stands for its settings, its data and the parts before it."""

    folder: Path
    name: str
    key: str

    @property
    def path(self) -> Path:
        return self.folder / "checkpoints" / f"{self.name}-{self.key}.pt"

    def read(self) -> dict[str, Any] | None:
        if not self.path.exists():
            return None
        try:
            state = torch.load(self.path, map_location="cpu", weights_only=True)
        except Exception as error:
            raise RadCarveError(f"{self.path} is damaged; delete it to train the {self.name} again") from error
        if state.get("schema_version") != _FORMAT:
            raise RadCarveError(f"{self.path} is from a later release of RadCarve")
        return state

    def write(self, state: dict[str, Any]) -> None:
        buffer = io.BytesIO()
        torch.save({**state, "schema_version": _FORMAT}, buffer)
        write_atomically(self.path, buffer.getvalue())

    def log(self, **values: Any) -> None:
        values = {name: round(value, 4) if isinstance(value, float) else value for name, value in values.items()}
        self.folder.mkdir(parents=True, exist_ok=True)
        with (self.folder / "metrics.jsonl").open("a", encoding="utf-8") as file:
            file.write(json.dumps({"part": self.name, "key": self.key, **values}) + "\n")
        console.print(f"{self.name}: " + ", ".join(f"{name} {value}" for name, value in values.items()))


def chunks(items: Sequence[T], size: int) -> list[Sequence[T]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def shuffled_batches(items: Iterable[T], size: int, rng: random.Random) -> list[Sequence[T]]:
    pool = list(items)
    rng.shuffle(pool)
    return chunks(pool, size)


def batches_by_length(
    items: Iterable[T], length: Callable[[T], int], size: int, rng: random.Random
) -> list[Sequence[T]]:
    """Shuffled batches whose members are of much the same length, so that little is padding."""
    pools = shuffled_batches(items, 16 * size, rng)
    batches = [batch for pool in pools for batch in chunks(sorted(pool, key=length), size)]
    rng.shuffle(batches)
    return batches


def fit(task: Task[Any], schedule: Schedule, checkpoint: Checkpoint, seed: int) -> None:
    """Train, or go on from the last finished epoch, and leave the module in evaluation mode at its best epoch."""
    module = task.module
    parameters = [parameter for parameter in module.parameters() if parameter.requires_grad]
    groups = [
        {"params": [p for p in parameters if p.ndim > 1], "weight_decay": schedule.weight_decay},
        {"params": [p for p in parameters if p.ndim <= 1], "weight_decay": 0.0},
    ]
    optimiser = torch.optim.AdamW(groups, lr=schedule.learning_rate, fused=True)
    state = checkpoint.read() or {"epochs": 0, "score": -math.inf}
    if 0 < state["epochs"] < schedule.epochs:
        console.print(f"{checkpoint.name}: resuming after epoch {state['epochs']}")
        module.load_state_dict(state["latest"], strict=False)
        optimiser.load_state_dict(state["optimiser"])

    for epoch in range(state["epochs"], schedule.epochs):
        started = time.monotonic()
        # Seeding each epoch afresh makes a resumed run the same as an unbroken one.
        rng = random.Random(f"{seed} {checkpoint.name} {epoch}")
        torch.manual_seed(rng.getrandbits(63))
        batches, total = task.batches(epoch, rng), 0.0
        module.train()
        for step, batch in enumerate(track(batches, f"{checkpoint.name} {epoch + 1}/{schedule.epochs}")):
            for group in optimiser.param_groups:
                group["lr"] = _rate(schedule, (epoch + (step + 0.5) / len(batches)) / schedule.epochs)
            loss = task.loss(batch)
            if not loss.isfinite():
                raise RadCarveError(f"the {checkpoint.name}'s loss is not finite; lower its learning_rate")
            optimiser.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(parameters, schedule.clip_norm)
            optimiser.step()
            total += loss.item() / len(batches)
        module.eval()
        with torch.no_grad():
            metrics = task.validate()
        score = epoch if task.select is None else metrics[task.select] * (-1 if task.select == "loss" else 1)
        state["epochs"], state["latest"] = epoch + 1, _trained_state(module)
        if score >= state["score"]:
            state["score"], state["best"] = score, state["latest"]
        checkpoint.write({**state, "optimiser": optimiser.state_dict()})
        validation = {f"val_{name}": value for name, value in metrics.items()}
        checkpoint.log(epoch=epoch + 1, loss=total, **validation, seconds=round(time.monotonic() - started))
    module.load_state_dict(state["best"], strict=False)
    module.eval()


def _rate(schedule: Schedule, progress: float) -> float:
    warming = min(1.0, progress / schedule.warmup) if schedule.warmup else 1.0
    return schedule.learning_rate * warming * (1 + math.cos(math.pi * progress)) / 2


def _trained_state(module: nn.Module) -> dict[str, Tensor]:
    frozen = {name for name, p in module.named_parameters(remove_duplicate=False) if not p.requires_grad}
    return {name: value.detach().clone() for name, value in module.state_dict().items() if name not in frozen}
