"""A training run: its stages in order, then the model's folder."""

import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import TypeVar

import torch
from torch import nn

from radcarve.bundle import network as parts
from radcarve.bundle.backbones import load_language_model, locate, pinned
from radcarve.bundle.folder import LANGUAGE_MODEL, save_bundle
from radcarve.bundle.seen_images import SeenImages
from radcarve.bundle.writer import Writer
from radcarve.errors import RadCarveError
from radcarve.findings.calibration import LUNG_ABNORMALITY, Calibration, KeptHead
from radcarve.findings.input_check import InputCheck
from radcarve.findings.tokens import GeneratorTokens, PlannerTokens, calls_for_unit
from radcarve.imaging.preprocess import PreprocessConfig
from radcarve.language.vocabulary import Vocabulary
from radcarve.models.detector import DetectorConfig
from radcarve.models.encoder import EncoderConfig
from radcarve.util.progress import console
from radcarve_training.data import dataset
from radcarve_training.data.dataset import is_labelled
from radcarve_training.data.lazy import selected, spooled
from radcarve_training.data.supervision import units_of
from radcarve_training.engine import parallel
from radcarve_training.engine.cache import EvidenceCache, FeatureCache
from radcarve_training.engine.checkpoint import Checkpoint, fingerprint
from radcarve_training.engine.loader import default_workers
from radcarve_training.findings.calibration import calibrate, overruled
from radcarve_training.findings.calls import HeadReader, stated_calls
from radcarve_training.findings.data import HeadData
from radcarve_training.findings.labels import choose_sites
from radcarve_training.findings.text import supported_sentences
from radcarve_training.findings.trainer import train_finding_head
from radcarve_training.runs.card import changes, model_card
from radcarve_training.runs.origins import Base, Origins, config_of, frozen_heads, inherit, kept, with_language_model
from radcarve_training.runs.recipe import Recipe
from radcarve_training.trainers.detector import train_detector
from radcarve_training.trainers.generator import GeneratorTrainer, safe_to_deny
from radcarve_training.trainers.input_check import train_input_check
from radcarve_training.trainers.language_model import train_language_model
from radcarve_training.trainers.planner import Example, Planning, calibrate_existence, train_planner
from radcarve_training.trainers.rgrg import import_detector

_FORMAT = 3
"""Raise it when a change to the code, or to a setting's default, makes earlier checkpoints unfit to resume."""
M = TypeVar("M", bound=nn.Module)
Examples = tuple[Sequence[Example], Sequence[Example]]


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
        self.config = config_of(recipe, origins)
        unused = {"language_model": None} if "language_model" in origins else {}
        self.recipe = recipe.model_copy(update={"model": self.config, **unused}) if self.base else recipe
        self.features = self._encoding(self.config.encoder, self.config.preprocess)
        self.encoder = self.features.encoder
        self.calibration = Calibration()
        self.modules: dict[str, nn.Module] = {}
        self.keys: dict[str, str] = {}
        self.language_home: Path | None = None
        """The folder in which a language model that is named by a relative path lies."""

    @property
    def vocabulary(self) -> Vocabulary:
        assert self.data.vocabulary is not None
        return self.data.vocabulary

    @property
    def changes(self) -> list[str]:
        """What became of the findings of a head that was tuned."""
        origin = self.origins.get("finding_head")
        return list(changes(origin.base.network.calibration, self.calibration)) if origin and not origin.kept else []

    def detector_stage(self) -> EvidenceCache:
        recipe, config, boxed, seed = self.recipe, self.config, self.data.boxed, self.recipe.seed
        # `proposals` is for inference alone.
        trained_as = config.detector.model_copy(update={"proposals": DetectorConfig().proposals})
        inputs = {"model.detector": trained_as, "detector": recipe.detector, "the images or boxes": boxed.key("boxes")}
        checkpoint = self._begin("detector", self._features_key | inputs)
        detector = self._start("detector", parts.build_detector(config, self.encoder))
        if recipe.detector.rgrg_checkpoint:
            import_detector(detector, recipe.detector.rgrg_checkpoint.expanduser())
        elif checkpoint:
            train_detector(detector, boxed.train, boxed.val, self.features, recipe.detector, checkpoint, seed)

        images, settings = self.data.everything, recipe.input_check
        inputs = {"model.input_check": config.input_check, "input_check": settings, "the images": images.key("view")}
        checkpoint = self._begin("input_check", self._features_key | inputs)
        check = self._start("input_check", InputCheck(config.input_check, self.encoder.width))
        if checkpoint:
            by_corpus = [splits.train for splits in self.data.corpora.values()]
            train_input_check(check, by_corpus, images.val, self.features, settings, checkpoint, seed)
        return EvidenceCache(self.cache, self.features, detector.eval(), config.evidence)

    def planner_stage(self, evidence: EvidenceCache) -> tuple[Planning, Examples]:
        recipe, config, planned = self.recipe, self.config, self.data.planned
        evidence.fill(planned.both)
        head = self.finding_head_stage(evidence) if config.finding_head else None
        if head and recipe.keep_wording and self._has_nothing_new_to_say():
            self.origins = {**self.origins, **kept(self.origins["finding_head"].base, "planner", "generator")}
        train, val = (spooled(self._examples(head, is_val)) for is_val in (False, True))

        inputs = {"the detected regions": evidence.key, "model.planner": config.planner, "planner": recipe.planner}
        checkpoint = self._begin("planner", self._examples_key | inputs)
        planner = self._start("planner", parts.build_planner(config, self.encoder))
        tokens = self._start("planner_tokens", PlannerTokens(self.calibration.assessed, config.planner.width))
        planning = Planning(planner, evidence, config, tokens)
        if checkpoint:
            train_planner(planning, train, val, recipe.planner, checkpoint, recipe.seed)
        existence = calibrate_existence(planning, val) if checkpoint else self._stored("planner").calibration.existence
        self.calibration = self.calibration.model_copy(update={"existence": existence})
        return planning, (train, val)

    def language_model_stage(self, examples: Examples) -> None:
        """Train the run's own language model, unless it is a base's or a pretrained one."""
        if "language_model" in self.origins:
            self.language_home = self.origins["language_model"].base.folder
        elif settings := self.recipe.language_model:
            checkpoint = self._begin("language_model", self._examples_key | {"language_model": settings})
            assert checkpoint
            train, val = (spooled(text for each in split for text in self._texts(each) if text) for split in examples)
            self.language_home = checkpoint.path.with_suffix("")
            folder = self.language_home / LANGUAGE_MODEL
            train_language_model(train, val, settings, folder, self.device, checkpoint, self.recipe.seed)

    def generator_stage(self, planning: Planning, examples: Examples) -> GeneratorTrainer:
        config, assessed = self.config, self.calibration.assessed
        language_model, tokenizer = load_language_model(locate(config.generator.language_model, self.language_home))
        earlier = {"the planner": self.keys["planner"], "the language model": self.keys.get("language_model")}
        inputs = {"model.generator": config.generator, "generator": self.recipe.generator}
        checkpoint = self._begin("generator", earlier | inputs)
        if self.recipe.generator_from and self._stored("generator").calibration.assessed != assessed:
            raise RadCarveError(f"generator_from: {self.recipe.generator_from} assesses other findings than this model")
        generator = self._start("generator", parts.build_generator(config, self.encoder, language_model))
        tokens = self._start("generator_tokens", GeneratorTokens(assessed, language_model.config.n_embd))
        writer = Writer(generator, tokenizer, config, self.vocabulary, tokens)
        trainer = GeneratorTrainer(writer, planning, self.recipe.generator, self.calibration.deniable)
        # A base's generator is worth keeping even where the new reports have nothing to teach it.
        if checkpoint and ("generator" not in self.origins or trainer.can_learn_from(examples[0])):
            trainer.train(*examples, checkpoint, self.recipe.seed)
        return trainer

    def denial_stage(self, trainer: GeneratorTrainer, examples: Examples) -> None:
        """Learn from the validation reports which findings a model with no head may deny."""
        val = selected(lambda example: example.sample.statements, examples[1])
        may_deny = safe_to_deny(trainer.findings(val), self.vocabulary, self.recipe.calibration)
        self.calibration = self.calibration.model_copy(update={"may_deny": may_deny})
        console.print(f"By {len(val):,} validation reports, the model may deny {', '.join(may_deny) or 'nothing'}")

    def train(self, until: str | None = None) -> None:
        """The stages in order: all of them, or up to "detector" or "planner"."""
        evidence = self.detector_stage()
        if until == "detector":
            return
        planning, examples = self.planner_stage(evidence)
        if until != "planner":
            self.language_model_stage(examples)
            trainer = self.generator_stage(planning, examples)
            if not self.config.finding_head:
                self.denial_stage(trainer, examples)

    def save(self, folder: Path) -> Path:
        return put_model(folder, self._write)

    def _write(self, folder: Path) -> None:
        config = with_language_model(self.config, pinned(self.config.generator.language_model, self.language_home))
        network = parts.Network(config, self.calibration, self.vocabulary, self.language_home)
        for name, module in self.modules.items():
            network.get_submodule(name).load_state_dict(module.state_dict())
        (folder / "docs").mkdir(parents=True)
        (folder / "LICENSE").write_text("These weights are bound by the terms of the data that they were trained on.\n")
        if self.base:  # For its licence, and any backbone inside it.
            stale = shutil.ignore_patterns("language_model", "precision.json")
            shutil.copytree(self.base.folder, folder, ignore=stale, copy_function=shutil.copyfile, dirs_exist_ok=True)
        save_bundle(network, folder, self.recipe.name, self.recipe.version, self.recipe.half_weights)
        SeenImages.add(folder, self.data.seen_ids())
        (folder / "configs/recipe.json").write_text(self._recipe_as_used().model_dump_json(indent=1), encoding="utf-8")
        card = model_card(self.recipe, self.data, self.calibration, self.base.info if self.base else None, self.changes)
        (folder / "docs/README.md").write_text(card, encoding="utf-8")

    def finding_head_stage(self, evidence: EvidenceCache) -> HeadReader:
        """Train and calibrate the head, which in fine-tuning also learns any new finding that has enough examples.

        Each finding of a base that the new head cannot take over stays with a frozen copy of the head that scored it.
        """
        recipe, labelled, settings = self.recipe, self.data.labelled, self.recipe.finding_head
        config, origin = self.config.finding_head, self.origins.get("finding_head")
        assert config
        base = origin.base.network.calibration if origin else Calibration()
        evidence.fill(labelled.both)
        inputs = {"the detected regions": evidence.key, "model.finding_head": config, "finding_head": settings}
        checkpoint = self._begin("finding_head", self._reports_key | inputs)
        found = choose_sites(labelled.train, self.vocabulary, settings.min_examples) if checkpoint else {}
        if not (sites := {**base.sites, **found, **base.sites}):
            raise RadCarveError(
                f"no finding is in {settings.min_examples} training images; "
                "lower finding_head.min_examples, or set model.finding_head to null"
            )
        features = self._encoding(config.encoder, config.encoder.preprocess) if config.encoder else self.features
        head = self._start("finding_head", parts.build_finding_head(config, features.encoder, sites))
        data = HeadData(self.cache, head, evidence, sites, self.vocabulary, features)
        if checkpoint:
            is_tuned = bool(origin and not origin.encoder)
            known, new = (base.sites, found.keys() - {*base.assessed, LUNG_ABNORMALITY}) if is_tuned else ((), ())
            train_finding_head(data, labelled.train, labelled.val, settings, checkpoint, recipe.seed, known, new)
            corpora = {name: each.where(is_labelled) for name, each in self.data.corpora.items()}
            images = HeadReader(data, Calibration(sites=sites)).held_out(corpora)
            calibration, figures = calibrate(images, recipe.calibration, base if origin else None, is_tuned)
            for finding, values in figures.items():
                checkpoint.log(finding=finding, **values)
            unchanged = [name for name, values in figures.items() if "kept" in values]
        else:
            calibration = overruled(base, recipe.calibration)
            unchanged = [name for each in base.kept for name in each.findings]
        frozen = frozen_heads(origin.base.network, unchanged) if origin else []
        self.modules["kept_heads"] = nn.ModuleList(frozen)
        records = tuple(KeptHead(config=each.config, findings=each.findings) for each in frozen)
        self.calibration = calibration.model_copy(update={"kept": records})
        return HeadReader(data, self.calibration)

    def _examples(self, head: HeadReader | None, is_val: bool) -> Iterator[Example]:
        """Each report, and then each image with labels alone. Those validate only where no report does."""
        planned, labelled = (each.val if is_val else each.train for each in (self.data.planned, self.data.labelled))
        texts = ([statement.text for statement in sample.statements] for sample in planned)
        stated = (stated_calls(each, self.calibration, self.vocabulary) for each in texts)
        pairs = zip(planned, head.calls(planned, is_val) if head and is_val else stated, strict=True)
        count = 0 if is_val and planned else self.recipe.planner.composed_examples
        for sample, calls in chain(pairs, head.composed(labelled, count, is_val, self.recipe.seed) if head else ()):
            yield Example(sample, tuple(units_of(sample, self.config.rules)), calls)

    @property
    def _features_key(self) -> dict[str, object]:
        config = self.config
        return {
            "model.preprocess": config.preprocess,
            "model.encoder": config.encoder,
            "the features": self.features.key,
        }

    @cached_property
    def _reports_key(self) -> dict[str, object]:
        taught = self.data.everything.key("statements", "sets", "impression", "findings", "unknown", "weight")
        return {"the reports or labels": taught, "the vocabulary": fingerprint(self.vocabulary)}

    @property
    def _examples_key(self) -> dict[str, object]:
        """All that shapes the examples from which the planner, the language model and the generator learn."""
        head = self.keys.get("finding_head")
        return self._reports_key | {
            "model.rules": self.config.rules,
            "the finding head": head,
            "calibration": head and self.recipe.calibration,
            "planner.composed_examples": head and self.recipe.planner.composed_examples,
        }

    def _texts(self, example: Example) -> Iterator[str]:
        """What the generator will have to write, and the report's own sentences too."""
        if not self.config.finding_head:
            yield from (target.text for target in example.targets)
            yield " ".join(statement.text for statement in example.sample.statements)
            return
        for target in example.targets:
            unit_calls = calls_for_unit(target.regions, example.calls)
            yield " ".join(
                supported_sentences(
                    target.statements, target.regions, unit_calls, self.calibration.deniable, self.vocabulary
                )
            )
        yield from (statement.text for statement in example.sample.statements if example.sample.report)

    def _has_nothing_new_to_say(self) -> bool:
        """Whether the base's planner and generator know every finding that the head may now state or deny."""
        if not self.origins.keys() >= {"finding_head", "planner", "generator"}:
            return False
        old, new = self._stored("generator").calibration, self.calibration
        return set(new.assessed) <= set(old.assessed) and set(new.deniable) <= set(old.deniable)

    def _recipe_as_used(self) -> Recipe:
        """Without the threshold of a finding that the model does not state."""
        settings, findings = self.recipe.calibration, self.calibration.findings
        asked = settings.thresholds or {}
        used = {name: each for name, each in asked.items() if name in findings and findings[name].threshold}
        if used == asked:
            return self.recipe
        console.print(f"The model has no use for the threshold of {', '.join(sorted(asked.keys() - used))}")
        return self.recipe.model_copy(update={"calibration": settings.model_copy(update={"thresholds": used})})

    def _encoding(self, config: EncoderConfig, preprocess: PreprocessConfig) -> FeatureCache:
        encoder = parts.build_encoder(config, self.base.folder if self.base else None).to(self.device)
        workers = default_workers(self.device) if self.recipe.workers is None else self.recipe.workers
        return FeatureCache(self.cache, encoder, preprocess, self.recipe.fast_features, workers)

    def _stored(self, part: str) -> parts.Network:
        return self.origins[part].base.network

    def _start(self, name: str, module: M) -> M:
        """One of the network's modules, with a base's weights for each part that has one."""
        inherit(module, name, self.origins)
        self.modules[name] = module.to(self.device).eval()
        return module

    def _begin(self, part: str, inputs: Mapping[str, object]) -> Checkpoint | None:
        """Seed the part's initial weights, and name its checkpoint. A part that is kept has none.

        `inputs` is all that shapes the part, under the names by which a user is told of a change.
        """
        torch.manual_seed(self.recipe.seed)
        origin = self.origins.get(part)
        base = origin and origin.base.info.sha256
        inputs = {"the checkpoints' format": _FORMAT, "seed": self.recipe.seed, "the base model": base, **inputs}
        self.keys[part] = fingerprint(inputs)
        if origin and origin.kept:
            return None
        self.announce(part)
        return Checkpoint.begin(self.output, part, inputs)


def put_model(folder: Path, write: Callable[[Path], object]) -> Path:
    """Have a run's model written beside any earlier one, then swap them."""
    fresh, model, previous = (folder / name for name in ("model.new", "model", "model.previous"))
    with parallel.alone() as writes:
        if writes:
            shutil.rmtree(fresh, ignore_errors=True)
            write(fresh)
            if model.exists():
                shutil.rmtree(previous, ignore_errors=True)
                model.rename(previous)
            fresh.rename(model)
    return model
