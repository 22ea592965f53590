"""The content tree of an annotator's label as an SR."""

import re
from collections.abc import Callable

from highdicom import sr
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from radcarve.export.codes import code_finding
from radcarve.export.dicom.items import (
    EVALUATIONS,
    MODEL,
    NOTICE,
    clean,
    container,
    group,
    language,
    procedure,
    root,
    text,
)
from radcarve.export.dicom.source import Source
from radcarve.export.outline import name_model
from radcarve.report.label import Label
from radcarve.report.stated import Finding


def corrected(label: Label, source: Source, tracking_uid: Callable[[str], str]) -> sr.ContainerContentItem:
    """TID 1500 again, with the annotator as its observer. A lesion that is still the model's proposal is left out."""
    units = list(enumerate(label.units, 1))
    groups = [
        group(f"lesion {number}", None, lesion.box, lesion.finding, source, tracking_uid, _code(lesion.finding))
        for number, lesion in enumerate((each for each in label.lesions if each.accepted), 1)
    ]
    groups += [
        group(f"{number}. {region}", region, label.boxes[region], f"{number}. {unit.text}", source, tracking_uid)
        for number, unit in units
        for region in unit.regions
        if region in label.boxes
    ]
    person = sr.PersonObserverIdentifyingAttributes(name=_person_name(label.annotator))
    items = [
        *language(),
        *sr.ObserverContext(codes.DCM.Person, person),
        procedure(),
    ]
    if groups:
        items.append(container(codes.DCM.ImagingMeasurements, groups))
    reviewed = ", ".join(part for part, done in label.reviewed if done) or "nothing"
    evaluations = [
        text(NOTICE, "A training label, for research use only. It is unverified and preliminary, and is no report."),
        text(NOTICE, f"Revision {label.revision}, by {label.annotator}, who reviewed: {reviewed}."),
        *(text(codes.DCM.Finding, f"{number}. {unit.text}") for number, unit in units if unit.text),
        text(MODEL, name_model(label.model)),
    ]
    return root(codes.DCM.ImagingMeasurementReport, [*items, container(EVALUATIONS, evaluations)], template="1500")


def _code(finding: str) -> Code:
    return code_finding(Finding(name=finding, status="present"), sides_in_doubt=False).finding


def _person_name(annotator: str) -> str:
    """The whole name as the family name: which part is which is not known."""
    return re.sub(r"[\\^=]", " ", clean(annotator)).encode()[:63].decode(errors="ignore") + "^"
