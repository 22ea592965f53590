"""The arithmetic and the kernels that a precision means on a device, and a model's record of fast against exact."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

import torch
from pydantic import ValidationError

from radcarve.errors import ModelError
from radcarve.imaging.radiograph import Notice
from radcarve.runtime import native
from radcarve.runtime.layers import Builder, Int8, Packed, Plain
from radcarve.util.files import write_atomically
from radcarve.util.record import Record, explain

Arithmetic = Literal["fp32", "int8", "bf16", "fp16"]


def has_bfloat16(device: torch.device) -> bool:
    """Whether it is a CPU that multiplies in bfloat16."""
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def arithmetic_for(precision: str, device: torch.device) -> Arithmetic:
    if precision == "exact":
        return "fp32"
    if precision != "fast":
        raise ModelError(f"the precision is exact or fast, not {precision!r}")
    if device.type != "cpu":
        return "fp16"
    if native.kernels:
        return "int8"
    if has_bfloat16(device):
        return "bf16"
    if "fbgemm" in torch.backends.quantized.supported_engines:
        return "int8"
    raise ModelError("the fast precision needs a GPU, or an x86 CPU with AVX2 and a PyTorch with FBGEMM; use exact")


@dataclass(frozen=True)
class Engine:
    """The kernels that do an arithmetic on this machine. Where a builder is None, PyTorch's own layers are as fast."""

    arithmetic: Arithmetic
    few_rows: Builder | None
    """Builds the layers for decoding, where the time goes on reading weights."""
    many_rows: Builder | None
    native: bool = False
    """RadCarve's kernels do GELU and self-attention too."""


def engine_for(arithmetic: Arithmetic, device: torch.device) -> Engine:
    if arithmetic == "bf16" and has_bfloat16(device):
        packed = partial(Packed, dtype=torch.bfloat16)
        return Engine(arithmetic, packed, packed, native=native.kernels is not None)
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
    if torch.backends.cpu.get_cpu_capability() == "AVX512":  # oneDNN's vectors are then twice as wide as ours.
        return Engine(arithmetic, native.NativeFloat, Packed, native=True)
    return Engine(arithmetic, native.NativeFloat, native.NativeFloat, native=True)


FILE = "configs/precision.json"
TOLERANCE = 0.02


class PrecisionCheck(Record):
    """F1 scores of one model in both precisions, on the same validation images."""

    model_sha256: str
    images: int
    exact: dict[str, float]
    fast: dict[str, float]
    same_text: float
    """The share of images whose report is the same, word for word."""

    @property
    def passed(self) -> bool:
        return all(abs(self.fast[name] - value) < TOLERANCE for name, value in self.exact.items())


class PrecisionChecks(Record):
    """The content of a model's configs/precision.json."""

    schema_version: Literal[1] = 1
    checks: dict[Arithmetic, PrecisionCheck] = {}


def read_checks(folder: Path) -> PrecisionChecks:
    try:
        return PrecisionChecks.model_validate_json((folder / FILE).read_bytes())
    except FileNotFoundError:
        return PrecisionChecks()
    except OSError as error:
        raise ModelError(f"cannot read {folder / FILE}: {error.strerror}") from error
    except ValidationError as error:
        raise ModelError(f"{folder / FILE} is damaged: {explain(error)}") from error


def record(folder: Path, arithmetic: Arithmetic, check: PrecisionCheck) -> None:
    checks = PrecisionChecks(checks={**read_checks(folder).checks, arithmetic: check})
    try:
        write_atomically(folder / FILE, f"{checks.model_dump_json(indent=1)}\n".encode())
    except OSError as error:
        raise ModelError(f"cannot write {folder / FILE}: {error.strerror}") from error


def notices(folder: Path, model_sha256: str, arithmetic: Arithmetic) -> tuple[Notice, ...]:
    """What each report must say of the arithmetic. A check of the weights that were here before does not count."""
    if arithmetic == "fp32":
        return ()
    check = read_checks(folder).checks.get(arithmetic)
    if check is None or check.model_sha256 != model_sha256:
        problem = "has not been checked against exact"
    elif not check.passed:
        problem = "failed its check against exact"
    else:
        return ()
    return (Notice(code="precision", message=f"This model's fast precision ({arithmetic}) {problem}."),)
