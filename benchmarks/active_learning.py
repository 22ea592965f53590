"""Simulates the labelling loop, with a corpus's reference labels standing in for the annotator.

    python -m benchmarks.active_learning CORPUS... --run build/starter --plot docs/images/strategies.png

Give the corpora and the folder of a finished `radcarve train`, whose detector, finding head and cached features are
reused. Each round trains a planner from scratch on the labels so far, so it has seen no others.
"""

import argparse
import json
import random
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from matplotlib.figure import Figure

from label_app.uncertainty import uncertainty
from label_app.worklist import AHEAD
from radcarve.bundle.network import build_planner
from radcarve_training.data import dataset
from radcarve_training.data.corpus import Corpus
from radcarve_training.data.lazy import chunks
from radcarve_training.data.set_scores import set_f1
from radcarve_training.engine.checkpoint import Checkpoint
from radcarve_training.findings.data import HeadData
from radcarve_training.findings.reader import HeadReader
from radcarve_training.runs.recipe import load_recipe
from radcarve_training.runs.run import Run
from radcarve_training.trainers.examples import Example
from radcarve_training.trainers.planner import Planning, train_planner

SIZES = (20, 40, 80, 160, 320)
SEEDS = (0, 1, 2)
STEPS, BATCH = 200, 16


class Simulation:
    def __init__(self, run: Run) -> None:
        self.run, evidence = run, run.detector_stage()
        self.planning, examples = run.planner_stage(evidence)
        self.pool, self.val = map(list, examples)
        # An unlabelled study has no stated findings, so it gets the calls of the head's member that never saw it.
        sites, harmless = run.calibration.sites, run.recipe.finding_head.harmless
        head = HeadData(run.cache, run.modules["finding_head"], evidence, sites, run.vocabulary, harmless)
        guessed = HeadReader(head, run.calibration).calls([example.sample for example in self.pool], is_val=False)
        self.unlabelled = {each: replace(each, calls=calls) for each, calls in zip(self.pool, guessed, strict=True)}

    def curves(self, seed: int) -> dict[str, list[float]]:
        """Both strategies start from the same labels, and draw on the pool in the same order."""
        order = random.Random(seed).sample(self.pool, len(self.pool))
        curves: dict[str, list[float]] = {"random": [], "uncertainty": []}
        for strategy, curve in curves.items():
            labelled = order[: SIZES[0]]
            for following in (*SIZES[1:], None):
                planning = self._train(labelled, seed)
                curve.append(set_f1(planning.sets(self.val)))
                if following:
                    count, free = following - len(labelled), [each for each in order if each not in labelled]
                    if strategy == "uncertainty":
                        free = self._least_certain_first(planning, free[: AHEAD[strategy] + count])
                    labelled = labelled + free[:count]
        return curves

    def _train(self, labelled: list[Example], seed: int) -> Planning:
        """The same number of steps for any number of labels, as one epoch, so that nothing is chosen on val."""
        torch.manual_seed(seed)
        run = self.run
        planning = replace(self.planning, planner=build_planner(run.config, run.encoder))
        planning.reduction.reset_parameters()
        settings = run.recipe.planner.model_copy(update={"epochs": 1, "batch_size": BATCH})
        shown = [labelled[index % len(labelled)] for index in range(STEPS * BATCH)]
        with tempfile.TemporaryDirectory() as folder:
            train_planner(planning, shown, labelled[:BATCH], settings, Checkpoint(Path(folder), "planner", ""), seed)
        return planning

    @torch.no_grad()
    def _least_certain_first(self, planning: Planning, free: list[Example]) -> list[Example]:
        batches = chunks([self.unlabelled[example] for example in free], 32)
        scores = torch.cat([uncertainty(*planning.run(batch)) for batch in batches])
        return [free[index] for index in scores.argsort(descending=True)]


def plot(results: dict[str, np.ndarray], path: Path) -> None:
    figure = Figure(figsize=(6, 3.6), layout="constrained")
    axes = figure.subplots()
    for (strategy, curves), colour in zip(results.items(), ("#0072b2", "#d55e00"), strict=True):
        axes.plot(SIZES, curves.T, color=colour, alpha=0.3, linewidth=1)
        axes.plot(SIZES, curves.mean(axis=0), color=colour, marker="o", label=strategy)
    axes.set(xscale="log", xlabel="labels", ylabel="set F1@0.5 on val")
    axes.set_xticks(SIZES, list(map(str, SIZES)))
    axes.minorticks_off()
    axes.legend(title="mean, and each seed", frameon=False)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpora", type=Path, nargs="+")
    parser.add_argument("--run", type=Path, required=True)
    parser.add_argument("--cache", type=Path)
    parser.add_argument("--plot", type=Path, default=Path("build/strategies.png"))
    args = parser.parse_args()
    data = dataset.gather([Corpus(folder) for folder in args.corpora], need_reports=True)
    run = Run(data, load_recipe("starter"), args.run, args.cache or args.run / "cache", torch.device("cpu"), {})
    simulation = Simulation(run)
    by_seed = [simulation.curves(seed) for seed in SEEDS]
    results = {strategy: np.array([curves[strategy] for curves in by_seed]) for strategy in by_seed[0]}
    print(json.dumps({"labels": SIZES, **{name: curves.round(4).tolist() for name, curves in results.items()}}))
    plot(results, args.plot)


if __name__ == "__main__":
    main()
