"""The report protocol: the final text against the Findings section."""

from radcarve_training.evaluation.controls.labels import WHOLE_REPORT
from radcarve_training.evaluation.protocols.texts import Passage, TextScores
from radcarve_training.evaluation.results import Table
from radcarve_training.evaluation.scorers.panel import Panel
from radcarve_training.evaluation.trial import Trial


def report(trial: Trial, panel: Panel) -> list[Table]:
    passages = [
        Passage(
            image,
            WHOLE_REPORT,
            sample.report,
            texts={column: each[image].text for column, each in trial.outputs.items()},
            claims={column: each[image].claims for column, each in trial.outputs.items()},
        )
        for image, sample in enumerate(trial.cohort.frontals)
        if sample.report
    ]
    training = [(WHOLE_REPORT, sample.report) for sample in trial.cohort.train if sample.report]
    note = (
        "Against the Findings section as written, or the Impression where there is none. Each row's fixed report is "
        "the best found for that metric on the training split."
    )
    return [
        trial.table("report", "Report text", list(TextScores(trial, panel, passages, training).rows("images")), note)
    ]
