"""Safety rule 5, sentence by sentence: the text says no more than the finding head supports."""

from collections.abc import Callable

from radcarve.anatomy.regions import LUNG_REGIONS, RegionSet
from radcarve.language.editing import drop_denials, drop_findings
from radcarve.language.reading import Claim, Mention, overlap, read
from radcarve.language.vocabulary import Vocabulary
from radcarve.safety.assessment import Assessment
from radcarve.safety.ledger import Ledger, Line
from radcarve.safety.wording import says_exactly

Objection = Callable[[Mention, Claim], bool]
"""Whether a denial must go."""


def hold_to_evidence(line: Line, assessment: Assessment, vocabulary: Vocabulary, ledger: Ledger) -> Line:
    """The line as far as the assessment supports it."""
    reading = read(line.text, vocabulary)
    if reading.positives:
        if any(says_exactly(line.text, call, vocabulary) for call in assessment.calls):
            return line
        stated = {vocabulary.family_of(mention.finding) for mention in reading.positives}
        called = {vocabulary.family_of(call.finding) for call in assessment.calls}
        return ledger.edit(line, "", "inexact-finding" if stated <= called else "uncalled-finding", review=True)
    if line.text and not reading.mentions and not any(claim.normal for claim in reading.claims):
        # Words outside the vocabulary may state anything, and no call can vouch for them.
        return ledger.edit(line, "", "unverified", review=True)

    def against_evidence(denial: Mention, claim: Claim) -> bool:
        calls = assessment.calls
        if claim.sweeping:
            return bool(calls or assessment.review_regions)
        same = any(vocabulary.family_of(call.finding) == vocabulary.family_of(denial.finding) for call in calls)
        # "No pneumothorax" may stand beside a called effusion; "the pleura is normal" may not.
        called = (call.regions for call in calls if denial.implied)
        return same or overlap(denial.regions, assessment.review_regions.union(*called))

    def not_ruled_out(denial: Mention, claim: Claim) -> bool:
        if calls_lungs_normal(denial, claim):
            return any(each.lung and vocabulary.family_of(name) not in assessment.ruled_out for name, each in findings)
        return vocabulary.family_of(denial.finding) not in assessment.ruled_out

    findings = vocabulary.findings.items()
    line = ledger.edit(line, without_denials(line.text, against_evidence, vocabulary), "reassurance")
    text = without_denials(line.text, not_ruled_out, vocabulary)
    # With no mention left, it can only call normal a part that the model has no finding for, such as the soft tissues.
    return ledger.edit(line, text if read(text, vocabulary).mentions else "", "not-assessed")


def hold_to_picture(line: Line, outside: RegionSet, vocabulary: Vocabulary, ledger: Ledger) -> Line:
    """Nothing is stated or denied about the regions that are outside the image."""

    def unseen(mention: Mention) -> bool:
        # What is in one place can be seen in the rest of a lung, but low lung volumes cannot.
        sided = vocabulary.findings[mention.finding].sided
        return mention.regions <= outside if sided else overlap(mention.regions, outside)

    stated = {mention.finding for mention in read(line.text, vocabulary).positives if unseen(mention)}
    text = drop_findings(line.text, stated, vocabulary)
    text = without_denials(text, lambda denial, _: overlap(denial.regions, outside), vocabulary)
    if any(not claim.mentions and overlap(claim.regions, outside) for claim in read(text, vocabulary).claims):
        text = ""
    lost = set(read(line.text, vocabulary).positives) - set(read(text, vocabulary).positives)
    return ledger.edit(line, text, "outside-image", review=bool(lost))


def calls_lungs_normal(denial: Mention, claim: Claim) -> bool:
    """As "the lungs are clear" and "no acute abnormality" do, which deny every lung finding at once."""
    return denial.implied and bool(claim.normal & LUNG_REGIONS) and denial.finding != "costophrenic blunting"


def without_denials(text: str, objection: Objection, vocabulary: Vocabulary) -> str:
    """The text less the denials that are objected to, or "" where they cannot be cut out."""

    def offending(text: str) -> set[str]:
        pairs = ((mention, claim) for claim in read(text, vocabulary).claims for mention in claim.mentions)
        return {mention.finding for mention, claim in pairs if mention.status == "absent" and objection(mention, claim)}

    text = drop_denials(text, offending(text), vocabulary)
    return "" if offending(text) else text
