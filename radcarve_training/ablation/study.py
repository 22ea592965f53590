"""Training a recipe's ablations, and comparing each with the full model on the same images."""

from collections import deque
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import torch

import radcarve
from radcarve.errors import RadCarveError
from radcarve.models.encoder import Features
from radcarve.scoring.statistics import Bootstrap, Estimate
from radcarve.util.files import write_atomically
from radcarve.util.progress import console
from radcarve.util.record import Record
from radcarve_training.ablation.switches import PUBLISHED_LOSS, SWITCHES
from radcarve_training.data import dataset
from radcarve_training.data.corpus import Corpus
from radcarve_training.data.sample import Sample, Split
from radcarve_training.engine import parallel
from radcarve_training.evaluation.headline import METRICS, count, report_of, reported, tally
from radcarve_training.runs.origins import Base, config_of, kept
from radcarve_training.runs.recipe import Recipe, override
from radcarve_training.runs.run import Examples, Run
from radcarve_training.trainers.planner import Planning

FULL = "full"
_UNSWITCHED = ("encoder", "detector", "input_check", "finding_head")


class AblationScores(Record):
    """One model's F1 scores."""

    scores: dict[str, Estimate]
    differences: dict[str, Estimate]
    """Each score's paired difference from the full model's."""
    published_loss: float | None


class AblationTable(Record):
    """The content of ablations.json."""

    schema_version: Literal[1] = 1
    split: Split
    images: int
    models: dict[str, AblationScores]


class Ablations:
    """Trains a recipe's variants. They share checkpoints, so only what a switch changes is trained again."""

    def __init__(
        self,
        corpora: Sequence[Corpus],
        recipe: Recipe,
        output: Path,
        cache: Path | None,
        device: str | None,
        base: Path | None = None,
    ) -> None:
        self.corpora, self.recipe, self.output, self.cache = corpora, recipe, output, cache
        self.device = parallel.start(device)
        self.base = Base(base) if base else None
        self.shared = [part for part in _UNSWITCHED if part not in recipe.afresh]
        self.data = dataset.gather(corpora, need_reports=True, need_boxes=base is None)

    def plan(self, name: str) -> tuple[Planning, Examples]:
        run = self.run(name)
        return run.planner_stage(run.detector_stage())

    def compare(self, names: Sequence[str], split: Split) -> AblationTable:
        samples = reported(self.corpora, split)
        folders = {name: self._train(name) for name in (FULL, *names)}
        models = {name: radcarve.load(folder, str(self.device)) for name, folder in folders.items()}
        console.print(f"Comparing {len(models)} models on {len(samples):,} images")
        share_encoder([*models.values()])

        def counts(sample: Sample) -> list[list[tuple[int, int, int]]]:
            return [count(report_of(model, sample), sample, model) for model in models.values()]

        tallies = tally(parallel.gathered(counts, samples))
        bootstrap, results = Bootstrap(len(samples), self.recipe.seed), {}
        for name, own in zip(models, tallies, strict=True):
            results[name] = AblationScores(
                scores={metric: bootstrap.estimate(own[metric]) for metric in METRICS},
                differences={m: bootstrap.difference(own[m], tallies[0][m]) for m in METRICS if name != FULL},
                published_loss=PUBLISHED_LOSS.get(name),
            )
        comparison = AblationTable(split=split, images=len(samples), models=results)
        with parallel.alone() as writes:
            if writes:
                write_atomically(self.output / "ablations.json", comparison.model_dump_json(indent=1).encode())
        return comparison

    def run(self, name: str) -> Run:
        """The run of one variant. `hybrid` needs the full model to have been saved."""
        changes: dict[str, object] = {"name": f"{self.recipe.name}-{name}", "model": SWITCHES.get(name, {})}
        if name == "hybrid":
            changes["generator_from"] = self.output / "ablations" / FULL / "model"
        recipe = Recipe.model_validate(override(self.recipe.model_dump(), changes))
        origins = kept(self.base, *self.shared) if self.base else {}
        wanted = config_of(recipe, {})
        config = self.base.network.config if self.base else wanted
        if other := [n for n in ("preprocess", *self.shared) if getattr(wanted, n) != getattr(config, n)]:
            raise RadCarveError(f"the recipe and the base model differ in model.{', model.'.join(other)}")
        return Run(self.data, recipe, self.output, self.cache, self.device, origins)

    def _train(self, name: str) -> Path:
        console.print(f"Training: {name}")
        run = self.run(name)
        run.train()
        return run.save(self.output / "ablations" / name)


def share_encoder(models: Sequence[radcarve.Model]) -> None:
    """Let models that have the same encoder encode each image once, if they take the images in the same order."""
    encode = models[0].network.encoder.forward
    recent = deque[tuple[torch.Tensor, Features]](maxlen=2)  # An image, and its mirror copy for the input check.

    def forward(squares: torch.Tensor) -> Features:
        if not any(torch.equal(squares, seen) for seen, _ in recent):
            recent.append((squares, encode(squares)))
        return next(features for seen, features in recent if torch.equal(squares, seen))

    for model in models:
        model.network.encoder.forward = forward  # type: ignore[method-assign]


def show(comparison: AblationTable) -> str:
    """A Markdown table: the full model's F1, and each ablation's difference from it."""

    def cell(estimate: Estimate, sign: str) -> str:
        if estimate.value is None:
            return "undefined"
        if estimate.low is None:
            return f"{estimate.value:{sign}.3f} (no interval)"
        return f"{estimate.value:{sign}.3f} ({estimate.low:{sign}.3f} to {estimate.high:{sign}.3f})"

    rows = [["model", *(f"F1, {metric}" for metric in METRICS), "the paper's micro-14"], ["---"] * (len(METRICS) + 2)]
    for name, result in comparison.models.items():
        figures, sign = (result.differences, "+") if result.differences else (result.scores, "")
        published = f"-{result.published_loss:.3f}" if result.published_loss else ""
        rows.append([name, *(cell(figures[metric], sign) for metric in METRICS), published])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)
