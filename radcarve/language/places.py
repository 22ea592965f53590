"""Where each clause puts what it states: its anatomy, each part with its sides."""

from dataclasses import dataclass, replace

from radcarve.anatomy.regions import SIDES, RegionSet, side_of
from radcarve.language.clauses import LIST_JOINTS, Clause
from radcarve.language.lexicon import names_in
from radcarve.language.vocabulary import Vocabulary

Sides = frozenset[str]


@dataclass(frozen=True)
class Place:
    """A part of the body that a clause names, with its sides."""

    part: str
    sides: Sides
    """Empty when the sentence gives none."""

    def regions(self, vocabulary: Vocabulary) -> RegionSet:
        return on_sides(frozenset(vocabulary.anatomy[self.part].regions), self.sides)


@dataclass(frozen=True)
class Location:
    """The places and the sides of one clause."""

    places: tuple[Place, ...] = ()
    sides: Sides = frozenset()

    @property
    def parts(self) -> tuple[Place, ...]:
        """Its places, apart from the chest as a whole."""
        return tuple(place for place in self.places if place.part != "chest")


def on_sides(regions: RegionSet, sides: Sides) -> RegionSet:
    return frozenset(region for region in regions if not sides or side_of(region) in (None, *sides))


def locate(clauses: list[Clause], vocabulary: Vocabulary) -> list[Location]:
    own = [_own_location(clause, vocabulary) for clause in clauses]
    found = list(own)
    for at in range(len(clauses) - 2, -1, -1):
        if _shares_next(clauses, at, found, vocabulary):
            found[at] = _borrow(own[at], found[at + 1], clauses[at])
    for at in range(1, len(clauses)):
        if _shares_previous(clauses, at, own, vocabulary):
            found[at] = _borrow(found[at], found[at - 1], clauses[at])
    return found


def _own_location(clause: Clause, vocabulary: Vocabulary) -> Location:
    """A side holds for the parts after it, up to the next side, and for earlier parts that have none."""
    places: list[Place] = []
    current: Sides = frozenset()
    stated: list[Sides] = []
    used = True
    for token in clause.tokens:
        for side in token.names("side"):
            sides = frozenset(SIDES if side == "both" else (side,))
            current, used = sides if used else current | sides, False
            stated.append(current)
        for part in token.names("anatomy"):
            implied = vocabulary.anatomy[part].side
            if implied and (used or not current):
                stated.append(frozenset((implied,)))
                places.append(Place(part, stated[-1]))
            else:
                places.append(Place(part, current))
            used = True
    everywhere: Sides = frozenset().union(*stated)
    if not used and places and places[-1].sides:
        # "Opacity in the right base and on the left": a closing side has the last part named.
        places.append(replace(places[-1], sides=current))
    return Location(tuple(replace(place, sides=place.sides or everywhere) for place in places), everywhere)


def _default_regions(clause: Clause, vocabulary: Vocabulary) -> set[tuple[str, ...]]:
    return {vocabulary.findings[name].regions for name in names_in(clause.tokens, "finding")}


def _same_kind(first: Clause, second: Clause, vocabulary: Vocabulary) -> bool:
    """Both are about the lungs, or neither is. A clause that names no finding fits any."""
    kinds = [{vocabulary.findings[name].lung for name in names_in(own.tokens, "named")} for own in (first, second)]
    return not kinds[0] or not kinds[1] or not kinds[0].isdisjoint(kinds[1])


def _shares_next(clauses: list[Clause], at: int, found: list[Location], vocabulary: Vocabulary) -> bool:
    """As in "scarring or atelectasis at the left base"."""
    clause, after = clauses[at], clauses[at + 1]
    if after.aside or after.elided:
        return False
    if clause.status == "absent" and not after.continues:
        return False
    if (clause.status == "absent") != (after.status == "absent") or after.has("normality", "subject"):
        return False
    if after.joint == "with" and not found[at].places and after.located_after:
        same_site = _default_regions(clause, vocabulary) == _default_regions(after, vocabulary)
        return same_site and clause.has("sided")
    if after.joint not in ("or", "and", "explanation") or found[at].sides or not _same_kind(clause, after, vocabulary):
        return False
    if after.joint == "and" and (after.has("severity") or not clause.has("sided")):
        return False
    passed_on = not after.has("anatomy", "side")
    if after.joint == "or" and not after.has("finding"):
        # "Nodule or overlapping shadows in the right apex."
        return clause.status != "absent" and after.has("preposition") and clause.has("sided")
    return not clause.has("normality") and (after.located_after or passed_on or after.joint == "explanation")


def _shares_previous(clauses: list[Clause], at: int, own: list[Location], vocabulary: Vocabulary) -> bool:
    """As in "left basilar opacity, likely atelectasis" and "right effusion with adjacent atelectasis"."""
    clause, before = clauses[at], clauses[at - 1]
    if own[at].sides or clause.has("subject", "answer") or before.aside or before.elided:
        return False
    if clause.has("normality"):
        return not own[at].places and clause.joint != "comma" and bool(own[at - 1].places)
    if clause.status == "absent" and not clause.continues:
        return before.has("normality") and clause.joint != "comma" and clause.has("sided")
    if clause.joint in ("or", "explanation") or clause.has("nearby"):
        return clause.status != "absent" or _same_kind(clause, before, vocabulary)
    sites = _default_regions(clause, vocabulary)
    same_site = sites == _default_regions(before, vocabulary) and not own[at].places and before.status != "absent"
    hedges = clause.joint == "stop" and same_site and before.has("lung finding")
    if (clause.joint == "comma" or hedges) and clause.status == "possible":
        return _same_kind(clause, before, vocabulary)
    small_site = same_site and sites and not any("right lung" in site for site in sites)
    if clause.joint == "comma" and small_site and clause.status != "absent":
        # "Blunted right angle, small effusion": two findings that have one small site are on one side.
        return clause.has("sided") and clause.has("lung finding")
    if clause.joint == "comma" and (own[at].places or clause.has("verb")):
        return False
    if not own[at].places and not clause.has("finding"):
        return True
    described = before.has("description")
    if described and not before.has("finding"):
        # The side of an elevated diaphragm says nothing of a finding listed after it.
        return False
    # "With a small effusion" is on the side of what it comes with, and "with small effusions" is not.
    single = clause.joint == "with" and clause.tokens[0].words == ("a",)
    listed = clause.joint in (*LIST_JOINTS, "with") and not before.has("normality")
    alike = clause.has("sided") and _same_kind(clause, before, vocabulary)
    return listed and alike and (single or not clause.has("severity"))


def _borrow(own: Location, other: Location, clause: Clause) -> Location:
    sides = own.sides or other.sides
    places = tuple(replace(place, sides=place.sides or sides) for place in own.places)
    vague = all(place.part == "lung" for place in places)
    # A list of denials shares its side, but "no pleural effusion or pneumothorax" does not share its anatomy.
    shared = other.places if vague and clause.status != "absent" else ()
    return Location(tuple(dict.fromkeys(places + shared)), sides)
