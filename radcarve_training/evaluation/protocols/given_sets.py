"""The given-sets protocol: text written for the reference's own region sets, with no planner."""

from collections.abc import Callable, Iterator, Mapping
from statistics import fmean

from radcarve.anatomy.regions import RegionSet
from radcarve_training.evaluation.bootstrap import ratio, share
from radcarve_training.evaluation.localisation import overlaps
from radcarve_training.evaluation.protocols.texts import Passage, TextScores
from radcarve_training.evaluation.results import Column, Row, Table
from radcarve_training.evaluation.scorers.panel import Panel
from radcarve_training.evaluation.trial import Trial

NO_TRUE_BOXES = "This corpus has no true boxes, so a region counts as well localised when it is detected."
_TITLE = "Given sets"


def given_sets(trial: Trial, panel: Panel) -> list[Table]:
    if not any(trial.cohort.pairs):
        return [trial.table("given-sets", _TITLE, unavailable="no image has a text, a set and its members' boxes")]
    if not any(prediction.given for prediction in trial.predictions):
        return [trial.table("given-sets", _TITLE, unavailable='the predictions have no "given" texts')]
    training = [(target.regions, target.text) for targets in trial.cohort.training_targets for target in targets]
    scores = TextScores(trial, panel, list(_passages(trial)), training)
    notes = (
        "A pair that fails is scored with empty text. The fixed control has one text for each set.",
        "" if trial.cohort.has_boxes else NO_TRUE_BOXES,
    )

    def table(id: str, title: str, smallest: int) -> Table:
        rows = [
            *_localisation_rows(trial, lambda regions: len(regions) >= smallest),
            *scores.rows("pairs", lambda passage: len(passage.key) >= smallest),
        ]
        return trial.table(id, title, rows, *notes)

    return [table("given-sets", _TITLE, 1), table("given-sets-multi", f"{_TITLE}, multi-region pairs", 2)]


def _passages(trial: Trial) -> Iterator[Passage]:
    written: dict[Column, list[Mapping[RegionSet, str]]] = {
        column: [{unit.members: unit.text for unit in prediction.given} for prediction in predictions]
        for column, predictions in trial.outputs.items()
    }
    asked = zip(trial.cohort.pairs, trial.outputs["other"], written["other"], strict=True)
    if not all(donor.refused or pair.regions in texts for pairs, donor, texts in asked for pair in pairs):
        # A file has only each image's own sets, and the missing texts would make the control look weak.
        del written["other"]
    for image, pairs in enumerate(trial.cohort.pairs):
        for pair in pairs:
            passes = {column: pair.regions <= regions[image] for column, regions in trial.localised.items()}
            texts = {
                column: each[image].get(pair.regions, "") if passes[column] else "" for column, each in written.items()
            }
            yield Passage(image, pair.regions, pair.text, texts, texts, passes["fixed"])


def _localisation_rows(trial: Trial, keep: Callable[[RegionSet], bool]) -> Iterator[Row]:
    sets = [[pair.regions for pair in pairs if keep(pair.regions)] for pairs in trial.cohort.pairs]
    counts = [len(each) for each in sets]
    if trial.cohort.has_boxes:
        sums = {
            column: [
                sum(fmean(found[region] for region in regions) for regions in each)
                for each, found in zip(sets, map(overlaps, boxes, trial.true_boxes), strict=True)
            ]
            for column, boxes in trial.boxes.items()
        }
        yield trial.row(
            "Region IoU", {column: ratio(each, counts) for column, each in sums.items()}, counts, counted="pairs"
        )
    else:
        yield Row(name="Region IoU", unavailable="the corpus has no true boxes")
        if not any(prediction.boxes for prediction in trial.predictions):
            return
    passes = {
        column: share(
            [sum(regions <= found for regions in each) for each, found in zip(sets, localised, strict=True)], counts
        )
        for column, localised in trial.localised.items()
    }
    yield trial.row("Pair Pass" if trial.cohort.has_boxes else "All members detected", passes, counts, counted="pairs")
