"""Running an old model and a new one on the same held-out images, for `radcarve adapt` and the labelling server."""

import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save
from torch import Tensor, nn

from radcarve import stages
from radcarve.bundle.folder import load_bundle
from radcarve.bundle.network import choose_device
from radcarve.errors import InputRejected
from radcarve.language.reading import joint_side
from radcarve.language.vocabulary import Vocabulary
from radcarve.models.detector import Detections
from radcarve.models.encoder import Features
from radcarve.runtime.optimise import optimise
from radcarve.scoring.comparison import Findings
from radcarve.scoring.verdict import Case, Draft, Limits, Verdict, judge
from radcarve.util.files import write_atomically
from radcarve.util.progress import track
from radcarve_training.data.sample import Sample, load_radiograph
from radcarve_training.data.set_scores import HIT, match_sets
from radcarve_training.data.supervision import units_of
from radcarve_training.engine.cache import detector_digest
from radcarve_training.engine.checkpoint import fingerprint
from radcarve_training.findings.calibration import CalibrationSettings
from radcarve_training.findings.labels import mentions_of


class Contender:
    """A model as users run it, from its folder and in the exact precision.

    What its encoders and its detector make of an image is kept in `cache`, so that two models which share them, and
    a run that is resumed, pay for each image once.
    """

    def __init__(self, folder: Path, cache: Path | None, device: str | None = None) -> None:
        network, self.info = load_bundle(folder)
        detector = fingerprint(network.config.encoder, network.config.detector, detector_digest(network.detector))
        self.network = optimise(network, "fp32", choose_device(device))
        if cache:
            _remember(network.detector, Detections, cache / f"detections-{detector}")
            for encoder in network.encoders:
                _remember(encoder, Features, cache / f"features-exact-{fingerprint(encoder.config)}")

    def draft(self, sample: Sample) -> Draft:
        """Assembly holds the text to a finding head's calls, so the text is written only if there is no head."""
        targets = [] if sample.sets is None else [target.regions for target in units_of(sample)]
        try:
            planned = self._plan(sample)
        except InputRejected:
            return Draft({}, sets=(0, 0, len(targets)))
        own = [] if sample.sets is None else [unit.regions for unit in planned.units]
        sets = sum(overlap >= HIT for *_, overlap in match_sets(own, targets)), len(own), len(targets)
        assessment = planned.detected.assessment
        if assessment.has_head:
            stated = {call.finding: call.side for call in assessment.calls}
            return Draft(stated, frozenset(assessment.ruled_out or ()).difference(stated), sets)
        findings, family_of = (
            stages.generate(self.network, planned, self.info).findings,
            self.network.vocabulary.family_of,
        )
        stated = {each.name: each.side for each in findings if each.is_stated}
        denied = {family_of(each.name) for each in findings if each.status == "absent"} - set(map(family_of, stated))
        return Draft(stated, frozenset(denied), sets)

    def text(self, sample: Sample) -> str:
        """The whole draft, or why there is none."""
        try:
            return stages.generate(self.network, self._plan(sample), self.info).text
        except InputRejected as rejection:
            return str(rejection)

    def _plan(self, sample: Sample) -> stages.Planned:
        return stages.plan(self.network, stages.detect(self.network, load_radiograph(sample)))


def read_cases(old: Contender, new: Contender, samples: Sequence[Sample], vocabulary: Vocabulary) -> list[Case]:
    return [
        Case(each.patient, _reference(each, vocabulary), old.draft(each), new.draft(each), frozenset(each.unknown))
        for each in track(samples, "Comparing the models")
    ]


def verdict_on(cases: Sequence[Case], vocabulary: Vocabulary) -> Verdict:
    """By the default limits, so that no recipe can loosen them."""
    defaults = CalibrationSettings()
    return judge(cases, vocabulary, Limits(defaults.urgent, defaults.missed))


def _reference(sample: Sample, vocabulary: Vocabulary) -> Findings | None:
    """What the report states, with any label or correction that overrules it."""
    if not sample.statements:
        return None
    families = mentions_of(sample, vocabulary).values()
    mentions = [mention for family in families for mention in family]
    names = dict.fromkeys(mention.finding for mention in mentions)
    return {name: joint_side(each.side for each in mentions if each.finding == name) for name in names}


def _remember(module: nn.Module, record: Callable[..., Any], folder: Path) -> None:
    """Make the module keep each `record` of tensors that it gives, under a hash of the square that it was given."""
    compute = module.forward

    def forward(squares: Tensor, *others: Any) -> Any:
        key = hashlib.sha256(squares.cpu().numpy().tobytes()).hexdigest()
        path = folder / key[:2] / f"{key[:32]}.safetensors"
        if not path.exists():
            tensors = vars(compute(squares, *others)).items()
            write_atomically(
                path, save({name: each.cpu().clone(memory_format=torch.contiguous_format) for name, each in tensors})
            )
        return record(**load_file(path, str(squares.device)))

    module.forward = forward
