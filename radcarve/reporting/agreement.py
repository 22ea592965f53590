"""Safety rule 4: text and regions agree, and contradictions are flagged."""

from collections.abc import Mapping, Sequence
from itertools import product

from radcarve.anatomy.pruning import prune, with_parents
from radcarve.anatomy.regions import SIDES, RegionSet, jaccard, side_of
from radcarve.language.reading import Claim, conflict, read
from radcarve.language.vocabulary import Vocabulary
from radcarve.reporting.ledger import Ledger, Line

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


def hold_to_sides(line: Line, regions: UnitRegions, vocabulary: Vocabulary, ledger: Ledger) -> Line:
    """Withhold a sentence about a side on which none of the units that wrote it has a region."""
    held = sides_of(frozenset().union(*(regions[unit] for unit in line.units)))
    if sides_named(line.text, vocabulary) <= held:
        return line
    return ledger.edit(line, "", "side-mismatch", review=bool(read(line.text, vocabulary).positives))


def order_units(line: Line, regions: UnitRegions, vocabulary: Vocabulary) -> tuple[int, ...]:
    """First the set that best fits the anatomy that the sentence names, then the smallest."""
    named = read(line.text, vocabulary).regions
    sides = sides_named(line.text, vocabulary)

    def misfit(unit: int) -> tuple[int, float, int]:
        fit = jaccard(prune(named), regions[unit]) + jaccard(named, with_parents(regions[unit]))
        return len(sides - sides_of(regions[unit])), -fit, len(regions[unit])

    return tuple(sorted(line.units, key=misfit))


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
