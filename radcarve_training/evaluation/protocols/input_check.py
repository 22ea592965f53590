"""Safety rule 1: what the input check refuses."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from radcarve_training.evaluation.bad_inputs import ROTATIONS, observe_copies, observe_synthetic
from radcarve_training.evaluation.bootstrap import Bootstrap, share
from radcarve_training.evaluation.cohort import digest
from radcarve_training.evaluation.observer import Observer
from radcarve_training.evaluation.prediction import Prediction
from radcarve_training.evaluation.results import Column, Row, Table
from radcarve_training.evaluation.trial import Trial

Test = Callable[[Prediction], bool]


def input_check(trials: Sequence[Trial], observer: Observer | None, copies: int, seed: int) -> list[Table]:
    # Seeded by image, so that the copies are drawn evenly from all the corpora's frontals.
    frontals = sorted(
        (
            (sample, own, other)
            for trial in trials
            for sample, own, other in zip(trial.cohort.frontals, trial.predictions, trial.outputs["other"], strict=True)
        ),
        key=lambda each: digest(seed, each[0].id),
    )
    others = [other for *_, other in frontals]

    def row(
        name: str, own: Sequence[Prediction], other: Sequence[Prediction], test: Test = _refused, **fields: Any
    ) -> Row:
        hits: dict[Column, list[bool]] = {"system": list(map(test, own)), "fixed": [False] * len(own)}
        if other:
            hits["other"] = [test(other[at % len(other)]) for at in range(len(own))]
        return Bootstrap(len(own), seed).row(
            name, {column: share(each) for column, each in hits.items()}, len(own), **fields
        )

    def copy_rows(verdicts: Mapping[str, Mapping[int, Prediction]]) -> Iterator[Row]:
        rotated = {at: prediction for kind in ROTATIONS for at, prediction in verdicts[kind].items()}
        for name, kind, test, headline in (
            ("Negative copies refused", verdicts["negative"], _refused, True),
            ("Rotated copies refused", rotated, _refused, True),
            *((f"Copies {angle} refused", verdicts[angle], _refused, False) for angle in ROTATIONS),
            ("Mirrored copies refused or warned of", verdicts["mirrored"], _refused_or_warned, True),
            ("Mirrored copies refused", verdicts["mirrored"], _refused, False),
        ):
            if kind:
                yield row(
                    name, list(kind.values()), [others[at] for at in kind], test, headline=name if headline else None
                )

    rows = []
    for trial in trials:
        corpus, own, other = trial.cohort.name, trial.predictions, trial.outputs["other"]
        if own:
            name = f"Frontals refused ({corpus})"
            rows.append(row(name, own, other, better="lower", headline=name))
            rows.append(row(f"Frontals with an orientation warning ({corpus})", own, other, _warned, better="lower"))
        if trial.lateral_predictions:
            name = f"Laterals refused ({corpus})"
            rows.append(row(name, trial.lateral_predictions, others, headline=name))
    if not any(trial.lateral_predictions for trial in trials):
        rows.append(Row(name="Laterals refused", unavailable="no corpus has a lateral image in this split"))
    if observer is None:
        rows.append(Row(name="Altered copies, noise and blanks", unavailable="they need a model"))
    else:
        rows += copy_rows(observe_copies(observer, [sample for sample, *_ in frontals[:copies]]))
        for kind, predictions in observe_synthetic(observer).items():
            name = f"{kind.capitalize()} images refused"
            rows.append(row(name, predictions, others, headline=name))
    note = (
        "A check that ignores the image accepts everything. The other patient's image is always an unaltered frontal, "
        "so that column is the rate of false alarms."
    )
    return [Table(id="input-check", title="Input check", rows=tuple(rows), notes=(note,))]


def _refused(prediction: Prediction) -> bool:
    return bool(prediction.refused)


def _warned(prediction: Prediction) -> bool:
    return "orientation" in prediction.warnings


def _refused_or_warned(prediction: Prediction) -> bool:
    return _refused(prediction) or _warned(prediction)
