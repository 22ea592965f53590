"""Detect, plan and generate: the stages between loading and writing, which every entry point calls."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

import torch
from torch import Tensor

from radcarve.anatomy.pruning import prune
from radcarve.anatomy.regions import REGIONS, Box, RegionSet, ordered
from radcarve.bundle.network import Network
from radcarve.errors import InputRejected, RadCarveError
from radcarve.findings.calibration import LUNG_ABNORMALITY
from radcarve.findings.head import HeadInput
from radcarve.findings.scores import Scores
from radcarve.findings.tokens import Brief, brief_for
from radcarve.imaging.frame import Frame
from radcarve.imaging.preprocess import to_square
from radcarve.imaging.radiograph import Notice, Radiograph
from radcarve.input_check import Verdict
from radcarve.language.reading import overlap
from radcarve.models.condition import Prompt
from radcarve.models.detector import Detections
from radcarve.models.encoder import Features
from radcarve.models.evidence import Evidence, gather
from radcarve.models.planner import Plans
from radcarve.models.units import PlannedUnit, select_units, to_set, unbind
from radcarve.reporting.assembly import Assembly, assemble
from radcarve.reporting.assessment import Assessment, Call
from radcarve.reporting.report import DetectedRegion, ModelInfo, Report, Sentence, Unit
from radcarve.reporting.similarity import BertScore

_REFUSALS: dict[Verdict, tuple[str, str]] = {
    "lateral": ("lateral-view", "The pixels show a lateral view; only frontal chest radiographs are reported."),
    "negative": ("negative", "The image is a negative: bone is dark. Check its PhotometricInterpretation."),
    "rotated": ("rotated", "The chest is not upright. Rotate the image and send it again."),
    "other": ("not-a-chest", "The pixels do not look like a frontal chest radiograph."),
}
_ESSENTIAL = ("right lung", "left lung", "right costophrenic angle", "left costophrenic angle", "cardiac silhouette")
MIRRORED = Notice(
    code="orientation",
    message="The image looks mirrored, or the patient has dextrocardia. It was not flipped: "
    "check the side marker before trusting left and right.",
)


@dataclass(frozen=True, eq=False)
class Detected:
    radiograph: Radiograph
    regions: dict[str, DetectedRegion]
    evidence: Evidence
    detector_features: Tensor
    scores: Scores | None
    assessment: Assessment | None
    warnings: tuple[Notice, ...]

    @property
    def calls(self) -> tuple[Call, ...]:
        return self.assessment.calls if self.assessment else ()

    @property
    def findings(self) -> dict[str, float]:
        """The probability of each finding that the head scores, assessed or not."""
        if self.scores is None:
            return {}
        return {
            name: self.scores.probability(name) for name in self.scores.calibration.sites if name != LUNG_ABNORMALITY
        }


@dataclass(frozen=True, eq=False)
class Planned:
    detected: Detected
    units: tuple[PlannedUnit, ...]
    existence: tuple[float, ...]
    """Calibrated, for each unit."""
    plans: Plans
    network: Network

    def sets_at(self, layer: int) -> list[RegionSet]:
        config, detected = self.network.config, self.detected.evidence.detected
        return [unit.regions for unit in select_units(self.plans, detected, config.planner, config.rules, layer)[0]]


@torch.inference_mode()
def detect(
    network: Network, radiograph: Radiograph, check: bool = True, boxes: Mapping[str, Box] | None = None
) -> Detected:
    """Encode the image once, check that it is a frontal chest, and find its regions. Raises InputRejected.

    `boxes`, in the source's pixels, take the place of the detector's for their regions.
    """
    config = network.config
    square, frame = to_square(radiograph.pixels, radiograph.pixel_aspect, config.preprocess)
    squares = torch.from_numpy(square)[None].to(network.device)
    features = network.encoder(squares)
    verdict: Verdict = network.input_check(features)[0] if check else "frontal"
    if verdict in _REFUSALS:
        raise InputRejected(*_REFUSALS[verdict], failed=radiograph.tagged_frontal_chest)

    detections = network.detector(squares, features)
    if boxes:
        given = frame.to_model([boxes.get(region, (math.nan,) * 4) for region in REGIONS])
        detections = network.detector.move(squares, features, detections, torch.from_numpy(given).to(squares))
    evidence = gather(features, detections, frame.size, config.evidence)
    regions, scores = _regions(detections, frame), _score(network, features, detections)
    return Detected(
        radiograph=radiograph,
        regions=regions,
        evidence=evidence,
        detector_features=network.detector.roi_heads.dim_reduction(evidence.pooled),
        scores=scores,
        assessment=scores.assess() if scores else None,
        warnings=tuple(_warnings(radiograph, verdict, regions)),
    )


@torch.inference_mode()
def plan(network: Network, detected: Detected) -> Planned:
    """Choose the report's units."""
    plans = network.planner(detected.evidence, detected.detector_features, network.planner_tokens([detected.calls]))
    units = select_units(plans, detected.evidence.detected, network.config.planner, network.config.rules)[0]
    units = units if network.config.generator.set_binding else unbind(units)
    existence = tuple(network.calibration.existence[unit.query](unit.logit) for unit in units)
    return Planned(detected, tuple(units), existence, plans, network)


@torch.inference_mode()
def generate(network: Network, planned: Planned, info: ModelInfo, warnings: Sequence[Notice] = ()) -> Report:
    """Write each unit and assemble the report, which names the model by `info` and carries its `warnings`."""
    detected = planned.detected
    texts = network.writer.write(*_inputs(detected, [Prompt(0, unit.regions, unit.state) for unit in planned.units]))
    units = [
        Unit(id=number, regions=ordered(unit.regions), existence=round(existence, 4), text=text)
        for number, (unit, existence, text) in enumerate(zip(planned.units, planned.existence, texts, strict=True), 1)
    ]
    assembly = assemble_units(network, units, detected.assessment)
    return Report(
        image=detected.radiograph.info,
        model=info,
        regions=detected.regions,
        units=tuple(_with_findings(unit, detected.scores) for unit in assembly.units),
        sentences=assembly.sentences,
        text=" ".join(sentence.text for sentence in assembly.sentences),
        review_regions=ordered(detected.assessment.review_regions) if detected.assessment else (),
        not_assessed=_not_assessed(network),
        withheld=assembly.withheld,
        warnings=(*detected.warnings, *assembly.warnings, *warnings),
    )


def describe(network: Network, detected: Detected, regions: RegionSet) -> tuple[Sentence, ...]:
    """One set's sentences, under the safety rules of a report. Raises RadCarveError if no member is detected."""
    found = prune(frozenset(regions & detected.regions.keys()), network.config.rules)
    if not found:
        raise RadCarveError(f"not detected in this image: {', '.join(ordered(regions))}")
    assessment = detected.assessment
    if assessment:
        review = assessment.review_regions
        assessment = replace(
            assessment,
            calls=tuple(call for call in assessment.calls if overlap(call.regions, found)),
            review_regions=review if overlap(review, found) else frozenset(),
        )
    unit = Unit(id=1, regions=ordered(found), existence=1.0, text=write_sets(network, detected, [found])[0])
    return assemble_units(network, [unit], assessment).sentences


def assemble_units(network: Network, units: Sequence[Unit], assessment: Assessment | None) -> Assembly:
    config = network.config.assembly
    return assemble(units, network.vocabulary, config, assessment, _bert_score() if config.merge == "paper" else None)


@torch.inference_mode()
def write_sets(network: Network, detected: Detected, sets: Sequence[RegionSet]) -> list[str]:
    """The generator's text for sets that the planner did not choose; empty for a set with no detected member."""
    prompts = _prompts(detected, sets)
    texts = network.writer.write(*_inputs(detected, list(prompts.values())))
    written = dict(zip(prompts, texts, strict=True))
    return [written.get(index, "") for index in range(len(sets))]


@torch.inference_mode()
def log_likelihoods(network: Network, detected: Detected, pairs: Sequence[tuple[RegionSet, str]]) -> list[float]:
    """The mean over tokens, of each text given its set; NaN for a set with no detected member."""
    prompts, means = _prompts(detected, [regions for regions, _ in pairs]), {}
    if prompts:
        texts = [pairs[index][1] for index in prompts]
        totals, counts = network.writer.log_likelihoods(*_inputs(detected, list(prompts.values())), texts)
        means = dict(zip(prompts, (totals / counts).tolist(), strict=True))
    return [means.get(index, math.nan) for index in range(len(pairs))]


def _prompts(detected: Detected, sets: Sequence[RegionSet]) -> dict[int, Prompt]:
    found = (frozenset(regions & detected.regions.keys()) for regions in sets)
    return {index: Prompt(0, regions) for index, regions in enumerate(found) if regions}


def _inputs(detected: Detected, prompts: list[Prompt]) -> tuple[Evidence, Tensor, list[Prompt], list[Brief]]:
    briefs = [brief_for(prompt.regions, detected.calls) for prompt in prompts]
    return detected.evidence, detected.detector_features, prompts, briefs


@cache
def _bert_score() -> BertScore:
    return BertScore("distilbert/distilbert-base-uncased")


def _regions(detections: Detections, frame: Frame) -> dict[str, DetectedRegion]:
    boxes = frame.to_source(detections.boxes[0].cpu().numpy()).round(1).tolist()
    found = zip(REGIONS, boxes, detections.scores[0].tolist(), detections.detected[0].tolist(), strict=True)
    return {region: DetectedRegion(box=box, score=round(score, 4)) for region, box, score, seen in found if seen}


def _score(network: Network, features: Features, detections: Detections) -> Scores | None:
    head = network.finding_head
    if head is None:
        return None
    inputs = HeadInput(head.whiten(features.layers), detections.boxes / network.config.preprocess.size)
    logits, novelty = head(inputs).mean(dim=0)[0].cpu().numpy(), head.novelty(inputs)[0].cpu().numpy()
    return Scores(logits, novelty, to_set(detections.detected[0]), network.calibration)


def _warnings(radiograph: Radiograph, verdict: Verdict, regions: Collection[str]) -> Iterator[Notice]:
    yield from radiograph.warnings
    if verdict == "mirrored":
        yield MIRRORED
    if unseen := [region for region in _ESSENTIAL if region not in regions]:
        yield Notice(code="not-detected", message=f"Not found in the image, and so not assessed: {', '.join(unseen)}.")


def _with_findings(unit: Unit, scores: Scores | None) -> Unit:
    found = scores.probabilities_in(frozenset(unit.regions)) if scores else {}
    return unit.model_copy(update={"findings": {name: round(value, 4) for name, value in found.items()}})


def _not_assessed(network: Network) -> tuple[str, ...]:
    if network.finding_head is None:
        return ()
    vocabulary = network.vocabulary
    families = {vocabulary.family_of(name) for name, finding in vocabulary.findings.items() if not finding.fallback}
    return tuple(name for name in vocabulary.findings if name in families - set(network.calibration.assessed))
