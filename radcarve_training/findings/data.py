"""The finding head's inputs and targets, for each image and for its mirrored and painted copies."""

import hashlib
import random
import zlib
from collections.abc import Iterator, Sequence
from functools import cached_property
from operator import attrgetter
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from radcarve.anatomy.regions import INDEX, SIDES
from radcarve.findings.head import OPPOSITE, FindingHead, HeadInput
from radcarve.findings.maps import nearest_sites
from radcarve.imaging.preprocess import Frame, Pixels, to_square
from radcarve.language.vocabulary import Vocabulary
from radcarve.models.evidence import box_weights
from radcarve_training.data.painting import MASS, OTHERS, choose_masses, choose_others
from radcarve_training.data.sample import FindingLabel, Sample, load_radiograph
from radcarve_training.data.variants import Kind, Variant
from radcarve_training.engine.cache import EvidenceCache, FeatureCache, TensorStore
from radcarve_training.engine.checkpoint import fingerprint
from radcarve_training.findings.labels import FindingTargets, LesionGrid, Sites, targets_of


class HeadData:
    """Reads the head's inputs and targets. Its whitening must be fitted before anything is filled or read.

    `features` are those of the head's own encoder, if it has one.
    """

    def __init__(
        self,
        root: Path | None,
        head: FindingHead,
        evidence: EvidenceCache,
        sites: Sites,
        vocabulary: Vocabulary,
        features: FeatureCache | None = None,
    ) -> None:
        self.root, self.head, self.evidence, self.cache = root, head, evidence, features or evidence.features
        self.sites, self.vocabulary = sites, vocabulary

    @cached_property
    def whitened(self) -> TensorStore:
        basis = hashlib.sha256(self.head.basis.cpu().numpy().tobytes()).hexdigest()
        inputs = self.cache.store.feed + self.evidence.feed.of(attrgetter("sample"))
        return TensorStore(self.root, f"whitened-{fingerprint(self.evidence.key, basis)}", self._whiten, inputs)

    def read(self, variants: Sequence[Variant]) -> HeadInput:
        return HeadInput(*self.whitened.stack(variants, ("patches", "boxes"), self.cache.device))

    def targets(self, variant: Variant) -> FindingTargets:
        targets = targets_of(variant.sample, self.sites, self.vocabulary, self._lesions(variant.sample))
        return targets.mirrored() if variant.kind == "mirrored" else targets

    def painted(self, samples: Sequence[Sample], kind: Kind, count: int, seed: int) -> Iterator[Variant]:
        """Up to `count` of the normal images, each with masses or other things in the lungs that the detector found."""
        taught = [name in ([MASS] if kind == "painted" else OTHERS) for name in self.sites]
        for at in random.Random(f"{seed} {kind}").sample(range(len(samples)), len(samples) * any(taught)):
            sample = samples[at]
            if not count:
                return
            targets = targets_of(sample, self.sites, self.vocabulary, {})
            if not (targets.normal and targets.known[taught].all()):
                continue
            lungs = self.evidence.boxes(sample)[[INDEX[f"{side} lung"] for side in SIDES]].numpy()
            if lungs.any(axis=1).all():
                (square, frame), rng = self._square(sample), np.random.default_rng(zlib.crc32(sample.id.encode()))
                chosen = {MASS: choose_masses(square, lungs, rng)} if kind == "painted" else choose_others(lungs, rng)
                findings = {
                    name: FindingLabel(present=True, boxes=frame.to_source(boxes).round(1).tolist(), complete=True)
                    for name, boxes in chosen.items()
                }
                yield Variant(sample.model_copy(update={"findings": sample.findings | findings}), kind)
                count -= 1

    def _square(self, sample: Sample) -> tuple[Pixels, Frame]:
        radiograph = load_radiograph(sample)
        return to_square(radiograph.pixels, radiograph.pixel_aspect, self.evidence.features.preprocess)

    @torch.no_grad()
    def _lesions(self, sample: Sample) -> dict[str, LesionGrid]:
        boxed = {name: label.boxes for name, label in sample.findings.items() if label.boxes and name in self.sites}
        if not boxed:
            return {}
        frame, inputs = self._square(sample)[1], self.head.complete(self.read([Variant(sample)]))
        grid = round(inputs.patches.shape[1] ** 0.5)
        cells, lesions = nearest_sites(inputs.boxes, self.head.sites, grid)[0].cpu().numpy(), {}
        for name, boxes in boxed.items():
            whole = torch.from_numpy(frame.to_model(boxes) / frame.size).float()
            # A box's corners are seldom lesion, so its middle counts for more.
            middle = torch.lerp(whole, whole.roll(2, dims=1), 0.25)
            shares = (box_weights(whole, grid) + box_weights(middle, grid)).numpy() / 2
            if shares.any():
                lesions[name] = LesionGrid(shares[shares.any(axis=1)], cells[self.head.findings.index(name)])
        return lesions

    def _whiten(self, variant: Variant) -> dict[str, Tensor]:
        boxes = self.evidence.boxes(variant.sample) / self.evidence.features.preprocess.size
        patches = self.head.whiten(self.cache.read([variant])[0].layers)[0]
        return {"patches": patches.half(), "boxes": mirror_boxes(boxes) if variant.kind == "mirrored" else boxes}


def mirror_boxes(boxes: Tensor) -> Tensor:
    """(29, 4) fractions, for the mirrored image in which each side plays the other."""
    from radcarve_training.data.monai_parts import flip_boxes

    return (flip_boxes(boxes, spatial_size=1, flip_axes=0) * boxes.any(dim=1, keepdim=True))[OPPOSITE]


def fold_of(sample: Sample, folds: int) -> int:
    return zlib.crc32(f"fold {sample.patient}".encode()) % folds
