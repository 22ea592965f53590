"""What a reporting system or a health record is told about a study. The HL7 and FHIR formats both lay this out."""

import uuid
from collections.abc import Sequence
from datetime import datetime, timedelta

from pydicom import Dataset

from radcarve.errors import InputRejected
from radcarve.export.codes import Coded, code_finding
from radcarve.export.dicom.order import Order, zone_of
from radcarve.export.dicom.source import as_uuid, derive_uid, value_of
from radcarve.export.outline import NO_DRAFT, Outline, name_study
from radcarve.export.text import PRIORITY, draft_body, printable
from radcarve.imaging.exam import Exam
from radcarve.report.record import DISCLAIMER, ModelInfo, ReportRecord
from radcarve.util.record import Record
from radcarve.version import __version__

WITHDRAWN = (
    "WITHDRAWN: disregard RadCarve's earlier draft for this study. Its image was rejected, or belongs to another "
    "patient or study. The order is not affected."
)
REPLACES = "This replaces RadCarve's earlier draft for this study."
REPLACES_WRONG = f"{REPLACES} Disregard that one: it was written from an image that has been withdrawn."


class CodedFinding(Record):
    """A stated finding, in words and in codes."""

    words: str
    codes: Coded
    priority: bool = False
    """The site wants it flagged."""


class ImageSection(Record):
    """What a message says about one image: its draft, or why it has none."""

    uid: str
    """Empty for a picture file."""
    place: str
    """Where a reader finds it in the study."""
    model: ModelInfo | None
    lines: tuple[str, ...] = ()
    """The draft's text, after its notice."""
    conclusion: tuple[str, ...] = ()
    findings: tuple[CodedFinding, ...] = ()
    ratio: float | None = None
    priority: bool = False
    refusal: str | None = None
    """Why it was not read."""
    routine: bool = False
    """No one expects a draft of it, as of a lateral. It is mentioned only beside other images."""


class Message(Record):
    """One image's or one study's results, with the patient and the order. The node's queue stores it as JSON."""

    seed: str = ""
    """What its identifiers are derived from."""
    name: tuple[str, ...]
    """Family, given, middle, prefix and suffix, in the first script that the header has."""
    birth_date: str
    sex: str
    order: Order
    study_uid: str
    study_time: str
    """As HL7 writes it, as far as the header gives it: 20200601, 202006011200 or 20200601120000+1000."""
    study_line: str
    images: tuple[ImageSection, ...]
    """Empty in a withdrawal."""
    remark: str = ""
    """How it stands to earlier messages."""

    @classmethod
    def of(cls, report: ReportRecord, header: Dataset | None) -> "Message":
        """The message for one draft."""
        outline = Outline.of(report)
        findings = tuple(
            CodedFinding(
                words=printable(outline.finding_line(each)),
                codes=code_finding(each, outline.sides_in_doubt),
                priority=each.name in report.priority,
            )
            for each in outline.stated
        )
        conclusion = [outline.credit, *(f"Warning: {warning}" for warning in outline.warnings), *outline.impression]
        return cls._about(
            header,
            report.image.id,
            model=report.model,
            lines=draft_body(report),
            conclusion=[printable(line) for line in conclusion if line],
            findings=findings,
            ratio=outline.ratio and outline.ratio.value,
            priority=bool(report.priority),
        )

    @classmethod
    def of_refusal(
        cls, header: Dataset, rejection: InputRejected, model: ModelInfo | None, routine: bool = False
    ) -> "Message":
        """Says why an image has no draft, so that silence is never read as normal."""
        return cls._about(header, None, model=model, refusal=printable(str(rejection)), routine=routine)

    @classmethod
    def _about(cls, header: Dataset | None, image_id: str | None, **result: object) -> "Message":
        def text(keyword: str) -> str:
            return printable(value_of(header, keyword)).strip() if header is not None else ""

        exam, image = Exam.of(header), text("SOPInstanceUID")
        numbers = {"series": exam.series_number, "instance": exam.instance_number}
        place = ", ".join(f"{name} {number}" for name, number in numbers.items() if number is not None)
        parts = next((script for script in text("PatientName").split("=") if script.strip("^ ")), "").split("^", 4)
        date, time = text("StudyDate") or f"{exam.date or ''}".replace("-", ""), text("StudyTime").partition(".")[0]
        message = cls(
            name=(*(part.strip() for part in parts), "", "", "", "")[:5],
            birth_date=text("PatientBirthDate"),
            sex=text("PatientSex"),
            order=Order() if header is None else Order.of(header),
            study_uid=text("StudyInstanceUID"),
            study_time=date and date + (time and time + text("TimezoneOffsetFromUTC")),
            study_line=printable(name_study(exam, text("StudyInstanceUID"))),
            images=(ImageSection.model_validate({"uid": image, "place": place or f"id {image}", **result}),),
        )
        return message.model_copy(update={"seed": derive_uid(message.model_dump(mode="json"), image_id, __version__)})

    @classmethod
    def join(cls, messages: Sequence["Message"]) -> "Message":
        """One message for the images of a study, under the patient and the order as the last of them gives these."""
        images = tuple(image for message in messages for image in message.images)
        seed = derive_uid([message.seed for message in messages])
        lead = next((each for each in reversed(messages) if not each.is_routine), messages[-1])
        return lead.model_copy(update={"images": images, "seed": seed})

    def issued(self, edition: int, earlier: Sequence["Message"]) -> "Message":
        """As it goes to a destination that may hold `earlier` ones. Each edition has identifiers of its own."""
        remark = REPLACES_WRONG if self.disowns(earlier) else REPLACES if earlier else ""
        return self.model_copy(update={"seed": derive_uid(self.seed, edition), "remark": remark * bool(self.images)})

    def withdrawal(self) -> "Message":
        """Tells the same patient's order that there is no draft after all."""
        seed = derive_uid(self.model_dump(mode="json", include={"name", "order", "study_uid"}), "withdrawal")
        return self.model_copy(update={"images": (), "seed": seed})

    def disowns(self, earlier: Sequence["Message"]) -> bool:
        """Whether one of `earlier` has the draft of an image that this has none of, or this takes them all back."""
        drafted = {each.uid for each in self.drafts}
        return any(not self.images or {each.uid for each in message.drafts} - drafted for message in earlier)

    @property
    def drafts(self) -> list[ImageSection]:
        return [each for each in self.images if each.refusal is None]

    @property
    def is_routine(self) -> bool:
        """Whether it has nothing that is worth a message."""
        return all(each.routine for each in self.images)

    @property
    def priority(self) -> bool:
        return any(each.priority for each in self.images)

    @property
    def models(self) -> list[ModelInfo]:
        """Each that drafted, and each that gave findings."""
        drafting = (each.model for each in self.images if each.model and not each.routine)
        return list(dict.fromkeys(part for model in drafting for part in model.parts))

    @property
    def full_name(self) -> str:
        """Such as "Family, Given Middle"."""
        family, given, middle, prefix, suffix = self.name
        return ", ".join(filter(None, (family, " ".join(filter(None, (prefix, given, middle))), suffix)))

    @property
    def taken(self) -> datetime | None:
        """When the study began: at the end of its day if it has no time, and with no zone if it has none."""
        if not self.study_time:
            return None
        zone = zone_of(self.study_time[-5:])
        time = self.study_time[8 : -5 if zone else None]
        hours, minutes, seconds = (int(time.ljust(6, "0")[at : at + 2]) for at in (0, 2, 4)) if time else (23, 59, 59)
        day = datetime.strptime(self.study_time[:8], "%Y%m%d").replace(tzinfo=zone)
        return day + timedelta(hours=hours, minutes=minutes, seconds=min(seconds, 59))

    @property
    def lines(self) -> list[str]:
        """The whole text, but for the patient and the study."""
        return self._lay_out([each.lines for each in self.drafts], flag=len(self.drafts) > 1)

    @property
    def conclusion(self) -> list[str]:
        """The same, with each draft's warnings and impression alone."""
        return self._lay_out([each.conclusion for each in self.drafts], flag=True)

    def id(self, purpose: str) -> uuid.UUID:
        """The same for a resend, and different for different content."""
        return as_uuid(derive_uid(self.seed, purpose))

    def as_text(self) -> str:
        """Its lines are not wrapped, so that they can be pasted into a reporting system."""
        number = printable(self.order.patient.value)
        patient = ", ".join(filter(None, (self.full_name, number and f"ID {number}")))
        notice, *rest = self.lines
        about = filter(None, (patient and f"Patient: {patient}", self.study_line))
        return "".join(f"{line}\n" for line in (notice, *about, *rest))

    def _lay_out(self, bodies: Sequence[Sequence[str]], flag: bool) -> list[str]:
        if not self.images:
            return [WITHDRAWN]
        unread = {each: f"Not read ({each.place}): {each.refusal}" for each in self.images if each.refusal}
        # What a reader might miss goes before the first draft, which may be a normal one.
        top = [DISCLAIMER, PRIORITY * (flag and self.priority), self.remark]
        top += [f"{line.rstrip('.')}. {NO_DRAFT}" for each, line in unread.items() if not each.routine]
        if len(bodies) > 1:
            stated = {frozenset((f.codes.finding, f.codes.laterality) for f in each.findings) for each in self.drafts}
            differ = " The drafts differ: read every image." * (len(stated) > 1)
            top.append(f"{len(bodies)} frontal images were read, each by itself.{differ}")
            bodies = [
                ["", f"IMAGE {number} ({each.place})", *body]
                for number, (each, body) in enumerate(zip(self.drafts, bodies, strict=True), 1)
            ]
        routine = [f"{line.rstrip('.')}." for each, line in unread.items() if each.routine]
        return [*filter(None, top), *(line for body in bodies for line in body), *routine]
