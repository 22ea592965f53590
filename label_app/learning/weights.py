"""Weights under which the labelled studies resemble all the studies, although the queue sought out findings."""

from collections.abc import Collection, Mapping

import numpy as np
from sklearn.linear_model import LogisticRegression

from label_app.store.drafts import Profile, directions


def weights(profiles: Mapping[str, Profile], labelled: Collection[str]) -> dict[str, float]:
    """For each labelled study, one over the chance that a study like it was chosen. Their mean is 1."""
    chosen = np.array([study in labelled for study in profiles])
    if chosen.all() or not chosen.any():
        return dict.fromkeys(labelled, 1.0)
    points = directions(list(profiles.values()))
    inverse = 1 / LogisticRegression().fit(points, chosen).predict_proba(points[chosen])[:, 1]
    return dict(zip((s for s in profiles if s in labelled), (inverse / inverse.mean()).tolist(), strict=True))
