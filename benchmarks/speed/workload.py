"""A paper-size model with no training, and the work that real reports would give it."""

from dataclasses import dataclass
from pathlib import Path

import torch

from radcarve.bundle.backbones import load_language_model, locate
from radcarve.bundle.config import ModelConfig
from radcarve.bundle.folder import save_bundle
from radcarve.bundle.network import Network
from radcarve.findings.calibration import Calibration, Platt
from radcarve.imaging.preprocess import to_square
from radcarve.language.vocabulary import load_vocabulary
from radcarve.models.pretrained import Backbone
from radcarve_training.data.corpus import Corpus
from radcarve_training.data.sample import Sample, load_radiograph
from radcarve_training.data.supervision import units_of

LANGUAGE_MODEL = "openai-community/gpt2-medium"
_CONFIG = {
    "encoder": {"backbone": {"source": "facebook/dinov2-base"}},
    "generator": {"language_model": {"source": LANGUAGE_MODEL}, "initial_gate": 0.1},
}


@dataclass(frozen=True)
class Case:
    sample: Sample
    members: list[int]
    lengths: list[int]
    """Of each unit's set, and of its text in tokens."""


def choose_cases(corpus: Corpus, count: int) -> list[Case]:
    """Test images at even quantiles of the longest unit, which sets the number of steps."""
    tokenizer, cases = load_language_model(locate(Backbone(source=LANGUAGE_MODEL)))[1], []
    for sample in corpus.samples("test"):
        if units := units_of(sample):
            lengths = tokenizer.encode([unit.text for unit in units])[1] - 2
            cases.append(Case(sample, [len(unit.regions) for unit in units], lengths.tolist()))
    cases.sort(key=lambda case: (max(case.lengths), sum(case.lengths)))
    return [cases[(2 * at + 1) * len(cases) // (2 * count)] for at in range(count)]


@torch.no_grad()
def write_model(folder: Path, sample: Sample) -> None:
    """The backbones are real ones of the published shapes. The rest is random, at the scale of trained layers."""
    torch.manual_seed(0)
    config = ModelConfig.model_validate(_CONFIG)
    network = Network(config, Calibration(existence=(Platt(),) * sum(config.planner.queries)), load_vocabulary())
    radiograph = load_radiograph(sample)
    square = torch.from_numpy(to_square(radiograph.pixels, radiograph.pixel_aspect, config.preprocess)[0])
    for layer in network.detector.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1.0
        elif hasattr(layer, "bn3"):  # Random residual branches of full size would amplify every rounding.
            layer.bn3.weight.fill_(0.1)
    network.detector.train().feature_maps(square[None], None)
    network.detector.roi_heads.box_predictor.cls_score.weight.mul_(30)
    save_bundle(network, folder, "paper-size", "0")
