"""Safety rule 5, for the whole report: evidence that the text leaves out is named, lest silence read as normal."""

from collections.abc import Sequence

from radcarve.anatomy.pruning import parents_of
from radcarve.anatomy.regions import RegionSet, opposite, ordered, side_of
from radcarve.language.reading import Mention, read
from radcarve.language.vocabulary import Vocabulary
from radcarve.reporting.assessment import Assessment, Call
from radcarve.reporting.evidence import calls_for
from radcarve.reporting.ledger import Line
from radcarve.reporting.report import Sentence, Unit

NEEDS_REVIEW = "needs-review"


def covers(whole: RegionSet, regions: RegionSet) -> bool:
    """Whether each region is in the set, or is part of one that is."""
    return all(region in whole or parents_of(frozenset({region})) & whole for region in regions)


def unstated(
    lines: Sequence[Line], assessment: Assessment, reassured: RegionSet, vocabulary: Vocabulary
) -> list[RegionSet]:
    """The region sets that need a sentence of their own.

    `reassured` holds the regions of which a reassurance was withheld.
    """
    stated = [mention for line in lines for mention in read(line.text, vocabulary).positives]
    sets: list[RegionSet] = []
    explained: RegionSet = frozenset()
    for call in assessment.calls:
        missing = _missing(call, stated, vocabulary)
        sets.append(missing)
        finding = vocabulary.findings.get(call.finding)
        # Low lung volumes do not explain a lung that looks abnormal.
        if finding and (finding.sided or not finding.lung):
            explained |= call.regions - missing
    sets.append(
        frozenset(
            region
            for region in assessment.review_regions
            if not covers(explained, frozenset({region})) or covers(reassured, frozenset({region}))
        )
    )
    distinct = list(dict.fromkeys(filter(None, sets)))
    return [each for each in distinct if not any(each < other for other in distinct)]


def _missing(call: Call, stated: Sequence[Mention], vocabulary: Vocabulary) -> RegionSet:
    sides = {mention.side for mention in stated if calls_for(mention, [call], vocabulary)}
    regions = call.regions or frozenset(vocabulary.findings[call.finding].regions)
    if sides & {None, "both"}:
        return frozenset()
    return frozenset(region for region in regions if not sides or side_of(region) not in (None, *sides))


def review_sentence(regions: RegionSet, units: list[Unit]) -> Sentence:
    """Says that the regions need review, tied to the smallest unit that covers them. Adds a unit if none does."""
    covering = [unit for unit in units if covers(frozenset(unit.regions), regions)]
    unit = min(covering, key=lambda unit: (len(regions - set(unit.regions)), len(unit.regions)), default=None)
    if unit is None:
        unit = Unit(id=max((each.id for each in units), default=0) + 1, regions=ordered(regions), existence=0, text="")
        units.append(unit)
    return Sentence(text=_phrase(regions), units=(unit.id,), rule=NEEDS_REVIEW)


def _phrase(regions: RegionSet) -> str:
    names = []
    for region in ordered(regions):
        if opposite(region) == region or opposite(region) not in regions:
            names.append("superior vena cava" if region == "svc" else region)
        elif side_of(region) == "right":
            names.append(region.removeprefix("right ").removesuffix("s") + "s")
    listed = " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))
    return f"The {listed} {'need' if len(names) > 1 or names[0].endswith('s') else 'needs'} review."
