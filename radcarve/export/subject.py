"""Which study and image a result is about, in words."""

from dataclasses import dataclass

from radcarve.imaging.exam import OLDEST, Exam
from radcarve.report.frontals import place_of
from radcarve.report.record import ReportRecord

_SEXES = {"F": "female", "M": "male", "O": "other sex"}


@dataclass(frozen=True)
class Subject:
    study: str
    """Empty for a picture file, which names none."""
    image: str
    """Which image was read, and that no other was."""
    image_in_brief: str
    """The same without a time or UID, to be drawn into pixels, where no anonymiser would find them."""

    @classmethod
    def of(cls, report: ReportRecord) -> "Subject":
        number, time = report.frontal_number, report.exam.time
        brief = [f"frontal {number} of this study" if number > 1 else "", place_of(report)]
        full = [*brief, f"taken at {time:%H:%M:%S}" if time else "", f"id {report.image.id}"]

        def sentence(parts: list[str]) -> str:
            which = ", ".join(filter(None, parts))
            return f"Read from one image{f': {which}' if which else ''}. {report.scope}"

        return cls(name_study(report.exam, report.image.study_uid), sentence(full), sentence(brief))


def name_study(exam: Exam, study_uid: str | None) -> str:
    """Such as "Accession A123, 2020-06-01, female, 60 years". The UID stands in for a missing accession number."""
    parts = [
        f"Accession {exam.accession}" if exam.accession else study_uid and f"Study UID {study_uid}",
        exam.date and exam.date.isoformat(),
        exam.sex and _SEXES[exam.sex],
        exam.age and f"{exam.age} years{' or older' if exam.age >= OLDEST else ''}",
    ]
    return ", ".join(part for part in parts if part)
