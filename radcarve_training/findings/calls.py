"""The findings that the planner and the generator are told of in training, from a report, a label or the head."""

import random
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from radcarve.anatomy.pruning import with_parents
from radcarve.anatomy.regions import REGIONS, SIDES, ordered, side_of
from radcarve.findings.calibration import Calibration
from radcarve.findings.scores import nameable
from radcarve.language.reading import Mention, joint_side, read
from radcarve.language.vocabulary import Vocabulary
from radcarve.report.label import Statement
from radcarve.safety.assessment import Call, CallSide
from radcarve.safety.wording import DENIALS, plain_sentence
from radcarve_training.data.dataset import Splits
from radcarve_training.data.lazy import selected
from radcarve_training.data.sample import Sample
from radcarve_training.data.variants import Variant
from radcarve_training.findings.calibration import HeldOut, score
from radcarve_training.findings.data import HeadData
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


def _call(name: str, mentions: Sequence[Mention], sites: Sequence[str], vocabulary: Vocabulary) -> Call:
    """The most exact mentions decide where it is: "left basilar opacity, likely atelectasis" is on the left."""
    sided = [mention for mention in mentions if mention.side and vocabulary.findings[name].sided]
    side = joint_side(mention.side for mention in sided)
    regions = frozenset[str]().union(*(sites_named(mention, sites) for mention in sided or mentions))
    if side and not any(map(side_of, regions)):
        side = None
    return Call(name, side, nameable(side, regions), all(mention.status == "possible" for mention in mentions))


_CALIBRATION_IMAGES = 20_000
"""The most training images of a corpus whose held-out scores are kept for calibration."""


@dataclass(frozen=True)
class HeadReader:
    """Runs a trained head on a run's samples."""

    data: HeadData
    calibration: Calibration

    def held_out(self, corpora: Mapping[str, Splits]) -> list[HeldOut]:
        """Each corpus's images, scored by members that did not train on them."""
        images = []
        for name, splits in corpora.items():
            train = splits.train[:: 1 + len(splits.train) // _CALIBRATION_IMAGES]
            for samples, is_val in ((train, False), (splits.val, True)):
                scored = zip(score(self.data, samples, self.calibration, is_val), samples, strict=True)
                images += [
                    HeldOut(each, self.data.targets(Variant(sample)), is_val, name, sample.weight)
                    for each, sample in scored
                ]
        return images

    def calls(self, samples: Sequence[Sample], is_val: bool) -> Iterator[tuple[Call, ...]]:
        return (scores.assess().calls for scores in score(self.data, samples, self.calibration, is_val))

    def composed(
        self, samples: Sequence[Sample], count: int, is_val: bool, seed: int
    ) -> Iterator[tuple[Sample, tuple[Call, ...]]]:
        """Up to `count` samples that have labels and no report, each with rule-derived statements and its calls.

        Those with lesion boxes come first. Each of the others also gets a made-up call.
        """
        rng, vocabulary, assessed = random.Random(seed), self.data.vocabulary, self.calibration.assessed
        unreported = selected(lambda sample: not sample.statements, samples)
        order = rng.sample(range(len(unreported)), len(unreported))
        order.sort(key=lambda at: not any(label.boxes for label in unreported[at].findings.values()))
        chosen = [unreported[at] for at in order[:count]]
        for sample, guessed in zip(chosen, self.calls(chosen, is_val), strict=True):
            targets = self.data.targets(Variant(sample))
            found = labelled_calls(targets, guessed, self.calibration)
            if assessed and not targets.heat:
                extra = random_call(self.calibration, vocabulary, rng)
                found[extra.finding] = extra
            calls = tuple(found[name] for name in assessed if name in found)
            yield sample.model_copy(update={"statements": composed(calls, vocabulary)}), calls
