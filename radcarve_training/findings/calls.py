"""The calls on which the planner and the generator train, and the statements that stand in for a missing report."""

import random
from collections.abc import Iterable, Sequence
from dataclasses import replace

from radcarve.anatomy.pruning import with_parents
from radcarve.anatomy.regions import REGIONS, SIDES, ordered, side_of
from radcarve.findings.calibration import Calibration
from radcarve.findings.scores import nameable
from radcarve.language.reading import Mention, read
from radcarve.language.vocabulary import Vocabulary
from radcarve.report.label import Statement
from radcarve.safety.assessment import Call, CallSide
from radcarve.safety.wording import DENIALS, plain_sentence
from radcarve_training.findings.labels import FindingTargets, sites_named


def stated_calls(statements: Iterable[str], calibration: Calibration, vocabulary: Vocabulary) -> tuple[Call, ...]:
    """The calls that a perfect head would make, given these statements."""
    mentions = [each for text in statements if calibration.assessed for each in read(text, vocabulary).positives]
    found = {name: [m for m in mentions if vocabulary.family_of(m.finding) == name] for name in calibration.assessed}
    return tuple(_call(name, each, calibration.sites[name], vocabulary) for name, each in found.items() if each)


def labelled_calls(targets: FindingTargets, guessed: Sequence[Call], calibration: Calibration) -> dict[str, Call]:
    """Where people's boxes put each finding, and for what they do not settle, the head's own held-out calls."""
    calls = {call.finding: call for call in guessed}
    for column, name in enumerate(calibration.sites):
        if column in targets.heat and name in calibration.assessed:
            sites = frozenset(r for r, held in zip(REGIONS, targets.bags[..., column].any(axis=0), strict=True) if held)
            if sites:
                calls[name] = Call(name, targets.side(column), nameable(targets.side(column), sites))
        elif targets.known[column] and not (targets.present[column] or targets.mined[column]):
            calls.pop(name, None)
    return calls


def random_call(calibration: Calibration, vocabulary: Vocabulary, rng: random.Random) -> Call:
    """Any call that the head could make, so that rare ones too are learnt."""
    name = rng.choice([name for name in calibration.assessed for _ in calibration.sites[name]])
    sites = calibration.sites[name]
    parts = list(dict.fromkeys(site.partition(" ")[2] for site in sites if side_of(site)))
    side: CallSide = rng.choice(["right", "left", "right", "left", "both", None])
    if not parts or not vocabulary.findings[name].sided or side is None:
        return Call(name, None, nameable(None, frozenset(sites)), rng.random() < 0.5)
    first = rng.randrange(len(parts))
    chosen = parts if rng.random() < 0.2 else parts[first : first + rng.randint(1, 2)]
    regions = frozenset(f"{each} {part}" for each in SIDES for part in chosen if side in (each, "both"))
    return Call(name, side, nameable(side, regions), rng.random() < 0.5)


def composed(calls: Sequence[Call], vocabulary: Vocabulary) -> tuple[Statement, ...]:
    """A rule-derived report: each call where it is, and the usual denials of what is not called."""
    denied = [name for name in DENIALS if name in vocabulary.findings and all(c.finding != name for c in calls)]
    pairs = [(plain_sentence(call), call.regions) for call in calls]
    pairs += [(DENIALS[name], frozenset(vocabulary.findings[name].regions)) for name in denied]
    return tuple(Statement(text=text, regions=ordered(with_parents(regions))) for text, regions in pairs)


def without_side(call: Call) -> Call:
    both = frozenset(
        f"{side} {region.partition(' ')[2]}" for region in call.regions if side_of(region) for side in SIDES
    )
    return replace(call, side=None, regions=nameable(None, both or call.regions))


def _call(name: str, mentions: Sequence[Mention], sites: Sequence[str], vocabulary: Vocabulary) -> Call:
    """The most exact mentions decide where it is: "left basilar opacity, likely atelectasis" is on the left."""
    sided = [mention for mention in mentions if mention.side and vocabulary.findings[name].sided]
    sides = {mention.side for mention in sided}
    side = "both" if len(sides) > 1 else next(iter(sides), None)
    regions = frozenset[str]().union(*(sites_named(mention, sites) for mention in sided or mentions))
    if side and not any(map(side_of, regions)):
        side = None
    return Call(name, side, nameable(side, regions), all(mention.status == "possible" for mention in mentions))
