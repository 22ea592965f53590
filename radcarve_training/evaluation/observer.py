"""Running a model over a cohort. Each image is encoded once, and its features are dropped before the next."""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path

from radcarve import stages
from radcarve.anatomy.regions import RegionSet, ordered
from radcarve.api.model import Model
from radcarve.errors import InputRejected, RadCarveError
from radcarve.imaging.radiograph import Radiograph
from radcarve.util.progress import track
from radcarve.version import __version__
from radcarve_training.data.sample import Sample
from radcarve_training.evaluation.cohort import Cohort, digest
from radcarve_training.evaluation.interventions import interventions
from radcarve_training.evaluation.localisation import open_image, well_localised
from radcarve_training.evaluation.observation import Likelihood, Observation, Question, Store
from radcarve_training.evaluation.prediction import PredictedUnit, Prediction

_QUESTIONS_AT_A_TIME = 32


@dataclass(frozen=True)
class Request:
    """What is wanted of one image beyond its boxes and the input check's verdict."""

    report: bool = False
    sets: Sequence[RegionSet] | None = None
    """To write text for."""
    questions: Sequence[Question] | None = None
    vary: Callable[[stages.Detected], Sequence[Question]] = lambda _: ()
    """Further questions, which depend on the regions that were found."""
    check: bool = True

    @property
    def asked(self) -> dict[str, str]:
        # A report that an earlier release stored has fewer fields, and is made again.
        asked = {"report": digest(*Prediction.model_fields)} if self.report else {}
        if self.sets is not None:
            asked["sets"] = digest(*map(ordered, self.sets))
        if self.questions is not None:
            asked["questions"] = digest(*((ordered(regions), text) for regions, text in self.questions))
        return asked


class Observer:
    def __init__(self, model: Model, folder: Path, seed: int) -> None:
        self.model, self.seed = model, seed
        self.store = Store(folder, (model.info.sha256, model.info.version, __version__, seed))

    def frontals(self, cohort: Cohort, protocols: Collection[str]) -> list[Observation]:
        """An image is also asked about the pairs of the patient for whom it is the control."""
        borrowed: list[list[Question]] = [[] for _ in cohort.frontals]
        for pairs, donor in zip(cohort.pairs, cohort.donors, strict=True):
            borrowed[donor] += [(pair.regions, pair.text) for pair in pairs]
        observations = []
        for at in track(range(len(cohort.frontals)), f"Reading {cohort.name}"):
            sample, own = cohort.frontals[at], [(pair.regions, pair.text) for pair in cohort.pairs[at]]
            both = own + borrowed[at]
            request = Request(
                report=cohort.has_reports or cohort.has_labels,
                sets=[regions for regions, _ in both] if both and "given-sets" in protocols else None,
                questions=[each for each in both if len(each[0]) > 1] if both and "intervention" in protocols else None,
                vary=partial(self._variations, cohort, at),
            )
            observations.append(self.sample(sample, request))
        return observations

    def sample(self, sample: Sample, request: Request) -> Observation:
        key = (identity(sample), sorted(sample.boxes.items()), request.check)
        return self.image(key, partial(open_image, sample), request, sample.id)

    def image(self, key: object, load: Callable[[], Radiograph], request: Request, name: str = "") -> Observation:
        return self.store.get(key, request.asked, lambda: self._observe(load(), request, name))

    def _variations(self, cohort: Cohort, at: int, detected: stages.Detected) -> list[Question]:
        sample, boxes = cohort.frontals[at], {name: region.box for name, region in detected.regions.items()}
        localised = well_localised(boxes, sample.boxes if cohort.has_boxes else None)
        return [
            (regions, each.pair.text)
            for each in interventions(cohort, at, localised, self.seed)
            for regions in (*each.singles, *each.left_out, *each.random)
        ]

    def _observe(self, radiograph: Radiograph, request: Request, name: str) -> Observation:
        try:
            detected = stages.detect(self.model.network, radiograph, check=request.check)
        except InputRejected as rejection:
            return Observation(prediction=Prediction(image=name, refused=rejection.reason))
        observation = self._report(detected, name) if request.report else _detection(detected, name)
        sets = list(dict.fromkeys(request.sets or ()))
        texts = stages.write_sets(self.model.network, detected, sets) if sets else []
        given = tuple(PredictedUnit(regions=ordered(each), text=text) for each, text in zip(sets, texts, strict=True))
        prediction = observation.prediction.model_copy(update={"given": given})
        questions = [] if request.questions is None else [*request.questions, *request.vary(detected)]
        return observation.model_copy(update={"prediction": prediction, "likelihoods": self._ask(detected, questions)})

    def _report(self, detected: stages.Detected, name: str) -> Observation:
        planner = self.model.network.config.planner
        planned = stages.plan(self.model.network, detected)
        return Observation(
            prediction=Prediction.of(
                stages.generate(self.model.network, planned, self.model.info, self.model.warnings), name
            ),
            banks=tuple(planner.bank_for_query(unit.query) for unit in planned.units),
            layers=tuple(tuple(map(ordered, planned.sets_at(layer))) for layer in range(planner.layers)),
        )

    def _ask(self, detected: stages.Detected, questions: Sequence[Question]) -> tuple[Likelihood, ...]:
        distinct = sorted(dict.fromkeys(questions), key=lambda question: len(question[1]))
        batches = (distinct[at : at + _QUESTIONS_AT_A_TIME] for at in range(0, len(distinct), _QUESTIONS_AT_A_TIME))
        values = chain.from_iterable(stages.log_likelihoods(self.model.network, detected, batch) for batch in batches)
        return tuple(
            Likelihood(regions=ordered(regions), text=text, value=value)
            for (regions, text), value in zip(distinct, values, strict=True)
            if math.isfinite(value)
        )


def identity(sample: Sample) -> tuple[object, ...]:
    """Changes when the image does."""
    try:
        status = sample.image.stat()
    except OSError as error:
        raise RadCarveError(f"cannot read {sample.image} ({error.strerror}); prepare the corpus again") from None
    return sample.id, str(sample.image), status.st_size, status.st_mtime_ns, sample.pixel_aspect


def _detection(detected: stages.Detected, name: str) -> Observation:
    info = detected.radiograph.info
    prediction = Prediction(
        image=name,
        warnings=tuple(notice.code for notice in detected.warnings),
        boxes={region: found.box for region, found in detected.regions.items()},
        size=(info.rows, info.columns),
    )
    return Observation(prediction=prediction)
