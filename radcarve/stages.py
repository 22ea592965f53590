"""Detect, plan and generate: the stages between loading and writing, which every entry point calls."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import torch
from torch import Tensor

from radcarve.anatomy.pruning import prune
from radcarve.anatomy.regions import REGIONS, Box, RegionSet, ordered
from radcarve.bundle.network import Network
from radcarve.bundle.seen_images import SEEN_BEFORE
from radcarve.errors import InputRejected, RadCarveError
from radcarve.findings.input_check import Verdict
from radcarve.findings.placing import UNKNOWN_FINDING, Placed, place
from radcarve.findings.scores import Scores
from radcarve.findings.tokens import UnitCalls, calls_for_unit
from radcarve.imaging.coverage import cut_off_warning, outside_regions
from radcarve.imaging.exam import Exam
from radcarve.imaging.preprocess import Frame, to_square
from radcarve.imaging.radiograph import Notice, Radiograph
from radcarve.imaging.visibility import Visibility, misplaced_regions
from radcarve.language.reading import overlap
from radcarve.models.condition import Prompt
from radcarve.models.detector import Detections
from radcarve.models.encoder import Features
from radcarve.models.evidence import Evidence, gather
from radcarve.models.hidden import place_hidden
from radcarve.models.planner import Plans
from radcarve.models.units import PlannedUnit, select_units, to_members, unbind
from radcarve.report.outside import OutsideFindings
from radcarve.report.record import DetectedRegion, ModelInfo, ReportRecord, Sentence, Unit
from radcarve.report.site import Site
from radcarve.report.stated import NOTHING_STATED, conclude
from radcarve.safety.assembly import Assembly, assemble
from radcarve.safety.assessment import Assessment, Call
from radcarve.safety.similarity import BertScore

_REFUSALS: dict[Verdict, tuple[str, str]] = {
    "lateral": ("lateral-view", "The pixels show a lateral view; only frontal chest radiographs are reported."),
    "negative": ("negative", "The image is a negative: bone is dark. Check its PhotometricInterpretation."),
    "rotated": ("rotated", "The chest is not upright. Rotate the image and send it again."),
    "other": ("not-a-chest", "The pixels do not look like a frontal chest radiograph."),
}
_BERT_SCORE = BertScore()
_ESSENTIAL = ("right lung", "left lung", "right costophrenic angle", "left costophrenic angle", "cardiac silhouette")
MIRRORED = Notice(
    code="orientation",
    message="The image looks mirrored, or the patient has dextrocardia. It was not flipped: "
    "check the side marker before trusting left and right.",
)
_UNFAMILIAR = Notice(
    code="unfamiliar",
    message="The lungs look unlike those that the model learned from, through an artefact or through disease. "
    "Nothing is ruled out, and a stated finding may be false.",
)


@dataclass(frozen=True, eq=False)
class Detected:
    """An image with its regions, their features, and what the text will be held to."""

    radiograph: Radiograph
    frame: Frame
    regions: dict[str, DetectedRegion]
    evidence: Evidence
    detector_features: Tensor
    scores: Scores | Placed | None
    """Its findings, from the finding head or from another model. With None the generator decides on them."""
    assessment: Assessment
    calls: tuple[Call, ...]
    """The assessment's calls, as far as the planner and the generator have tokens for them."""
    warnings: tuple[Notice, ...]
    given: Mapping[str, Box] = field(default_factory=dict)
    """The boxes that took the place of the detector's."""
    without: RegionSet = frozenset()
    """The regions that were made to count as not detected."""
    site: Site = field(default_factory=Site)
    findings: OutsideFindings | None = None
    """Those that took the place of the finding head's."""


@dataclass(frozen=True, eq=False)
class Planned:
    """An image with the units that the planner chose for it."""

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
def encode(network: Network, radiograph: Radiograph, check: bool = True) -> tuple[Tensor, Frame, Features, Verdict]:
    """The image as a batch of one square, with its features. Raises InputRejected unless it is a frontal chest."""
    square, frame = to_square(radiograph.pixels, radiograph.pixel_aspect, network.config.preprocess)
    squares = torch.from_numpy(square)[None].to(network.device)
    features = network.encoder(squares)
    verdict: Verdict = (
        network.input_check(features, lambda: network.encoder(squares.flip(-1)))[0] if check else "frontal"
    )
    if verdict in _REFUSALS:
        raise InputRejected(*_REFUSALS[verdict], failed=radiograph.tagged_frontal_chest)
    return squares, frame, features, verdict


@torch.inference_mode()
def detect(
    network: Network,
    radiograph: Radiograph,
    check: bool = True,
    boxes: Mapping[str, Box] | None = None,
    without: RegionSet = frozenset(),
    site: Site | None = None,
    findings: OutsideFindings | None = None,
) -> Detected:
    """Encode the image once, check that it is a frontal chest, and find its regions. Raises InputRejected.

    `boxes`, in the source's pixels, take the place of the detector's for their regions. The regions in `without` count
    as not detected. `site` may change the thresholds, and name findings that are never stated. With
    another model's `findings` the finding head is not run, so it neither states, denies nor marks anything.
    """
    config = network.config
    squares, frame, features, verdict = encode(network, radiograph, check)
    site, detections = site or Site(), network.detector(squares, features)
    if boxes:
        given = frame.to_model([boxes.get(region, (math.nan,) * 4) for region in REGIONS])
        detections = network.detector.move(squares, features, detections, torch.from_numpy(given).to(squares))
    in_square = detections.by_name()
    outside = outside_regions(squares[0].cpu().numpy(), frame, in_square)
    detections = _without(detections, misplaced_regions(in_square).difference(boxes or ()))
    found = {name: region.box for name, region in _regions(detections, frame).items()}
    scores: Scores | Placed | None
    if findings:
        scores = place(findings, radiograph.info, found, site, network.vocabulary)
        notices = scores.warnings
    else:
        scores = _score(network, radiograph, features, detections, outside, site)
        notices = (SEEN_BEFORE,) * (radiograph.info.id in network.seen_images)
        notices += (_UNFAMILIAR,) * bool(scores and scores.is_unfamiliar)
    visibility = Visibility.of(radiograph.pixels, found, outside)
    if config.evidence.place_hidden:
        detections = place_hidden(network.detector, squares, features, detections)
    # The detector puts a region that is cut off on whatever is left, so no unit may be written from it.
    unusable = to_members([outside | without]).to(network.device)
    detections = replace(detections, detected=detections.detected & ~unusable)
    evidence, regions = gather(features, detections, frame.size, config.evidence), _regions(detections, frame)
    visibility = replace(visibility, missing=visibility.missing | without - outside)
    may_deny = network.calibration.may_deny if config.assembly.check_denials else None
    assessment = scores.assess() if scores else Assessment(ruled_out=None if may_deny is None else frozenset(may_deny))
    assessment = assessment.given(visibility, network.vocabulary, site.never_state)
    return Detected(
        radiograph=radiograph,
        frame=frame,
        regions=regions,
        evidence=evidence,
        detector_features=network.detector.roi_heads.dim_reduction(evidence.pooled),
        scores=scores,
        assessment=assessment,
        calls=_with_tokens(network, assessment.calls),
        warnings=(*_warnings(radiograph, verdict, visibility), *notices),
        given=boxes or {},
        without=without,
        site=site,
        findings=findings,
    )


@torch.inference_mode()
def plan(network: Network, detected: Detected) -> Planned:
    """Choose the report's units."""
    plans = network.planner(detected.evidence, detected.detector_features, network.planner_tokens([detected.calls]))
    units = select_units(plans, detected.evidence.detected, network.config.planner, network.config.rules)[0]
    if not network.config.generator.set_binding:
        units = unbind(units, network.config.generator.merge_overlaps)
    existence = tuple(network.calibration.existence[unit.query](unit.logit) for unit in units)
    return Planned(detected, tuple(units), existence, plans, network)


@torch.inference_mode()
def generate(
    network: Network,
    planned: Planned,
    info: ModelInfo,
    warnings: Sequence[Notice] = (),
    sets: Sequence[RegionSet] | None = None,
) -> ReportRecord:
    """Write each unit and assemble the report, which names the model by `info` and carries its `warnings`.

    `sets` take the place of the planner's.
    """
    detected = planned.detected
    chosen = [
        (Prompt(0, unit.regions, unit.state), existence)
        for unit, existence in zip(planned.units, planned.existence, strict=True)
    ]
    if sets is not None:
        chosen = list(_with_sets(network, detected, chosen, sets))
        if unseen := ordered(frozenset().union(*sets) - detected.regions.keys()):
            message = f"Asked for, but not found in the image, and so not described: {', '.join(unseen)}."
            warnings = (Notice(code="not-detected", message=message), *warnings)
    texts = network.writer.write(*_inputs(detected, [prompt for prompt, _ in chosen]))
    units = [
        Unit(id=number, regions=ordered(prompt.regions), existence=round(existence, 4), text=text)
        for number, ((prompt, existence), text) in enumerate(zip(chosen, texts, strict=True), 1)
    ]
    scores, assembly = detected.scores, _assemble(network, units, detected.assessment)
    scored = scores.findings(detected.assessment.calls, detected.frame) if scores else ()
    concluded = conclude(assembly.sentences, scored, network.vocabulary, assembly.meant)
    unknown = next((each.message for each in detected.warnings if each.code == UNKNOWN_FINDING), None)
    if unknown and concluded.impression == NOTHING_STATED:
        concluded = concluded._replace(impression=unknown)
    stated = (finding.name for finding in concluded.findings if finding.is_stated)
    return ReportRecord(
        **concluded._asdict(),
        image=detected.radiograph.info,
        model=info.model_copy(update={"findings_from": detected.findings and detected.findings.model}),
        regions=detected.regions,
        units=tuple(_with_findings(unit, scores) for unit in assembly.units),
        text=" ".join(sentence.text for sentence in assembly.sentences),
        review_regions=ordered(assembly.review_regions),
        hidden_regions=ordered(detected.assessment.visibility.hidden),
        withheld=assembly.withheld,
        warnings=(*detected.warnings, *assembly.warnings, *warnings),
        exam=Exam.of(detected.radiograph.header),
        detectable=scores.detectable if scores else (),
        unfamiliarity=round(scores.unfamiliarity, 3) if scores and scores.unfamiliarity else None,
        priority=tuple(name for name in stated if network.vocabulary.is_among(name, detected.site.priority)),
        site=detected.site,
    )


def describe(network: Network, detected: Detected, regions: RegionSet) -> tuple[Sentence, ...]:
    """One set's sentences, under the safety rules of a report. Raises RadCarveError if no member is detected."""
    found = prune(frozenset(regions & detected.regions.keys()), network.config.rules)
    if not found:
        raise RadCarveError(f"not detected in this image: {', '.join(ordered(regions))}")
    unit = Unit(id=1, regions=ordered(found), existence=1.0, text=write_sets(network, detected, [found])[0])
    sentences = _assemble(network, [unit], detected.assessment).sentences
    return tuple(each for each in sentences if not each.rule or overlap(frozenset(each.regions), found))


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


def _with_sets(
    network: Network, detected: Detected, planned: Sequence[tuple[Prompt, float]], sets: Sequence[RegionSet]
) -> Iterator[tuple[Prompt, float]]:
    """A prompt and an existence for each set. One that the planner chose too is written just as it planned."""
    unused = list(planned)
    for regions in sets:
        found = prune(frozenset(regions & detected.regions.keys()), network.config.rules)
        if same := next((unit for unit in unused if unit[0].regions == found), None):
            unused.remove(same)
        if found:
            yield same or (Prompt(0, found), 1.0)


def _prompts(detected: Detected, sets: Sequence[RegionSet]) -> dict[int, Prompt]:
    found = (frozenset(regions & detected.regions.keys()) for regions in sets)
    return {index: Prompt(0, regions) for index, regions in enumerate(found) if regions}


def _inputs(detected: Detected, prompts: list[Prompt]) -> tuple[Evidence, Tensor, list[Prompt], list[UnitCalls]]:
    calls_by_unit = [calls_for_unit(prompt.regions, detected.calls) for prompt in prompts]
    return detected.evidence, detected.detector_features, prompts, calls_by_unit


def _assemble(network: Network, units: Sequence[Unit], assessment: Assessment) -> Assembly:
    return assemble(units, network.vocabulary, network.config.assembly, assessment, _BERT_SCORE)


def _without(detections: Detections, regions: RegionSet) -> Detections:
    """As if the detector had not found these regions."""
    kept = ~to_members([regions]).to(detections.detected.device)
    boxes, pooled = (each * kept[..., None] for each in (detections.boxes, detections.pooled))
    return Detections(boxes, detections.scores * kept, detections.detected & kept, pooled)


def _regions(detections: Detections, frame: Frame) -> dict[str, DetectedRegion]:
    boxes = frame.to_source(detections.boxes[0].cpu().numpy()).round(1).tolist()
    found = zip(REGIONS, boxes, detections.scores[0].tolist(), detections.detected[0].tolist(), strict=True)
    return {region: DetectedRegion(box=box, score=round(score, 4)) for region, box, score, seen in found if seen}


def _score(
    network: Network, radiograph: Radiograph, features: Features, detections: Detections, outside: RegionSet, site: Site
) -> Scores | None:
    scores = network.score(radiograph, features, detections.boxes, network.calibration.for_site(site))
    return scores and replace(scores, outside=outside)


def _with_tokens(network: Network, calls: Sequence[Call]) -> tuple[Call, ...]:
    """One call for each token. A finding that has none of its own may have its family's."""
    known, told = network.planner_tokens.findings, dict[str, Call]()
    for call in calls:
        if (name := call.finding if call.finding in known else network.vocabulary.family_of(call.finding)) in known:
            told.setdefault(name, replace(call, finding=name))
    return tuple(told.values())


def _warnings(radiograph: Radiograph, verdict: Verdict, visibility: Visibility) -> Iterator[Notice]:
    yield from radiograph.warnings
    if verdict == "mirrored":
        yield MIRRORED
    if visibility.outside:
        yield cut_off_warning(visibility.outside)
    if unseen := [region for region in _ESSENTIAL if region in visibility.missing]:
        yield Notice(code="not-detected", message=f"Not located, so nothing is ruled out there: {', '.join(unseen)}.")


def _with_findings(unit: Unit, scores: Scores | Placed | None) -> Unit:
    found = scores.probabilities_in(frozenset(unit.regions)) if scores else {}
    return unit.model_copy(update={"findings": {name: round(value, 4) for name, value in found.items()}})
