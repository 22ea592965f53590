"""Fine-tuning a model on corrected labels, through the trainers that made it."""

import shutil
import zlib
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from radcarve.bundle.folder import load_bundle, save_bundle
from radcarve.bundle.network import Network
from radcarve.errors import RadCarveError
from radcarve.models.writing import Writer
from radcarve.record import Record
from radcarve.reporting.report import ModelInfo
from radcarve_training.data.lazy import chunks
from radcarve_training.data.sample import Sample
from radcarve_training.data.variants import Variant
from radcarve_training.engine import parallel
from radcarve_training.engine.cache import FeatureCache
from radcarve_training.engine.checkpoint import Checkpoint
from radcarve_training.engine.evidence_cache import EvidenceCache
from radcarve_training.findings.labels import label
from radcarve_training.findings.trainer import FindingHeadTraining, HeadData, train_finding_head
from radcarve_training.trainers.detector import DetectorTraining, train_detector
from radcarve_training.trainers.examples import Example, make_example
from radcarve_training.trainers.generator import GeneratorTrainer, GeneratorTraining
from radcarve_training.trainers.planner import PlannerTraining, Planning, train_planner

_FOLDS = 5


class Tuning(Record):
    """Rates well below those of a first training, so that a few labels do not undo it."""

    seed: int = 0
    planner_examples: int = 128
    """Fewer labels than this are repeated within an epoch, or the planner would unlearn its sets and learn none."""
    detector: DetectorTraining = DetectorTraining(
        epochs=3, batch_size=4, learning_rate=1e-4, clip_norm=5, roi_samples=48, jittered_proposals=40
    )
    finding_head: FindingHeadTraining = FindingHeadTraining(epochs=2, batch_size=16, learning_rate=1e-4, clip_norm=5)
    planner: PlannerTraining = PlannerTraining(epochs=10, batch_size=8, learning_rate=1e-3)
    generator: GeneratorTraining = GeneratorTraining(
        epochs=4, batch_size=16, learning_rate=2e-4, select="loss", curriculum=4
    )


def fine_tune(
    base: Path,
    samples: Sequence[Sample],
    settings: Tuning,
    output: Path,
    version: str,
    cache: Path,
    device: str | None = None,
    report: Callable[[str], object] = lambda step: None,
) -> Path:
    """Write a tuned copy of `base` to `output`/model. `output` must be new, and `report` hears of each step.

    The encoder, the language model, the input check, the list of findings and all thresholds stay as they are.
    """
    if not any(sample.sets or sample.statements or sample.outlined for sample in samples):
        raise RadCarveError("no label has a reviewed set, a reviewed sentence or a corrected box to learn from")
    network, info = load_bundle(base)
    tuner = _Tuner(network.to(parallel.start(device)), settings, output, cache, report)
    tuner.encode([Variant(sample) for sample in samples], "Encoding images")
    if any(sample.outlined for sample in samples):
        tuner.detector([sample for sample in samples if sample.boxes])
    report("Detecting regions")
    evidence = EvidenceCache(cache, tuner.features, network.detector, network.config.evidence)
    evidence.fill(samples)
    planning = Planning(network.planner, evidence, network.config, network.calibration.assessed)
    written = [sample for sample in samples if sample.statements]
    if written:
        tuner.finding_head(written, evidence)
    if planned := [sample for sample in samples if sample.sets or sample.statements]:
        tuner.planner(planned, planning)
    if written:
        tuner.generator(written, planning)

    model = Path(shutil.copytree(base, output / "model", copy_function=shutil.copyfile))
    save_bundle(network, model, info.name, version)
    _write_card(model, info, version, len(samples))
    return model


class _Tuner:
    def __init__(
        self, network: Network, settings: Tuning, output: Path, cache: Path, report: Callable[[str], object]
    ) -> None:
        self.network, self.settings, self.output, self.cache, self.report = network, settings, output, cache, report
        self.features = FeatureCache(cache, network.encoder, network.config.preprocess, bfloat16=False)

    def encode(self, variants: Sequence[Variant], step: str) -> None:
        for number, batch in enumerate(chunks(variants, 10)):
            self.report(f"{step}, {10 * number} of {len(variants)}")
            self.features.fill(batch)

    def detector(self, samples: Sequence[Sample]) -> None:
        detector, settings = self.network.detector.requires_grad_(True), self.settings
        train, val = _split(samples)
        train_detector(detector, train, val, self.features, settings.detector, self._begin("detector"), settings.seed)

    def finding_head(self, samples: Sequence[Sample], evidence: EvidenceCache) -> None:
        head, settings, sites = self.network.finding_head, self.settings.finding_head, self.network.calibration.sites
        if head is None:
            return
        self.encode([Variant(sample, "mirrored") for sample in samples if settings.mirror], "Encoding mirror images")
        labels = partial(label, sites=sites, vocabulary=self.network.vocabulary, ignored=settings.harmless)
        data, (train, val) = HeadData(self.cache, head.requires_grad_(True), evidence), _split(samples)
        checkpoint = self._begin("finding_head")
        train_finding_head(data, train, val, labels, settings, checkpoint, self.settings.seed, fresh=False)

    def planner(self, samples: Sequence[Sample], planning: Planning) -> None:
        planning.planner.requires_grad_(True)
        planning.reduction.requires_grad_(True)
        train, val = self._examples(samples)
        train *= max(1, self.settings.planner_examples // len(train))
        train_planner(planning, train, val, self.settings.planner, self._begin("planner"), self.settings.seed)

    def generator(self, samples: Sequence[Sample], planning: Planning) -> None:
        network = self.network
        network.generator.requires_grad_(True).language_model.requires_grad_(False)
        writer = Writer(network.generator, network.tokenizer, network.config, network.vocabulary, planning.findings)
        trainer = GeneratorTrainer(writer, planning, self.settings.generator)
        train, val = self._examples(samples)
        if trainer.can_learn_from(train):
            trainer.train(train, val, self._begin("generator"), self.settings.seed)

    def _examples(self, samples: Sequence[Sample]) -> list[list[Example]]:
        rules, assessed = self.network.config.rules, self.network.calibration.assessed
        return [[make_example(s, rules, assessed, self.network.vocabulary, None) for s in p] for p in _split(samples)]

    def _begin(self, part: str) -> Checkpoint:
        self.report(f"Training the {part.replace('_', ' ')}")
        return Checkpoint(self.output, part, "tuned")


def _split(samples: Sequence[Sample]) -> tuple[Sequence[Sample], Sequence[Sample]]:
    """A fifth of the patients choose each part's best epoch. With too few for that, all do both jobs."""
    val = [sample for sample in samples if zlib.crc32(sample.patient.encode()) % _FOLDS == 0]
    held = {sample.patient for sample in val}
    train = [sample for sample in samples if sample.patient not in held]
    return (train, val) if min(len(train), len(val)) >= _FOLDS else (samples, samples)


def _write_card(model: Path, base: ModelInfo, version: str, count: int) -> None:
    (model / "docs").mkdir(exist_ok=True)
    (model / "docs/README.md").write_text(
        f"# {base.name} {version}\n\n"
        f"{base.name} {base.version} (SHA-256 {base.sha256}), fine-tuned on {count:,} labels. "
        "That model's licence and limits still hold. Its figures do not: measure this one with `radcarve evaluate`.\n",
        encoding="utf-8",
    )
