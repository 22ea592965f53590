"""The binding protocol: units are matched on their text alone, and then their sets are compared."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from radcarve.anatomy.regions import jaccard
from radcarve.util.progress import track
from radcarve_training.data.supervision import Target
from radcarve_training.evaluation.controls.units import fixed_units
from radcarve_training.evaluation.protocols.matching import NO_UNITS, Matching, overall_rows
from radcarve_training.evaluation.results import Column, Table
from radcarve_training.evaluation.scorers.affinity import Affinity
from radcarve_training.evaluation.scorers.panel import Panel
from radcarve_training.evaluation.trial import Trial

_IMAGES_AT_A_TIME = 64

Units = Sequence[Target]


def binding(trial: Trial, panel: Panel) -> list[Table]:
    own = [[Target(unit.members, (unit.text,)) for unit in prediction.units] for prediction in trial.predictions]
    if not any(own):
        return [trial.table("binding", "Binding", unavailable=NO_UNITS)]
    units: dict[Column, Sequence[Units]] = {
        "system": own,
        "fixed": [fixed_units(trial.cohort.training_targets, trial.fixed_sets)] * len(own),
        "other": [own[donor] for donor in trial.cohort.donors],
    }

    def table(name: str, affinity: Affinity | str, note: str = "") -> Table:
        id, title = f"binding-{name.lower()}", f"Binding, with {name} as the affinity"
        if isinstance(affinity, str):
            return trial.table(id, title, unavailable=affinity)
        matchings: dict[Column, list[Matching]] = {column: [] for column in units}
        for at in track(range(0, len(own), _IMAGES_AT_A_TIME), f"Matching by {name}"):
            span = slice(at, at + _IMAGES_AT_A_TIME)
            for column, each in units.items():
                matchings[column] += match_by_text(each[span], trial.set_targets[span], affinity)
        return trial.table(id, title, list(overall_rows(trial, matchings, "Binding IoU", headline=None)), note)

    return [
        table("CXRFEScore", panel.cxrfe),
        table(
            "BERTScore", panel.bert_score, "The paper's affinity is CXRFEScore, so these are not comparable with it."
        ),
    ]


def match_by_text(predicted: Sequence[Units], expected: Sequence[Units], affinity: Affinity) -> list[Matching]:
    """For each image, the one-to-one matching with the most affinity. There is no threshold."""
    images = [(units if targets else [], targets) for units, targets in zip(predicted, expected, strict=True)]
    scores = iter(affinity([(unit.text, each.text) for units, targets in images for unit in units for each in targets]))
    matchings = []
    for units, targets in images:
        matrix = np.array([[next(scores) for _ in targets] for _ in units]).reshape(len(units), len(targets))
        rows, columns = linear_sum_assignment(matrix, maximize=True)
        ours, theirs = [unit.regions for unit in units], [target.regions for target in targets]
        pairs = [(a, b, jaccard(ours[a], theirs[b])) for a, b in zip(rows.tolist(), columns.tolist(), strict=True)]
        matchings.append(Matching(ours, theirs, pairs))
    return matchings
