"""A training run: the three stages in order, then the bundle."""

import shutil
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import TypeVar

import torch
from torch import nn

from radcarve.bundle import network as parts
from radcarve.bundle.backbones import load_language_model, locate, pinned
from radcarve.bundle.config import ModelConfig
from radcarve.bundle.folder import LANGUAGE_MODEL, save_bundle
from radcarve.bundle.writer import Writer
from radcarve.errors import RadCarveError
from radcarve.findings.calibration import Calibration
from radcarve.findings.tokens import GeneratorTokens, PlannerTokens
from radcarve.input_check import InputCheck
from radcarve.language.vocabulary import Vocabulary
from radcarve.models.pretrained import Backbone
from radcarve.reporting.assessment import Call
from radcarve_training.data import dataset
from radcarve_training.data.corpus import Corpus
from radcarve_training.data.lazy import joined, spooled
from radcarve_training.data.supervision import build_units
from radcarve_training.engine import parallel
from radcarve_training.engine.cache import FeatureCache, fingerprint
from radcarve_training.engine.checkpoint import Checkpoint
from radcarve_training.engine.evidence_cache import EvidenceCache
from radcarve_training.findings.calibration import HeldOut, calibrate, score
from radcarve_training.findings.labels import choose_sites, label
from radcarve_training.findings.trainer import HeadData, train_finding_head
from radcarve_training.progress import console
from radcarve_training.runs.card import model_card
from radcarve_training.runs.origins import Base, Origins, fine_tuned, kept
from radcarve_training.runs.recipe import Recipe
from radcarve_training.trainers.detector import train_detector
from radcarve_training.trainers.examples import Example, make_example
from radcarve_training.trainers.generator import GeneratorTrainer
from radcarve_training.trainers.input_check import train_input_check
from radcarve_training.trainers.language_model import train_language_model
from radcarve_training.trainers.planner import Planning, calibrate_existence, train_planner
from radcarve_training.trainers.rgrg import import_detector

_FORMAT = 2
"""Raise it when a change to the code makes earlier checkpoints unfit to resume."""
_CALIBRATION_IMAGES = 20_000
"""The most training images whose held-out scores are kept for calibration."""
M = TypeVar("M", bound=nn.Module)
Examples = tuple[Sequence[Example], Sequence[Example]]


def train(
    corpora: Sequence[Corpus],
    recipe: Recipe,
    output: Path,
    cache: Path | None,
    device: str | None = None,
    until: str | None = None,
    base: Path | None = None,
) -> Path | None:
    """Returns the model's folder, or None when stopped after an earlier stage. No `cache` means none is kept."""
    target = parallel.start(device)
    data = dataset.gather(corpora, need_reports=until != "detector", need_boxes=base is None)
    origins = fine_tuned(Base(base), detector=bool(data.boxed.train)) if base else {}
    try:
        output.mkdir(parents=True, exist_ok=True)
        run = Run(data, recipe, output, cache, target, origins)
        evidence = run.detector_stage()
        if until == "detector":
            return None
        planning, examples = run.planner_stage(evidence)
        if until == "planner":
            return None
        run.generator_stage(planning, examples)
        return run.save(output)
    except OSError as error:
        raise RadCarveError(f"cannot use {error.filename or output}: {error.strerror}") from error


class Run:
    """Each part's checkpoint is keyed by all that shapes it, so a change retrains that part and those after it.

    `announce` hears the name of each part as its training begins.
    """

    def __init__(
        self,
        data: dataset.Dataset,
        recipe: Recipe,
        output: Path,
        cache: Path | None,
        device: torch.device,
        origins: Origins,
        announce: Callable[[str], object] = lambda part: None,
    ) -> None:
        if recipe.generator_from:
            origins = {**origins, **kept(Base(recipe.generator_from), "language_model", "generator")}
        self.data, self.output, self.cache, self.device = data, output, cache, device
        self.origins, self.announce = origins, announce
        self.base = origins["encoder"].base if "encoder" in origins else None
        self.config = _config_of(recipe, origins)
        self.recipe = recipe.model_copy(update={"model": self.config, "language_model": None}) if self.base else recipe
        self.encoder = parts.build_encoder(self.config, self.base.folder if self.base else None).to(device)
        self.features = FeatureCache(cache, self.encoder, self.config.preprocess, recipe.bfloat16_features)
        self.calibration = Calibration()
        self.modules: dict[str, nn.Module] = {}
        self.keys: dict[str, str] = {}

    @property
    def vocabulary(self) -> Vocabulary:
        assert self.data.vocabulary is not None
        return self.data.vocabulary

    def detector_stage(self) -> EvidenceCache:
        recipe, config, boxed, seed = self.recipe, self.config, self.data.boxed, self.recipe.seed
        trained_as = config.detector.model_dump(exclude={"proposals"})  # That setting is for inference alone.
        checkpoint = self._begin("detector", self.features.key, trained_as, recipe.detector, boxed.key("boxes"))
        detector = self._start("detector", parts.build_detector(config, self.encoder))
        if recipe.detector.rgrg_checkpoint:
            import_detector(detector, recipe.detector.rgrg_checkpoint.expanduser())
        elif checkpoint:
            train_detector(detector, boxed.train, boxed.val, self.features, recipe.detector, checkpoint, seed)

        images, settings = self.data.everything, recipe.input_check
        checkpoint = self._begin("input_check", self.features.key, config.input_check, settings, images.key("view"))
        check = self._start("input_check", InputCheck(config.input_check, self.encoder.width))
        if checkpoint:
            by_corpus = [splits.train for splits in self.data.corpora.values()]
            train_input_check(check, by_corpus, images.val, self.features, settings, checkpoint, seed)
        return EvidenceCache(self.cache, self.features, detector.eval(), config.evidence)

    def planner_stage(self, evidence: EvidenceCache) -> tuple[Planning, Examples]:
        recipe, config, planned = self.recipe, self.config, self.data.planned
        evidence.fill(planned.both)
        self.keys["reports"] = fingerprint(
            planned.key("statements", "sets", "impression"), self.vocabulary.model_dump_json()
        )
        calls = self._finding_head(evidence) if config.finding_head else [()] * len(planned.val)
        assessed = self.calibration.assessed
        example = partial(make_example, rules=config.rules, assessed=assessed, vocabulary=self.vocabulary)
        train = spooled(example(sample, calls=None) for sample in planned.train)
        val = spooled(example(sample, calls=own) for sample, own in zip(planned.val, calls, strict=True))

        inputs = (evidence.key, self.keys["reports"], assessed, config.rules)
        checkpoint = self._begin("planner", *inputs, config.planner, recipe.planner)
        planner = self._start("planner", parts.build_planner(config, self.encoder))
        tokens = self._start("planner_tokens", PlannerTokens(assessed, config.planner.width))
        planning = Planning(planner, evidence, config, tokens)
        if checkpoint:
            train_planner(planning, train, val, recipe.planner, checkpoint, recipe.seed)
        existence = calibrate_existence(planning, val) if checkpoint else self._stored("planner").calibration.existence
        self.calibration = self.calibration.model_copy(update={"existence": existence})
        return planning, (train, val)

    def generator_stage(self, planning: Planning, examples: Examples) -> None:
        config, assessed = self.config, self.calibration.assessed
        language_model, tokenizer = load_language_model(locate(config.generator.language_model, self._language_home))
        inputs = (self.keys["planner"], self.keys.get("language_model"), config.generator, self.recipe.generator)
        checkpoint = self._begin("generator", *inputs)
        if not checkpoint and self._stored("generator").calibration.assessed != assessed:
            raise RadCarveError(f"{self.origins['generator'].base.folder} assesses other findings than this model does")
        generator = self._start("generator", parts.build_generator(config, self.encoder, language_model))
        tokens = self._start("generator_tokens", GeneratorTokens(assessed, language_model.config.n_embd))
        writer = Writer(generator, tokenizer, config, self.vocabulary, tokens)
        trainer = GeneratorTrainer(writer, planning, self.recipe.generator)
        # A base's generator is worth keeping even where the new reports have nothing to teach it.
        if checkpoint and ("generator" not in self.origins or trainer.can_learn_from(examples[0])):
            trainer.train(*examples, checkpoint, self.recipe.seed)

    def complete(self, folder: Path) -> Path:
        """All three stages, and the model's folder."""
        self.generator_stage(*self.planner_stage(self.detector_stage()))
        return self.save(folder)

    def save(self, folder: Path) -> Path:
        """Write the bundle beside any earlier one, then swap them."""
        fresh, model, previous = (folder / name for name in ("model.new", "model", "model.previous"))
        with parallel.alone() as writes:
            if writes:
                shutil.rmtree(fresh, ignore_errors=True)
                self._write(fresh)
                if model.exists():
                    shutil.rmtree(previous, ignore_errors=True)
                    model.rename(previous)
                fresh.rename(model)
        return model

    def _write(self, folder: Path) -> None:
        config = _with_language_model(self.config, pinned(self.config.generator.language_model, self._language_home))
        network = parts.Network(config, self.calibration, self.vocabulary, self._language_home)
        for name, module in self.modules.items():
            network.get_submodule(name).load_state_dict(module.state_dict())
        (folder / "docs").mkdir(parents=True)
        (folder / "LICENSE").write_text("These weights are bound by the terms of the data that they were trained on.\n")
        if self.base:  # For its licence, and any backbone inside it.
            shutil.copytree(self.base.folder, folder, copy_function=shutil.copyfile, dirs_exist_ok=True)
        save_bundle(network, folder, self.recipe.name, self.recipe.version, self.recipe.half_weights)
        (folder / "configs/recipe.json").write_text(self.recipe.model_dump_json(indent=1), encoding="utf-8")
        card = model_card(self.recipe, self.data, self.calibration, self.base.info if self.base else None)
        (folder / "docs/README.md").write_text(card, encoding="utf-8")

    def _finding_head(self, evidence: EvidenceCache) -> list[tuple[Call, ...]]:
        """Train and calibrate the head. Returns its calls on the validation images."""
        recipe, reported, settings = self.recipe, self.data.reported, self.recipe.finding_head
        fresh = "finding_head" not in self.origins
        if not fresh:
            self.calibration = self._stored("finding_head").calibration
        elif sites := choose_sites(reported.train, self.vocabulary, settings.min_examples):
            self.calibration = Calibration(sites=sites)
        else:
            raise RadCarveError(
                f"no finding is in {settings.min_examples} training reports; "
                "lower finding_head.min_examples, or set model.finding_head to null"
            )
        labels = partial(label, sites=self.calibration.sites, vocabulary=self.vocabulary, ignored=settings.harmless)
        checkpoint = self._begin("finding_head", evidence.key, self.keys["reports"], self.config.finding_head, settings)
        head = parts.build_finding_head(self.config, self.encoder, self.calibration)
        assert head is not None
        inputs = HeadData(self.cache, self._start("finding_head", head), evidence)
        if checkpoint:
            train_finding_head(inputs, reported.train, reported.val, labels, settings, checkpoint, recipe.seed, fresh)
        if checkpoint and "calibration" not in self.origins:
            samples = joined(reported.train[:: -(-len(reported.train) // _CALIBRATION_IMAGES)], reported.val)
            scored = zip(score(inputs, samples, self.calibration), samples, strict=True)
            held_out = [HeldOut(scores, labels(sample), sample.split == "val") for scores, sample in scored]
            self.calibration, figures = calibrate(held_out, self.vocabulary, recipe.calibration)
            for finding, values in figures.items():
                checkpoint.log(finding=finding, **values)
        return [scores.assess().calls for scores in score(inputs, self.data.planned.val, self.calibration)]

    @cached_property
    def _language_home(self) -> Path | None:
        """The folder that holds the run's own language model, which is trained on first use."""
        if "language_model" in self.origins:
            return self.origins["language_model"].base.folder
        settings, reported = self.recipe.language_model, self.data.reported
        checkpoint = settings and self._begin("language_model", self.keys["reports"], self.config.rules, settings)
        if not settings or not checkpoint:
            return None
        train, val = (
            spooled(unit.text for sample in samples for unit in build_units(sample.statements, self.config.rules))
            for samples in (reported.train, reported.val)
        )
        home = checkpoint.path.with_suffix("")
        train_language_model(train, val, settings, home / LANGUAGE_MODEL, self.device, checkpoint, self.recipe.seed)
        return home

    def _stored(self, part: str) -> parts.Network:
        return self.origins[part].base.network

    def _start(self, name: str, module: M) -> M:
        """One of the network's modules, with a base's weights for each part that has one."""
        stored = {part: origin.base.network.state_dict() for part, origin in self.origins.items()}
        for key, value in module.state_dict(prefix=f"{name}.").items():
            if (part := parts.owner(key)) in stored and part != "language_model":
                # Finding tokens start afresh unless the findings are the base's own, in its order.
                findings = getattr(self._stored(part).get_submodule(name), "findings", None)
                if findings == getattr(module, "findings", None):
                    value.copy_(stored[part][key])
        self.modules[name] = module.to(self.device).eval()
        return module

    def _begin(self, part: str, *inputs: object) -> Checkpoint | None:
        """Seed the part's initial weights, and name its checkpoint. A part that is kept has none."""
        torch.manual_seed(self.recipe.seed)
        origin = self.origins.get(part)
        self.keys[part] = fingerprint(_FORMAT, self.recipe.seed, *inputs, origin and origin.base.info.sha256)
        if origin and origin.kept:
            return None
        self.announce(part)
        checkpoint = Checkpoint(self.output, part, self.keys[part])
        if not checkpoint.path.exists() and any(checkpoint.path.parent.glob(f"{part}-*.pt")):
            console.print(f"{part}: starting afresh, as its checkpoints are of other settings, data or releases")
        return checkpoint


def _config_of(recipe: Recipe, origins: Origins) -> ModelConfig:
    """The model's config for the whole run. A model that keeps its base's encoder keeps all of its sizes."""
    if "encoder" in origins:
        return origins["encoder"].base.network.config
    encoder = recipe.model.encoder.model_copy(update={"backbone": pinned(recipe.model.encoder.backbone)})
    config = recipe.model.model_copy(update={"encoder": encoder})
    if "generator" in origins:
        return config.model_copy(update={"generator": origins["generator"].base.network.config.generator})
    own = Backbone(source=LANGUAGE_MODEL)
    return _with_language_model(config, own if recipe.language_model else pinned(config.generator.language_model))


def _with_language_model(config: ModelConfig, backbone: Backbone) -> ModelConfig:
    return config.model_copy(update={"generator": config.generator.model_copy(update={"language_model": backbone})})
