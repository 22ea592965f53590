"""The content trees of the SR documents that a model writes."""

from collections.abc import Callable, Sequence
from typing import cast

from highdicom import sr
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from radcarve.anatomy.codes import PRIVATE_SCHEME
from radcarve.errors import InputRejected
from radcarve.export.codes import CARDIOTHORACIC_RATIO, RATIO_UNIT, REPORT, code_finding
from radcarve.export.dicom.items import (
    CONTAINS,
    EVALUATIONS,
    MODEL,
    NOTICE,
    clean,
    container,
    group,
    language,
    polyline,
    procedure,
    root,
    text,
)
from radcarve.export.dicom.source import Source, device_uid
from radcarve.export.outline import LESIONS, NO_SENTENCES, NOT_ANALYSED, Outline, name_model
from radcarve.export.ratio import Ratio
from radcarve.imaging.tags import MAKER
from radcarve.report.record import DISCLAIMER, ModelInfo
from radcarve.report.stated import Finding
from radcarve.version import __version__

_LESIONS = Code("LESIONS", PRIVATE_SCHEME, LESIONS)
_REVIEW = Code("REVIEW", PRIVATE_SCHEME, "Regions to review")
_WARNING = Code("WARNING", PRIVATE_SCHEME, "Warning")
_NOT_ASSESSED = Code("NOTASSESSED", PRIVATE_SCHEME, "Not assessed")
_NOT_ANALYSED = Code("NOTANALYSED", PRIVATE_SCHEME, "Not analysed")
_REASON = Code("REASON", PRIVATE_SCHEME, "Reason")
_IMAGE_READ = Code("IMAGEREAD", PRIVATE_SCHEME, "Image")
_MEASUREMENT = Code("MEASUREMENT", PRIVATE_SCHEME, "Measurement")
_WRAPPED_FINDING = Code("404684003", "SCT", "Finding")
"""OHIF sets an item with DICOM's own code for a finding on one line, and clips it."""


def regions(
    outline: Outline, model: ModelInfo, source: Source, tracking_uid: Callable[[str], str]
) -> sr.ContainerContentItem:
    """TID 1500. OHIF draws one box a group, and shows a black viewport for a group without one."""
    groups = [
        group(
            f"{lesion.label}. lesion {number}",
            site,
            box,
            outline.lesion_line(lesion),
            source,
            tracking_uid,
            code_finding(lesion.finding, outline.sides_in_doubt).finding,
        )
        for lesion in outline.lesions
        for number, (box, site) in enumerate(zip(lesion.boxes, lesion.sites, strict=True), 1)
    ]
    groups += [
        group(passage.numbered(region), region, box, outline.line(passage), source, tracking_uid)
        for passage in outline.marked
        for region, box in passage.boxes.items()
    ]
    if outline.ratio:
        groups.append(_ratio_group(outline.ratio, source, tracking_uid))
    findings = [
        text(codes.DCM.Finding, passage.numbered(sentence))
        for passage in outline.passages
        for sentence in passage.sentences
    ] or [text(NOTICE, NO_SENTENCES)]
    findings += [_coded(finding, outline, CONTAINS) for finding in outline.stated]
    items = [*_context(model), procedure()]
    if groups:
        items.append(container(codes.DCM.ImagingMeasurements, [*_algorithm(model), *groups]))
    evaluations = [*_opening(outline), *findings, *_lesions(outline), *_closing(outline)]
    items.append(container(EVALUATIONS, evaluations))
    return root(codes.DCM.ImagingMeasurementReport, items, template="1500")


def narrative(outline: Outline, model: ModelInfo) -> sr.ContainerContentItem:
    """Codes and numbers hang under their words. OHIF would show a code without its side and certainty."""
    findings = [
        text(_WRAPPED_FINDING, outline.line(passage) + (f" [{passage.place}]" if passage.regions else ""))
        for passage in outline.passages
    ] or [text(NOTICE, NO_SENTENCES)]
    inferred = sr.RelationshipTypeValues.INFERRED_FROM
    if outline.ratio:
        number = sr.NumContentItem(CARDIOTHORACIC_RATIO, outline.ratio.value, RATIO_UNIT, relationship_type=inferred)
        findings.append(_with(text(_MEASUREMENT, outline.ratio.text), [number]))
    impression = [text(codes.DCM.Impression, line) for line in outline.impression]
    for item, finding in zip(impression, outline.stated, strict=False):
        _with(item, [_coded(finding, outline, inferred)])
    items = [
        *_context(model),
        *_opening(outline),
        container(codes.DCM.Findings, [*findings, *_lesions(outline)]),
        container(codes.DCM.Impressions, impression),
        *_closing(outline),
        *_algorithm(model),
    ]
    return root(REPORT, items)


def not_analysed(rejection: InputRejected, model: ModelInfo, source: Source) -> sr.ContainerContentItem:
    items = [
        *_context(model),
        text(_NOT_ANALYSED, NOT_ANALYSED),
        text(_REASON, str(rejection)),
        sr.ImageContentItem(
            codes.DCM.SourceImage, source.sop_class_uid, source.sop_instance_uid, relationship_type=CONTAINS
        ),
        text(NOTICE, DISCLAIMER),
        text(MODEL, name_model(model)),
        *_algorithm(model),
    ]
    return root(REPORT, items)


def _opening(outline: Outline) -> list[sr.ContentItem]:
    """What must be read before the findings."""
    warnings = (text(_WARNING, warning) for warning in outline.warnings)
    return [text(NOTICE, DISCLAIMER), *warnings, text(_IMAGE_READ, outline.subject.image)]


def _coded(finding: Finding, outline: Outline, relationship: sr.RelationshipTypeValues) -> sr.ContentItem:
    coded, modifies = code_finding(finding, outline.sides_in_doubt), sr.RelationshipTypeValues.HAS_CONCEPT_MOD
    modifiers = [sr.CodeContentItem(name, value, modifies) for name, value in coded.modifiers]
    return _with(sr.CodeContentItem(codes.DCM.Finding, coded.finding, relationship), modifiers)


def _ratio_group(ratio: Ratio, source: Source, tracking_uid: Callable[[str], str]) -> sr.ContentItem:
    """TID 1501, in which a number may have coordinates of its own. Without them OHIF loads no box at all."""
    name, heart = CARDIOTHORACIC_RATIO.meaning, sr.CoordinatesForMeasurement(*polyline(ratio.heart, source))
    [item] = sr.MeasurementsAndQualitativeEvaluations(
        sr.TrackingIdentifier(uid=tracking_uid(name), identifier=name),
        measurements=[sr.Measurement(CARDIOTHORACIC_RATIO, ratio.value, RATIO_UNIT, referenced_coordinates=[heart])],
    )
    return _with(cast(sr.ContentItem, item), [*item.ContentSequence, text(codes.DCM.Comment, ratio.text)])


def _with(item: sr.ContentItem, children: Sequence[sr.ContentItem]) -> sr.ContentItem:
    item.ContentSequence = sr.ContentSequence(children)
    return item


def _lesions(outline: Outline) -> list[sr.ContentItem]:
    return [text(_LESIONS, f"{outline.lesion_line(lesion)} [{lesion.extent}]") for lesion in outline.lesions]


def _closing(outline: Outline) -> list[sr.ContentItem]:
    items = [text(_REVIEW, outline.review.text)] if outline.review else []
    if outline.not_assessed:
        items.append(text(_NOT_ASSESSED, outline.not_assessed.text))
    return [*items, text(MODEL, outline.model)]


def _context(model: ModelInfo) -> list[sr.ContentItem]:
    """The language and the device observer (TID 1002)."""
    device = sr.DeviceObserverIdentifyingAttributes(
        uid=device_uid(model), name=MAKER, manufacturer_name=MAKER, model_name=clean(model.name)
    )
    return [*language(), *sr.ObserverContext(codes.DCM.Device, device)]


def _algorithm(model: ModelInfo) -> sr.AlgorithmIdentification:
    """TID 4019."""
    parameters = [f"SHA-256 {model.sha256}", f"{MAKER} {__version__}"]
    return sr.AlgorithmIdentification(clean(model.name), clean(model.version), parameters)
