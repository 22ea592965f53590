"""A model of the paper's size in both precisions, against the same weights in a plain implementation.

    python -m benchmarks.paper_size [--images 2]

Every weight is random, so nothing is downloaded. Each implementation runs on one thread, in a process of its own so
that its peak memory is its own. It needs Linux, 6 GB of memory and 3 GB of disk. Exits 1 if `exact` departs from the
baseline.
"""

import argparse
import re
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path
from time import process_time
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
from transformers import Dinov2Config, Dinov2Model, GPT2Config, GPT2LMHeadModel

import radcarve
from benchmarks import baseline
from benchmarks.films import write_films
from radcarve import stages
from radcarve.bundle.config import ModelConfig
from radcarve.bundle.folder import LANGUAGE_MODEL, save_bundle
from radcarve.bundle.network import Network
from radcarve.findings.calibration import Calibration, Platt
from radcarve.imaging.loader import load
from radcarve.imaging.preprocess import to_square
from radcarve.language.vocabulary import load_vocabulary
from radcarve.models.decoding import Hypothesis, beam_search
from radcarve.models.generator import Generator
from radcarve.models.units import PlannedUnit
from radcarve_training.trainers.language_model import LanguageModelTraining, new_language_model, save_language_model

MEMBERS, LENGTHS = (2, 1, 4, 2), (6, 10, 16, 24)
"""The regions and the tokens of each unit. Random weights would write any number, so every report is made to fit."""


@torch.no_grad()
def write_model(folder: Path, film: Path) -> None:
    """The backbones have the shapes of Rad-DINO and GPT-2-medium. The detector gets the scale of trained layers."""
    torch.manual_seed(0)
    Dinov2Model(Dinov2Config(image_size=518)).save_pretrained(folder / "models/encoder")
    tokenizer = new_language_model(["clear"], LanguageModelTraining(epochs=1, batch_size=1, learning_rate=1))[1]
    ends = dict.fromkeys(("bos_token_id", "eos_token_id"), tokenizer.eos_token_id)
    medium = GPT2LMHeadModel(GPT2Config(n_embd=1024, n_layer=24, n_head=16, **ends))
    save_language_model(medium, tokenizer, folder / LANGUAGE_MODEL)
    generator = {"language_model": {"source": LANGUAGE_MODEL}, "initial_gate": 0.1}
    config = ModelConfig.model_validate({"encoder": {"backbone": {"source": "models/encoder"}}, "generator": generator})
    calibration = Calibration(existence=(Platt(),) * sum(config.planner.queries))
    network, radiograph = Network(config, calibration, load_vocabulary(), folder), load(film)
    for layer in network.detector.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1.0
        elif hasattr(layer, "bn3"):  # Random residual branches of full size would amplify every rounding.
            layer.bn3.weight.fill_(0.1)
    square = to_square(radiograph.pixels, radiograph.pixel_aspect, config.preprocess)[0]
    network.detector.train().feature_maps(torch.from_numpy(square)[None], None)
    network.detector.roi_heads.box_predictor.cls_score.weight.mul_(30)
    save_bundle(network, folder, "paper-size", "0")


def measure(folder: Path, name: str, films: Sequence[Path]) -> dict[str, Any]:
    """Mean CPU seconds for each stage, peak memory, and what was written. A short report warms up first."""
    torch.set_num_threads(1)
    model = baseline.load(folder) if name == "baseline" else radcarve.load(folder, "cpu", name)
    network, seconds, written, boxes = model.network, Counter[str](), [], []
    for stage in ("encoder", "detector", "planner"):
        part = network.get_submodule(stage)
        part.register_forward_pre_hook(lambda *_, stage=stage: seconds.update({stage: -process_time()}))
        part.register_forward_hook(lambda *_, stage=stage: seconds.update({stage: process_time()}))

    def report(film: Path, lengths: Sequence[int]) -> None:
        def search(generator: Generator, *inputs: Any) -> list[list[Hypothesis]]:
            seconds["decoding"] -= process_time()
            if name == "baseline":
                units = baseline.generate(generator, *inputs, lengths)
            else:
                units = beam_search(baseline.Steered(generator, lengths), *inputs)
            seconds["decoding"] += process_time()
            if [len(unit[0].tokens) for unit in units] != list(lengths):
                raise RuntimeError(f"{name} did not decode the lengths that it was given")
            written.append([[unit[0].tokens for unit in units], [unit.regions for unit in planned.units]])
            return units

        radiograph = load(film)
        seconds["total"] -= process_time()
        planned = stages.plan(network, stages.detect(network, radiograph, check=False))
        found, states = list(planned.detected.regions) * 29, planned.plans.states[0]
        units = [PlannedUnit(at, frozenset(found[at : at + n]), 0.0, states[at]) for at, n in enumerate(MEMBERS)]
        with patch("radcarve.bundle.writer.beam_search", search):
            stages.generate(network, replace(planned, units=tuple(units), existence=(1.0,) * len(units)), model.info)
        seconds["total"] += process_time()
        boxes.extend(edge for region in planned.detected.regions.values() for edge in region.box)

    report(films[0], (1,) * len(LENGTHS))
    seconds.clear()
    for film in films:
        report(film, LENGTHS)
    peak = int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) * 1024 / 1e9
    rows = {stage: seconds[stage] / len(films) for stage in ("encoder", "detector", "planner", "decoding", "total")}
    return {"rows": rows | {"peak memory in GB, loading included": peak}, "written": written, "boxes": boxes}


def apart(function: Callable[..., Any], *arguments: object) -> Any:
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--images", type=int, default=2)
    count = parser.parse_args().images
    with tempfile.TemporaryDirectory() as scratch:
        folder, films = Path(scratch, "model"), list(write_films(Path(scratch, "films"), count))
        apart(write_model, folder, films[0])
        plain, exact, fast = runs = [apart(measure, folder, name, films) for name in ("baseline", "exact", "fast")]
    print("| CPU seconds an image | baseline | exact | fast |\n|---|---|---|---|")
    for row in plain["rows"]:
        print(f"| {row} |", *(f"{run['rows'][row]:.1f} |" for run in runs))
    print("| times as fast | |", *(f"{plain['rows']['total'] / run['rows']['total']:.1f} |" for run in (exact, fast)))
    # Boxes are rounded to a tenth of a pixel.
    same = plain["written"] == exact["written"] and np.allclose(plain["boxes"], exact["boxes"], atol=0.15, rtol=0)
    print(f"\n`exact` gave {'the same' if same else 'OTHER'} boxes, sets and tokens as the baseline.")
    return int(not same)


if __name__ == "__main__":
    sys.exit(main())
