"""Where a part keeps its state between epochs, and where it logs."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch.utils.tensorboard import SummaryWriter

from radcarve.errors import RadCarveError
from radcarve.util.files import open_atomically
from radcarve.util.progress import console
from radcarve_training.engine import parallel

_FORMAT = 1


@dataclass(frozen=True)
class Checkpoint:
    folder: Path
    name: str
    key: str
    """A fingerprint of all that shapes the part, so that no other run's state is ever resumed."""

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
        with parallel.alone() as writes:
            if writes:
                with open_atomically(self.path) as stream:
                    torch.save({**state, "schema_version": _FORMAT}, stream)

    def log(self, **values: Any) -> None:
        if not parallel.accelerator().is_main_process:
            return
        values = {name: round(value, 4) if isinstance(value, float) else value for name, value in values.items()}
        self.folder.mkdir(parents=True, exist_ok=True)
        with (self.folder / "metrics.jsonl").open("a", encoding="utf-8") as file:
            file.write(json.dumps({"part": self.name, "key": self.key, **values}) + "\n")
        console.print(f"{self.name}: " + ", ".join(f"{name} {value}" for name, value in values.items()))
        if "epoch" in values:
            with SummaryWriter(self.folder / "tensorboard" / self.path.stem) as board:
                for name in values.keys() - {"epoch"}:
                    board.add_scalar(f"{self.name}/{name}", values[name], values["epoch"])
