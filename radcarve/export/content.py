"""The content trees of the SR documents."""

import re
from collections.abc import Callable, Iterable
from typing import cast

import numpy as np
from highdicom import sr
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from radcarve.anatomy.codes import PRIVATE_SCHEME, site_of
from radcarve.anatomy.regions import Box
from radcarve.errors import InputRejected
from radcarve.export.outline import LESIONS, NO_SENTENCES, Outline, name_model
from radcarve.export.source import STAND_IN_CLASS, Source, derive_uid
from radcarve.imaging.tags import MAKER
from radcarve.reporting.label import Label
from radcarve.reporting.report import DISCLAIMER, ModelInfo
from radcarve.version import __version__

_CONTAINS = sr.RelationshipTypeValues.CONTAINS
_REPORT = Code("18748-4", "LN", "Diagnostic Imaging Report")
_IMAGING_PROCEDURE = Code("363679005", "SCT", "Imaging procedure")
_EVALUATIONS = Code("C0034375", "UMLS", "Qualitative Evaluations")
_NOTICE = Code("NOTICE", PRIVATE_SCHEME, "Notice")
_LESIONS = Code("LESIONS", PRIVATE_SCHEME, LESIONS)
_REVIEW = Code("REVIEW", PRIVATE_SCHEME, "Regions to review")
_WARNING = Code("WARNING", PRIVATE_SCHEME, "Warning")
_NOT_ASSESSED = Code("NOTASSESSED", PRIVATE_SCHEME, "Not assessed")
_NOT_ANALYSED = Code("NOTANALYSED", PRIVATE_SCHEME, "Not analysed")
_REASON = Code("REASON", PRIVATE_SCHEME, "Reason")
_MODEL = Code("MODEL", PRIVATE_SCHEME, "Model")


def device_uid(model: ModelInfo) -> str:
    """Changes when the model is retrained."""
    return derive_uid("device", model.sha256)


def regions(
    outline: Outline, model: ModelInfo, source: Source, tracking_uid: Callable[[str], str]
) -> sr.ContainerContentItem:
    """TID 1500. OHIF draws one box a group, and shows a black viewport for a group without one."""
    groups = [
        _group(f"{lesion.label}. lesion {number}", site, box, outline.lesion_line(lesion), source, tracking_uid)
        for lesion in outline.lesions
        for number, (box, site) in enumerate(zip(lesion.boxes, lesion.sites, strict=True), 1)
    ]
    groups += [
        _group(passage.numbered(region), region, box, outline.line(passage), source, tracking_uid)
        for passage in outline.marked
        for region, box in passage.boxes.items()
    ]
    findings = [
        _text(codes.DCM.Finding, passage.numbered(sentence))
        for passage in outline.passages
        for sentence in passage.sentences
    ] or [_text(_NOTICE, NO_SENTENCES)]
    items = [
        *_context(model),
        sr.CodeContentItem(codes.DCM.ProcedureReported, _IMAGING_PROCEDURE, sr.RelationshipTypeValues.HAS_CONCEPT_MOD),
    ]
    if groups:
        items.append(_container(codes.DCM.ImagingMeasurements, [*_algorithm(model), *groups]))
    evaluations = [*_opening(outline), *findings, *_closing(outline)]
    items.append(_container(_EVALUATIONS, evaluations))
    return _root(codes.DCM.ImagingMeasurementReport, items, template="1500")


def narrative(outline: Outline, model: ModelInfo) -> sr.ContainerContentItem:
    findings = [
        _text(codes.DCM.Finding, outline.line(passage) + (f" [{passage.place}]" if passage.regions else ""))
        for passage in outline.passages
    ] or [_text(_NOTICE, NO_SENTENCES)]
    items = [
        *_context(model),
        *_opening(outline),
        _container(codes.DCM.Findings, findings),
        *_closing(outline),
        *_algorithm(model),
    ]
    return _root(_REPORT, items)


def corrected(label: Label, source: Source, tracking_uid: Callable[[str], str]) -> sr.ContainerContentItem:
    """TID 1500 again, with the annotator as its observer."""
    units = list(enumerate(label.units, 1))
    groups = [
        _group(f"{number}. {region}", region, label.boxes[region], f"{number}. {unit.text}", source, tracking_uid)
        for number, unit in units
        for region in unit.regions
        if region in label.boxes
    ]
    person = sr.PersonObserverIdentifyingAttributes(name=_person_name(label.annotator))
    items = [
        *_language(),
        *sr.ObserverContext(codes.DCM.Person, person),
        sr.CodeContentItem(codes.DCM.ProcedureReported, _IMAGING_PROCEDURE, sr.RelationshipTypeValues.HAS_CONCEPT_MOD),
    ]
    if groups:
        items.append(_container(codes.DCM.ImagingMeasurements, groups))
    reviewed = ", ".join(part for part, done in label.reviewed if done) or "nothing"
    evaluations = [
        _text(_NOTICE, "A training label, for research use only. It is unverified and preliminary, and is no report."),
        _text(_NOTICE, f"Revision {label.revision}, by {label.annotator}, who reviewed: {reviewed}."),
        *(_text(codes.DCM.Finding, f"{number}. {unit.text}") for number, unit in units if unit.text),
        _text(_MODEL, name_model(label.model)),
    ]
    return _root(codes.DCM.ImagingMeasurementReport, [*items, _container(_EVALUATIONS, evaluations)], template="1500")


def not_analysed(rejection: InputRejected, model: ModelInfo, source: Source) -> sr.ContainerContentItem:
    items = [
        *_context(model),
        _text(_NOT_ANALYSED, "RadCarve did not analyse this image. That does not mean that it is normal."),
        _text(_REASON, str(rejection)),
        sr.ImageContentItem(
            codes.DCM.SourceImage, source.sop_class_uid, source.sop_instance_uid, relationship_type=_CONTAINS
        ),
        _text(_NOTICE, DISCLAIMER),
        _text(_MODEL, name_model(model)),
        *_algorithm(model),
    ]
    return _root(_REPORT, items)


def _group(
    name: str, region: str | None, box: Box, comment: str, source: Source, tracking_uid: Callable[[str], str]
) -> sr.ContentItem:
    x0, y0, x1, y1 = box
    group = sr.PlanarROIMeasurementsAndQualitativeEvaluations(
        tracking_identifier=sr.TrackingIdentifier(uid=tracking_uid(name), identifier=name),
        referenced_region=sr.ImageRegion(
            graphic_type=sr.GraphicTypeValues.POLYLINE,
            graphic_data=np.array([[x0, y0], [x1, y0], [x1, y1], [x0, y1], [x0, y0]], dtype=np.float32),
            source_image=sr.SourceImageForRegion(STAND_IN_CLASS, source.sop_instance_uid),
        ),
        finding_sites=[sr.FindingSite(*site_of(region))] if region else None,
    )[0]
    group.ContentSequence.append(_text(codes.DCM.Comment, comment))
    return cast(sr.ContentItem, group)


def _opening(outline: Outline) -> list[sr.ContentItem]:
    """What must be read before the findings."""
    return [_text(_NOTICE, DISCLAIMER), *(_text(_WARNING, warning) for warning in outline.warnings)]


def _closing(outline: Outline) -> list[sr.ContentItem]:
    items = [_text(_LESIONS, f"{outline.lesion_line(lesion)} [{lesion.extent}]") for lesion in outline.lesions]
    if outline.review:
        items.append(_text(_REVIEW, outline.review.text))
    if outline.not_assessed:
        items.append(_text(_NOT_ASSESSED, outline.not_assessed.text))
    return [*items, _text(_MODEL, outline.model)]


def _context(model: ModelInfo) -> list[sr.ContentItem]:
    """The language and the device observer (TID 1002)."""
    device = sr.DeviceObserverIdentifyingAttributes(
        uid=device_uid(model), name=MAKER, manufacturer_name=MAKER, model_name=_clean(model.name)
    )
    return [*_language(), *sr.ObserverContext(codes.DCM.Device, device)]


def _language() -> sr.LanguageOfContentItemAndDescendants:
    """TID 1204."""
    return sr.LanguageOfContentItemAndDescendants(sr.CodedConcept("en", "RFC5646", "English"))


def _person_name(annotator: str) -> str:
    """The whole name as the family name: which part is which is not known."""
    return re.sub(r"[\\^=]", " ", _clean(annotator)).encode()[:63].decode(errors="ignore") + "^"


def _algorithm(model: ModelInfo) -> sr.AlgorithmIdentification:
    """TID 4019."""
    parameters = [f"SHA-256 {model.sha256}", f"{MAKER} {__version__}"]
    return sr.AlgorithmIdentification(_clean(model.name), _clean(model.version), parameters)


def _root(title: Code, items: Iterable[sr.ContentItem], template: str | None = None) -> sr.ContainerContentItem:
    root = sr.ContainerContentItem(title, is_content_continuous=False, template_id=template)
    root.ContentSequence = sr.ContentSequence(list(items))
    return root


def _container(name: Code, items: Iterable[sr.ContentItem]) -> sr.ContainerContentItem:
    container = sr.ContainerContentItem(name, is_content_continuous=False, relationship_type=_CONTAINS)
    container.ContentSequence = sr.ContentSequence(list(items))
    return container


def _text(name: Code, value: str) -> sr.ContentItem:
    return sr.TextContentItem(name, _clean(value), _CONTAINS)


def _clean(value: str) -> str:
    """A TEXT item may be neither empty nor hold control characters, which a byte-level generator can write."""
    return "".join(char if char.isprintable() else " " for char in value).strip() or "-"
