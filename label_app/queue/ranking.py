"""Which study is most worth a label."""

from collections.abc import Iterable, Mapping
from heapq import nlargest

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.metrics.pairwise import cosine_distances

from label_app.store.drafts import Profile, entropy
from radcarve.models.evidence import Evidence
from radcarve.models.planner import Plans

_SHORTLIST = 200
"""Variety is measured for this many studies, so that a choice from a large archive is quick."""


def best(free: Mapping[str, Profile], taken: Iterable[Profile], finding: str | None = None) -> str:
    """The free study with the highest worth, times its distance from the likest study that is `taken`.

    A study's worth is its probability of `finding`. With no finding, or one that is not scored yet, it is its
    uncertainty.
    """
    name = finding or ""
    hunted = {study: each.probabilities[name] for study, each in free.items() if name in each.probabilities}
    worth = hunted or {study: each.uncertainty for study, each in free.items()}
    shortlist = nlargest(_SHORTLIST, worth, key=worth.__getitem__)
    distances = _distances([free[study].appearance for study in shortlist], [each.appearance for each in taken])
    return shortlist[int(np.argmax(distances * [worth[study] for study in shortlist]))]


def appearance_of(evidence: Evidence) -> list[list[float]]:
    """Each image's mean feature inside its regions. The encoder is frozen, so training leaves these comparable."""
    weights = evidence.detected / evidence.detected.sum(dim=1, keepdim=True).clamp(min=1)
    return torch.einsum("br,brc->bc", weights, evidence.inside.float().mean(dim=2)).double().round(decimals=3).tolist()


def planner_entropy(plans: Plans, evidence: Evidence) -> list[float]:
    """For each image, the entropy of each query's existence, plus that of its members as far as it exists."""
    existence, membership = (each[-1].float().sigmoid().cpu().numpy() for each in (plans.existence, plans.membership))
    members = (entropy(membership) * evidence.detected.cpu().numpy()[:, None]).sum(axis=-1)
    return [round(float(each), 4) for each in (entropy(existence) + existence * members).sum(axis=-1)]


def _distances(free: list[NDArray[np.float16]], taken: list[NDArray[np.float16]]) -> NDArray[np.float64]:
    """The distance from each free study to the nearest taken one. One that cannot be compared gets the mean."""
    width = max(map(len, free))
    comparable, distances = np.array([len(each) == width for each in free]), np.ones(len(free))
    if width and (taken := [each for each in taken if len(each) == width]):
        points = np.array([*taken, *(each for each in free if len(each) == width)], np.float32)
        points -= points.mean(axis=0)  # All chests are much alike, so only their departures from the mean count.
        nearest = cosine_distances(points[len(taken) :], points[: len(taken)]).min(axis=1)
        distances[comparable], distances[~comparable] = nearest, nearest.mean()
    return distances
