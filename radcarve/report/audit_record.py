"""The small lasting record of one result, which `radcarve audit` compares with the signed report."""

from collections.abc import Iterable
from datetime import datetime
from typing import Literal

from pydicom import Dataset

from radcarve.errors import InputRejected
from radcarve.imaging.attributes import identifier
from radcarve.imaging.exam import Exam
from radcarve.language.reading import Mention, MentionSide, read
from radcarve.language.vocabulary import Vocabulary
from radcarve.report.record import ModelInfo, ReportRecord
from radcarve.report.stated import Status
from radcarve.util.record import Record

NOT_AN_EXAM = ("duplicate", "own-output", "not-an-image", "interrupted")
"""The reasons for which a file gets no report and yet no image was refused. These get no record."""


class Stated(Record):
    """What a text says of one finding."""

    status: Status
    probability: float | None = None
    side: MentionSide | None = None
    sentence: str | None = None


class Refusal(Record):
    reason: str
    failed: bool
    """It may have been a frontal chest radiograph. False for what is not ours to report, such as a lateral."""


class AuditRecord(Record):
    """A draft's findings, or the refusal to write one. It holds no name, patient id, birth date or pixels."""

    schema_version: Literal[1] = 1
    image: str | None = None
    """The SOPInstanceUID, or else a hash of the file."""
    study_uid: str | None = None
    exam: Exam = Exam()
    received: datetime | None = None
    """When a node got the image."""
    model: ModelInfo | None = None
    findings: dict[str, Stated] = {}
    """Each finding that the model may state, and any other that the text states."""
    needs_review: bool = False
    """The draft asks the reader to look at regions that no finding explains."""
    unfamiliarity: float | None = None
    """As in the report."""
    refusal: Refusal | None = None

    @classmethod
    def of_report(cls, report: ReportRecord, vocabulary: Vocabulary, received: datetime | None = None) -> "AuditRecord":
        """A report with no `findings`, such as one of release 0.1.0, has them read from its text."""
        readings = ((sentence.text, read(sentence.text, vocabulary)) for sentence in report.sentences)
        findings = statements(((text, each) for text, reading in readings for each in reading.mentions), vocabulary)
        if report.findings:
            findings = {
                each.name: Stated(
                    status=each.status,
                    probability=each.probability,
                    side=each.side,
                    sentence=findings[each.name].sentence if each.name in findings else None,
                )
                for each in report.findings
                if each.name in report.detectable or each.status != "undecided"
            }
        else:
            findings = {name: Stated(status="undecided") for unit in report.units for name in unit.findings} | findings
        return cls(
            image=report.image.id,
            study_uid=report.image.study_uid,
            exam=report.exam,
            received=received,
            model=report.model,
            findings=findings,
            needs_review=bool(report.review_regions),
            unfamiliarity=report.unfamiliarity,
        )

    @classmethod
    def of_refusal(
        cls, header: Dataset | None, rejection: InputRejected, model: ModelInfo | None, received: datetime | None = None
    ) -> "AuditRecord | None":
        """None when the reason is one of NOT_AN_EXAM. The header is None for a file that has none to read."""
        if rejection.reason in NOT_AN_EXAM:
            return None
        return cls(
            image=identifier(header, "SOPInstanceUID") if header else None,
            study_uid=identifier(header, "StudyInstanceUID") if header else None,
            exam=Exam.of(header),
            received=received,
            model=model,
            refusal=Refusal(reason=rejection.reason, failed=rejection.failed),
        )


def statements(mentions: Iterable[tuple[str, Mention]], vocabulary: Vocabulary) -> dict[str, Stated]:
    """What a text's mentions, each with its sentence, come to for each family of findings. The surest one counts."""
    by_family: dict[str, list[tuple[str, Mention]]] = {}
    for sentence, mention in mentions:
        by_family.setdefault(vocabulary.family_of(mention.finding), []).append((sentence, mention))
    return {family: _strongest(own) for family, own in by_family.items()}


def _strongest(mentions: list[tuple[str, Mention]]) -> Stated:
    statuses: dict[str, Status] = {"present": "present", "possible": "possible", "absent": "absent"}
    sentence, surest = min(mentions, key=lambda pair: (list(statuses).index(pair[1].status), pair[1].implied))
    stated = [(sentence, mention) for sentence, mention in mentions if mention.status != "absent"]
    sides = {mention.side for _, mention in stated if mention.side}
    return Stated(
        status=statuses[surest.status],
        side="both" if len(sides) > 1 else next(iter(sides), None),
        sentence=" ".join(dict.fromkeys(text for text, _ in stated)) or sentence,
    )
