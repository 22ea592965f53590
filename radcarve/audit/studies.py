"""Results gathered into studies, since a radiologist signs one report for all of a study's images."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property

from radcarve.audit.sources import Result
from radcarve.imaging.exam import Exam
from radcarve.language.vocabulary import Vocabulary
from radcarve.report.audit_record import AuditRecord, Stated

STATED = ("present", "possible")
UNSAID = Stated(status="undecided")
_SUREST_FIRST = (*STATED, "undecided", "absent")


@dataclass(frozen=True, eq=False)
class Study:
    results: Sequence[Result]
    vocabulary: Vocabulary

    @cached_property
    def drafts(self) -> list[AuditRecord]:
        """Empty when every image was refused."""
        return [result.record for result in self.results if not result.record.refusal]

    @cached_property
    def findings(self) -> dict[str, Stated]:
        """By family. Where two frontals differ, the surer statement stands, and a denial needs both."""
        said: dict[str, list[Stated]] = {}
        for name, each in (item for draft in self.drafts for item in draft.findings.items()):
            said.setdefault(self.vocabulary.family_of(name), []).append(each)
        return {
            name: min(own, key=lambda each: (_SUREST_FIRST.index(each.status), -(each.probability or 0)))
            for name, own in said.items()
        }

    @property
    def record(self) -> AuditRecord:
        """The one that speaks for the study: its last draft, or else a failure before a skip."""
        failures = [each.record for each in self.results if each.record.refusal and each.record.refusal.failed]
        return (self.drafts or failures or [self.results[-1].record])[-1]

    @property
    def exam(self) -> Exam:
        return self.record.exam

    @property
    def date(self) -> date | None:
        """When it was taken, or else when the node got it."""
        return self.exam.date or (self.record.received.date() if self.record.received else None)

    @property
    def files(self) -> list[str]:
        return [result.file for result in self.results if result.file]

    @property
    def unfamiliarity(self) -> float | None:
        return max((each.unfamiliarity for each in self.drafts if each.unfamiliarity is not None), default=None)

    def states(self, finding: str) -> bool:
        """Whether a draft says that it is, or may be, present."""
        return self.findings.get(finding, UNSAID).status in STATED


def gather(results: Iterable[Result], vocabulary: Vocabulary) -> list[Study]:
    """An image that was drafted again, as after a change of model or on going live, counts as its last draft."""
    latest: dict[object, Result] = {}
    for at, result in enumerate(results):
        latest[result.record.image or at, result.record.refusal is None] = result
    studies: dict[object, list[Result]] = {}
    for key, result in latest.items():
        record = result.record
        studies.setdefault(record.study_uid or record.exam.accession or record.image or key, []).append(result)
    return [Study(own, vocabulary) for own in studies.values()]
