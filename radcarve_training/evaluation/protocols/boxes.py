"""Detected boxes against true ones."""

from collections.abc import Collection, Sequence

from radcarve.anatomy.regions import ordered
from radcarve.scoring.statistics import ratio
from radcarve_training.evaluation.cohort import overlaps
from radcarve_training.evaluation.results import ScoreRow, ScoreTable
from radcarve_training.evaluation.trial import Trial

_ORGANS = {"Lung": {"right lung", "left lung"}, "Heart": {"cardiac silhouette"}}


def boxes(trial: Trial) -> list[ScoreTable]:
    samples = trial.cohort.frontals
    if not any(prediction.boxes or prediction.refused for prediction in trial.predictions):
        return [trial.table("boxes", "Boxes", unavailable="the predictions have no boxes")]
    found = {column: list(map(overlaps, each, trial.true_boxes)) for column, each in trial.boxes.items()}

    def row(name: str, chosen: Sequence[Collection[str]], headline: bool = False) -> ScoreRow:
        counts = [len(regions) for regions in chosen]
        tallies = {
            column: ratio(
                [sum(one[name] for name in ordered(regions)) for one, regions in zip(each, chosen, strict=True)], counts
            )
            for column, each in found.items()
        }
        return trial.row(name, tallies, counts, counted="boxes", headline=name if headline else None)

    outlined = [sample.boxes.keys() & sample.outlined for sample in samples]
    accepted = [set() if each.refused else regions for each, regions in zip(trial.predictions, outlined, strict=True)]
    rows = []
    for organ, regions in _ORGANS.items():
        rows.append(row(f"{organ} IoU", [regions & each for each in outlined], headline=True))
        if accepted != outlined:
            rows.append(row(f"{organ} IoU, accepted images alone", [regions & each for each in accepted]))
    for region in ordered(set().union(*outlined) - _ORGANS["Heart"]):
        rows.append(row(f"IoU, {region}", [{region} & each for each in outlined]))
    rows.append(row("IoU with rule-derived boxes", [sample.boxes.keys() - sample.outlined for sample in samples]))
    note = (
        "Against boxes that people drew or outlined, unless the row says otherwise. An undetected region and a refused "
        "image score 0. The fixed box is the training split's mean, moved to its best mean IoU there."
    )
    return [trial.table("boxes", "Boxes", [each for each in rows if each.count], note)]
