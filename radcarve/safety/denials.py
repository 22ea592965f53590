"""Safety rule 5 for what a report denies: no reassurance against the evidence, or beyond it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from radcarve.anatomy.regions import LUNG_REGIONS, RegionSet
from radcarve.language.editing import drop_denials
from radcarve.language.reading import Claim, Mention, conflict, overlap, read
from radcarve.language.vocabulary import Vocabulary
from radcarve.report.stated import only_reassures
from radcarve.safety.assessment import Assessment, is_lesion
from radcarve.safety.ledger import Ledger, Line
from radcarve.safety.wording import plain_denial

NO_DISEASE = ("support device", "surgical change")
"""A part that holds one of these may still be called normal."""


@dataclass(frozen=True)
class Denials:
    """Decides which of one report's denials may stand."""

    assessment: Assessment
    stated: Sequence[tuple[Mention, Claim]]
    """Each finding that the report states, with its clause."""
    review_regions: RegionSet
    lost_a_finding: bool
    """A finding that the generator wrote is not in the report, which must then not read as a normal one."""
    ledger: Ledger

    def hold(self, line: Line) -> list[Line]:
        """The line less the denials that must go."""
        plain = self.assessment.ruled_out is not None and only_reassures(read(line.text, self.ledger.vocabulary))
        return self._in_plain_words(line) if plain else self._cut(line)

    def unwritten(self) -> dict[Mention, Line]:
        """The denials of what another model has ruled out, which this one's generator may never have learnt."""
        findings = self.ledger.vocabulary.findings
        names = sorted(self.assessment.ruled_out or ()) if self.assessment.is_outside else ()
        denials = (Mention(name, "absent", None, frozenset(findings[name].regions)) for name in names)
        return {
            each: Line(plain_denial(each.finding), (), each.regions) for each in denials if not self._objection(each)
        }

    def _in_plain_words(self, line: Line) -> list[Line]:
        """Findings are ruled out one at a time, where "normal in size and contour" or "clear" claims far more."""
        vocabulary = self.ledger.vocabulary
        rules, lines = [], []
        for name in dict.fromkeys(vocabulary.family_of(each.finding) for each in read(line.text, vocabulary).denials):
            regions = frozenset(vocabulary.findings[name].regions)
            if rule := self._objection(Mention(name, "absent", None, regions)):
                rules.append(rule)
            else:
                shown = regions if self.ledger.covering(regions, line.units) else frozenset()
                lines.append(Line(plain_denial(name), line.units, shown))
        if [each.text for each in lines] != [line.text]:
            self.ledger.withhold(line, next(iter(rules), "wording" if lines else "not-assessed"))
        return lines

    def _cut(self, line: Line) -> list[Line]:
        vocabulary = self.ledger.vocabulary
        reading = read(line.text, vocabulary)
        denials = [(each, claim) for claim in reading.claims for each in claim.mentions if each.status == "absent"]
        rule = next(filter(None, (self._objection(*pair) for pair in denials)), "")
        text = without_denials(line.text, lambda *pair: bool(self._objection(*pair)), vocabulary)
        if only_reassures(left := read(text, vocabulary)):
            # "The soft tissues are normal" denies no finding that has a name, and reassures all the same.
            unnamed = (
                claim.regions or self.ledger.regions(line.units[0]) for claim in left.claims if not claim.mentions
            )
            if objection := next(filter(None, map(self._doubt, unnamed)), ""):
                text, rule = "", rule or objection
        contradicted = any(excludes(*denial, *stated, vocabulary) for denial in denials for stated in self.stated)
        return self.ledger.edit(line, text, rule, review=contradicted)

    def _objection(self, denial: Mention, claim: Claim | None = None) -> str:
        """The name of the rule by which a denial must go, or ""."""
        if self.ledger.vocabulary.is_among(denial.finding, self.assessment.never_state):
            return "never-state"
        contradicted = any(excludes(denial, claim, *stated, self.ledger.vocabulary) for stated in self.stated)
        too_wide = denial.finding == "cardiomegaly" and self.assessment.visibility.wide_heart
        ruled_out = self.assessment.ruled_out
        unproven = ruled_out is not None and not self.ledger.vocabulary.is_among(denial.finding, ruled_out)
        return (
            self._doubt(_reach(denial, claim))
            or "reassurance" * (contradicted or too_wide)
            or "not-assessed" * unproven
        )

    def _doubt(self, regions: RegionSet) -> str:
        """The name of the rule by which nothing may be denied of these regions, or ""."""
        visibility = self.assessment.visibility
        unseen = visibility.missing | visibility.hidden
        if overlap(regions, visibility.outside):
            return "outside-image"
        if self.lost_a_finding or overlap(regions, self.review_regions):
            return "reassurance"
        # A lung is seen only if all its parts are, but the heart needs no box for the cavoatrial junction.
        return "not-seen" * bool(regions & unseen or overlap(regions, unseen & LUNG_REGIONS))


def excludes(denial: Mention, denying: Claim | None, stated: Mention, stating: Claim, vocabulary: Vocabulary) -> bool:
    """Whether a radiologist would read the denial as excluding the stated finding."""
    if not overlap(_reach(denial, denying), stated.regions) or (denying and _leaves_room(denying, stating)):
        return False
    return (
        conflict(denial, stated, vocabulary)
        or (denial.finding == "opacity" and is_lesion(stated.finding, vocabulary))
        or (denial.implied and stated.finding not in NO_DISEASE)
    )


def without_denials(text: str, objection: Callable[[Mention, Claim], bool], vocabulary: Vocabulary) -> str:
    """The text less the denials that are objected to, or "" where they cannot be cut out."""

    def offending(text: str) -> set[str]:
        pairs = ((mention, claim) for claim in read(text, vocabulary).claims for mention in claim.mentions)
        return {mention.finding for mention, claim in pairs if mention.status == "absent" and objection(mention, claim)}

    text = drop_denials(text, offending(text), vocabulary)
    return "" if offending(text) else text


def _reach(denial: Mention, claim: Claim | None) -> RegionSet:
    """The regions that a denial is about. "No acute abnormality" is about the whole chest."""
    return denial.regions | claim.normal if claim and claim.sweeping else denial.regions


def _leaves_room(denying: Claim, stating: Claim) -> bool:
    """As "otherwise clear" does, and "no large effusion" for a small one."""
    denied, stated = (
        {each.words for each in claim.clause.tokens if each.has("severity")} for claim in (denying, stating)
    )
    return bool(denying.clause.excepts or (not denying.normal and denied and stated and denied.isdisjoint(stated)))
