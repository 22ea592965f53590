"""Safety rule 4: text and regions agree, and contradictions are flagged."""

from collections.abc import Mapping, Sequence
from itertools import product

from radcarve.anatomy.pruning import prune, with_parents
from radcarve.anatomy.regions import SIDES, RegionSet, jaccard, ordered, side_of
from radcarve.language.reading import Claim, conflict, overlap, read
from radcarve.language.vocabulary import Vocabulary
from radcarve.report.record import Sentence
from radcarve.safety.ledger import Ledger, Line

UnitRegions = Mapping[int, RegionSet]


def sides_named(text: str, vocabulary: Vocabulary) -> set[str]:
    sides: set[str] = set()
    for claim in read(text, vocabulary).claims:
        # "Convex to the right" and "both lungs are clear" put nothing on a side.
        if not claim.mentions:
            sides |= claim.location.sides & {side_of(region) for region in claim.regions}
        for mention in claim.mentions:
            sides.update(SIDES if mention.side == "both" else filter(None, [mention.side]))
    return sides


def sides_of(regions: RegionSet) -> set[str]:
    return {side for region in regions if (side := side_of(region))}


def hold_to_regions(line: Line, regions: UnitRegions, vocabulary: Vocabulary, ledger: Ledger) -> Line:
    """Withhold a sentence unless a unit that wrote it has a region on each side, and in each place, that it names."""
    misfits = [_misfit(line.text, regions[unit], vocabulary) for unit in line.units]
    if not (rule := min(misfits)):
        return line
    return ledger.edit(line, "", rule, review=bool(read(line.text, vocabulary).positives))


def tie(line: Line, regions: UnitRegions, vocabulary: Vocabulary) -> Sentence:
    """Its units start with the set that best fits the anatomy that it names, then the smallest."""
    named = read(line.text, vocabulary).regions

    def distance(unit: int) -> tuple[str, float, int]:
        fit = jaccard(prune(named), regions[unit]) + jaccard(named, with_parents(regions[unit]))
        return _misfit(line.text, regions[unit], vocabulary), -fit, len(regions[unit])

    units, sides = tuple(sorted(line.units, key=distance)), sides_named(line.text, vocabulary)
    shown = [region for region in regions[units[0]] if side_of(region) in (None, *(sides or SIDES))]
    return Sentence(text=line.text, units=units, regions=ordered(shown or regions[units[0]]))


def _misfit(text: str, regions: RegionSet, vocabulary: Vocabulary) -> str:
    """The rule by which a set does not fit the text, or ""."""
    if not sides_named(text, vocabulary) <= sides_of(regions):
        return "side-mismatch"
    places = (place.regions(vocabulary) for claim in read(text, vocabulary).claims for place in claim.location.places)
    return "" if all(overlap(place, regions) for place in places if place) else "region-mismatch"


def flag_contradictions(lines: Sequence[Line], vocabulary: Vocabulary, ledger: Ledger) -> None:
    """Both sentences stay: nothing here can tell which is right."""
    for denying, stating in product(lines, repeat=2):
        if denying is stating:
            continue
        claims = product(read(denying.text, vocabulary).claims, read(stating.text, vocabulary).claims)
        if any(_contradicts(first, second, vocabulary) for first, second in claims):
            message = f'"{stating.text}" and "{denying.text}" contradict each other.'
            ledger.warn("contradiction", message, stating.units + denying.units)


def _contradicts(denying: Claim, stating: Claim, vocabulary: Vocabulary) -> bool:
    def degree(claim: Claim) -> set[tuple[str, ...]]:
        return {token.words for token in claim.clause.tokens if token.cues("severity")}

    if denying.clause.excepts:
        return False
    # "No large effusion" leaves room for a small one.
    if not denying.normal and degree(denying) and degree(stating) and degree(denying).isdisjoint(degree(stating)):
        return False
    return any(
        denial.status == "absent" and positive.status != "absent" and conflict(denial, positive, vocabulary)
        for denial, positive in product(denying.mentions, stating.mentions)
    )
