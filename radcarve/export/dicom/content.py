"""The content trees of the SR documents: a draft's two, an annotator's label, and "not analysed"."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar, cast

import numpy as np
from highdicom import sr
from numpy.typing import NDArray
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from radcarve.anatomy.boxes import area, common_area
from radcarve.anatomy.codes import PRIVATE_SCHEME, site_of
from radcarve.anatomy.regions import Box
from radcarve.errors import InputRejected
from radcarve.export.codes import CARDIOTHORACIC_RATIO, RATIO_UNIT, REPORT, code_finding
from radcarve.export.dicom.source import STAND_IN_CLASS, Source, device_uid
from radcarve.export.outline import NO_DRAFT, Outline, capitalised, in_words, name_image, name_model
from radcarve.export.text import apply_template, printable
from radcarve.imaging.tags import MAKER
from radcarve.report.label import Label
from radcarve.report.record import DISCLAIMER, ModelInfo, ReportRecord
from radcarve.report.stated import Finding
from radcarve.version import __version__

_Item = TypeVar("_Item", bound=sr.ContentItem)
_CONTAINS = sr.RelationshipTypeValues.CONTAINS
_IMAGING_PROCEDURE = Code("363679005", "SCT", "Imaging procedure")
_EVALUATIONS = Code("C0034375", "UMLS", "Qualitative Evaluations")
_NOTICE = Code("NOTICE", PRIVATE_SCHEME, "Notice")
_MODEL = Code("MODEL", PRIVATE_SCHEME, "Model")
_PRIORITY = Code("PRIORITY", PRIVATE_SCHEME, "Priority")
_REVIEW = Code("REVIEW", PRIVATE_SCHEME, "Regions to review")
_WARNING = Code("WARNING", PRIVATE_SCHEME, "Warning")
_NOT_ASSESSED = Code("NOTASSESSED", PRIVATE_SCHEME, "Not assessed")
_NOT_ANALYSED = Code("NOTANALYSED", PRIVATE_SCHEME, "Not analysed")
_REASON = Code("REASON", PRIVATE_SCHEME, "Reason")
_IMAGE_READ = Code("IMAGEREAD", PRIVATE_SCHEME, "Image")
_WRAPPED_FINDING = Code("404684003", "SCT", "Finding")
"""OHIF sets an item with DICOM's own code for a finding on one line, and clips it."""
_SECTIONS = {
    "findings": (codes.DCM.Findings, _WRAPPED_FINDING),
    "impression": (codes.DCM.Impressions, codes.DCM.Impression),
}
"""The headings in a draft's text that become containers, each with its name and that of its lines."""
_LETTERS = "ABCDEFGHJKMNPQSTUVWXYZ"
"""Sentences have numbers and lesions have letters, but not those that pass for a side marker or a digit."""


def regions(
    report: ReportRecord, outline: Outline, source: Source, tracking_uid: Callable[[str], str]
) -> sr.ContainerContentItem:
    """TID 1500. OHIF draws one box a group, and shows a black viewport for a group without one."""
    every_box = report.site.boxes == "all"
    groups = list(_lesion_groups(report, outline, source, tracking_uid))
    groups += [
        _group(
            passage.numbered(region), region, box, outline.alone(passage.numbered(passage.text)), source, tracking_uid
        )
        for passage in outline.passages
        if every_box or passage.abnormal
        for region, box in passage.boxes.items()
    ]
    if outline.ratio and every_box:
        groups.append(_ratio_group(outline.ratio.value, outline.ratio.heart, source, tracking_uid))
    items = [*_context(report.model), _procedure()]
    if groups:
        items.append(_container(codes.DCM.ImagingMeasurements, [*_algorithm(report.model), *groups]))
    lists = ((_REVIEW, report.review_regions), (_NOT_ASSESSED, report.not_assessed))
    evaluations = [
        *_opening(outline, outline.warnings),
        _text(_IMAGE_READ, f"{name_image(report)}. {report.scope}"),
        *(_text(codes.DCM.Finding, each.numbered(words)) for each in outline.passages for words in each.sentences),
        *(_coded(finding, outline, _CONTAINS) for finding in outline.stated),
        *(_text(name, ", ".join(map(in_words, listed))) for name, listed in lists if listed),
        _text(_MODEL, name_model(report.model)),
    ]
    return _measurement_report(items, groups, evaluations)


def narrative(report: ReportRecord, outline: Outline) -> sr.ContainerContentItem:
    """The draft's text, an item for each line. A blank line ends a section."""
    warnings, lines = apply_template(report, outline)
    items = _opening(outline, warnings)
    section: sr.ContentItem | None = None
    name, anchor = codes.DCM.Comment, None
    for line in lines:
        if heading := _SECTIONS.get(line.strip(" :").lower()):
            section, name = _container(heading[0], []), heading[1]
            items.append(section)
        elif line:
            item = _text(name, line)
            (items if section is None else section.ContentSequence).append(item)
            anchor = item if anchor is None or anchor.name != codes.DCM.Impression else anchor
        elif section is not None and section.ContentSequence:
            section, name = None, codes.DCM.Comment
    # The codes and the number hang under a line, since OHIF would show a code without its side and certainty.
    inferred = sr.RelationshipTypeValues.INFERRED_FROM
    coded = [_coded(finding, outline, inferred) for finding in outline.stated]
    if outline.ratio:
        coded.append(
            sr.NumContentItem(CARDIOTHORACIC_RATIO, outline.ratio.value, RATIO_UNIT, relationship_type=inferred)
        )
    if coded and anchor is not None:
        _with(anchor, coded)
    items = [item for item in items if item.ValueType != "CONTAINER" or item.ContentSequence]
    # The provenance comes last, since a viewer shows the items in order.
    return _root(REPORT, [*items, *_context(report.model), *_algorithm(report.model)])


def not_analysed(rejection: InputRejected, model: ModelInfo, source: Source) -> sr.ContainerContentItem:
    items = [
        *_context(model),
        _text(_NOT_ANALYSED, NO_DRAFT),
        _text(_REASON, str(rejection)),
        sr.ImageContentItem(
            codes.DCM.SourceImage, source.sop_class_uid, source.sop_instance_uid, relationship_type=_CONTAINS
        ),
        _text(_NOTICE, DISCLAIMER),
        _text(_MODEL, name_model(model)),
        *_algorithm(model),
    ]
    return _root(REPORT, items)


def corrected(label: Label, source: Source, tracking_uid: Callable[[str], str]) -> sr.ContainerContentItem:
    """An annotator's label as TID 1500. A lesion that is still the model's proposal is left out."""
    units = list(enumerate(label.units, 1))
    groups = [
        _group(f"lesion {number}", None, lesion.box, lesion.finding, source, tracking_uid, _code(lesion.finding))
        for number, lesion in enumerate((each for each in label.lesions if each.accepted), 1)
    ]
    groups += [
        _group(f"{number}. {region}", region, label.boxes[region], f"{number}. {unit.text}", source, tracking_uid)
        for number, unit in units
        for region in unit.regions
        if region in label.boxes
    ]
    person = sr.PersonObserverIdentifyingAttributes(name=_person_name(label.annotator))
    items = [*_language(), *sr.ObserverContext(codes.DCM.Person, person), _procedure()]
    if groups:
        items.append(_container(codes.DCM.ImagingMeasurements, groups))
    reviewed = ", ".join(part for part, done in label.reviewed if done) or "nothing"
    evaluations = [
        _text(_NOTICE, "A training label, for research use only. It is unverified and preliminary, and is no report."),
        _text(_NOTICE, f"Revision {label.revision}, by {label.annotator}, who reviewed: {reviewed}."),
        *(_text(codes.DCM.Finding, f"{number}. {unit.text}") for number, unit in units if unit.text),
        _text(_MODEL, name_model(label.model)),
    ]
    return _measurement_report(items, groups, evaluations)


def _measurement_report(
    items: list[sr.ContentItem], groups: list[sr.ContentItem], evaluations: list[sr.ContentItem]
) -> sr.ContainerContentItem:
    """OHIF fails on a measurement report's title with no box under it, and shows any other title's document as text."""
    title = codes.DCM.ImagingMeasurementReport if groups else REPORT
    return _root(title, [*items, _container(_EVALUATIONS, evaluations)], template="1500")


def _opening(outline: Outline, warnings: Sequence[str]) -> list[sr.ContentItem]:
    """What must be read before the findings."""
    lines = [(_NOTICE, DISCLAIMER), (_NOTICE, outline.credit), (_PRIORITY, outline.priority)]
    return [_text(name, words) for name, words in (*lines, *((_WARNING, each) for each in warnings)) if words]


def _lesion_groups(
    report: ReportRecord, outline: Outline, source: Source, tracking_uid: Callable[[str], str]
) -> Iterator[sr.ContentItem]:
    for index, finding in enumerate(each for each in outline.stated if each.boxes):
        rounds, letter = divmod(index, len(_LETTERS))
        label, code = _LETTERS[letter] * (rounds + 1), code_finding(finding, outline.sides_in_doubt).finding
        comment = outline.alone(f"{label}. {capitalised(finding.words(outline.sides_in_doubt))}")
        for number, box in enumerate(sorted(finding.boxes, key=area, reverse=True), 1):
            site = _best_region(box, finding, report)
            yield _group(f"{label}. lesion {number}", site, box, comment, source, tracking_uid, code)


def _best_region(box: Box, finding: Finding, report: ReportRecord) -> str | None:
    """The one of the finding's regions that the box fits best, if it touches any."""
    boxes = {region: report.regions[region].box for region in finding.regions if region in report.regions}
    fits = {
        region: common / (area(box) + area(own) - common)
        for region, own in boxes.items()
        if (common := common_area(box, own))
    }
    return max(fits, key=fits.__getitem__, default=None)


def _coded(finding: Finding, outline: Outline, relationship: sr.RelationshipTypeValues) -> sr.ContentItem:
    coded, modifies = code_finding(finding, outline.sides_in_doubt), sr.RelationshipTypeValues.HAS_CONCEPT_MOD
    modifiers = [sr.CodeContentItem(name, value, modifies) for name, value in coded.modifiers]
    return _with(sr.CodeContentItem(codes.DCM.Finding, coded.finding, relationship), modifiers)


def _ratio_group(ratio: float, box: Box, source: Source, tracking_uid: Callable[[str], str]) -> sr.ContentItem:
    """TID 1501, in which a number may have coordinates of its own. Without them OHIF loads no box at all."""
    name, heart = CARDIOTHORACIC_RATIO.meaning, sr.CoordinatesForMeasurement(*_polyline(box, source))
    [item] = sr.MeasurementsAndQualitativeEvaluations(
        sr.TrackingIdentifier(uid=tracking_uid(name), identifier=name),
        measurements=[sr.Measurement(CARDIOTHORACIC_RATIO, ratio, RATIO_UNIT, referenced_coordinates=[heart])],
    )
    return _with(cast(sr.ContentItem, item), [*item.ContentSequence, _text(codes.DCM.Comment, f"{name} {ratio:.2f}.")])


def _with(item: _Item, children: Iterable[sr.ContentItem]) -> _Item:
    item.ContentSequence = sr.ContentSequence(list(children))
    return item


def _context(model: ModelInfo) -> list[sr.ContentItem]:
    """The language and the device observer (TID 1002). PixelMed's validator refuses a second, for another model."""
    device = sr.DeviceObserverIdentifyingAttributes(
        uid=device_uid(model.parts[0]), name=MAKER, manufacturer_name=MAKER, model_name=_clean(model.name)
    )
    return [*_language(), *sr.ObserverContext(codes.DCM.Device, device)]


def _algorithm(model: ModelInfo) -> sr.AlgorithmIdentification:
    """TID 4019."""
    parameters = [f"SHA-256 {model.sha256}", f"{MAKER} {__version__}"]
    parameters += [_clean(f"Findings by {name_model(each)}") for each in model.parts[1:]]
    return sr.AlgorithmIdentification(_clean(model.name), _clean(model.version), parameters)


def _code(finding: str) -> Code:
    return code_finding(Finding(name=finding, status="present"), sides_in_doubt=False).finding


def _person_name(annotator: str) -> str:
    """The whole name as the family name: which part is which is not known."""
    return re.sub(r"[\\^=]", " ", _clean(annotator)).encode()[:63].decode(errors="ignore") + "^"


def _root(title: Code, items: Iterable[sr.ContentItem], template: str | None = None) -> sr.ContainerContentItem:
    return _with(sr.ContainerContentItem(title, is_content_continuous=False, template_id=template), items)


def _container(name: Code, items: Iterable[sr.ContentItem]) -> sr.ContainerContentItem:
    return _with(sr.ContainerContentItem(name, is_content_continuous=False, relationship_type=_CONTAINS), items)


def _text(name: Code, value: str) -> sr.ContentItem:
    return sr.TextContentItem(name, _clean(value), _CONTAINS)


def _group(
    name: str,
    region: str | None,
    box: Box,
    comment: str,
    source: Source,
    tracking_uid: Callable[[str], str],
    finding: Code | None = None,
) -> sr.ContentItem:
    """A measurement group (TID 1410) with one box."""
    item = sr.PlanarROIMeasurementsAndQualitativeEvaluations(
        tracking_identifier=sr.TrackingIdentifier(uid=tracking_uid(name), identifier=name),
        referenced_region=sr.ImageRegion(*_polyline(box, source)),
        finding_type=finding,
        finding_sites=[sr.FindingSite(*site_of(region))] if region else None,
    )[0]
    item.ContentSequence.append(_text(codes.DCM.Comment, comment))
    return cast(sr.ContentItem, item)


def _polyline(box: Box, source: Source) -> tuple[sr.GraphicTypeValues, NDArray[np.float32], sr.SourceImageForRegion]:
    """A box as the type, points and image of a SCOORD item."""
    x0, y0, x1, y1 = box
    points = np.array([[x0, y0], [x1, y0], [x1, y1], [x0, y1], [x0, y0]], dtype=np.float32)
    return sr.GraphicTypeValues.POLYLINE, points, sr.SourceImageForRegion(STAND_IN_CLASS, source.sop_instance_uid)


def _language() -> sr.LanguageOfContentItemAndDescendants:
    """TID 1204."""
    return sr.LanguageOfContentItemAndDescendants(sr.CodedConcept("en", "RFC5646", "English"))


def _clean(value: str) -> str:
    """A TEXT item may be neither empty nor hold control characters, which a byte-level generator can write."""
    return printable(value).strip() or "-"


def _procedure() -> sr.ContentItem:
    return sr.CodeContentItem(
        codes.DCM.ProcedureReported, _IMAGING_PROCEDURE, sr.RelationshipTypeValues.HAS_CONCEPT_MOD
    )
