"""Safety rule 5, for the whole report: each call is stated once, and doubt is named, lest silence read as normal."""

from collections.abc import Sequence

from radcarve.anatomy.pruning import parents_of
from radcarve.anatomy.regions import RegionSet, opposite, ordered, side_of
from radcarve.language.vocabulary import Vocabulary
from radcarve.report.record import Sentence, Unit
from radcarve.report.stated import NEEDS_REVIEW
from radcarve.safety.assessment import Assessment, Call
from radcarve.safety.ledger import Ledger, Line
from radcarve.safety.wording import plain_sentence, says_exactly

FINDING = "finding"


def covers(whole: RegionSet, regions: RegionSet) -> bool:
    """Whether each region is in the set, or is part of one that is."""
    return all(region in whole or parents_of(frozenset({region})) & whole for region in regions)


def state_once(
    call: Call, lines: Sequence[Line], units: list[Unit], vocabulary: Vocabulary, ledger: Ledger
) -> Sentence:
    """The call's one sentence: the generator's, from the unit that covers it most closely, or else a plain one."""
    exact = [line for line in lines if says_exactly(line.text, call, vocabulary)]
    writers = {unit: line for line in exact for unit in line.units}
    closest = _covering(call.regions, [unit for unit in units if unit.id in writers])
    kept = writers[closest[0].id] if closest else None
    for line in exact:
        if line is not kept:
            ledger.withhold(line, "duplicate" if kept else "region-mismatch", review=not kept)
    if kept is None:
        return _by_rule(plain_sentence(call), FINDING, call.regions, units)
    ids = tuple(dict.fromkeys([closest[0].id, *kept.units]))
    return Sentence(text=kept.text, units=ids, regions=_members(closest[0], call.regions))


def review_sentence(assessment: Assessment, units: list[Unit]) -> Sentence:
    """Says that the assessment's review regions need review."""
    return _by_rule(_phrase(assessment.review_regions), NEEDS_REVIEW, assessment.review_regions, units)


def _by_rule(text: str, rule: str, regions: RegionSet, units: list[Unit]) -> Sentence:
    """Tied to the unit that covers the regions most closely. Adds a unit if none does."""
    unit = next(iter(_covering(regions, units)), None)
    if unit is None:
        unit = Unit(id=max((each.id for each in units), default=0) + 1, regions=ordered(regions), existence=0, text="")
        units.append(unit)
    return Sentence(text=text, units=(unit.id,), regions=_members(unit, regions), rule=rule)


def _covering(regions: RegionSet, units: Sequence[Unit]) -> list[Unit]:
    covering = (unit for unit in units if covers(frozenset(unit.regions), regions))
    return sorted(covering, key=lambda unit: (len(regions - set(unit.regions)), len(unit.regions)))


def _members(unit: Unit, regions: RegionSet) -> tuple[str, ...]:
    """Those of the unit's members that are the regions, or hold them."""
    return ordered(set(unit.regions) & (regions | parents_of(regions - set(unit.regions))))


def _phrase(regions: RegionSet) -> str:
    names = []
    for region in ordered(regions):
        if opposite(region) == region or opposite(region) not in regions:
            names.append("superior vena cava" if region == "svc" else region)
        elif side_of(region) == "right":
            names.append(region.removeprefix("right ").removesuffix("s") + "s")
    listed = " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))
    return f"The {listed} {'need' if len(names) > 1 or names[0].endswith('s') else 'needs'} review."
