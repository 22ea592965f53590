"""The arithmetic that a precision means on a device."""

from typing import Literal

import torch

from radcarve.errors import ModelError
from radcarve.runtime import native

Arithmetic = Literal["fp32", "int8", "bf16", "fp16"]


def arithmetic_for(precision: str, device: torch.device) -> Arithmetic:
    if precision == "exact":
        return "fp32"
    if precision != "fast":
        raise ModelError(f"the precision is exact or fast, not {precision!r}")
    if device.type != "cpu":
        return "fp16"
    if native.kernels:
        return "int8"
    if torch.cpu._is_avx512_bf16_supported():
        return "bf16"
    if "fbgemm" in torch.backends.quantized.supported_engines:
        return "int8"
    raise ModelError("the fast precision needs a GPU, or an x86 CPU with AVX2 and a PyTorch with FBGEMM; use exact")
