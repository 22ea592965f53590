"""Frozen features on disk, keyed by what produced them."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save
from torch import Tensor

from radcarve.files import write_atomically
from radcarve.imaging.preprocess import PreprocessConfig
from radcarve.models.detector import Detector
from radcarve.models.encoder import Encoder, Features
from radcarve.runtime import native
from radcarve.runtime.engine import engine_for
from radcarve.runtime.optimise import optimise_encoder
from radcarve.runtime.precision import arithmetic_for
from radcarve_training.data.lazy import selected
from radcarve_training.data.variants import Variant
from radcarve_training.engine import parallel
from radcarve_training.progress import console, track

_FORMAT = 2
"""Raise it when a change to the code changes what is cached."""


def fingerprint(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:20]


class TensorStore:
    """Each variant's named tensors, in 256 shards. Writes are atomic, so a killed run leaves nothing half done.

    Without a root nothing is kept, and they are computed whenever they are read.
    """

    def __init__(self, root: Path | None, name: str, compute: Callable[[Variant], dict[str, Tensor]]) -> None:
        self.folder, self._compute = root and root / name, compute
        self._recent = lru_cache(maxsize=8)(self._computed)

    def __getitem__(self, variant: Variant) -> dict[str, Tensor]:
        if self.folder is None:
            return self._recent(variant)
        path = self._path(self.folder, variant)
        if not path.exists():
            write_atomically(path, save(self._computed(variant)))
        return load_file(path)

    def stack(self, variants: Sequence[Variant], names: Iterable[str], device: torch.device) -> list[Tensor]:
        """Each name's batch, with floats in full precision."""
        items = [self[variant] for variant in variants]
        with torch.autocast("cpu", enabled=False):  # In bfloat16 it cannot stack float16.
            batches = [torch.stack([item[name] for item in items]).to(device) for name in names]
        return [batch.float() if batch.is_floating_point() else batch for batch in batches]

    def fill(self, variants: Sequence[Variant], description: str) -> None:
        """The processes share the work."""
        if not (folder := self.folder):
            return
        missing = selected(lambda variant: not self._path(folder, variant).exists(), parallel.own(variants))
        if missing:
            console.print(f"{description} {len(missing):,} images")
        for variant in track(missing, description):
            self[variant]
        parallel.accelerator().wait_for_everyone()

    @torch.no_grad()
    def _computed(self, variant: Variant) -> dict[str, Tensor]:
        # The same inside a mixed-precision step as outside one.
        with torch.autocast(parallel.accelerator().device.type, enabled=False):
            return {name: tensor.cpu().contiguous() for name, tensor in self._compute(variant).items()}

    @staticmethod
    def _path(folder: Path, variant: Variant) -> Path:
        key = fingerprint(*variant.key)
        return folder / key[:2] / f"{key}.safetensors"


class FeatureCache:
    """The encoder's output for each variant, and its known boxes in the model's pixels."""

    def __init__(self, root: Path | None, encoder: Encoder, preprocess: PreprocessConfig, fast: bool) -> None:
        """`fast` rounds the encoder's large layers, in place, as the fast precision does."""
        self.encoder, self.preprocess = encoder, preprocess
        self.device = next(encoder.parameters()).device
        arithmetic = arithmetic_for(
            "fast" if fast and (native.kernels or self.device.type != "cpu") else "exact", self.device
        )
        if arithmetic != "fp32":
            optimise_encoder(encoder, engine_for(arithmetic, self.device))
        self.key = fingerprint(_FORMAT, encoder.config.model_dump(), preprocess.model_dump(), arithmetic)
        self.store = TensorStore(root, f"features-{self.key}", self._encode)

    def fill(self, variants: Sequence[Variant]) -> None:
        self.store.fill(variants, "Encoding")

    def read(self, variants: Sequence[Variant]) -> tuple[Features, Tensor]:
        """A batch of features, and its (B, 29, 4) boxes, NaN where unknown."""
        cls, layers, boxes = self.store.stack(variants, ("cls", "layers", "boxes"), self.device)
        return Features(cls, layers), boxes

    def inputs_for(self, detector: Detector, batch: Sequence[Variant]) -> tuple[Tensor | None, Features | None, Tensor]:
        """The squares or the features, whichever the detector reads, and the known boxes."""
        if detector.config.backbone == "encoder":
            return None, *self.read(batch)
        rendered = zip(*(variant.render(self.preprocess) for variant in batch), strict=True)
        squares, boxes = (torch.tensor(np.stack(each)).float().to(self.device) for each in rendered)
        return squares, None, boxes

    def _encode(self, variant: Variant) -> dict[str, Tensor]:
        square, boxes = variant.render(self.preprocess)
        features = self.encoder(torch.from_numpy(square)[None].to(self.device))
        return {
            "cls": features.cls[0].half(),
            "layers": features.layers[0].half(),
            "boxes": torch.tensor(boxes).float(),
        }
