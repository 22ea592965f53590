"""Putting stored weights into a network without spending time or memory twice."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from torch import Tensor
from torch.overrides import TorchFunctionMode


@contextmanager
def uninitialised() -> Iterator[None]:
    """Layers that are made here skip their random filling, and leave the caller's random numbers as they were."""
    with torch.random.fork_rng(devices=[]), _SkipFilling():
        yield


class _SkipFilling(TorchFunctionMode):
    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if getattr(func, "__name__", "") in ("kaiming_uniform_", "normal_", "uniform_"):
            return args[0] if args else kwargs["tensor"]
        return func(*args, **(kwargs or {}))


def map_weights(path: Path) -> dict[str, Tensor]:
    """Each part has a mapping of its own, so that its pages are freed as soon as it lets go of them."""
    with safe_open(path, "pt") as file:
        keys = sorted(file.keys())
    weights: dict[str, Tensor] = {}
    for _, part in groupby(keys, key=lambda key: key.partition(".")[0]):
        with safe_open(path, "pt") as file:
            weights |= {key: file.get_tensor(key) for key in part}
    return weights


def misfit(found: Mapping[str, Any], wanted: Mapping[str, Tensor]) -> str | None:
    """The first weight that is missing, unexpected or of another shape."""
    for key in sorted(found.keys() | wanted.keys()):
        shapes = [tuple(each[key].shape) if isinstance(each.get(key), Tensor) else "absent" for each in (found, wanted)]
        if shapes[0] != shapes[1] or key not in wanted:
            return f"{key} is {shapes[0]}, not {shapes[1]}"
    return None
