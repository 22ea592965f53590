"""The content trees of the SR documents that a model writes."""

from collections.abc import Callable, Iterator, Sequence
from typing import cast

from highdicom import sr
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from radcarve.anatomy.codes import PRIVATE_SCHEME
from radcarve.anatomy.regions import Box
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
from radcarve.export.outline import NOT_ANALYSED, Outline, capitalised, in_words, name_image, name_model
from radcarve.export.pictures.marks import area, overlap
from radcarve.export.text import apply_template
from radcarve.imaging.tags import MAKER
from radcarve.report.record import DISCLAIMER, ModelInfo, ReportRecord
from radcarve.report.stated import Finding
from radcarve.version import __version__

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
        group(
            passage.numbered(region), region, box, outline.alone(passage.numbered(passage.text)), source, tracking_uid
        )
        for passage in outline.passages
        if every_box or passage.abnormal
        for region, box in passage.boxes.items()
    ]
    if outline.ratio and every_box:
        groups.append(_ratio_group(outline.ratio.value, outline.ratio.heart, source, tracking_uid))
    items = [*_context(report.model), procedure()]
    if groups:
        items.append(container(codes.DCM.ImagingMeasurements, [*_algorithm(report.model), *groups]))
    lists = ((_REVIEW, report.review_regions), (_NOT_ASSESSED, report.not_assessed))
    evaluations = [
        *_opening(outline, outline.warnings),
        text(_IMAGE_READ, f"{name_image(report)}. {report.scope}"),
        *(text(codes.DCM.Finding, each.numbered(words)) for each in outline.passages for words in each.sentences),
        *(_coded(finding, outline, CONTAINS) for finding in outline.stated),
        *(text(name, ", ".join(map(in_words, listed))) for name, listed in lists if listed),
        text(MODEL, name_model(report.model)),
    ]
    return root(codes.DCM.ImagingMeasurementReport, [*items, container(EVALUATIONS, evaluations)], template="1500")


def narrative(report: ReportRecord, outline: Outline) -> sr.ContainerContentItem:
    """The draft's text, an item for each line. A blank line ends a section."""
    warnings, lines = apply_template(report, outline)
    items = _opening(outline, warnings)
    section: sr.ContentItem | None = None
    name, anchor = codes.DCM.Comment, None
    for line in lines:
        if heading := _SECTIONS.get(line.strip(" :").lower()):
            section, name = container(heading[0], []), heading[1]
            items.append(section)
        elif line:
            item = text(name, line)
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
    return root(REPORT, [*items, *_context(report.model), *_algorithm(report.model)])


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


def _opening(outline: Outline, warnings: Sequence[str]) -> list[sr.ContentItem]:
    """What must be read before the findings."""
    priority = [text(_PRIORITY, outline.priority)] if outline.priority else []
    return [text(NOTICE, DISCLAIMER), *priority, *(text(_WARNING, warning) for warning in warnings)]


def _lesion_groups(
    report: ReportRecord, outline: Outline, source: Source, tracking_uid: Callable[[str], str]
) -> Iterator[sr.ContentItem]:
    for index, finding in enumerate(each for each in outline.stated if each.boxes):
        rounds, letter = divmod(index, len(_LETTERS))
        label, code = _LETTERS[letter] * (rounds + 1), code_finding(finding, outline.sides_in_doubt).finding
        comment = outline.alone(f"{label}. {capitalised(finding.words(outline.sides_in_doubt))}")
        for number, box in enumerate(sorted(finding.boxes, key=area, reverse=True), 1):
            site = _best_region(box, finding, report)
            yield group(f"{label}. lesion {number}", site, box, comment, source, tracking_uid, code)


def _best_region(box: Box, finding: Finding, report: ReportRecord) -> str | None:
    """The one of the finding's regions that the box fits best, if it touches any."""
    boxes = {region: report.regions[region].box for region in finding.regions if region in report.regions}
    fits = {
        region: common / (area(box) + area(own) - common)
        for region, own in boxes.items()
        if (common := overlap(box, own))
    }
    return max(fits, key=fits.__getitem__, default=None)


def _coded(finding: Finding, outline: Outline, relationship: sr.RelationshipTypeValues) -> sr.ContentItem:
    coded, modifies = code_finding(finding, outline.sides_in_doubt), sr.RelationshipTypeValues.HAS_CONCEPT_MOD
    modifiers = [sr.CodeContentItem(name, value, modifies) for name, value in coded.modifiers]
    return _with(sr.CodeContentItem(codes.DCM.Finding, coded.finding, relationship), modifiers)


def _ratio_group(ratio: float, box: Box, source: Source, tracking_uid: Callable[[str], str]) -> sr.ContentItem:
    """TID 1501, in which a number may have coordinates of its own. Without them OHIF loads no box at all."""
    name, heart = CARDIOTHORACIC_RATIO.meaning, sr.CoordinatesForMeasurement(*polyline(box, source))
    [item] = sr.MeasurementsAndQualitativeEvaluations(
        sr.TrackingIdentifier(uid=tracking_uid(name), identifier=name),
        measurements=[sr.Measurement(CARDIOTHORACIC_RATIO, ratio, RATIO_UNIT, referenced_coordinates=[heart])],
    )
    return _with(cast(sr.ContentItem, item), [*item.ContentSequence, text(codes.DCM.Comment, f"{name} {ratio:.2f}.")])


def _with(item: sr.ContentItem, children: Sequence[sr.ContentItem]) -> sr.ContentItem:
    item.ContentSequence = sr.ContentSequence(children)
    return item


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
