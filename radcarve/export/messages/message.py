"""A result as it goes to a reporting system or a health record: what the text, FHIR and HL7 formats all lay out."""

import uuid
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import NamedTuple

from pydicom import Dataset

from radcarve.errors import InputRejected
from radcarve.export.codes import Coded, code_finding
from radcarve.export.dicom.source import Source, as_uuid, can_refer_to, derive_uid, value_of
from radcarve.export.outline import NOT_ANALYSED, Outline, name_model, name_study
from radcarve.export.ratio import Ratio
from radcarve.export.text import draft_body, printable
from radcarve.imaging.exam import Exam
from radcarve.imaging.identity import pixel_digest
from radcarve.imaging.radiograph import Radiograph
from radcarve.report.record import DISCLAIMER, ModelInfo, ReportRecord
from radcarve.version import __version__


class Patient(NamedTuple):
    """Each field is empty where the header does not give it."""

    id: str
    issuer: str
    name: tuple[str, ...]
    """Family, given, middle, prefix and suffix, in the first script that the header has."""
    birth_date: str
    sex: str

    @classmethod
    def of(cls, header: Dataset | None) -> "Patient":
        keywords = ("PatientID", "IssuerOfPatientID", "PatientName", "PatientBirthDate", "PatientSex")
        patient_id, issuer, name, born, sex = (_text(header, keyword) for keyword in keywords)
        parts = next((script for script in name.split("=") if script.strip("^ ")), "").split("^", 4)
        return cls(patient_id, issuer, (*(part.strip() for part in parts), "", "", "", "")[:5], born, sex)

    @property
    def full_name(self) -> str:
        """Such as "Family, Given Middle"."""
        family, given, middle, prefix, suffix = self.name
        return ", ".join(filter(None, (family, " ".join(filter(None, (prefix, given, middle))), suffix)))


@dataclass(frozen=True)
class Message:
    seed: str
    """Follows all that the message says, as a DICOM result's UIDs do."""
    patient: Patient
    exam: Exam
    study_uid: str
    image_uid: str
    study_time: str
    """As DICOM writes it, with its date: 20200601 or 20200601120000."""
    model: ModelInfo
    lines: tuple[str, ...]
    """The whole text, but for the patient and the study."""
    conclusion: tuple[str, ...]
    findings: tuple[tuple[str, Coded], ...] = ()
    """Each stated finding, in words and in codes."""
    ratio: Ratio | None = None

    @classmethod
    def of(cls, report: ReportRecord, radiograph: Radiograph) -> "Message":
        outline = Outline.of(report)
        findings = tuple(
            (printable(outline.finding_line(each)), code_finding(each, outline.sides_in_doubt))
            for each in outline.stated
        )
        lines = (DISCLAIMER, *draft_body(report))
        conclusion = [*(f"Warning: {warning}" for warning in outline.warnings), *outline.impression]
        shown = [pixel_digest(radiograph), [words for words, _ in findings]]
        message = cls._about(radiograph.header, report.model, lines, conclusion, shown)
        return replace(message, findings=findings, ratio=outline.ratio)

    @classmethod
    def of_refusal(cls, header: Dataset, rejection: InputRejected, model: ModelInfo) -> "Message":
        """Says why an image has no report, so that silence is never read as normal."""
        conclusion = [NOT_ANALYSED, f"Reason: {rejection}"]
        image = f"Image: id {_text(header, 'SOPInstanceUID')}."
        lines = ["RadCarve: image not analysed", DISCLAIMER, *conclusion, image, f"Model: {name_model(model)}"]
        return cls._about(header, model, lines, conclusion, None)

    @classmethod
    def _about(
        cls, header: Dataset | None, model: ModelInfo, lines: Sequence[str], conclusion: Sequence[str], shown: object
    ) -> "Message":
        source = asdict(Source.of(header)) if can_refer_to(header) else None
        date, time = _text(header, "StudyDate"), _text(header, "StudyTime").partition(".")[0]
        patient, lines = Patient.of(header), tuple(map(printable, lines))
        return cls(
            seed=derive_uid(source, patient, model.model_dump(), __version__, lines, shown),
            patient=patient,
            exam=Exam.of(header),
            study_uid=_text(header, "StudyInstanceUID"),
            image_uid=_text(header, "SOPInstanceUID"),
            study_time=date and date + time,
            model=model,
            lines=lines,
            conclusion=tuple(map(printable, conclusion)),
        )

    @property
    def accession(self) -> str:
        return printable(self.exam.accession or "")

    def id(self, purpose: str) -> uuid.UUID:
        """The same for a resend, and different for different content."""
        return as_uuid(derive_uid(self.seed, purpose))

    def as_text(self) -> str:
        """Its lines are not wrapped, so that they can be pasted into a reporting system."""
        patient = ", ".join(filter(None, (self.patient.full_name, self.patient.id and f"ID {self.patient.id}")))
        about = [patient and f"Patient: {patient}", printable(name_study(self.exam, self.study_uid))]
        title, *rest = self.lines
        return "".join(f"{line}\n" for line in (title, *filter(None, about), *rest))


def _text(header: Dataset | None, keyword: str) -> str:
    return printable(value_of(header, keyword)).strip() if header is not None else ""
