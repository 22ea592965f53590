"""What a sentence says: its findings, each with its status, side and regions."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Literal

from radcarve.anatomy.pruning import RULES, prune, with_parents
from radcarve.anatomy.regions import LUNG_REGIONS, SIDES, RegionSet, side_of
from radcarve.language.clauses import REACH, Clause, Status, recent, split_clauses
from radcarve.language.context import tokens_in_context
from radcarve.language.grammar import WORDS
from radcarve.language.lexicon import Token, names_in
from radcarve.language.places import Location, Place, locate, on_sides
from radcarve.language.scope import set_statuses
from radcarve.language.vocabulary import Vocabulary

MentionSide = Literal["right", "left", "both"]

# Chest ImaGenome links the aorta to the mediastinum alone, as the paper's worked example shows.
_LINK_RULES = tuple(rule for rule in RULES if (rule.child, rule.parent) != ("aortic arch", "upper mediastinum"))


@dataclass(frozen=True)
class Mention:
    """A finding as one clause states or denies it."""

    finding: str
    status: Status
    side: MentionSide | None
    regions: RegionSet
    """Pruned: where the sentence puts it, or else the finding's default."""
    implied: bool = False
    """Denied by calling a part normal, not by name."""
    secondary: bool = field(default=False, compare=False)
    """It is only the look of another finding that the same term names, as the opacity of a "nodular opacity" is."""


@dataclass(frozen=True)
class Claim:
    """A clause, with its place and what it states or denies."""

    clause: Clause
    location: Location
    mentions: tuple[Mention, ...]
    normal: RegionSet
    """The regions that it calls normal."""
    regions: RegionSet
    """Pruned."""
    unknown: frozenset[str] = frozenset()
    """The findings that it only compares with an earlier image, as "the lungs are unchanged" and "no new mass" do."""

    @property
    def says(self) -> bool:
        """It states or denies a finding, or calls a part normal."""
        return bool(self.mentions or self.normal)

    @property
    def sweeping(self) -> bool:
        """It calls the whole chest normal, as "no acute cardiopulmonary abnormality" does."""
        return bool(self.normal) and not self.location.parts


@dataclass(frozen=True)
class Reading:
    """What a sentence says: its regions, its findings and the claim of each clause."""

    regions: RegionSet
    """Parents included."""
    mentions: tuple[Mention, ...]
    claims: tuple[Claim, ...]

    @property
    def positives(self) -> tuple[Mention, ...]:
        return tuple(mention for mention in self.mentions if mention.status != "absent")

    @property
    def denials(self) -> tuple[Mention, ...]:
        return tuple(mention for mention in self.mentions if mention.status == "absent")


@lru_cache(maxsize=16384)
def read(sentence: str, vocabulary: Vocabulary) -> Reading:
    """Read one sentence. Time grows in proportion to its length."""
    clauses = split_clauses(tokens_in_context(sentence, vocabulary))
    set_statuses(clauses)
    for clause in clauses:
        text = sentence[clause.tokens[0].start : clause.tokens[-1].end]
        clause.aside = clause.aside or any(each.pattern.search(text) for each in vocabulary.unseen)
    locations = locate(clauses, vocabulary)
    claims = tuple(_claim(clauses, at, locations, vocabulary) for at in range(len(clauses)))
    every = [mention for claim in claims for mention in claim.mentions]
    primary = {mention for mention in every if not mention.secondary}
    mentions = [replace(mention, secondary=mention not in primary) for mention in dict.fromkeys(every)]
    stated = [mention for mention in mentions if mention.status != "absent"]
    # "Left basilar atelectasis, otherwise clear lungs" does not deny the opacity that it states.
    kept = tuple(
        mention
        for mention in mentions
        if not (mention.implied and any(conflict(mention, other, vocabulary) for other in stated))
    )
    regions: RegionSet = frozenset().union(*(claim.regions for claim in claims))
    return Reading(with_parents(regions, _LINK_RULES), kept, claims)


def joint_side(stated: Iterable[MentionSide | None]) -> MentionSide | None:
    """Right and left make both. None when no side is stated."""
    known = {side for side in stated if side}
    return "both" if len(known) > 1 else next(iter(known), None)


def overlap(first: RegionSet, second: RegionSet) -> bool:
    """Whether two pruned sets share a region, or one has a part of a region of the other."""
    return bool(with_parents(first) & second or first & with_parents(second))


def conflict(denial: Mention, positive: Mention, vocabulary: Vocabulary) -> bool:
    """Whether a denial covers a stated finding. "No opacity" covers atelectasis; "no edema" does not."""
    covered = denial.finding in (positive.finding, vocabulary.family_of(positive.finding))
    return covered and overlap(denial.regions, positive.regions)


def _claim(clauses: list[Clause], at: int, locations: list[Location], vocabulary: Vocabulary) -> Claim:
    clause, location = clauses[at], locations[at]
    named = _regions(location.places, vocabulary)
    if clause.aside or (location.places and not named):
        return Claim(clause, location, (), frozenset(), frozenset())

    found = _findings(clauses, at)
    exact = [name for name in found if not vocabulary.findings[name].fallback]
    denied = clause.status == "absent"
    general = not exact and denied and clause.has("anything")
    names = [] if general else exact or found[:1]
    if denied and _denies_only_change(clauses, at):
        unknown = frozenset(exact) or _findings_of(location, vocabulary)
        return Claim(clause, location, (), frozenset(), named, unknown)
    mentions = [_mention(name, clause.status, location, vocabulary) for name in names]
    mentions = [replace(each, secondary=_is_secondary(each.finding, clause)) for each in mentions]

    normal: RegionSet = frozenset()
    if general or (clause.has("normality") and not denied and not exact):
        # "The bones of the chest are normal" says nothing of the lungs.
        places = location.parts or location.places or (Place("chest", location.sides),)
        if location.places or general or len(clauses) == 1 or clause.excepts:
            normal = _regions(places, vocabulary)
            mentions = _implied_denials(places, vocabulary)

    regions = (normal or named).union(*(mention.regions for mention in mentions))
    if len(location.places) > 1 or mentions:
        # What a clause has only because it says "the chest" yields to anything more exact.
        chest = _regions([place for place in location.places if place.part == "chest"], vocabulary)
        regions -= chest.difference(_regions(location.parts, vocabulary), normal, *(each.regions for each in mentions))
    # "The cardiac contours are obscured and unchanged" names no finding of its own.
    vague = not mentions or (not exact and clause.has("verb"))
    compares = vague and not normal and clause.has("comparison") and _compares_parts(clauses, at)
    unknown = _findings_of(location, vocabulary) if compares else frozenset()
    return Claim(clause, location, tuple(mentions), normal, prune(regions), unknown)


def _denies_only_change(clauses: list[Clause], at: int) -> bool:
    """ "No new opacity or effusion" leaves room for old ones."""
    first = at
    while first > max(at - REACH, 0) and clauses[first].continues:
        first -= 1
    tokens = [token for clause in clauses[first : at + 1] for token in clause.tokens]
    denial = next((n for n, token in enumerate(tokens) if token.has("negation") and not token.has("ending")), None)
    last = max((n for n, token in enumerate(tokens) if token.has("finding", "anything")), default=0)
    return denial is not None and any(t.has("comparison") or t.words == ("interval",) for t in tokens[denial:last])


def _compares_parts(clauses: list[Clause], at: int) -> bool:
    """Whether a comparison is of the parts that it names or of the whole image, and not of something else."""
    tokens = clauses[at].tokens
    parts = set(names_in(tokens, "anatomy"))
    if parts - {"chest"}:
        return True
    if tokens[0].words[0] in ("this", "these", "it", "they") or clauses[at].joint == "explanation":
        return False
    unknown = {token.words[0] for token in tokens if not token.senses} - WORDS["whole_image"]
    if not all(word.endswith("ly") for word in unknown):
        return False
    first = not any(each.states or each.has("comparison") for each in recent(clauses, at))
    opens = first and (at == len(clauses) - 1 or len(tokens) > 1 or len(tokens[0].words) > 1)
    return bool(parts) or clauses[at].excepts or opens


def _findings_of(location: Location, vocabulary: Vocabulary) -> frozenset[str]:
    """The findings that these parts can have. The chest, or no part at all, can have any."""
    parts = {place.part for place in location.parts}
    denied = {name for part in parts for name in vocabulary.anatomy[part].denies}
    return frozenset(
        name
        for name, finding in vocabulary.findings.items()
        if not parts
        or name in denied
        or (finding.lung and "opacity" in denied)
        or any(parts.intersection(each.anatomy) for each in finding.described)
    )


def _is_secondary(name: str, clause: Clause) -> bool:
    terms = [token for token in clause.tokens if name in token.names("appearance")]
    return bool(terms) and all(len(token.names("finding")) > 1 for token in terms)


def _regions(places: Iterable[Place], vocabulary: Vocabulary) -> RegionSet:
    return prune(frozenset().union(*(place.regions(vocabulary) for place in places)))


def _findings(clauses: list[Clause], at: int) -> list[str]:
    """The findings that a clause names, or says as a description of a part."""
    parts = _described_parts(clauses, at)
    names: list[str] = []
    for token in clauses[at].elided + clauses[at].tokens:
        described = [sense.name for sense in token.senses if not parts.isdisjoint(sense.anatomy)]
        names += described or token.names("finding")
    return list(dict.fromkeys(names))


def _described_parts(clauses: list[Clause], at: int) -> set[str]:
    """What a clause's adjectives are about: its subject, or in "tortuous and calcified aorta" its neighbour's."""

    def is_noun(token: Token) -> bool:
        return token.has("anatomy") or (token.has("named") and not token.has("description"))

    def subject(clause: Clause) -> list[Token]:
        nouns: list[Token] = []
        for at, token in enumerate(clause.tokens):
            if nouns and token.has("preposition"):
                break
            if not is_noun(token):
                continue
            # In "large hilar mass" the part is an adjective too, and it is the mass that is large.
            if nouns and not token.has("anatomy") and clause.tokens[at - 1] is nouns[-1]:
                nouns.pop()
            nouns.append(token)
        return nouns

    if not clauses[at].has("description"):
        return set()
    nouns = subject(clauses[at])
    after = at + 1
    while not nouns and after < min(len(clauses), at + REACH) and clauses[after].joint in ("and", "or", "comma"):
        if clauses[after].has("verb", "normality", "negation"):
            break
        nouns = subject(clauses[after])
        after += 1
    earlier = next((found for clause in reversed(recent(clauses, at)) if (found := subject(clause))), [])
    if not subject(clauses[at]) and earlier and (not nouns or clauses[at - 1].has("verb")):
        nouns = earlier
    return {part for token in nouns for part in (*token.names("anatomy"), *token.names("finding"))}


def _mention(name: str, status: Status, location: Location, vocabulary: Vocabulary) -> Mention:
    finding = vocabulary.findings[name]
    named = _regions(location.parts, vocabulary)
    default = frozenset(finding.regions)
    paired = finding.sided or any(side_of(region) for region in default)
    sides = location.sides if paired else frozenset()
    regions = on_sides(default, sides)
    if finding.has_variable_site and named:
        regions = named
    elif finding.lung:
        regions |= named & LUNG_REGIONS
    if sides and not any(side_of(region) for region in regions) and regions != {"abdomen"}:
        # A right-sided catheter ends in the midline, yet its sentence must belong to a set with a right region.
        regions |= {f"{side} lung" for side in sides}
    side = joint_side(each for each in SIDES if each in sides)
    # To deny a finding on both sides is to deny it.
    return Mention(name, status, None if status == "absent" and side == "both" else side, prune(regions))


def _implied_denials(places: tuple[Place, ...], vocabulary: Vocabulary) -> list[Mention]:
    where: dict[str, list[Place]] = {}
    for place in places:
        for name in vocabulary.anatomy[place.part].denies:
            where.setdefault(name, []).append(place)
    denials = []
    for name, own in where.items():
        location = Location(tuple(own), frozenset().union(*(place.sides for place in own)))
        denials.append(replace(_mention(name, "absent", location, vocabulary), implied=True))
    return denials
