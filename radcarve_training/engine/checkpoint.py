"""Where a part keeps its state between epochs, and where it logs. Also the keys of checkpoints and caches."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import torch
from pydantic import BaseModel
from torch.utils.tensorboard import SummaryWriter

from radcarve.errors import RadCarveError
from radcarve.util.files import open_atomically, write_atomically
from radcarve.util.progress import console
from radcarve_training.engine import parallel

_FORMAT = 1
_UNKEYED = {"micro_batch", "checkpoint_steps"}
"""The settings that change how a part is trained, but not what it learns."""


def fingerprint(*parts: object) -> str:
    """A hash of values. A config counts by the fields that differ from its defaults, so a new field changes no key."""
    return hashlib.sha256(json.dumps(_plain(parts, exclude_defaults=True), sort_keys=True).encode()).hexdigest()[:20]


def _plain(value: object, exclude_defaults: bool = False) -> Any:
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json", exclude=_UNKEYED, exclude_defaults=exclude_defaults)
    if isinstance(value, Mapping):
        return {name: _plain(each, exclude_defaults) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each, exclude_defaults) for each in value]
    return value


def _changes(before: Any, now: Any, path: str = "") -> Iterator[str]:
    """The name of each input that differs, with both values if they are short."""
    if isinstance(before, dict) and isinstance(now, dict) and (not path or before.keys() & now.keys()):
        for name in now.keys() & before.keys():
            yield from _changes(before[name], now[name], f"{path}.{name}".lstrip("."))
    elif before != now:
        values = [json.dumps(each) for each in (before, now)]
        yield f"{path} ({' to '.join(values)})" if max(map(len, values)) < 20 else path


@dataclass(frozen=True)
class Checkpoint:
    """The saved state of one part of a run."""

    folder: Path
    name: str
    key: str
    """A fingerprint of all that shapes the part, so that no other run's state is ever resumed."""

    @classmethod
    def begin(cls, folder: Path, name: str, inputs: Mapping[str, object]) -> Self:
        """The checkpoint for these named inputs. If the folder has only others, say which inputs have changed."""
        checkpoint = cls(folder, name, fingerprint(inputs))
        with parallel.alone() as writes:
            if writes:
                others = sorted(checkpoint.path.parent.glob(f"{name}-*.pt"), key=lambda path: path.stat().st_mtime)
                if others and not checkpoint.path.exists():
                    note = others[-1].with_suffix(".json")
                    before = json.loads(note.read_bytes())["inputs"] if note.exists() else {}
                    changed = ", ".join(sorted(_changes(before, _plain(inputs)))) or "the release or the settings"
                    console.print(f"{name}: starting afresh, because of a change in {changed}")
                content = json.dumps({"schema_version": 1, "inputs": _plain(inputs)}, indent=1)
                write_atomically(checkpoint.path.with_suffix(".json"), content.encode())
        return checkpoint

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
