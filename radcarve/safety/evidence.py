"""Safety rules 3 and 5 for what a report states: no more than one image shows, and all that the evidence calls for."""

from collections.abc import Sequence
from dataclasses import replace

from radcarve.anatomy.pruning import with_parents
from radcarve.anatomy.regions import LUNGS, RegionSet, opposite, ordered, side_of
from radcarve.language.editing import REDACTED, clean, drop_findings
from radcarve.language.grammar import mend_number
from radcarve.language.reading import Mention, overlap, read
from radcarve.report.stated import NEEDS_REVIEW, Sentence, only_reassures
from radcarve.safety.assessment import Assessment, Call, is_lesion, needs_outline
from radcarve.safety.ledger import Ledger, Line, normalised
from radcarve.safety.wording import plain_sentence, says_exactly


def hold_to_one_image(line: Line, ledger: Ledger) -> list[Line]:
    """Without its comparisons, other views, advice and redaction marks."""
    text = clean(line.text, ledger.vocabulary)
    if REDACTED in text:
        return ledger.edit(line, "", "redaction")
    if normalised(text) == normalised(line.text):
        return [replace(line, text=text)]
    return ledger.edit(line, text, "single-image")


def hold_to_picture(line: Line, assessment: Assessment, ledger: Ledger) -> list[Line]:
    """Without the findings that the image cannot show, and those that the site never states."""
    vocabulary, outside = ledger.vocabulary, assessment.visibility.outside

    def objection(mention: Mention) -> str:
        if vocabulary.is_among(mention.finding, assessment.never_state):
            return "never-state"
        sided = vocabulary.findings[mention.finding].sided
        # What is in one place can be seen in the rest of a lung, but low lung volumes cannot.
        if mention.regions <= outside if sided else overlap(mention.regions, outside):
            return "outside-image"
        is_hidden = assessment.visibility.white_lung and needs_outline(mention.finding, mention.regions, vocabulary)
        return "not-seen" if is_hidden else ""

    rules = [(mention.finding, objection(mention)) for mention in ledger.stated([line.text])]
    if not (rule := max((rule for _, rule in rules), default="")):
        return [line]
    # "Bilateral" with one side cut off is two mentions, and the finding stays for the one that can be seen.
    losing = {name for name, _ in rules} - {name for name, rule in rules if not rule}
    return ledger.edit(line, drop_findings(line.text, losing, vocabulary), rule, losing=losing)


def hold_to_calls(line: Line, calls: Sequence[Call], ledger: Ledger) -> list[Line]:
    """With a finding head, a sentence may state only a call, and exactly as the head made it."""
    vocabulary = ledger.vocabulary
    reading = read(line.text, vocabulary)
    if only_reassures(reading):
        return [line]
    if any(says_exactly(line.text, call, vocabulary) for call in calls):
        return ledger.edit(line, mend_number(line.text), "grammar")
    stated = {vocabulary.family_of(mention.finding) for mention in reading.positives}
    called = {vocabulary.family_of(call.finding) for call in calls}
    # Words outside the vocabulary may state anything, and no call can vouch for them.
    rule = "unverified" if not stated else "inexact-finding" if stated <= called else "uncalled-finding"
    ledger.withhold(line, rule, review=True)
    return []


def state_calls(lines: Sequence[Line], calls: Sequence[Call], ledger: Ledger) -> tuple[list[Sentence], list[Line]]:
    """Each call's one sentence, and the other lines.

    The sentence is the generator's, from the unit that covers the call most closely, or else a plain one. Where a
    finding has a side and the call has none, the sentence says so, lest it read as if both were meant.
    """
    sentences = []
    for call in calls:
        exact = [line for line in lines if says_exactly(line.text, call, ledger.vocabulary)]
        writers = {unit: line for line in exact for unit in line.units}
        kept = next((writers[unit] for unit in ledger.covering(call.regions, writers)), None)
        for line in exact:
            if line is not kept:
                ledger.withhold(line, "duplicate" if kept else "region-mismatch", review=not kept)
        text = kept.text if kept else plain_sentence(call)
        if not call.side and _lacks_a_side(call, ledger):
            text = f"{text.rstrip('.')}, side undetermined."
            if kept:
                ledger.withhold(kept, "wording")
        sentences.append(ledger.sentence(text, call.regions, kept.units if kept else (), None if kept else "finding"))
        lines = [line for line in lines if line not in exact]
    return sentences, list(lines)


def regions_to_review(assessment: Assessment, stated: Sequence[Mention], ledger: Ledger) -> RegionSet:
    """The head's, and each dense lung or base that no stated finding explains, lest silence read as normal."""
    focal = (mention.regions for mention in stated if is_lesion(mention.finding, ledger.vocabulary))
    explained = with_parents(frozenset[str]().union(*focal, assessment.review_regions)) & LUNGS
    hidden = assessment.visibility.hidden
    dense = hidden & LUNGS or {region for region in hidden if region.endswith("lower lung zone")}
    return assessment.review_regions | {region for region in dense if f"{side_of(region)} lung" not in explained}


def review_sentence(regions: RegionSet, ledger: Ledger) -> Sentence:
    """Such as "The left lung needs review."."""
    levels: dict[tuple[str | None, str], dict[str, None]] = {}
    for region in ordered(regions):
        side = side_of(region)
        part = region.removeprefix(f"{side} ").replace("svc", "superior vena cava")
        level, noun = part.split(" ", 1) if part.endswith("lung zone") else ("", part)
        levels.setdefault(("" if side and opposite(region) in regions else side, noun), {})[level] = None
    names = []
    for (whose, noun), own in levels.items():
        noun = f"{noun.removesuffix('s')}s" if whose == "" or len(own) > 1 else noun
        names.append(" ".join(filter(None, (whose, _listed(list(own)), noun))))
    verb = "need" if len(names) > 1 or names[0].endswith("s") else "needs"
    return ledger.sentence(f"The {_listed(names)} {verb} review.", regions, rule=NEEDS_REVIEW)


def _listed(words: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(words[:-1]), words[-1])))


def _lacks_a_side(call: Call, ledger: Ledger) -> bool:
    """A device or a bone lesion may lie in the midline, and so have none."""
    finding = ledger.vocabulary.findings.get(call.finding)
    return finding is not None and finding.sided and all(map(side_of, finding.regions))
