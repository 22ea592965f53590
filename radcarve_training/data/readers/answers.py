"""How an image's answers add up to one label for each family of findings."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from radcarve.anatomy.regions import SIDES, Box
from radcarve.language.reading import MentionSide, joint_side
from radcarve.language.vocabulary import Vocabulary
from radcarve_training.data.sample import FindingLabel

Source = Literal["people", "mined"]


@dataclass(frozen=True)
class Answer:
    """What one cell or row says of one finding."""

    name: str
    """The finding's name as the table has it. Two names, such as pneumonia and infiltrate, may be of one finding."""
    finding: str
    present: bool | None
    source: Source
    side: MentionSide | None = None
    box: Box | None = None


def members(family: str, vocabulary: Vocabulary) -> set[str]:
    """The narrower findings in a family."""
    return {name for name in vocabulary.findings if vocabulary.family_of(name) == family} - {family}


def labels_of(answers: Sequence[Answer], vocabulary: Vocabulary, complete: bool) -> dict[str, FindingLabel]:
    """One image's labels. People's answers overrule mined ones. Raises ValueError if two answers contradict."""
    groups = defaultdict(list)
    for answer in sorted(answers, key=lambda answer: answer.source == "people"):
        groups[vocabulary.family_of(answer.finding), answer.source].append(answer)
    labels = {}
    for (family, source), group in groups.items():
        denied = _denied(group)
        if stated := [answer for answer in group if answer.present]:
            boxes = tuple(dict.fromkeys(answer.box for answer in stated if answer.box))
            boxed = {answer.finding for answer in stated if answer.box}
            labels[family] = FindingLabel(
                present=True,
                source=source,
                side=joint_side(answer.side for answer in stated),
                boxes=boxes,
                complete=complete and all(answer.finding in boxed for answer in stated),
            )
        # No pneumonia does not mean no opacity: that takes the family's own answer, or one for each of its members.
        elif family in denied or ((narrower := members(family, vocabulary)) and narrower <= denied):
            labels[family] = FindingLabel(present=False, source=source)
    return labels


def _denied(answers: Sequence[Answer]) -> set[str]:
    """The findings that are absent on both sides, under every name that the table has for them."""
    clear: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
    for answer in answers:
        clear[answer.finding, answer.name] |= _sides(answer) if answer.present is False else set()
    for answer in answers:
        if answer.present and _sides(answer) <= clear[answer.finding, answer.name]:
            raise ValueError(f"its rows say that {answer.name} is both present and absent")
    denied = set()
    for finding in {finding for finding, _ in clear}:
        own = [sides for (other, _), sides in clear.items() if other == finding]
        if all(own) and set().union(*own) == set(SIDES):
            denied.add(finding)
    return denied


def _sides(answer: Answer) -> set[str]:
    return {answer.side} if answer.side in SIDES else set(SIDES)
