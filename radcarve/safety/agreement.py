"""Safety rule 4: a sentence and the regions that it is shown with agree."""

from dataclasses import replace

from radcarve.anatomy.pruning import prune, with_parents
from radcarve.anatomy.regions import SIDES, RegionSet, jaccard, opposite, ordered, side_of
from radcarve.language.editing import drop_sides
from radcarve.language.reading import overlap, read
from radcarve.language.vocabulary import Vocabulary
from radcarve.report.stated import Sentence, only_reassures
from radcarve.safety.denials import without_denials
from radcarve.safety.ledger import Ledger, Line
from radcarve.safety.wording import restated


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


def hold_to_regions(line: Line, ledger: Ledger) -> list[Line]:
    """A sentence needs a unit that wrote it with a region on each side, and in each place, that it names.

    A denial with no such unit goes. A finding stays: it loses a side that its units do not have, and is shown with the
    anatomy that it names.
    """
    vocabulary = ledger.vocabulary

    def misfit(text: str) -> str:
        return min(_misfit(text, ledger.regions(unit), vocabulary) for unit in line.units)

    if not (rule := misfit(line.text)):
        return [line]
    if only_reassures(read(line.text, vocabulary)):
        return ledger.edit(line, "", rule)
    ledger.withhold(line, rule, review=True)
    stated, lines = ledger.stated([line.text]), []
    text = without_denials(line.text, lambda *_: True, vocabulary)
    for each in [text] if text else map(restated, stated):
        if not misfit(each):
            lines.append(replace(line, text=each))
            continue
        for said in _without_side(each, vocabulary) if misfit(each) == "side-mismatch" else [each]:
            named = prune(read(said, vocabulary).regions) or ledger.regions(line.units[0])
            sided = sides_named(said, vocabulary)
            lines.append(Line(said, line.units, named if sided else named | frozenset(map(opposite, named))))
    return lines


def tie(line: Line, ledger: Ledger) -> Sentence:
    """Its units start with the set that best fits the anatomy that it names, then the smallest."""
    if line.regions:
        return ledger.sentence(line.text, line.regions, line.units, None if line.units else "finding")
    vocabulary = ledger.vocabulary
    named = read(line.text, vocabulary).regions

    def distance(unit: int) -> tuple[str, float, int]:
        regions = ledger.regions(unit)
        fit = jaccard(prune(named), regions) + jaccard(named, with_parents(regions))
        return _misfit(line.text, regions, vocabulary), -fit, len(regions)

    units, sides = tuple(sorted(line.units, key=distance)), sides_named(line.text, vocabulary)
    regions = ledger.regions(units[0])
    shown = [region for region in regions if side_of(region) in (None, *(sides or SIDES))]
    return Sentence(text=line.text, units=units, regions=ordered(shown or regions))


def _without_side(text: str, vocabulary: Vocabulary) -> list[str]:
    """The sentence with no side, or plain ones for its findings where the words cannot be taken out cleanly."""
    cut = drop_sides(text, vocabulary)
    before, after = (read(each, vocabulary).positives for each in (text, cut))
    same = {(each.finding, each.status) for each in before} == {(each.finding, each.status) for each in after}
    if not before or (same and not sides_named(cut, vocabulary)):
        return [cut]
    return [restated(replace(mention, side=None)) for mention in before]


def _misfit(text: str, regions: RegionSet, vocabulary: Vocabulary) -> str:
    """The rule by which a set does not fit the text, or ""."""
    if not sides_named(text, vocabulary) <= sides_of(regions):
        return "side-mismatch"
    places = (place.regions(vocabulary) for claim in read(text, vocabulary).claims for place in claim.location.places)
    return "" if all(overlap(place, regions) for place in places if place) else "region-mismatch"
