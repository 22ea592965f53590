"""The DICOM objects that RadCarve writes."""

import io
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any

import highdicom as hd
import numpy as np
from PIL import Image
from pydicom import Dataset, dcmwrite
from pydicom.sr.codedict import codes

from radcarve.anatomy.codes import PRIVATE_SCHEME
from radcarve.errors import InputRejected
from radcarve.export.dicom import content
from radcarve.export.dicom.source import Source, can_refer_to, derive_uid, device_uid
from radcarve.export.outline import Outline, name_model
from radcarve.export.pictures.overlay import Film
from radcarve.export.settings import ROLES, ExportSettings
from radcarve.export.text import printable
from radcarve.imaging import tags
from radcarve.imaging.radiograph import Radiograph, pixel_digest
from radcarve.report.label import Label
from radcarve.report.record import DISCLAIMER, ModelInfo, ReportRecord
from radcarve.version import __version__

_DEFAULTS = ExportSettings()
_LABEL_SERIES = 9005


def result_datasets(
    report: ReportRecord,
    radiograph: Radiograph,
    settings: ExportSettings = _DEFAULTS,
    roles: Iterable[str] = ROLES,
    film: Film | None = None,
) -> dict[str, Dataset]:
    """The regions SR ("sr"), the narrative SR ("narrative") and the Secondary Capture ("sc").

    Empty when there is no DICOM instance to refer to. `film` saves drawing the overlay again.
    """
    header, film = radiograph.header, film or Film(report, radiograph)
    if not can_refer_to(header):
        return {}
    shown = [pixel_digest(radiograph), report.model_dump(mode="json")]
    maker, outline = _ObjectMaker.of(header, report.model, settings, shown, report.frontal_number), film.outline
    builders = {
        "sr": lambda: maker.document("sr", content.regions(report, outline, maker.source, maker.uid)),
        "narrative": lambda: maker.document("narrative", content.narrative(report, outline)),
        "sc": lambda: maker.capture(film.overlay, header, outline),
    }
    return {role: builders[role]() for role in roles}


def not_analysed(
    header: Dataset, rejection: InputRejected, model: ModelInfo, settings: ExportSettings = _DEFAULTS
) -> Dataset:
    """An SR that says why an image has no report, so that silence is never read as normal.

    Raises:
        ValueError: The header has no SOPInstanceUID.
    """
    maker = _ObjectMaker.of(header, model, settings, str(rejection))
    return maker.document("not_analysed", content.not_analysed(rejection, model, maker.source))


def label_document(label: Label, header: Dataset, draft: Dataset | None) -> Dataset:
    """An annotator's label as an SR, whose predecessor is the draft's regions SR. All revisions share a series."""
    maker = _ObjectMaker.of(header, label.model, _DEFAULTS, label.model_dump(mode="json"))
    return maker.document(
        "sr",
        content.corrected(label, maker.source, maker.uid),
        previous_versions=[draft] if draft else None,
        series_instance_uid=derive_uid(asdict(maker.source), "label series"),
        series_number=_LABEL_SERIES,
        series_description="RadCarve label (research)",
        instance_number=label.revision,
    )


def encode(dataset: Dataset) -> bytes:
    """The object as a PS3.10 file."""
    buffer = io.BytesIO()
    dcmwrite(buffer, dataset, enforce_file_format=True)
    return buffer.getvalue()


@dataclass(frozen=True)
class _ObjectMaker:
    """Makes the DICOM objects about one image, with the UIDs and equipment that they share."""

    source: Source
    model: ModelInfo
    settings: ExportSettings
    seed: str
    frontal_number: int

    @classmethod
    def of(
        cls, header: Dataset, model: ModelInfo, settings: ExportSettings, shown: object, frontal_number: int = 1
    ) -> "_ObjectMaker":
        source = Source.of(header)
        seed = derive_uid(asdict(source), model.model_dump(), __version__, settings.model_dump(), shown)
        return cls(source, model, settings, seed, frontal_number)

    def uid(self, purpose: str) -> str:
        return derive_uid(self.seed, purpose)

    def document(self, role: str, root: hd.sr.ContainerContentItem, **changes: Any) -> Dataset:
        scheme = hd.coding_schemes.CodingSchemeIdentificationItem(
            PRIVATE_SCHEME, name="RadCarve local codes", responsible_organization=tags.MAKER
        )
        attributes = self._common(role) | changes
        # highdicom takes longer to copy and walk the tree than we take to build it, so it gets the bare root.
        children, root.ContentSequence = root.ContentSequence, hd.sr.ContentSequence()
        document = hd.sr.ComprehensiveSR([self.source.evidence()], root, coding_schemes=[scheme], **attributes)
        document.ContentSequence = document.content[0].ContentSequence = children
        if "PertinentOtherEvidenceSequence" in document:
            # highdicom files an image that no content item refers to as other evidence, but it is the subject.
            document.CurrentRequestedProcedureEvidenceSequence = document.PertinentOtherEvidenceSequence
            del document.PertinentOtherEvidenceSequence
        self.source.stamp(document)
        return document

    def capture(self, overlay: Image.Image, header: Dataset, outline: Outline) -> Dataset:
        capture = hd.sc.SCImage(
            np.asarray(overlay),
            photometric_interpretation="RGB",
            bits_allocated=8,
            coordinate_system="PATIENT",
            study_instance_uid=self.source.study_uid,
            patient_orientation=("L", "F"),
            **self._common("sc"),
        )
        if outline.sides_in_doubt:
            # Viewers draw their own R and L from it.
            capture.PatientOrientation = []
        capture.ImageType = ["DERIVED", "SECONDARY"]
        capture.ConversionType = "SYN"
        capture.BodyPartExamined = "CHEST"
        capture.DerivationDescription = "The source image with RadCarve's findings drawn on it"
        capture.ImageComments = f"{DISCLAIMER} {outline.image} Model: {name_model(self.model)}"
        reference = Dataset()
        reference.ReferencedSOPClassUID = self.source.sop_class_uid
        reference.ReferencedSOPInstanceUID = self.source.sop_instance_uid
        capture.SourceImageSequence = [reference]
        # Whatever was burnt into the source, or lost from it, is so here too.
        if tags.text(header, "BurnedInAnnotation") in ("YES", "NO"):
            capture.BurnedInAnnotation = tags.text(header, "BurnedInAnnotation")
        if tags.text(header, "LossyImageCompression") == "01":
            capture.LossyImageCompression = "01"
        self.source.stamp(capture)
        return capture

    def _common(self, role: str) -> dict[str, Any]:
        number, description = self.settings.series(role, self.frontal_number)
        own, *others = self.model.parts
        equipment = [_equipment(own, tags.MAKER, f"Model SHA-256 {own.sha256}")]
        equipment += [_equipment(each, each.name, f"The findings: {name_model(each)}") for each in others]
        return {
            "series_instance_uid": self.uid(f"{role} series"),
            "series_number": number,
            "series_description": description,
            "sop_instance_uid": self.uid(f"{role} instance"),
            "instance_number": 1,
            "manufacturer": tags.MAKER,
            "manufacturer_model_name": tags.MAKER,
            "software_versions": __version__,
            "specific_character_set": "ISO_IR 192",
            "contributing_equipment": equipment,
        }


def _equipment(model: ModelInfo, maker: str, contribution: str) -> Dataset:
    equipment = hd.ContributingEquipment(
        manufacturer=_long_string(maker),
        purpose_of_reference=codes.DCM.ProcessingEquipment,
        manufacturer_model_name=_long_string(model.name),
        software_versions=_long_string(model.version) or None,
        contribution_description=printable(contribution).replace("\\", " ")[:256],
    )
    equipment.DeviceUID = device_uid(model)
    return equipment


def _long_string(value: str) -> str:
    return printable(value).replace("\\", " ").encode()[:64].decode(errors="ignore")
