"""The parts of a model, sized by its config and put together."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, Literal

import torch
from torch import Tensor, nn

from radcarve.bundle.backbones import load_language_model, load_vit, locate
from radcarve.bundle.config import ModelConfig
from radcarve.bundle.seen_images import SeenImages
from radcarve.bundle.writer import Writer
from radcarve.errors import ModelError
from radcarve.findings.calibration import Calibration
from radcarve.findings.head import FindingHead, FindingHeadConfig, HeadEncoder, HeadInput
from radcarve.findings.input_check import InputCheck
from radcarve.findings.scores import Scores, read_scores
from radcarve.findings.tokens import GeneratorTokens, PlannerTokens
from radcarve.imaging.preprocess import to_square
from radcarve.imaging.radiograph import Radiograph
from radcarve.language.vocabulary import Vocabulary
from radcarve.models.detector import Detector
from radcarve.models.encoder import Encoder, EncoderConfig, Features
from radcarve.models.generator import Generator
from radcarve.models.gpt2 import Gpt2
from radcarve.models.planner import Planner

Part = Literal["encoder", "detector", "input_check", "finding_head", "planner", "language_model", "generator"]
"""What is trained, fine-tuned or kept as a whole."""

_OWNERS: dict[str, Part] = {
    # The detector's own losses never reach this layer, so it learns with the planner, which reads it.
    "detector.roi_heads.dim_reduction.": "planner",
    "generator.language_model.": "language_model",
    "head_encoders.": "encoder",
    "kept_heads.": "finding_head",
    "planner_tokens.": "planner",
    "generator_tokens.": "generator",
}


def owner(key: str) -> str:
    """The part with which a weight of the network is trained."""
    return next((part for prefix, part in _OWNERS.items() if key.startswith(prefix)), key.partition(".")[0])


class Network(nn.Module):
    def __init__(
        self, config: ModelConfig, calibration: Calibration, vocabulary: Vocabulary, home: Path | None = None
    ) -> None:
        """`home` is where backbones named by a relative folder are looked for."""
        super().__init__()
        self.config, self.calibration, self.vocabulary = config, calibration, vocabulary
        self.seen_images = SeenImages()
        self.language_model_folder = locate(config.generator.language_model, home)
        language_model, self.tokenizer = load_language_model(self.language_model_folder)
        self.encoder = build_encoder(config.encoder, home)
        self.input_check = InputCheck(config.input_check, self.encoder.width)
        self.detector = build_detector(config, self.encoder)
        heads = filter(None, (config.finding_head, *(kept.config for kept in calibration.kept)))
        own = {head.encoder: None for head in heads if head.encoder}
        self.head_encoders: Any = nn.ModuleList(build_encoder(each, home) for each in own)

        def head(config: FindingHeadConfig, findings: Iterable[str]) -> FindingHead:
            sites = {name: calibration.sites[name] for name in findings}
            return build_finding_head(config, self._encoder_for(config.encoder), sites)

        self.finding_head = head(config.finding_head, calibration.sites) if config.finding_head else None
        self.kept_heads: Any = nn.ModuleList(head(kept.config, kept.findings) for kept in calibration.kept)
        self.planner = build_planner(config, self.encoder)
        self.planner_tokens = PlannerTokens(calibration.assessed, config.planner.width)
        self.generator = build_generator(config, self.encoder, language_model)
        self.generator_tokens = GeneratorTokens(calibration.assessed, language_model.config.n_embd)

    @property
    def device(self) -> torch.device:
        return self.input_check.prototypes.device

    @property
    def writer(self) -> Writer:
        return Writer(self.generator, self.tokenizer, self.config, self.vocabulary, self.generator_tokens)

    @property
    def encoders(self) -> list[Encoder]:
        """The model's own, and then those that only a head reads."""
        return [self.encoder, *self.head_encoders]

    def score(
        self, radiograph: Radiograph, features: Features, boxes: Tensor, calibration: Calibration
    ) -> Scores | None:
        """One image's findings, each by the head that it belongs to. `boxes` is (1, 29, 4), in the model's square."""
        if self.finding_head is None:
            return None

        @cache
        def encode(own: HeadEncoder) -> Features:
            square, _ = to_square(radiograph.pixels, radiograph.pixel_aspect, own.preprocess)
            return self._encoder_for(own)(torch.from_numpy(square)[None].to(self.device))

        def read(head: FindingHead) -> Scores:
            layers = (encode(head.config.encoder) if head.config.encoder else features).layers
            inputs = HeadInput(head.whiten(layers), boxes / self.config.preprocess.size)
            return read_scores(head, inputs, calibration, self.vocabulary)[0]

        scores = read(self.finding_head)
        for head in self.kept_heads:
            kept = read(head)
            scores.logits[:, [self.finding_head.findings.index(name) for name in head.findings]] = kept.logits
            scores = replace(scores, maps={**scores.maps, **kept.maps})
        return scores

    def _encoder_for(self, own: HeadEncoder | None) -> Encoder:
        return next(each for each in self.encoders if own is None or each.config == own)

    def own_state(self) -> dict[str, Tensor]:
        """Everything but the frozen backbones."""
        return {key: each for key, each in self.state_dict().items() if owner(key) not in ("encoder", "language_model")}


def build_encoder(config: EncoderConfig, home: Path | None) -> Encoder:
    return Encoder(config, load_vit(locate(config.backbone, home)))


def build_detector(config: ModelConfig, encoder: Encoder) -> Detector:
    return Detector(config.detector, config.preprocess.size, encoder.depth * encoder.width)


def build_finding_head(config: FindingHeadConfig, encoder: Encoder, sites: Mapping[str, Sequence[str]]) -> FindingHead:
    channels = encoder.depth * encoder.width
    if config.components > channels:
        raise ModelError(f"finding_head.components can be at most the encoder's {channels} channels")
    return FindingHead(config, channels, sites)


def build_planner(config: ModelConfig, encoder: Encoder) -> Planner:
    grid = config.evidence.memory_grid or config.preprocess.size // encoder.vit.config.patch_size
    return Planner(config.planner, encoder.width, config.detector.feature_width, grid**2)


def build_generator(config: ModelConfig, encoder: Encoder, language_model: Gpt2) -> Generator:
    return Generator(
        config.generator,
        language_model,
        encoder_width=encoder.width,
        cells=config.evidence.roi_size**2,
        detector_width=config.detector.feature_width,
        planner_width=config.planner.width,
    )


def choose_device(name: str | None) -> torch.device:
    """The named device, or else CUDA where it works. A GPU too old for this PyTorch is found only by using it."""
    try:
        probe = torch.ones(1, device=name or ("cuda" if torch.cuda.is_available() else "cpu"))
        (probe + probe).cpu()
        return probe.device
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = str(error).splitlines()[0]
        if name:
            raise ModelError(f"cannot use the device {name!r}: {cause}") from error
        logging.getLogger(__name__).warning("Running on the CPU, as the GPU cannot be used: %s", cause)
        return torch.device("cpu")
