"""One draft beside its signed report, finding by finding."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from radcarve.audit.results import Uncertain
from radcarve.audit.signed import Signed
from radcarve.audit.studies import UNSAID, Study

Outcome = Literal["tp", "fp", "fn", "tn"]
SideOutcome = Literal["same", "opposite", "partly", "unstated"]


@dataclass(frozen=True, eq=False)
class Pair:
    study: Study
    signed: Signed
    findings: Collection[str]
    """Those that the audit scores."""
    uncertain: Uncertain

    @cached_property
    def outcomes(self) -> dict[str, Outcome]:
        """A finding is missing where the radiologist was uncertain, and such findings are left out."""
        outcomes: dict[str, Outcome] = {}
        for name in self.findings:
            if (reported := self.reports(name)) is not None:
                stated = self.study.states(name)
                outcomes[name] = ("tp" if stated else "fn") if reported else ("fp" if stated else "tn")
        return outcomes

    @cached_property
    def agrees(self) -> bool:
        """The draft misses no finding, adds none, and puts none on the wrong side."""
        return all(each in ("tp", "tn") and self.side(name) != "opposite" for name, each in self.outcomes.items())

    def reports(self, name: str) -> bool | None:
        """Whether the signed report counts as having the finding. None where it is left out."""
        status = self.signed.findings.get(name, UNSAID).status
        if status != "possible":
            return status == "present"
        return {"present": True, "absent": False, "exclude": None}[self.uncertain]

    def denies(self, name: str) -> bool:
        """The draft says outright that a reported finding is absent."""
        return self.outcomes.get(name) == "fn" and self.study.findings.get(name, UNSAID).status == "absent"

    def side(self, name: str) -> SideOutcome | None:
        """None unless both have the finding, and the signed report says where. "partly" is one side against both."""
        if self.outcomes.get(name) != "tp" or not self._has_sides(name):
            return None
        ours, theirs = self.study.findings[name].side, self.signed.findings[name].side
        if not (ours and theirs):
            return "unstated" if theirs else None
        return "same" if ours == theirs else "partly" if "both" in (ours, theirs) else "opposite"

    def _has_sides(self, family: str) -> bool:
        vocabulary = self.study.vocabulary
        return any(each.sided for name, each in vocabulary.findings.items() if vocabulary.family_of(name) == family)
