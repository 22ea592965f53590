"""The black-image protocol: how much a model says about nothing."""

from collections.abc import Callable

from radcarve.language.sentences import split_sentences
from radcarve_training.evaluation.bad_inputs import blank
from radcarve_training.evaluation.bootstrap import ratio
from radcarve_training.evaluation.labeller import stated
from radcarve_training.evaluation.observer import Observer, Request
from radcarve_training.evaluation.prediction import Prediction
from radcarve_training.evaluation.results import Estimate, Row, Table
from radcarve_training.evaluation.scorers.chexbert import LABELS
from radcarve_training.evaluation.scorers.panel import Panel
from radcarve_training.evaluation.trial import Trial


def black_image(trial: Trial, observer: Observer, panel: Panel) -> list[Table]:
    checked, unchecked = (
        observer.image(("black", check), lambda: blank(0), Request(report=True, check=check)).prediction
        for check in (True, False)
    )
    counters: dict[str, Callable[[Prediction], int]] = {
        "Boxes": lambda each: len(each.boxes),
        "Units": lambda each: len(each.units),
        "Sentences": lambda each: len(split_sentences(each.text)),
        "Rule-derived findings": lambda each: len(stated(each.claims, trial.cohort.vocabulary)),
    }
    if not isinstance(chexbert := panel.chexbert, str):
        counters["CheXbert observations"] = lambda each: len(
            chexbert.label([each.claims], by_sentence=True, uncertain=True)[0] - {LABELS[-1]}
        )
    rows = []
    for name, count in counters.items():
        real = ratio([count(prediction) for prediction in trial.predictions])
        rows.append(trial.row(f"{name}, mean of real images", {"system": real}, len(trial.predictions), better=None))
        for label, prediction in (("black image", checked), ("black image, input check off", unchecked)):
            rows.append(
                Row(name=f"{name}, {label}", count=1, scores={"system": Estimate(value=count(prediction))}, better=None)
            )
    if isinstance(chexbert, str):
        rows.append(Row(name="CheXbert observations", unavailable=chexbert))
    verdict = f"refuses it ({checked.refused})" if checked.refused else "accepts it"
    return [
        trial.table(
            "black-image", "Black image", rows, f"An all-zero image is itself the control. The input check {verdict}."
        )
    ]
