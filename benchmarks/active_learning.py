"""Simulates the labelling loop on NIH, whose labels and boxes stand in for the annotator.

    python -m benchmarks.active_learning build/corpora/nih --plot docs/images/strategies.png

It resumes if you repeat it. README.md gives the method and the figures.
"""

import argparse
import json
import random
import tempfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from matplotlib.figure import Figure
from sklearn.metrics import average_precision_score

from label_app.queue import ranking
from label_app.store.drafts import Profile
from radcarve.bundle.folder import STARTER
from radcarve.findings.calibration import LUNG_ABNORMALITY
from radcarve.util.files import write_atomically
from radcarve.util.progress import console
from radcarve_training.data.corpus import Corpus
from radcarve_training.data.dataset import Dataset, Splits
from radcarve_training.data.sample import Sample
from radcarve_training.engine.cache import EvidenceCache
from radcarve_training.findings.calibration import score
from radcarve_training.findings.calls import HeadReader
from radcarve_training.runs.fine_tuning import tuning_run
from radcarve_training.runs.origins import Base, kept
from radcarve_training.runs.recipe import Recipe, load_recipe, override
from radcarve_training.runs.run import Run

FINDINGS = ("pleural effusion", "cardiomegaly")
SIZES = (100, 200, 280, 400)
SEEDS = range(5)
POOL, FIRST = 1200, 400
"""The images that may be labelled, and those on which the first head trains."""
COLOURS = {"random": "#555555", "uncertainty": "#0072b2", "hunt": "#d55e00"}
Curves = dict[str, dict[str, list[list[float]]]]
"""By finding and strategy: each seed's average precision at each size."""


def shuffled(samples: Iterable[Sample]) -> list[Sample]:
    return sorted(samples, key=lambda sample: (zlib.crc32(f"pool {sample.patient}".encode()), sample.id))


def divide(train: Iterable[Sample]) -> tuple[list[Sample], list[Sample]]:
    """The pool, and other patients' images that have neither finding."""
    ordered = shuffled(train)
    patients = {sample.patient for sample in ordered[:POOL]}
    others = (each for each in reversed(ordered) if each.patient not in patients)
    return ordered[:POOL], [each for each in others if not any(each.findings[f].present for f in FINDINGS)][:FIRST]


def recipe_of(name: str, head: dict[str, object], seed: int = 0) -> Recipe:
    """Without mirrored and painted copies, each of which would cost a pass of the encoder."""
    changes = {"seed": seed, "finding_head": {"mirror": False, "synthetic_masses": 0, **head}}
    return Recipe.model_validate(override(load_recipe(name).model_dump(), changes))


@dataclass(frozen=True)
class Round:
    labelled: list[Sample]
    head: HeadReader


class Simulation:
    def __init__(self, corpus: Corpus, folder: Path) -> None:
        """Takes the starter's encoder and detector, and trains the first head."""
        self.cache, self.base = folder / "cache", Base(STARTER)
        (self.pool, first), self.val = divide(corpus.samples("train")), list(corpus.samples("val"))
        network, held_out = self.base.network, FIRST // 10
        data = Dataset({"first": Splits(first[held_out:], first[:held_out])}, network.vocabulary)
        origins = kept(self.base, "encoder", "detector", "input_check", "planner", "language_model", "generator")
        recipe = recipe_of("starter", {"min_examples": 10})
        run = Run(data, recipe, folder / "first", self.cache, torch.device("cpu"), origins)
        self.evidence = EvidenceCache(self.cache, run.features, network.detector, network.config.evidence)
        self.evidence.fill([*first, *self.val, *self.pool])
        head = run.finding_head_stage(self.evidence)
        network.finding_head, network.calibration = head.data.head, head.calibration
        self.appearance = {each.id: ranking.appearance_of(self.evidence.read([each]))[0] for each in self.pool}

    def seed(self, seed: int) -> dict[str, dict[str, list[float]]]:
        """Every strategy starts from the same random labels. Only a hunt differs between the findings."""
        order = random.Random(seed).sample(self.pool, len(self.pool))
        start = self.train(order[: SIZES[0]], seed)
        first = self.precisions(start.head)
        curves: dict[str, dict[str, list[float]]] = {finding: {} for finding in FINDINGS}
        for strategy, hunted in (("random", None), ("uncertainty", None), *(("hunt", each) for each in FINDINGS)):
            now, points = start, [first]
            for size in SIZES[1:]:
                now = self.train(order[:size] if strategy == "random" else self.choose(now, size, hunted), seed)
                points.append(self.precisions(now.head))
            for finding in [hunted] if hunted else FINDINGS:
                curves[finding][strategy] = [point[finding] for point in points]
        return curves

    def train(self, labelled: list[Sample], seed: int) -> Round:
        """As a round of the labelling server does, but for the finding head alone."""
        with tempfile.TemporaryDirectory() as folder, console.capture():
            run = tuning_run(self.base, labelled, recipe_of("labels", {}, seed), Path(folder), "", self.cache, "cpu")
            return Round(labelled, run.finding_head_stage(self.evidence))

    def choose(self, last: Round, size: int, hunted: str | None) -> list[Sample]:
        """One study after another, as the queue gives them, until there are `size` labels."""
        labelled = {sample.id: sample for sample in last.labelled}
        samples = {sample.id: sample for sample in self.pool if sample.id not in labelled}
        found = zip(samples, probabilities(last.head, list(samples.values())), strict=True)
        free = {study: Profile.of(each, self.appearance[study]) for study, each in found}
        taken = [Profile.of({}, self.appearance[study]) for study in labelled]
        while len(labelled) < size:
            study = ranking.best(free, taken, hunted)
            taken.append(free.pop(study))
            labelled[study] = samples[study]
        return list(labelled.values())

    def precisions(self, head: HeadReader) -> dict[str, float]:
        """On val. A finding that the head does not score yet has that of chance."""
        found = list(probabilities(head, self.val))
        truth = {name: [sample.findings[name].present for sample in self.val] for name in FINDINGS}
        return {name: average_precision_score(truth[name], [each.get(name, 0) for each in found]) for name in FINDINGS}


def probabilities(head: HeadReader, samples: Sequence[Sample]) -> Iterator[dict[str, float]]:
    """Of each finding, as a draft has them."""
    names = [name for name in head.calibration.sites if name != LUNG_ABNORMALITY]
    for scores in score(head.data, samples, head.calibration, whole=True):
        yield {name: scores.probability(name) for name in names}


def labels_to_reach(curve: np.ndarray, target: float) -> str:
    """Where the line between the measured points first reaches the target."""
    sizes = np.arange(SIZES[0], SIZES[-1] + 1)
    return next((str(size) for size in sizes[np.interp(sizes, SIZES, curve) >= target]), f"over {SIZES[-1]}")


def table(results: Curves) -> Iterator[str]:
    yield f"| finding | strategy | {' | '.join(map(str, SIZES))} | lead over random | labels to match random's last |"
    yield "|---" * (len(SIZES) + 4) + "|"
    for finding, strategies in results.items():
        baseline = np.array(strategies["random"])
        for strategy, curves in strategies.items():
            means, leads = np.mean(curves, axis=0), (curves - baseline)[:, 1:].mean(axis=1)
            lead = f"{leads.mean():+.3f} ± {leads.std(ddof=1) / len(leads) ** 0.5:.3f}"
            cells = [lead, labels_to_reach(means, baseline[:, -1].mean())] if strategy != "random" else ["", ""]
            yield "| " + " | ".join([finding, f"`{strategy}`", *(f"{each:.3f}" for each in means), *cells]) + " |"


def plot(results: Curves, path: Path) -> None:
    figure = Figure(figsize=(8, 3.4), layout="constrained")
    for axes, (finding, strategies) in zip(figure.subplots(1, len(results)), results.items(), strict=True):
        for strategy, curves in strategies.items():
            axes.fill_between(SIZES, np.min(curves, axis=0), np.max(curves, axis=0), color=COLOURS[strategy], alpha=0.1)
            axes.plot(SIZES, np.mean(curves, axis=0), color=COLOURS[strategy], marker="o", label=strategy)
        axes.axhline(np.mean(strategies["random"], axis=0)[-1], color=COLOURS["random"], linestyle=":", linewidth=1)
        axes.set(title=finding, xlabel="labels", ylabel="average precision on val", xticks=SIZES)
    axes.legend(title="mean, and the seeds' range", frameon=False, loc="upper left")
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path, help="from `radcarve prepare nih`")
    parser.add_argument("-o", "--output", type=Path, default=Path("build/strategies"), help="for features and curves")
    parser.add_argument("--plot", type=Path, default=Path("build/strategies.png"))
    args = parser.parse_args()
    paths = {seed: args.output / f"seed-{seed}.json" for seed in SEEDS}
    if missing := [seed for seed, path in paths.items() if not path.exists()]:
        simulation = Simulation(Corpus(args.corpus), args.output)
        for seed in missing:
            write_atomically(paths[seed], json.dumps(simulation.seed(seed)).encode())
            console.print(f"Seed {seed} is done")
    seeds = [json.loads(path.read_text()) for path in paths.values()]
    results = {name: {each: [seed[name][each] for seed in seeds] for each in COLOURS} for name in FINDINGS}
    print(*table(results), sep="\n")
    plot(results, args.plot)


if __name__ == "__main__":
    main()
