"""Which study is most worth a label. It is one that probably has findings at which the model is weak."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.linear_model import ridge_regression

from label_app.store.drafts import Profile, directions, entropy
from radcarve.models.evidence import Evidence
from radcarve.models.planner import Plans

_SHORTLIST = 200
"""Variety is measured for this many studies, so that a choice from a large archive is quick."""
_RIDGE = 2.0
"""The penalty of the regression on appearances, which have length 1."""


@dataclass(frozen=True)
class Labelled:
    """What the model made of a study before it was labelled, beside the findings that the label gave it."""

    profile: Profile
    findings: Collection[str]


def needs(free: Collection[Profile], labelled: Sequence[Labelled]) -> dict[str, float]:
    """What one more example is worth, for each finding that the model scores or a label has.

    That is the share of its examples that the drafts missed, over their number. Both count one more, missed, example.
    """
    names = set[str]().union(*(each.probabilities for each in free), *(each.findings for each in labelled))

    def need(name: str) -> float:
        misses = [1 - each.profile.probabilities.get(name, 0) for each in labelled if name in each.findings]
        return (1 + sum(misses)) / (1 + len(misses)) ** 2

    return {name: need(name) for name in sorted(names)}


def best_first(
    free: Mapping[str, Profile], labelled: Sequence[Labelled], held: Sequence[Profile] = (), hunted: str | None = None
) -> Iterator[str]:
    """The best free studies, by their worth times their distance from the likest that is labelled, `held` or given.

    A study's worth is the sum, over the findings, of its chance of having one times the need for that one. A hunt needs
    only its own finding, once anything is known of it. A model with no finding head goes by its planner's entropy.
    """
    studies, profiles = list(free), list(free.values())
    points = directions([*profiles, *(each.profile for each in labelled), *held])
    candidates, taken = points[: len(free)], points[len(free) :]
    wanted = needs(profiles, labelled) if any(each.probabilities for each in profiles) else {}
    names = [hunted] if hunted and hunted in wanted else list(wanted)
    gains = _chances(names, profiles, candidates, labelled, taken[: len(labelled)]) * [wanted[name] for name in names]
    worth = gains.sum(axis=1) if names else np.array([each.uncertainty for each in profiles])
    shortlist = np.argsort(-worth, kind="stable")[:_SHORTLIST]
    candidates, worth, left = candidates[shortlist], worth[shortlist], list(range(len(shortlist)))
    likeness = (candidates @ taken.T).max(axis=1, initial=-1)
    while left:
        at = left.pop(int(np.argmax((worth * (1 - likeness))[left])))
        yield studies[shortlist[at]]
        likeness = np.maximum(likeness, candidates @ candidates[at])


def _chances(
    names: Sequence[str],
    free: Sequence[Profile],
    free_points: NDArray[np.float32],
    labelled: Sequence[Labelled],
    labelled_points: NDArray[np.float32],
) -> NDArray[np.float64]:
    """(free, names): how likely each study is to have each finding, as the mean of two opinions.

    One is the model's, scaled by how often the labels have borne it out. The other is a regression of the labels on
    the appearances, which learns from each label at once, and so finds what the model does not score yet.
    """

    def scores(profiles: Sequence[Profile]) -> NDArray[np.float64]:
        return np.array([[each.probabilities.get(name, np.nan) for name in names] for each in profiles])

    by_model = scores(free)
    if not (labelled and names):
        return np.nan_to_num(by_model)
    truth = np.array([[name in each.findings for name in names] for each in labelled], np.float32)
    drafted, centre = scores([each.profile for each in labelled]), labelled_points.mean(axis=0)
    by_model *= (1 + truth.sum(axis=0, where=~np.isnan(drafted))) / (1 + np.nansum(drafted, axis=0))
    slopes = ridge_regression(labelled_points - centre, truth, _RIDGE, check_input=False).reshape(len(names), -1)
    by_likeness = ((free_points - centre) @ slopes.T + truth.mean(axis=0)).clip(0, 1)
    return np.where(np.isnan(by_model), by_likeness, (by_model + by_likeness) / 2)


def appearance_of(evidence: Evidence) -> list[list[float]]:
    """Each image's mean feature inside its regions. The encoder is frozen, so training leaves these comparable."""
    weights = evidence.detected / evidence.detected.sum(dim=1, keepdim=True).clamp(min=1)
    return torch.einsum("br,brc->bc", weights, evidence.inside.float().mean(dim=2)).double().round(decimals=3).tolist()


def planner_entropy(plans: Plans, evidence: Evidence) -> list[float]:
    """For each image, the entropy of each query's existence, plus that of its members as far as it exists."""
    existence, membership = (each[-1].float().sigmoid().cpu().numpy() for each in (plans.existence, plans.membership))
    members = (entropy(membership) * evidence.detected.cpu().numpy()[:, None]).sum(axis=-1)
    return [round(float(each), 4) for each in (entropy(existence) + existence * members).sum(axis=-1)]
