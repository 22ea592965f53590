"""The encoder's features and the detector's evidence on disk, keyed by what produced them."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, fields
from functools import lru_cache
from itertools import chain
from pathlib import Path

import torch
from safetensors.torch import load_file, save
from torch import Tensor

from radcarve.bundle.network import owner
from radcarve.imaging.preprocess import PreprocessConfig
from radcarve.models.detector import Detector
from radcarve.models.encoder import Encoder, Features
from radcarve.models.evidence import Evidence, EvidenceConfig, gather
from radcarve.models.hidden import place_hidden
from radcarve.runtime import native
from radcarve.runtime.optimise import optimise_encoder
from radcarve.runtime.precision import arithmetic_for, engine_for, has_bfloat16
from radcarve.util.files import write_atomically
from radcarve.util.progress import console, track
from radcarve_training.data.lazy import chunks, mapped, selected
from radcarve_training.data.sample import Sample
from radcarve_training.data.variants import Variant
from radcarve_training.engine import parallel
from radcarve_training.engine.checkpoint import fingerprint
from radcarve_training.engine.loader import Feed, Loader, Read, Tensors

_FORMAT = 2
"""Raise it when a change to the code changes what is cached."""


@dataclass(frozen=True)
class Rendered:
    """The read of a variant's square, and of its known boxes."""

    variant: Variant
    layout: PreprocessConfig

    def __call__(self) -> Tensors:
        square, boxes = self.variant.render(self.layout)
        return {"square": torch.from_numpy(square), "boxes": torch.from_numpy(boxes).float()}


@dataclass(frozen=True)
class _Stored:
    layout: Path
    """The store's folder."""
    key: str

    @property
    def path(self) -> Path:
        return self.layout / self.key[:2] / f"{self.key}.safetensors"

    def __call__(self) -> Tensors:
        return load_file(self.path)


class TensorStore:
    """Each variant's named tensors, in 256 shards. Writes are atomic, so a killed run leaves nothing half done.

    Without a root nothing is kept, and they are computed whenever they are read. `inputs` reads ahead for `compute`.
    """

    def __init__(
        self, root: Path | None, name: str, compute: Callable[[Variant], Tensors], inputs: Feed[Variant]
    ) -> None:
        self.folder, self._compute, self._inputs = root and root / name, compute, inputs
        self._recent = lru_cache(maxsize=8)(self._computed)
        self.feed = Feed(inputs.loader, self.needs)

    def __getitem__(self, variant: Variant) -> Tensors:
        if not (stored := self._stored(variant)):
            return self._recent(variant)
        if not stored.path.exists():
            write_atomically(stored.path, save(self._computed(variant)))
        return self.feed.loader[stored]

    def needs(self, variant: Variant) -> Iterable[Read]:
        """The variant's file, or else what it is computed from."""
        stored = self._stored(variant)
        return [stored] if stored and stored.path.exists() else self._inputs.needs(variant)

    def stack(self, variants: Sequence[Variant], names: Iterable[str], device: torch.device) -> list[Tensor]:
        """Each name's batch, with floats in full precision."""
        items = [self[variant] for variant in variants]
        with torch.autocast("cpu", enabled=False):  # In bfloat16 it cannot stack float16.
            batches = [torch.stack([item[name] for item in items]).to(device) for name in names]
        return [batch.float() if batch.is_floating_point() else batch for batch in batches]

    def fill(self, variants: Sequence[Variant], description: str) -> None:
        """The processes share the work."""
        if not self.folder:
            return
        missing = selected(lambda each: (s := self._stored(each)) and not s.path.exists(), parallel.own(variants))
        if missing:
            console.print(f"{description} {len(missing):,} images")
        for variant in track(chain.from_iterable(self._inputs(chunks(missing, 4))), description, len(missing)):
            self[variant]
        parallel.accelerator().wait_for_everyone()

    @torch.no_grad()
    def _computed(self, variant: Variant) -> Tensors:
        # The same inside a mixed-precision step as outside one.
        with torch.autocast(parallel.accelerator().device.type, enabled=False):
            return {name: tensor.cpu().contiguous() for name, tensor in self._compute(variant).items()}

    def _stored(self, variant: Variant) -> _Stored | None:
        return _Stored(self.folder, fingerprint(*variant.key)) if self.folder and not variant.augmented else None


class FeatureCache:
    """The encoder's output for each variant, and its known boxes in the model's pixels."""

    def __init__(
        self, root: Path | None, encoder: Encoder, preprocess: PreprocessConfig, fast: bool, workers: int = 0
    ) -> None:
        """`fast` rounds the encoder in place: to bfloat16 if the CPU has it, or else as the fast precision does."""
        self.encoder, self.preprocess = encoder, preprocess
        self.device = next(encoder.parameters()).device
        precision = "fast" if fast and (native.kernels or self.device.type != "cpu") else "exact"
        arithmetic = "bf16" if fast and has_bfloat16(self.device) else arithmetic_for(precision, self.device)
        if arithmetic != "fp32":
            optimise_encoder(encoder, engine_for(arithmetic, self.device))
        self.key = fingerprint(_FORMAT, encoder.config, preprocess, arithmetic)
        self.loader = Loader(workers)
        self.squares: Feed[Variant] = Feed(self.loader, lambda variant: [Rendered(variant, preprocess)])
        self.store = TensorStore(root, f"features-{self.key}", self._encode, self.squares)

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
        rendered = [self.loader[Rendered(variant, self.preprocess)] for variant in batch]
        squares, boxes = (torch.stack([each[name] for each in rendered]) for name in ("square", "boxes"))
        return squares.to(self.device), None, boxes.to(self.device)

    def feed_for(self, detector: Detector) -> Feed[Variant]:
        """Reads ahead for `inputs_for`."""
        return self.store.feed if detector.config.backbone == "encoder" else self.squares

    def _encode(self, variant: Variant) -> Tensors:
        rendered = self.loader[Rendered(variant, self.preprocess)]
        features = self.encoder(rendered["square"][None].to(self.device))
        return {"cls": features.cls[0].half(), "layers": features.layers[0].half(), "boxes": rendered["boxes"]}


def detector_digest(detector: Detector) -> str:
    """A hash of the weights that decide what it finds."""
    state = detector.state_dict(prefix="detector.")
    weights = save({key: each.cpu().contiguous() for key, each in state.items() if owner(key) == "detector"})
    return hashlib.sha256(weights).hexdigest()


class EvidenceCache:
    """What the trained detector finds in each image, kept so that the later stages never run it again."""

    def __init__(self, root: Path | None, features: FeatureCache, detector: Detector, config: EvidenceConfig) -> None:
        self.features, self.detector, self.config = features, detector, config
        self.key = fingerprint(features.key, detector_digest(detector), detector.config, config)
        inputs = features.store.feed + features.feed_for(detector)
        self.store = TensorStore(root, f"evidence-{self.key}", self._detect, inputs)
        self.feed: Feed[Sample] = self.store.feed.of(Variant)

    def fill(self, samples: Sequence[Sample]) -> None:
        self.store.fill(mapped(Variant, samples), "Finding regions in")

    def boxes(self, sample: Sample) -> Tensor:
        """(29, 4) in the model's square; zero where undetected."""
        return self.store[Variant(sample)]["boxes"]

    def read(self, samples: Sequence[Sample]) -> Evidence:
        names = (field.name for field in fields(Evidence))
        return Evidence(*self.store.stack(mapped(Variant, samples), names, self.features.device))

    def _detect(self, variant: Variant) -> dict[str, Tensor]:
        squares, features, _ = self.features.inputs_for(self.detector, [variant])
        features = features or self.features.read([variant])[0]
        detections = self.detector(squares, features)
        if self.config.place_hidden:
            detections = place_hidden(self.detector, squares, features, detections)
        evidence = gather(features, detections, self.features.preprocess.size, self.config)
        compact = {name: t[0].half() if t.is_floating_point() else t[0] for name, t in evidence.tensors().items()}
        return {**compact, "boxes": detections.boxes[0]}
