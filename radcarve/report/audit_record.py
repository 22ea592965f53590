"""The small lasting record of one result, which `radcarve audit` compares with the signed report."""

import hashlib
from datetime import datetime
from typing import Literal

from pydicom import Dataset

from radcarve.errors import InputRejected
from radcarve.imaging.attributes import identifier
from radcarve.imaging.exam import Exam
from radcarve.language.reading import MentionSide
from radcarve.report.record import ModelInfo, ReportRecord
from radcarve.report.stated import Status
from radcarve.util.record import Record

NOT_AN_EXAM = ("duplicate", "own-output", "not-an-image", "interrupted", "rejection-note", "rejected", "superseded")
"""The reasons for which a file gets no report and yet no image was refused. These get no record."""


class Stated(Record):
    """What a draft says of one finding."""

    status: Status
    probability: float | None = None
    side: MentionSide | None = None
    sentence: str | None = None


class Refusal(Record):
    """Why an image got no draft."""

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
    site: str | None = None
    """A hash of the site's choices that change what is stated, if it made any."""
    findings: dict[str, Stated] = {}
    """Each finding that the model may state, and any other that the text states."""
    needs_review: bool = False
    """The draft asks the reader to look at regions that no finding explains."""
    unfamiliarity: float | None = None
    """How unlike the training images the lungs look."""
    trained_on: Literal[True] | None = None
    """The draft warns that the model was trained on this image."""
    refusal: Refusal | None = None

    @classmethod
    def of_report(cls, report: ReportRecord, received: datetime | None = None) -> "AuditRecord":
        """The record of a draft."""
        # A stored report with no `detectable` names the findings that were scored in its units.
        assessed = report.detectable or [name for unit in report.units for name in unit.findings]
        findings = dict.fromkeys(assessed, Stated(status="undecided"))
        for each in report.findings:
            if each.name in findings or each.status != "undecided":
                own = (s.text for s in report.sentences if each.name in (s.findings if each.is_stated else s.denies))
                # A sentence that clears one lung is no statement about a finding that stays undecided.
                sentence = None if each.status == "undecided" else " ".join(own) or None
                findings[each.name] = Stated(
                    status=each.status, probability=each.probability, side=each.side, sentence=sentence
                )
        site = report.site
        choices = sorted(site.thresholds.items()), sorted(site.never_state), *sorted(site.deny_below.items())
        return cls(
            image=report.image.id,
            study_uid=report.image.study_uid,
            exam=report.exam,
            received=received,
            model=report.model,
            site=hashlib.sha256(repr(choices).encode()).hexdigest()[:16] if any(choices) else None,
            findings=findings,
            trained_on=any(notice.code == "trained-on" for notice in report.warnings) or None,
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
