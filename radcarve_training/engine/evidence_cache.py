"""What the trained detector finds in each image, kept so that the later stages never run it again."""

import hashlib
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path

from safetensors.torch import save
from torch import Tensor

from radcarve.bundle.network import owner
from radcarve.models.detector import Detector
from radcarve.models.evidence import Evidence, EvidenceConfig, gather
from radcarve_training.data.lazy import mapped
from radcarve_training.data.sample import Sample
from radcarve_training.data.variants import Variant
from radcarve_training.engine.cache import FeatureCache, TensorStore, fingerprint
from radcarve_training.engine.loader import Feed


class EvidenceCache:
    def __init__(self, root: Path | None, features: FeatureCache, detector: Detector, config: EvidenceConfig) -> None:
        self.features, self.detector, self.config = features, detector, config
        state = detector.state_dict(prefix="detector.")
        weights = save({key: each.cpu().contiguous() for key, each in state.items() if owner(key) == "detector"})
        self.key = fingerprint(features.key, hashlib.sha256(weights).hexdigest(), detector.config, config)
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
        detections = self.detector(*self.features.inputs_for(self.detector, [variant])[:2])
        evidence = gather(self.features.read([variant])[0], detections, self.features.preprocess.size, self.config)
        compact = {name: t[0].half() if t.is_floating_point() else t[0] for name, t in evidence.tensors().items()}
        return {**compact, "boxes": detections.boxes[0]}
