"""Models small enough for fast tests. Their weights are random, so their reports mean nothing."""

from pathlib import Path

import torch
from transformers import Dinov2Config, Dinov2Model

from radcarve.bundle.config import ModelConfig
from radcarve.bundle.folder import LANGUAGE_MODEL, save_bundle
from radcarve.bundle.network import Network
from radcarve.findings.calibration import Calibration, FindingCalibration, Platt
from radcarve.language.vocabulary import load_vocabulary
from radcarve_training.trainers.language_model import LanguageModelTraining, new_language_model, save_language_model

SENTENCES = ["The lungs are clear.", "Heart size is normal.", "No pleural effusion.", "The heart is enlarged."]
LANGUAGE = {"width": 32, "layers": 2, "heads": 2, "vocabulary_size": 320, "positions": 96}


def tiny_encoder(folder: Path) -> Path:
    torch.manual_seed(0)
    config = Dinov2Config(hidden_size=32, num_hidden_layers=2, num_attention_heads=2, mlp_ratio=1, image_size=112)
    Dinov2Model(config).save_pretrained(folder)
    return folder


def tiny_config(encoder="models/encoder", **changes) -> dict:
    return {
        "preprocess": {"size": 112},
        "encoder": {"backbone": {"source": str(encoder)}, "extra_layers": [1]},
        "input_check": {"grid": 4, "prototypes": 4},
        "detector": {
            "backbone": "encoder",
            "neck_width": 16,
            "anchor_sizes": [12, 24, 56],
            "anchor_ratios": [0.5, 1, 2],
            "training_proposals": 60,
            "proposals": 200,
            "roi_size": 3,
            "head_width": 64,
            "feature_width": 16,
        },
        "evidence": {"roi_size": 2, "memory_grid": 2},
        "planner": {"width": 32, "heads": 2, "expansion": 2, "region_layers": 1, "layers": 3, "dropout": 0},
        "generator": {"language_model": {"source": LANGUAGE_MODEL}, "every": 1, "cell_width": 4, "initial_gate": 0.5},
        "decoding": {"beams": 2, "max_tokens": 12},
        **changes,
    }


def tiny_network(folder: Path, **changes) -> Network:
    """It accepts any image, and plans a few units."""
    tiny_encoder(folder / "models/encoder")
    settings = LanguageModelTraining(epochs=1, batch_size=4, learning_rate=1e-3, **LANGUAGE)
    save_language_model(*new_language_model(SENTENCES * 2, settings), folder / LANGUAGE_MODEL)
    config = ModelConfig.model_validate(tiny_config(**changes))
    sites = {"cardiomegaly": ("cardiac silhouette",)} if config.finding_head else {}
    findings = dict.fromkeys(sites, FindingCalibration())
    calibration = Calibration(sites=sites, findings=findings, existence=(Platt(),) * sum(config.planner.queries))
    network = Network(config, calibration, load_vocabulary(), home=folder)
    with torch.no_grad():
        network.input_check.classifier.bias[0] = 100
        network.detector.roi_heads.box_predictor.cls_score.weight.mul_(30)
        for bank, head in network.planner.heads.items():
            head[-1].bias[0] = 5 if bank == "cross" else -5
    return network.eval()


def tiny_bundle(folder: Path) -> Path:
    save_bundle(tiny_network(folder), folder, "tiny", "0")
    return folder
