"""Safety rule 5, sentence by sentence: the text says no more than the finding head supports."""

from collections.abc import Sequence

from radcarve.anatomy.regions import RegionSet
from radcarve.language.editing import drop_denials, drop_findings, drop_sides
from radcarve.language.reading import Claim, Mention, overlap, read
from radcarve.language.vocabulary import Vocabulary
from radcarve.reporting.assessment import Assessment, Call
from radcarve.reporting.ledger import Ledger, Line

REASSURANCE = "reassurance"


def hold_to_evidence(
    line: Line, unit: RegionSet, assessment: Assessment, vocabulary: Vocabulary, ledger: Ledger
) -> Line:
    """The line as far as the assessment supports it. `unit` is the set of the unit that wrote it."""
    line = _drop_unsupported_findings(line, assessment, vocabulary, ledger)
    line = _drop_reassurance(line, unit, assessment, vocabulary, ledger)
    line = _drop_unassessed_denials(line, assessment, vocabulary, ledger)
    return _drop_unsupported_sides(line, assessment, vocabulary, ledger)


def calls_for(mention: Mention, calls: Sequence[Call], vocabulary: Vocabulary) -> list[Call]:
    return [call for call in calls if vocabulary.family_of(call.finding) == vocabulary.family_of(mention.finding)]


def _called_sides(mention: Mention, assessment: Assessment, vocabulary: Vocabulary) -> set[str | None]:
    sides: set[str | None] = {call.side for call in calls_for(mention, assessment.calls, vocabulary)}
    return sides | {"right", "left", "both"} if "both" in sides or sides >= {"right", "left"} else sides


def _drop_unsupported_findings(line: Line, assessment: Assessment, vocabulary: Vocabulary, ledger: Ledger) -> Line:
    reading = read(line.text, vocabulary)
    if line.text and not reading.mentions and not any(claim.normal for claim in reading.claims):
        # Words outside the vocabulary may state anything, and no call can vouch for them.
        return ledger.edit(line, "", "unverified", review=True)

    uncalled = {each.finding for each in reading.positives if not calls_for(each, assessment.calls, vocabulary)}
    line = ledger.edit(line, drop_findings(line.text, uncalled, vocabulary), "uncalled-finding", review=True)

    def on_wrong_side(mention: Mention) -> bool:
        called = _called_sides(mention, assessment, vocabulary)
        return mention.side in ("right", "left") and called.isdisjoint((mention.side, None))

    # Stripping the word would leave the sentence tied to the wrong side's boxes.
    wrong = {mention.finding for mention in read(line.text, vocabulary).positives if on_wrong_side(mention)}
    return ledger.edit(line, drop_findings(line.text, wrong, vocabulary), "wrong-side", review=True)


def _drop_reassurance(
    line: Line, unit: RegionSet, assessment: Assessment, vocabulary: Vocabulary, ledger: Ledger
) -> Line:
    called: RegionSet = frozenset().union(*(call.regions for call in assessment.calls))
    suspect = called | assessment.review_regions

    def against_evidence(denial: Mention, claim: Claim) -> bool:
        if claim.sweeping:
            return bool(assessment.calls or assessment.review_regions)
        # "No pneumothorax" may stand beside a called effusion; "the lungs are clear" may not.
        calls = assessment.calls if denial.implied else calls_for(denial, assessment.calls, vocabulary)
        return overlap(denial.regions, assessment.review_regions.union(*(call.regions for call in calls)))

    def offending(text: str) -> set[str]:
        claims = read(text, vocabulary).claims
        names = {
            mention.finding
            for claim in claims
            for mention in claim.mentions
            if mention.status == "absent" and against_evidence(mention, claim)
        }
        unnamed = any(not claim.mentions and overlap(claim.normal, suspect) for claim in claims)
        return names | {""} if unnamed else names

    if not (names := offending(line.text)):
        return line
    text = drop_denials(line.text, names, vocabulary)
    text = "" if offending(text) else text
    lost = bool(read(line.text, vocabulary).positives) and not text
    return ledger.edit(line, text, REASSURANCE, review=lost or overlap(unit, suspect))


def _drop_unassessed_denials(line: Line, assessment: Assessment, vocabulary: Vocabulary, ledger: Ledger) -> Line:
    def unassessed(text: str) -> set[str]:
        mentions = (mention for claim in read(text, vocabulary).claims for mention in claim.mentions)
        denied = {mention.finding for mention in mentions if mention.status == "absent"}
        return {name for name in denied if vocabulary.family_of(name) not in assessment.assessed}

    text = drop_denials(line.text, unassessed(line.text), vocabulary)
    # With no mention left, it can only call normal a part that the model has no finding for, such as the soft tissues.
    if unassessed(text) or not read(text, vocabulary).mentions:
        text = ""
    return ledger.edit(line, text, "not-assessed", review=bool(read(line.text, vocabulary).positives) and not text)


def _drop_unsupported_sides(line: Line, assessment: Assessment, vocabulary: Vocabulary, ledger: Ledger) -> Line:
    def unsupported(text: str) -> bool:
        for claim in read(text, vocabulary).claims:
            stated = [mention for mention in claim.mentions if mention.status != "absent"]
            if any(each.side and each.side not in _called_sides(each, assessment, vocabulary) for each in stated):
                return True
            # No call has the direction of a scoliosis, or the side of a clause that states no finding.
            words = text[claim.clause.tokens[0].start : claim.clause.tokens[-1].end]
            unchecked = not any(each.side for each in stated) if stated else not claim.mentions
            if unchecked and drop_sides(words, vocabulary) != words:
                return True
        return False

    if not unsupported(line.text):
        return line
    reading = read(line.text, vocabulary)
    # Without its side, "the right lung is clear" would speak for both lungs.
    one_sided = {
        each.finding for claim in reading.claims for each in claim.mentions if each.status == "absent" and each.side
    }
    text = drop_sides(drop_denials(line.text, one_sided, vocabulary), vocabulary)
    after = read(text, vocabulary)
    same = {each.finding for each in after.positives} == {each.finding for each in reading.positives}
    if unsupported(text) or not same or one_sided & {each.finding for each in after.denials}:
        return ledger.edit(line, "", "unsupported-side", review=True)
    return ledger.edit(line, text, "unsupported-side")
