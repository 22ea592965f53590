"""Which kernels do an arithmetic on this machine."""

from dataclasses import dataclass
from functools import partial

import torch

from radcarve.runtime import native
from radcarve.runtime.linear import Builder, Int8, Packed, Plain
from radcarve.runtime.precision import Arithmetic


@dataclass(frozen=True)
class Engine:
    """Where a builder is None, PyTorch's own layers are as fast."""

    arithmetic: Arithmetic
    few_rows: Builder | None
    """For decoding, where the time goes on reading weights."""
    many_rows: Builder | None
    native: bool = False
    """RadCarve's kernels do GELU and self-attention too."""


def engine_for(arithmetic: Arithmetic, device: torch.device) -> Engine:
    if arithmetic in ("bf16", "fp16"):
        half = partial(Plain, dtype=torch.bfloat16 if arithmetic == "bf16" else torch.float16)
        return Engine(arithmetic, half, half)
    if device.type != "cpu":
        return Engine(arithmetic, None, None)
    if native.kernels is None:
        if arithmetic == "int8":
            return Engine(arithmetic, Int8, Int8)
        return Engine(arithmetic, Packed if torch.backends.mkldnn.is_available() else None, None)
    if arithmetic == "int8":
        return Engine(arithmetic, native.NativeInt8, native.NativeInt8, native=True)
    if torch.backends.cpu.get_cpu_capability() == "AVX512":  # PyTorch's vectors are then twice as wide as ours.
        return Engine(arithmetic, native.NativeFloat, None)
    return Engine(arithmetic, native.NativeFloat, native.NativeFloat, native=True)
