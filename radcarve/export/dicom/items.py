"""The content items of which every SR document is built."""

from collections.abc import Callable, Iterable
from typing import cast

import numpy as np
from highdicom import sr
from numpy.typing import NDArray
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from radcarve.anatomy.codes import PRIVATE_SCHEME, site_of
from radcarve.anatomy.regions import Box
from radcarve.export.dicom.source import STAND_IN_CLASS, Source
from radcarve.export.text import printable

CONTAINS = sr.RelationshipTypeValues.CONTAINS
_IMAGING_PROCEDURE = Code("363679005", "SCT", "Imaging procedure")
EVALUATIONS = Code("C0034375", "UMLS", "Qualitative Evaluations")
NOTICE = Code("NOTICE", PRIVATE_SCHEME, "Notice")
MODEL = Code("MODEL", PRIVATE_SCHEME, "Model")


def root(title: Code, items: Iterable[sr.ContentItem], template: str | None = None) -> sr.ContainerContentItem:
    item = sr.ContainerContentItem(title, is_content_continuous=False, template_id=template)
    item.ContentSequence = sr.ContentSequence(list(items))
    return item


def container(name: Code, items: Iterable[sr.ContentItem]) -> sr.ContainerContentItem:
    item = sr.ContainerContentItem(name, is_content_continuous=False, relationship_type=CONTAINS)
    item.ContentSequence = sr.ContentSequence(list(items))
    return item


def text(name: Code, value: str) -> sr.ContentItem:
    return sr.TextContentItem(name, clean(value), CONTAINS)


def group(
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
        referenced_region=sr.ImageRegion(*polyline(box, source)),
        finding_type=finding,
        finding_sites=[sr.FindingSite(*site_of(region))] if region else None,
    )[0]
    item.ContentSequence.append(text(codes.DCM.Comment, comment))
    return cast(sr.ContentItem, item)


def polyline(box: Box, source: Source) -> tuple[sr.GraphicTypeValues, NDArray[np.float32], sr.SourceImageForRegion]:
    """A box as the type, points and image of a SCOORD item."""
    x0, y0, x1, y1 = box
    points = np.array([[x0, y0], [x1, y0], [x1, y1], [x0, y1], [x0, y0]], dtype=np.float32)
    return sr.GraphicTypeValues.POLYLINE, points, sr.SourceImageForRegion(STAND_IN_CLASS, source.sop_instance_uid)


def language() -> sr.LanguageOfContentItemAndDescendants:
    """TID 1204."""
    return sr.LanguageOfContentItemAndDescendants(sr.CodedConcept("en", "RFC5646", "English"))


def clean(value: str) -> str:
    """A TEXT item may be neither empty nor hold control characters, which a byte-level generator can write."""
    return printable(value).strip() or "-"


def procedure() -> sr.ContentItem:
    return sr.CodeContentItem(
        codes.DCM.ProcedureReported, _IMAGING_PROCEDURE, sr.RelationshipTypeValues.HAS_CONCEPT_MOD
    )
