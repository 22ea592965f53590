"""The arithmetic that a precision means on a device."""

from functools import partial
from typing import Literal

import torch

from radcarve.errors import ModelError
from radcarve.runtime.linear import Builder, Int8, Plain

Arithmetic = Literal["fp32", "int8", "bf16", "fp16"]
BUILDERS: dict[Arithmetic, Builder] = {
    "fp32": Plain,
    "int8": Int8,
    "bf16": partial(Plain, dtype=torch.bfloat16),
    "fp16": partial(Plain, dtype=torch.float16),
}


def arithmetic_for(precision: str, device: torch.device) -> Arithmetic:
    if precision == "exact":
        return "fp32"
    if precision != "fast":
        raise ModelError(f"the precision is exact or fast, not {precision!r}")
    if device.type != "cpu":
        return "fp16"
    if torch.cpu._is_avx512_bf16_supported():
        return "bf16"
    if "fbgemm" in torch.backends.quantized.supported_engines:
        return "int8"
    raise ModelError("the fast precision needs a GPU, or an x86 CPU with AVX2 and a PyTorch with FBGEMM; use exact")
