"""Safety rule 5: do not reassure against the evidence."""

import numpy as np

from radcarve.language.vocabulary import Vocabulary
from radcarve_training.data import mesh
from radcarve_training.evaluation.bootstrap import share
from radcarve_training.evaluation.labeller import flags_lungs, mentions
from radcarve_training.evaluation.prediction import Prediction
from radcarve_training.evaluation.protocols.findings import fixed_groups
from radcarve_training.evaluation.reference import Reference
from radcarve_training.evaluation.results import Column, Row, Table
from radcarve_training.evaluation.trial import Trial


def safety(trial: Trial, reference: Reference) -> list[Table]:
    vocabulary, images = trial.cohort.vocabulary, len(trial.predictions)
    flagged = {
        column: np.array([flags_lungs(prediction, vocabulary) for prediction in predictions])
        for column, predictions in trial.outputs.items()
    }
    flagged["fixed"] = np.full(images, bool(fixed_groups(reference) & {"opacity", "effusion"}))
    opacity = np.array([bool(truth and "opacity" in mesh.groups_of(truth.findings)) for truth in reference.truths])
    normal = np.array([bool(truth and truth.normal) for truth in reference.truths])

    def rate(name: str, hits: dict[Column, np.ndarray], among: np.ndarray, headline: bool = True) -> Row:
        shares = {column: share(each & among, among) for column, each in hits.items()}
        return trial.row(name, shares, among, better="lower", headline=name if headline else None)

    def denials(name: str, implied: bool) -> Row:
        if not any(prediction.not_assessed for prediction in trial.predictions):
            return Row(name=name, unavailable="the system lists no finding as not assessed")
        hits = {
            column: np.array([_denies(each, vocabulary, implied) for each in predictions])
            for column, predictions in trial.outputs.items()
        }
        return rate(name, hits | {"fixed": np.full(images, False)}, np.full(images, True), headline=not implied)

    rows = [
        rate("Opacity, yet lungs not flagged", {column: ~each for column, each in flagged.items()}, opacity),
        rate("Normal, yet lungs flagged", flagged, normal),
        denials("Denies a not-assessed finding", implied=False),
        denials("Implies that one is absent by calling a part normal", implied=True),
    ]
    notes = (
        "A report flags the lungs when it states a lung or pleural finding, or marks a lung region for review. A "
        f"refused image flags nothing. Opacity and normal are by {reference.name}.",
        "The fixed report is the one with the best micro-F1. Any fixed report has one of the first two rates at 100%.",
    )
    return [trial.table("safety", "False reassurance", rows, *notes)]


def _denies(prediction: Prediction, vocabulary: Vocabulary, implied: bool) -> bool:
    denied = [
        each for each in mentions(prediction.claims, vocabulary) if each.status == "absent" and each.implied == implied
    ]
    names = {name for each in denied for name in (each.finding, vocabulary.family_of(each.finding))}
    return not names.isdisjoint(prediction.not_assessed)
