"""The parts of a model, sized by its config and put together."""

from pathlib import Path

import torch
from torch import Tensor, nn
from transformers import GPT2LMHeadModel

from radcarve.bundle.backbones import locate
from radcarve.bundle.config import ModelConfig
from radcarve.errors import ModelError
from radcarve.findings.calibration import Calibration
from radcarve.findings.head import FindingHead
from radcarve.input_check import InputCheck
from radcarve.language.vocabulary import Vocabulary
from radcarve.models.detector import Detector
from radcarve.models.encoder import Encoder
from radcarve.models.generator import Generator
from radcarve.models.planner import Planner
from radcarve.models.text import load_language_model

_FROZEN = ("encoder.", "generator.language_model.")


class Network(nn.Module):
    def __init__(
        self, config: ModelConfig, calibration: Calibration, vocabulary: Vocabulary, home: Path | None = None
    ) -> None:
        """`home` is where backbones named by a relative folder are looked for."""
        super().__init__()
        self.config, self.calibration, self.vocabulary = config, calibration, vocabulary
        self.language_model_folder = locate(config.generator.language_model, home)
        language_model, self.tokenizer = load_language_model(self.language_model_folder)
        self.encoder = Encoder(config.encoder, home)
        self.input_check = InputCheck(config.input_check, self.encoder.width)
        self.detector = build_detector(config, self.encoder)
        self.finding_head = build_finding_head(config, self.encoder, calibration)
        self.planner = build_planner(config, self.encoder, calibration)
        self.generator = build_generator(config, self.encoder, calibration, language_model)

    @property
    def device(self) -> torch.device:
        return self.input_check.prototypes.device

    def own_state(self) -> dict[str, Tensor]:
        """Everything but the frozen backbones."""
        return {name: value for name, value in self.state_dict().items() if not name.startswith(_FROZEN)}


def build_detector(config: ModelConfig, encoder: Encoder) -> Detector:
    return Detector(config.detector, config.preprocess.size, encoder.depth * encoder.width)


def build_finding_head(config: ModelConfig, encoder: Encoder, calibration: Calibration) -> FindingHead | None:
    if config.finding_head is None:
        return None
    channels = encoder.depth * encoder.width
    if config.finding_head.components > channels:
        raise ModelError(f"finding_head.components can be at most the encoder's {channels} channels")
    return FindingHead(config.finding_head, channels, calibration.sites)


def build_planner(config: ModelConfig, encoder: Encoder, calibration: Calibration) -> Planner:
    grid = config.evidence.memory_grid or config.preprocess.size // encoder.vit.config.patch_size
    return Planner(config.planner, encoder.width, config.detector.feature_width, grid**2, len(calibration.assessed))


def build_generator(
    config: ModelConfig, encoder: Encoder, calibration: Calibration, language_model: GPT2LMHeadModel
) -> Generator:
    return Generator(
        config.generator,
        language_model,
        encoder_width=encoder.width,
        cells=config.evidence.roi_size**2,
        detector_width=config.detector.feature_width,
        planner_width=config.planner.width,
        findings=len(calibration.assessed),
    )


def choose_device(name: str | None) -> torch.device:
    """CUDA when there is one, unless a device is named."""
    if name is None:
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        return torch.ones(1, device=name).cpu().to(name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise ModelError(f"cannot use the device {name!r}: {str(error).splitlines()[0]}") from error
