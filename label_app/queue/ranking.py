"""Which study is most worth a label. It is one that probably has findings at which the model is weak."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.linear_model import ridge_regression

from label_app.store.drafts import Profile, directions, entropy
from radcarve.models.evidence import Evidence
from radcarve.models.planner import Plans

_SHORTLIST = 2000
"""Variety is measured for this many studies, so that a choice from a large archive is quick."""
_RIDGE = 2.0
"""The penalty of the regression on appearances, which have length 1."""
_FEW = 5
"""Added to each finding's examples, lest one that has been seen once or twice take over the queue."""


@dataclass(frozen=True)
class Candidate:
    """What the model made of a study before it was labelled, and whose study it is."""

    profile: Profile
    patient: str
    findings: Collection[str] | None = None
    """Those that its label gives it, once it has one."""


def needs(free: Collection[Profile], labelled: Sequence[tuple[Profile, Collection[str]]]) -> dict[str, float]:
    """What one more example is worth, for each finding that the model scores or a label has.

    That is about the share of its examples that the drafts missed, over their number.
    """
    names = set[str]().union(*(each.probabilities for each in free), *(findings for _, findings in labelled))

    def need(name: str) -> float:
        misses = [1 - profile.probabilities.get(name, 0) for profile, findings in labelled if name in findings]
        return (1 + sum(misses)) / (_FEW + len(misses)) ** 2

    return {name: need(name) for name in sorted(names)}


def best_first(free: Mapping[str, Candidate], taken: Sequence[Candidate], hunted: str | None = None) -> Iterator[str]:
    """The best free studies, given those that are labelled or held. Each that is given counts as taken for the next.

    A study's worth is the sum, over the findings, of its chance of having one times the need for that one. A hunt needs
    only its own finding, once anything is known of it. A model with no finding head goes by its planner's entropy.

    By worth alone the labels would be many films of a few sick patients, which teach little. So it is multiplied by the
    squared distance from the likest study that is taken, and shared with those that are of the same patient. A hunt is
    for examples, and finds more patients when the distance is not squared.
    """
    studies, profiles = list(free), [each.profile for each in free.values()]
    points, others = np.split(directions([*profiles, *(each.profile for each in taken)]), [len(free)])
    labelled = [(each.profile, each.findings) for each in taken if each.findings is not None]
    wanted = needs(profiles, labelled) if any(each.probabilities for each in profiles) else {}
    names = [hunted] if hunted and hunted in wanted else list(wanted)
    known = others[[each.findings is not None for each in taken]]
    gains = _chances(names, profiles, points, labelled, known) * [wanted[name] for name in names]
    worth = gains.sum(axis=1) if names else np.array([each.uncertainty for each in profiles])
    left = np.argsort(-worth, kind="stable")[:_SHORTLIST]
    likeness = (points[left] @ others.T).max(axis=1, initial=-1)
    patients = Counter(each.patient for each in taken)
    while len(left):
        repeats = np.array([patients[free[studies[at]].patient] for at in left])
        best = int(np.argmax(worth[left] * (1 - likeness) ** (1 if hunted else 2) / (1 + repeats)))
        yield (study := studies[left[best]])
        patients[free[study].patient] += 1
        likeness = np.delete(np.maximum(likeness, points[left] @ points[left[best]]), best)
        left = np.delete(left, best)


def _chances(
    names: Sequence[str],
    free: Sequence[Profile],
    free_points: NDArray[np.float32],
    labelled: Sequence[tuple[Profile, Collection[str]]],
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
    truth = np.array([[name in findings for name in names] for _, findings in labelled], np.float32)
    drafted, centre = scores([profile for profile, _ in labelled]), labelled_points.mean(axis=0)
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
