"""One evaluation, from the corpora to the files in the output folder."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from radcarve.anatomy.pruning import RULES
from radcarve.api.model import Model
from radcarve.errors import RadCarveError
from radcarve.scoring.statistics import RESAMPLES
from radcarve.util.files import write_atomically
from radcarve.util.progress import console
from radcarve.version import __version__
from radcarve_training.data.corpus import Corpus, check_names
from radcarve_training.data.dataset import seen_in
from radcarve_training.data.splits import starter_split
from radcarve_training.evaluation.cohort import Cohort, digest
from radcarve_training.evaluation.observer import Observer
from radcarve_training.evaluation.predictions import PredictionSource
from radcarve_training.evaluation.protocols import bad_inputs, findings, places, texts, units
from radcarve_training.evaluation.protocols.calibration import calibration
from radcarve_training.evaluation.protocols.intervention import intervention
from radcarve_training.evaluation.protocols.labels import labels
from radcarve_training.evaluation.protocols.latency import latency
from radcarve_training.evaluation.protocols.panel import panel
from radcarve_training.evaluation.protocols.sentences import sentences
from radcarve_training.evaluation.results import Evaluation, ScoreTable, render_page
from radcarve_training.evaluation.scorers import Scorers
from radcarve_training.evaluation.settings import EvaluationSettings
from radcarve_training.evaluation.trial import Trial

RESULTS, PAGE, PREDICTIONS, STORE = "evaluation.json", "evaluation.html", "predictions.jsonl", "observations"

_EACH_CORPUS: dict[str, tuple[set[str], list[Callable[[Trial], Iterable[ScoreTable]]]]] = {
    "findings": ({"report"}, [findings.findings, places.sides, findings.safety]),
    "labels": ({"findings"}, [labels, panel, places.lesions]),
    "sentences": ({"report", "findings"}, [sentences]),
    "boxes": ({"boxes"}, [places.boxes]),
    "region-sets": ({"report"}, [units.region_sets]),
    "binding": ({"report"}, [units.binding]),
    "report": ({"report"}, [texts.report]),
    "given-sets": ({"report"}, [texts.given_sets]),
    "intervention": ({"report"}, [intervention]),
    "calibration": ({"report"}, [calibration]),
    "black-image": ({"report"}, [bad_inputs.black_image]),
}
"""For a protocol: the contents of which a corpus needs one, and what makes its tables."""
_POOLED = {"labels": places.lesions, "sentences": sentences}
"""The tables that mean the same in every corpus, and so are also given for all of them together."""


def evaluate(
    corpora: Sequence[Corpus],
    system: Model | PredictionSource,
    output: Path,
    settings: EvaluationSettings,
    scorers: Scorers,
) -> Evaluation:
    """Score the system, and write the results and the page."""
    check_names(corpora)
    rules = system.network.config.rules if isinstance(system, Model) else RULES
    cohorts = [Cohort.select(corpus, settings.split, rules, settings.limit, settings.seed) for corpus in corpora]
    if not any(cohort.samples for cohort in cohorts):
        raise RadCarveError(f"no corpus has an image in the {settings.split} split; `--split all` scores every image")
    samples = {(cohort.name, sample.id): sample for cohort in cohorts for sample in cohort.frontals}
    image_set = digest(sorted(samples))[:6]
    notes = [
        f"These figures are of image set {image_set}. Compare them only with a run that names the same set.",
        *(_seen_before(cohorts, system, settings) if isinstance(system, Model) else system.notes),
        *_notes(cohorts, settings, scorers),
    ]
    try:
        output.mkdir(parents=True, exist_ok=True)
        if isinstance(system, Model):
            trials = _run_model(cohorts, Observer(system, output / STORE, settings.seed), settings, scorers)
            write_atomically(output / PREDICTIONS, "".join(_prediction_lines(trials)).encode())
        else:
            trials = [Trial(cohort, *system.answers(cohort), scorers, settings.seed) for cohort in cohorts]
        evaluation = Evaluation(
            software_version=__version__,
            model=system.info if isinstance(system, Model) else None,
            predictions=None if isinstance(system, Model) else system.path.name,
            split=settings.split,
            limit=settings.limit,
            seed=settings.seed,
            resamples=RESAMPLES,
            images={each.cohort.name: len(each.predictions) + len(each.lateral_predictions) for each in trials},
            image_set=image_set,
            notes=tuple(notes),
            tables=tuple(table for protocol in settings.protocols for table in _score(protocol, trials, settings)),
            cases=tuple(findings.worst_cases(trials)),
        )
        write_atomically(output / RESULTS, f"{evaluation.model_dump_json(indent=1)}\n".encode())
        write_atomically(output / PAGE, render_page(evaluation, samples).encode())
    except OSError as error:
        raise RadCarveError(f"cannot write to the output folder {output}: {error.strerror or error}") from error
    return evaluation


def _run_model(
    cohorts: Sequence[Cohort], observer: Observer, settings: EvaluationSettings, scorers: Scorers
) -> list[Trial]:
    console.print(f"Running the model on {sum(len(cohort.samples) for cohort in cohorts):,} images")
    trials = [Trial.of_model(cohort, observer, settings.protocols, scorers) for cohort in cohorts]
    if observer.reused:
        console.print(f"Reused {observer.reused:,} images' results from {observer.folder}")
    return trials


def _prediction_lines(trials: Sequence[Trial]) -> Iterator[str]:
    for trial in trials:
        for prediction in (*trial.predictions, *trial.lateral_predictions):
            yield prediction.model_copy(update={"corpus": trial.cohort.name}).model_dump_json() + "\n"


def _score(protocol: str, trials: Sequence[Trial], settings: EvaluationSettings) -> Iterator[ScoreTable]:
    console.print(f"Scoring: {protocol}")
    if protocol == "input-check":
        yield bad_inputs.input_check(trials, settings.copies)
    elif protocol == "latency":
        yield latency(trials, settings.limit)
    else:
        needs, makers = _EACH_CORPUS[protocol]
        able = [trial for trial in trials if needs & trial.cohort.contents]
        yield from (table for trial in able for make in makers for table in make(trial))
        if protocol in _POOLED and len(able) > 1:
            yield from _POOLED[protocol](Trial.pooled(able))


def _seen_before(cohorts: Sequence[Cohort], model: Model, settings: EvaluationSettings) -> Iterator[str]:
    """A note for the images that the model has met. Raises RadCarveError if it was trained on any, unless allowed."""
    is_starter = model.info.name == "radcarve-starter"
    for cohort in cohorts:
        met = Counter(
            seen_in(sample, model.network.seen_images) or (starter_split(sample.id) if is_starter else None)
            for sample in cohort.samples
        )
        of = f"of the {len(cohort.samples):,} images of {cohort.name}"
        if met["train"] and not settings.allow_trained:
            raise RadCarveError(
                f"the model was trained on {met['train']:,} {of} that would be scored. Score every model on a corpus "
                "that has the splits of its training (for public data and the starter, prepare it with `--splits "
                "starter`), or on other patients. `--split all` scores every image regardless"
            )
        if met["train"]:
            yield f"The model was trained on {met['train']:,} {of}, so these figures flatter it."
        if met["val"]:
            yield f"The model was validated on {met['val']:,} {of}, so confirm a gain on images that it has not met."


def _notes(cohorts: Sequence[Cohort], settings: EvaluationSettings, scorers: Scorers) -> Iterator[str]:
    if (split := settings.split) == "all":
        yield (
            "Every image was scored, whatever its split, which flatters a model that was trained on some of them. "
            "None was left on which to choose the control that ignores the image."
        )
    for cohort in cohorts:
        if not cohort.samples:
            yield f"{cohort.name} has no {split} images."
        elif cohort.frontals and not cohort.train and split != "all":
            yield f"{cohort.name} has no training split on which to choose the control that ignores the image."
    if {"report", "given-sets"} & set(settings.protocols) and not isinstance(scorers.chexbert, str):
        yield f"The CheXbert checkpoint has the SHA-256 {scorers.chexbert.sha256}."
