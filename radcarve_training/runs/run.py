"""A training run: the three stages in order, then the bundle."""

import shutil
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TypeVar

import torch
from torch import nn

from radcarve.bundle import network as parts
from radcarve.bundle.backbones import Backbone, locate, pinned
from radcarve.bundle.folder import LANGUAGE_MODEL, save_bundle
from radcarve.errors import RadCarveError
from radcarve.findings.calibration import Calibration
from radcarve.input_check import InputCheck
from radcarve.models.encoder import Encoder
from radcarve.models.text import load_language_model
from radcarve.models.writing import Writer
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
from radcarve_training.runs.card import model_card
from radcarve_training.runs.initial import Initial
from radcarve_training.runs.recipe import Recipe
from radcarve_training.trainers.detector import train_detector
from radcarve_training.trainers.examples import Example, make_example
from radcarve_training.trainers.generator import GeneratorTrainer
from radcarve_training.trainers.input_check import train_input_check
from radcarve_training.trainers.language_model import train_language_model
from radcarve_training.trainers.planner import Planning, calibrate_existence, train_planner
from radcarve_training.trainers.rgrg import import_detector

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
    initial: Path | None = None,
) -> Path | None:
    """Returns the model's folder, or None when stopped after an earlier stage. No `cache` means none is kept."""
    target = parallel.start(device)
    data = dataset.gather(corpora, need_reports=until != "detector", need_boxes=initial is None)
    try:
        output.mkdir(parents=True, exist_ok=True)
        run = Run(data, recipe, output, cache, target, Initial(initial) if initial else None)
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
    """Each part's checkpoint is keyed by all that shapes it, so a change retrains that part and those after it."""

    def __init__(
        self,
        data: dataset.Dataset,
        recipe: Recipe,
        output: Path,
        cache: Path | None,
        device: torch.device,
        initial: Initial | None = None,
    ) -> None:
        self.data, self.output, self.cache, self.device, self.initial = data, output, cache, device, initial
        self.home = initial.folder if initial else None
        if initial:
            self.recipe = recipe.model_copy(update={"model": initial.network.config, "language_model": None})
            self.config = initial.network.config
        else:
            encoder = recipe.model.encoder.model_copy(update={"backbone": pinned(recipe.model.encoder.backbone)})
            self.recipe, self.config = recipe, recipe.model.model_copy(update={"encoder": encoder})
            if recipe.language_model is None and not recipe.generator_from:  # Fail now, not after two stages.
                self._use_language_model(pinned(self.config.generator.language_model))
        self.encoder = Encoder(self.config.encoder, self.home).to(device)
        self.features = FeatureCache(cache, self.encoder, self.config.preprocess, recipe.bfloat16_features)
        self.calibration = Calibration()
        self.trained: dict[str, nn.Module] = {}
        self.keys: dict[str, str] = {}

    def detector_stage(self) -> EvidenceCache:
        recipe, config, boxed, seed = self.recipe, self.config, self.data.boxed, self.recipe.seed
        trained_as = config.detector.model_dump(exclude={"proposals"})  # That setting is for inference alone.
        checkpoint = self._begin("detector", self.features.key, trained_as, recipe.detector, boxed.key("boxes"))
        detector = self._adopt("detector", parts.build_detector(config, self.encoder))
        if recipe.detector.rgrg_checkpoint:
            import_detector(detector, recipe.detector.rgrg_checkpoint.expanduser())
        elif boxed.train:
            train_detector(detector, boxed.train, boxed.val, self.features, recipe.detector, checkpoint, seed)

        images = self.data.everything
        checkpoint = self._begin(
            "input_check", self.features.key, config.input_check, recipe.input_check, images.key("view")
        )
        check = self._adopt("input_check", InputCheck(config.input_check, self.encoder.width))
        if not self.initial:
            by_corpus = [splits.train for splits in self.data.corpora.values()]
            train_input_check(check, by_corpus, images.val, self.features, recipe.input_check, checkpoint, seed)
        return EvidenceCache(self.cache, self.features, detector.eval(), config.evidence)

    def planner_stage(self, evidence: EvidenceCache) -> tuple[Planning, Examples]:
        recipe, config, reported, vocabulary = self.recipe, self.config, self.data.reported, self.data.vocabulary
        assert vocabulary is not None
        evidence.fill(reported.both)
        self.keys["reports"] = fingerprint(
            reported.key("statements", "sets", "impression"), vocabulary.model_dump_json()
        )
        calls = self._finding_head(evidence) if config.finding_head else [()] * len(reported.val)
        assessed = self.calibration.assessed
        example = partial(make_example, rules=config.rules, assessed=assessed, vocabulary=vocabulary)
        train = spooled(example(sample, calls=None) for sample in reported.train)
        val = spooled(example(sample, calls=own) for sample, own in zip(reported.val, calls, strict=True))

        inputs = (evidence.key, self.keys["reports"], assessed, config.rules)
        checkpoint = self._begin("planner", *inputs, config.planner, recipe.planner)
        planner = self._adopt("planner", parts.build_planner(config, self.encoder, self.calibration), assessed)
        planning = Planning(planner, evidence, config, assessed)
        train_planner(planning, train, val, recipe.planner, checkpoint, recipe.seed)
        self.calibration = self.calibration.model_copy(update={"existence": calibrate_existence(planning, val)})
        return planning, (train, val)

    def generator_stage(self, planning: Planning, examples: Examples) -> None:
        assert self.data.vocabulary is not None
        if self.recipe.generator_from:
            self._take_generator(Initial(self.recipe.generator_from))
            return
        if self.recipe.language_model:
            self._language_model()
        config, assessed = self.config, self.calibration.assessed
        language_model, tokenizer = load_language_model(locate(config.generator.language_model, self.home))
        checkpoint = self._begin("generator", self.keys["planner"], config.generator, self.recipe.generator)
        generator = parts.build_generator(config, self.encoder, self.calibration, language_model)
        writer = Writer(
            self._adopt("generator", generator, assessed), tokenizer, config, self.data.vocabulary, assessed
        )
        GeneratorTrainer(writer, planning, self.recipe.generator).train(*examples, checkpoint, self.recipe.seed)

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
        assert self.data.vocabulary is not None
        network = parts.Network(self.config, self.calibration, self.data.vocabulary, self.home)
        for name, module in self.trained.items():
            network.get_submodule(name).load_state_dict(module.state_dict())
        (folder / "docs").mkdir(parents=True)
        (folder / "LICENSE").write_text("These weights are bound by the terms of the data that they were trained on.\n")
        if self.initial:  # For its licence, and any backbone inside it.
            shutil.copytree(self.initial.folder, folder, copy_function=shutil.copyfile, dirs_exist_ok=True)
        save_bundle(network, folder, self.recipe.name, self.recipe.version, self.recipe.half_weights)
        (folder / "configs/recipe.json").write_text(self.recipe.model_dump_json(indent=1), encoding="utf-8")
        card = model_card(self.recipe, self.data, self.calibration, self.initial.info if self.initial else None)
        (folder / "docs/README.md").write_text(card, encoding="utf-8")

    def _finding_head(self, evidence: EvidenceCache) -> list[tuple[Call, ...]]:
        """Train and calibrate the head. Returns its calls on the validation images."""
        recipe, reported, vocabulary = self.recipe, self.data.reported, self.data.vocabulary
        assert vocabulary is not None
        settings, initial = recipe.finding_head, self.initial
        sites = (
            initial.network.calibration.sites
            if initial
            else choose_sites(reported.train, vocabulary, settings.min_examples)
        )
        if not sites:
            raise RadCarveError(
                f"no finding is in {settings.min_examples} training reports; "
                "lower finding_head.min_examples, or set model.finding_head to null"
            )
        self.calibration = Calibration(sites=sites)
        labels = partial(label, sites=sites, vocabulary=vocabulary, ignored=settings.harmless)
        checkpoint = self._begin("finding_head", evidence.key, self.keys["reports"], self.config.finding_head, settings)
        head = parts.build_finding_head(self.config, self.encoder, self.calibration)
        assert head is not None
        inputs = HeadData(self.cache, self._adopt("finding_head", head), evidence)
        train_finding_head(inputs, reported.train, reported.val, labels, settings, checkpoint, recipe.seed, not initial)

        samples = joined(reported.train[:: -(-len(reported.train) // _CALIBRATION_IMAGES)], reported.val)
        scored = zip(score(inputs, samples, self.calibration), samples, strict=True)
        held_out = [HeldOut(scores, labels(sample), sample.split == "val") for scores, sample in scored]
        self.calibration, figures = calibrate(held_out, vocabulary, recipe.calibration)
        for finding, values in figures.items():
            checkpoint.log(finding=finding, **values)
        return [scores.assess().calls for scores in score(inputs, reported.val, self.calibration)]

    def _language_model(self) -> None:
        settings, reported = self.recipe.language_model, self.data.reported
        assert settings is not None
        checkpoint = self._begin("language_model", self.keys["reports"], self.config.rules, settings)
        train, val = (
            spooled(unit.text for sample in samples for unit in build_units(sample.statements, self.config.rules))
            for samples in (reported.train, reported.val)
        )
        self.home = checkpoint.path.with_suffix("")
        folder = self.home / LANGUAGE_MODEL
        train_language_model(train, val, settings, folder, self.device, checkpoint, self.recipe.seed)
        self._use_language_model(Backbone(source=LANGUAGE_MODEL, sha256=pinned(Backbone(source=str(folder))).sha256))

    def _take_generator(self, other: Initial) -> None:
        if other.network.calibration.assessed != self.calibration.assessed:
            raise RadCarveError(f"generator_from: {other.folder} assesses other findings than this model does")
        self.home, self.trained["generator"] = other.folder, other.network.generator
        self.config = self.config.model_copy(update={"generator": other.network.config.generator})

    def _adopt(self, part: str, module: M, assessed: tuple[str, ...] | None = None) -> M:
        """The part as it starts: new, or with the initial model's weights."""
        if self.initial:
            self.initial.load_into(module, part, assessed)
        self.trained[part] = module.to(self.device)
        return module

    def _use_language_model(self, backbone: Backbone) -> None:
        generator = self.config.generator.model_copy(update={"language_model": backbone})
        self.config = self.config.model_copy(update={"generator": generator})

    def _begin(self, part: str, *inputs: object) -> Checkpoint:
        """Seed the part's initial weights, and name its checkpoint."""
        torch.manual_seed(self.recipe.seed)
        self.keys[part] = fingerprint(self.recipe.seed, *inputs, *([self.initial.info.sha256] if self.initial else []))
        return Checkpoint(self.output, part, self.keys[part])
