"""Frozen features on disk, keyed by what produced them."""

import hashlib
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import torch
from safetensors.torch import load_file, save
from torch import Tensor, nn

from radcarve.files import write_atomically
from radcarve.imaging.preprocess import PreprocessConfig
from radcarve.models.backbones import file_sha256
from radcarve.models.encoder import Encoder, Features
from radcarve_training.progress import console, track
from radcarve_training.variants import Variant

_FORMAT = 1
"""Raise it when a change to the code changes what is cached."""


def fingerprint(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:20]


def weights_fingerprint(module: nn.Module) -> str:
    """Of all but RGRG's `dim_reduction`, which trains with the planner and on which nothing cached depends."""
    state = {
        name: value.cpu().contiguous() for name, value in module.state_dict().items() if "dim_reduction" not in name
    }
    return hashlib.sha256(save(state)).hexdigest()


@cache
def image_sha256(path: Path) -> str:
    return file_sha256(path)


class TensorStore:
    """A file of named tensors for each variant. Writes are atomic, so a killed run leaves nothing half done."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def __contains__(self, variant: Variant) -> bool:
        return self._path(variant).exists()

    def __getitem__(self, variant: Variant) -> dict[str, Tensor]:
        return load_file(self._path(variant))

    def __setitem__(self, variant: Variant, tensors: dict[str, Tensor]) -> None:
        path = self._path(variant)
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, save({name: tensor.cpu().contiguous() for name, tensor in tensors.items()}))

    def _path(self, variant: Variant) -> Path:
        sample = variant.sample
        boxes = sorted(sample.boxes.items())
        key = fingerprint(sample.id, image_sha256(sample.image), sample.pixel_aspect, boxes, variant.kind, variant.draw)
        return self.folder / key[:2] / f"{key}.safetensors"


class FeatureCache:
    """The encoder's output for each variant, and its known boxes in the model's pixels."""

    def __init__(self, root: Path, encoder: Encoder, preprocess: PreprocessConfig, bfloat16: bool) -> None:
        self.encoder, self.preprocess = encoder, preprocess
        self.device = next(encoder.parameters()).device
        self.bfloat16 = bfloat16 and _has_bfloat16(self.device)
        self.key = fingerprint(_FORMAT, encoder.config.model_dump(), preprocess.model_dump(), self.bfloat16)
        self.store = TensorStore(root / f"features-{self.key}")

    def fill(self, variants: Sequence[Variant]) -> None:
        missing = [variant for variant in variants if variant not in self.store]
        if missing:
            console.print(f"Encoding {len(missing):,} images")
        for variant in track(missing, "Encoding"):
            if variant in self.store:  # Another run that shares the cache got there first.
                continue
            square, boxes = variant.render(self.preprocess)
            with torch.autocast(self.device.type, torch.bfloat16, enabled=self.bfloat16):
                features = self.encoder(torch.from_numpy(square)[None].to(self.device))
            self.store[variant] = {
                "cls": features.cls[0].half(),
                "layers": features.layers[0].half(),
                "boxes": torch.from_numpy(boxes).float(),
            }

    def read(self, variants: Sequence[Variant]) -> tuple[Features, Tensor]:
        """A batch of features, and its (B, 29, 4) boxes, NaN where unknown."""
        items = [self.store[variant] for variant in variants]
        cls, layers, boxes = (
            torch.stack([item[name] for item in items]).to(self.device).float() for name in ("cls", "layers", "boxes")
        )
        return Features(cls, layers), boxes


def _has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported()
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
