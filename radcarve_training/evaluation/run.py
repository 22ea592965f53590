"""One evaluation, from the corpora to the files in the output folder."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from radcarve.anatomy.pruning import RULES
from radcarve.api.model import Model
from radcarve.errors import RadCarveError
from radcarve.scoring.statistics import RESAMPLES
from radcarve.util.files import write_atomically
from radcarve.util.progress import console, track
from radcarve.version import __version__
from radcarve_training.data.corpus import Corpus
from radcarve_training.data.dataset import seen_in
from radcarve_training.data.splits import starter_split
from radcarve_training.evaluation.cases import FAULTS, worst_cases
from radcarve_training.evaluation.cohort import Cohort, digest
from radcarve_training.evaluation.display import render_page
from radcarve_training.evaluation.observer import ImageRequest, Observation, Observer
from radcarve_training.evaluation.predictions import PredictionSource, TablePredictions
from radcarve_training.evaluation.protocols import latency
from radcarve_training.evaluation.protocols.bad_inputs import black_image, input_check
from radcarve_training.evaluation.protocols.boxes import boxes
from radcarve_training.evaluation.protocols.calibration import calibration
from radcarve_training.evaluation.protocols.findings import findings, safety, sides
from radcarve_training.evaluation.protocols.intervention import fixed_image_likelihoods, intervention
from radcarve_training.evaluation.protocols.labels import labels
from radcarve_training.evaluation.protocols.places import places
from radcarve_training.evaluation.protocols.sentences import sentences
from radcarve_training.evaluation.protocols.texts import given_sets, report
from radcarve_training.evaluation.protocols.units import binding, region_sets
from radcarve_training.evaluation.reference import Reference
from radcarve_training.evaluation.results import Evaluation, ScoreTable
from radcarve_training.evaluation.scorers.panel import Scorers
from radcarve_training.evaluation.settings import EvaluationSettings
from radcarve_training.evaluation.trial import Trial

RESULTS, PAGE, PREDICTIONS, STORE = "evaluation.json", "evaluation.html", "predictions.jsonl", "observations"
_NEEDS_MODEL = "it needs a model"


@dataclass(frozen=True, eq=False)
class _Scored:
    trial: Trial
    reference: Reference
    observations: Sequence[Observation] | None


def evaluate(
    corpora: Sequence[Corpus],
    system: Model | PredictionSource,
    output: Path,
    settings: EvaluationSettings,
    scorers: Scorers,
) -> Evaluation:
    cohorts = _select(corpora, system, settings)
    try:
        output.mkdir(parents=True, exist_ok=True)
        evaluation = _evaluate(cohorts, system, output, settings, scorers)
        samples = {(cohort.name, sample.id): sample for cohort in cohorts for sample in cohort.frontals}
        write_atomically(output / RESULTS, f"{evaluation.model_dump_json(indent=1)}\n".encode())
        write_atomically(output / PAGE, render_page(evaluation, samples).encode())
    except OSError as error:
        raise RadCarveError(f"cannot write to the output folder {output}: {error.strerror or error}") from error
    return evaluation


def _select(corpora: Sequence[Corpus], system: Model | PredictionSource, settings: EvaluationSettings) -> list[Cohort]:
    if repeated := [name for name, count in Counter(corpus.name for corpus in corpora).items() if count > 1]:
        raise RadCarveError(f"two corpora are named {repeated[0]}; give each once, in folders with different names")
    rules = RULES if isinstance(system, PredictionSource) else system.network.config.rules
    cohorts = [Cohort.select(corpus, settings.split, rules, settings.limit, settings.seed) for corpus in corpora]
    if isinstance(system, TablePredictions):
        cohorts = [replace(cohort, laterals=()) for cohort in cohorts]
    if not any(cohort.frontals or cohort.laterals for cohort in cohorts):
        raise RadCarveError(f"no corpus has an image in the {settings.split} split; `--split all` scores every image")
    return cohorts


def _evaluate(
    cohorts: Sequence[Cohort],
    system: Model | PredictionSource,
    output: Path,
    settings: EvaluationSettings,
    scorers: Scorers,
) -> Evaluation:
    observer = None
    scored = sorted((cohort.name, sample.id) for cohort in cohorts for sample in cohort.frontals)
    image_set = digest(scored)[:6]
    seen = [] if isinstance(system, PredictionSource) else list(_seen_before(cohorts, system, settings))
    if isinstance(system, PredictionSource):
        subjects = [_from_file(cohort, system, settings) for cohort in cohorts]
    else:
        observer = Observer(system, output / STORE, settings.seed)
        subjects = [_from_model(cohort, observer, settings) for cohort in cohorts]
        if observer.store.reused:
            console.print(f"Reused {observer.store.reused:,} images' results from {observer.store.folder}")
        _write_predictions([subject.trial for subject in subjects], output / PREDICTIONS)
    trials = [subject.trial for subject in subjects]
    tables: list[ScoreTable] = []
    for protocol in settings.protocols:
        console.print(f"Scoring: {protocol}")
        if protocol == "input-check":
            tables += input_check(trials, observer, settings.copies, settings.seed)
        elif protocol == "latency":
            tables += _latency(trials, observer, settings)
        else:
            tables += [table for subject in subjects for table in _score(protocol, subject, observer, scorers)]
            tables += _pooled(protocol, trials)
    cases = [case for each in subjects for case in worst_cases(each.trial, each.reference)]
    return Evaluation(
        software_version=__version__,
        model=observer.model.info if observer else None,
        predictions=system.path.name if isinstance(system, PredictionSource) else None,
        split=settings.split,
        limit=settings.limit,
        seed=settings.seed,
        resamples=RESAMPLES,
        images={cohort.name: len(cohort.frontals) + len(cohort.laterals) for cohort in cohorts},
        image_set=image_set,
        notes=(
            f"These figures are of image set {image_set}. Compare them only with a run that names the same set.",
            *seen,
            *_notes(cohorts, settings.protocols, settings.split, scorers),
            *(system.notes if isinstance(system, TablePredictions) else ()),
        ),
        tables=tuple(tables),
        cases=tuple(sorted(cases, key=lambda case: FAULTS.index(case.fault))),
    )


def _seen_before(cohorts: Sequence[Cohort], model: Model, settings: EvaluationSettings) -> Iterator[str]:
    """A note for the images that the model has met. Raises RadCarveError if it was trained on any, unless allowed."""
    is_starter = model.info.name == "radcarve-starter"
    for cohort in cohorts:
        samples = [*cohort.frontals, *cohort.laterals]
        met = Counter(
            seen_in(sample, model.network.seen_images) or (starter_split(sample.id) if is_starter else None)
            for sample in samples
        )
        of = f"of the {len(samples):,} images of {cohort.name}"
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


def _from_file(cohort: Cohort, predictions: PredictionSource, settings: EvaluationSettings) -> _Scored:
    found = predictions.find(cohort.name, [*cohort.frontals, *cohort.laterals])
    trial = Trial(cohort, found[: len(cohort.frontals)], found[len(cohort.frontals) :], seed=settings.seed)
    return _Scored(trial, Reference.best(cohort), None)


def _from_model(cohort: Cohort, observer: Observer, settings: EvaluationSettings) -> _Scored:
    if images := len(cohort.frontals) + len(cohort.laterals):
        console.print(f"Running the model on {images:,} images of {cohort.name}")
    network = observer.model.network
    observations = observer.frontals(cohort, settings.protocols)
    trial = Trial(
        cohort,
        [observation.prediction for observation in observations],
        [observer.sample(sample, ImageRequest()).prediction for sample in track(cohort.laterals, "Reading laterals")],
        difficult=network.config.planner.difficult,
        seed=settings.seed,
    )
    return _Scored(trial, Reference.best(cohort), observations)


def _score(protocol: str, subject: _Scored, observer: Observer | None, scorers: Scorers) -> list[ScoreTable]:
    trial, reference, cohort = subject.trial, subject.reference, subject.trial.cohort
    if protocol == "boxes":
        return boxes(trial) if cohort.has_boxes else []
    if protocol == "labels":
        return [*labels(trial), *places(trial)] if cohort.has_labels else []
    if protocol == "sentences":
        return sentences(trial) if cohort.has_reports or cohort.has_labels else []
    if not cohort.has_reports:
        return []
    match protocol:
        case "findings":
            return [*findings(trial, reference), *sides(trial, reference), *safety(trial, reference)]
        case "report":
            return report(trial, scorers)
        case "region-sets":
            return region_sets(trial, reference, subject.observations)
        case "binding":
            return binding(trial, scorers)
        case "given-sets":
            return given_sets(trial, scorers)
        case "calibration":
            return calibration(trial, reference)
        case "black-image" if observer:
            return black_image(trial, observer, scorers)
        case "intervention" if observer and subject.observations:
            questions = [(pair.regions, pair.text) for pairs in cohort.pairs for pair in pairs if len(pair.regions) > 1]
            fixed = fixed_image_likelihoods(observer, cohort, questions)
            return intervention(trial, [each.answers() for each in subject.observations], fixed)
    return [trial.table(protocol, protocol.replace("-", " ").capitalize(), unavailable=_NEEDS_MODEL)]


def _pooled(protocol: str, trials: Sequence[Trial]) -> list[ScoreTable]:
    """The figures that mean the same in every corpus, over all of them together."""
    labelled = [trial for trial in trials if trial.cohort.has_labels]
    reported = [trial for trial in trials if trial.cohort.has_labels or trial.cohort.has_reports]
    if protocol == "labels" and len(labelled) > 1:
        return places(Trial.pooled(labelled))
    if protocol == "sentences" and len(reported) > 1:
        return sentences(Trial.pooled(reported))
    return []


def _latency(trials: Sequence[Trial], observer: Observer | None, settings: EvaluationSettings) -> list[ScoreTable]:
    if observer is None:
        return [ScoreTable(id="latency", title=latency.TITLE, unavailable=_NEEDS_MODEL)]
    accepted = [
        sample
        for trial in trials
        for sample, prediction in zip(trial.cohort.frontals, trial.predictions, strict=True)
        if not prediction.refused
    ]
    return latency.latency(observer.model, accepted, min(settings.limit or latency.TIMED, latency.TIMED), settings.seed)


def _write_predictions(trials: Sequence[Trial], path: Path) -> None:
    lines = (
        prediction.model_copy(update={"corpus": trial.cohort.name}).model_dump_json() + "\n"
        for trial in trials
        for prediction in (*trial.predictions, *trial.lateral_predictions)
    )
    write_atomically(path, "".join(lines).encode())


def _notes(cohorts: Sequence[Cohort], protocols: Collection[str], split: str, scorers: Scorers) -> Iterator[str]:
    if split == "all":
        yield (
            "Every image was scored, whatever its split, which flatters a model that was trained on some of them. "
            "None was left on which to choose the control that ignores the image."
        )
    for cohort in cohorts:
        if not cohort.frontals and not cohort.laterals:
            yield f"{cohort.name} has no {split} images."
        elif cohort.frontals and not cohort.train and split != "all":
            yield f"{cohort.name} has no training split on which to choose the control that ignores the image."
    if {"report", "given-sets"} & set(protocols) and not isinstance(scorers.chexbert, str):
        yield f"The CheXbert checkpoint has the SHA-256 {scorers.chexbert.sha256}."
