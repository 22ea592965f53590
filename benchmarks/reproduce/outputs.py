"""Trains each variant of `paper-small`, and records what it writes of the test films."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

import radcarve
from radcarve import stages
from radcarve.anatomy.pruning import RULES
from radcarve.anatomy.regions import RegionSet
from radcarve.bundle.folder import STARTER
from radcarve.findings.tokens import UnitCalls
from radcarve.imaging.radiograph import ImageInfo, Radiograph
from radcarve.models.condition import Prompt
from radcarve.models.units import select_units, to_set
from radcarve.report.record import ReportRecord
from radcarve.util.files import write_atomically
from radcarve.util.progress import console, track
from radcarve.util.record import Record
from radcarve_training.ablation.study import FULL, Ablations, share_encoder
from radcarve_training.data.corpus import Corpus
from radcarve_training.data.lazy import chunks
from radcarve_training.data.sample import Sample
from radcarve_training.data.supervision import Target, units_of
from radcarve_training.engine.checkpoint import fingerprint
from radcarve_training.evaluation.headline import report_of
from radcarve_training.evaluation.observer import stand_ins
from radcarve_training.runs.recipe import Recipe
from radcarve_training.trainers.generator import GeneratorTrainer
from radcarve_training.trainers.planner import Example


class FilmOutput(Record):
    """What one model made of one film, before assembly."""

    units: list[Target]
    layers: list[list[RegionSet]]
    """The planner's sets after each of its layers."""
    likelihoods: list[tuple[float, ...]]
    """For each target of several regions, its text's log-likelihood a token: under its set, its best single member,
    the sets that leave a member out, and random sets."""


class VariantOutputs(Record):
    films: list[FilmOutput]


class Drafts(Record):
    """The full model's finished reports."""

    films: list[ReportRecord | None]
    """None where the film was refused."""
    black: ReportRecord
    """Of an all-black image, with the input check turned off."""


@dataclass(frozen=True)
class Experiment:
    """Every result is kept in a file that is named after all that shapes it, so a run resumes."""

    corpus: Corpus
    recipe: Recipe
    seeds: Sequence[int]
    folder: Path
    cache: Path
    test: Sequence[Sample]

    def outputs(self, variant: str, seed: int) -> list[FilmOutput]:
        path = self._path(variant, seed)
        if not path.exists():
            console.print(f"Training: {variant}, seed {seed}")
            recipe = self.recipe.model_copy(update={"seed": seed})
            run = Ablations([self.corpus], recipe, path.parent, self.cache, None, STARTER).run(variant)
            planning, examples = run.planner_stage(run.detector_stage())
            run.language_model_stage(examples)
            trainer = run.generator_stage(planning, examples)
            if variant == FULL:
                run.denial_stage(trainer, examples)
                run.save(path.parent / "ablations" / FULL)
            planning.cache.fill(self.test)
            batches = chunks([Example(each, tuple(units_of(each)), ()) for each in self.test], 32)
            films = [film for batch in batches for film in _observe(trainer, batch, intervene=variant == FULL)]
            write_atomically(path, VariantOutputs(films=films).model_dump_json().encode())
        return VariantOutputs.model_validate_json(path.read_bytes()).films

    def drafts(self) -> list[Drafts]:
        """Each seed's, made as a user's are."""
        paths = [self._path("drafts", seed) for seed in self.seeds]
        if not all(path.exists() for path in paths):
            models = [radcarve.load(path.parent / "ablations" / FULL / "model") for path in paths]
            share_encoder(models)
            films = [[report_of(model, sample) for model in models] for sample in track(self.test, "Drafting")]
            for path, model, reports in zip(paths, models, zip(*films, strict=True), strict=True):
                write_atomically(path, Drafts(films=reports, black=_black(model)).model_dump_json().encode())
        return [Drafts.model_validate_json(path.read_bytes()) for path in paths]

    def _path(self, name: str, seed: int) -> Path:
        return self.folder / f"seed-{seed}" / f"{name}-{fingerprint(self.recipe, radcarve.__version__)}.json"


@torch.no_grad()
def _observe(trainer: GeneratorTrainer, batch: Sequence[Example], intervene: bool) -> list[FilmOutput]:
    (plans, detected), config = trainer.planning.run(batch), trainer.planning.config
    layers = [select_units(plans, detected, config.planner, config.rules, at) for at in range(config.planner.layers)]
    return [
        FilmOutput(
            units=units,
            layers=[[unit.regions for unit in layer[at]] for layer in layers],
            likelihoods=_intervene(trainer, batch[at], to_set(detected[at])) if intervene else [],
        )
        for at, units in enumerate(trainer.write(batch))
    ]


def _intervene(trainer: GeneratorTrainer, example: Example, detected: RegionSet) -> list[tuple[float, ...]]:
    """As the paper does, with no set token. There are no true boxes, so each detected region counts as localised."""
    evidence, rng, found = trainer.evidence([example]), random.Random(example.sample.id), []
    for target in (each for each in example.targets if len(each.regions) > 1 and each.regions <= detected):
        groups = [[target.regions], *stand_ins(target.regions, detected, RULES, rng)]
        prompts = [Prompt(0, regions) for group in groups for regions in group]
        totals, counts = trainer.writer.log_likelihoods(
            *evidence, prompts, [UnitCalls()] * len(prompts), [target.text] * len(prompts)
        )
        own, singles, left_out, unrelated = (totals / counts).split([len(group) for group in groups])
        found.append((own.item(), singles.max().item(), left_out.mean().item(), unrelated.mean().item()))
    return found


def _black(model: radcarve.Model) -> ReportRecord:
    black = Radiograph(np.zeros((512, 512), np.float32), ImageInfo(id="black", rows=512, columns=512))
    planned = stages.plan(model.network, stages.detect(model.network, black, check=False))
    return stages.generate(model.network, planned, model.info)
