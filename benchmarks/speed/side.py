"""One side of a comparison. Each runs in a process of its own, so that its peak memory is its own."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from time import perf_counter
from typing import Any
from unittest.mock import patch

import torch
from torch import nn

import radcarve
from benchmarks.speed import baseline
from benchmarks.speed.steering import Steered
from radcarve import stages
from radcarve.imaging.radiograph import Radiograph
from radcarve.models.condition import Condition
from radcarve.models.decoding import DecodingConfig, Hypothesis, beam_search
from radcarve.models.generator import Generator
from radcarve.models.units import PlannedUnit
from radcarve.runtime import native

SIDES = ("baseline", "exact", "fast")
_SEARCH = "radcarve.bundle.writer.beam_search"
_seconds: Counter[str] = Counter()


@dataclass(frozen=True)
class Setup:
    threads: int
    kernels: bool

    def apply(self) -> None:
        torch.set_num_threads(self.threads)
        if not self.kernels:
            native.kernels = None


@cache
def _model(folder: Path, side: str) -> radcarve.Model:
    model = baseline.load(folder) if side == "baseline" else radcarve.load(folder, "cpu", side)
    detector = model.network.detector
    for name, part in (
        ("encoder", model.network.encoder),
        ("detector backbone", detector.backbone),
        ("proposals", detector.rpn),
        ("box head", detector.roi_heads),
        ("planner", model.network.planner),
    ):
        _time(name, part)
    return model


def _time(name: str, part: nn.Module) -> None:
    part.register_forward_pre_hook(lambda *_: _seconds.update({name: -perf_counter()}))
    part.register_forward_hook(lambda *_: _seconds.update({name: perf_counter()}))


def paper(folder: Path, side: str, turn: tuple[Radiograph, list[int], list[int]]) -> dict[str, Any]:
    """One report, whose units have the given sizes and lengths. The planner runs, but its sets are only compared."""
    model, (radiograph, sizes, lengths), tokens = _model(folder, side), turn, []

    def search(
        generator: Generator, condition: Condition, config: DecodingConfig, banned: Sequence[int]
    ) -> list[list[Hypothesis]]:
        began = perf_counter()
        if side == "baseline":
            units = baseline.generate(generator, condition, config, banned, lengths)
        else:
            units = beam_search(Steered(generator, lengths), condition, config, banned)
        _seconds["decoding"] = perf_counter() - began
        tokens.extend(unit[0].tokens for unit in units)
        return units

    _seconds.clear()
    began = perf_counter()
    planned = stages.plan(model.network, stages.detect(model.network, radiograph, check=False))
    found, states = list(planned.detected.regions), planned.plans.states[0]
    units = tuple(
        PlannedUnit(
            query=at, logit=0.0, regions=frozenset((found * 29)[at : at + members]), state=states[at % len(states)]
        )
        for at, members in enumerate(sizes)
    )
    with patch(_SEARCH, search):
        report = stages.generate(
            model.network, replace(planned, units=units, existence=(1.0,) * len(units)), model.info, model.warnings
        )
    total = perf_counter() - began
    if [len(text) for text in tokens] != lengths:
        raise RuntimeError(f"the {side} side did not decode the lengths that it was given")
    return {
        "seconds": {**_seconds, "other": total - sum(_seconds.values()), "total": total},
        "boxes": {region: found.box for region, found in report.regions.items()},
        "sets": [unit.regions for unit in planned.units],
        "tokens": tokens,
    }


def peak_gb() -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) * 1024 / 1e9
