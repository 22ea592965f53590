"""Running a model over a cohort, and storing what it did so that a run resumes. Each image is encoded once."""

import math
import random
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from radcarve import stages
from radcarve.anatomy.pruning import RULES
from radcarve.anatomy.regions import Region, RegionSet, ordered
from radcarve.api.model import Model
from radcarve.errors import InputRejected, RadCarveError
from radcarve.imaging.radiograph import Radiograph
from radcarve.util.files import write_atomically
from radcarve.util.progress import track
from radcarve.util.record import Record
from radcarve.version import __version__
from radcarve_training.data.sample import Sample
from radcarve_training.data.supervision import Target
from radcarve_training.evaluation.cohort import Cohort, digest, open_image, well_localised
from radcarve_training.evaluation.predictions import PredictedUnit, Prediction

RANDOM_SETS = 5


@dataclass(frozen=True)
class Intervention:
    """The sets that stand in for a pair's own in the intervention protocol."""

    pair: Target
    singles: list[RegionSet]
    left_out: list[RegionSet]
    random: list[RegionSet]
    """Empty when too few unrelated regions are well localised."""


def interventions(cohort: Cohort, image: int, localised: RegionSet, seed: int) -> Iterator[Intervention]:
    """One for each well-localised multi-region pair of the image."""
    ties = [{rule.child, rule.parent} for rule in cohort.rules or RULES if rule.kind == "direct"]
    for pair in cohort.pairs[image]:
        members = ordered(pair.regions)
        if len(members) < 2 or not pair.regions <= localised:
            continue
        unrelated = ordered(localised.difference(members, *(tie for tie in ties if tie & pair.regions)))
        rng = random.Random(digest(seed, cohort.frontals[image].id, members))
        draws = RANDOM_SETS if len(unrelated) >= len(members) else 0
        yield Intervention(
            pair,
            singles=[frozenset({member}) for member in members],
            left_out=[pair.regions - {member} for member in members],
            random=[frozenset(rng.sample(unrelated, len(members))) for _ in range(draws)],
        )


Question = tuple[RegionSet, str]
"""A set, and the text whose likelihood under it is wanted."""


class Likelihood(Record):
    """How likely the generator finds a text under a region set."""

    regions: tuple[Region, ...]
    text: str
    value: float
    """The mean for a token."""


class Observation(Record):
    """What a model did with one image."""

    schema_version: Literal[1] = 1
    prediction: Prediction
    asked: dict[str, str] = {}
    """A digest of each thing that was asked beyond detection."""
    banks: tuple[str, ...] = ()
    """The bank of each unit's query."""
    layers: tuple[tuple[tuple[Region, ...], ...], ...] = ()
    """The sets after each layer of the planner."""
    likelihoods: tuple[Likelihood, ...] = ()
    """A question with no detected member has none."""

    def answers(self) -> dict[Question, float]:
        return {(frozenset(each.regions), each.text): each.value for each in self.likelihoods}


class ObservationStore:
    """A file for each image, named by a hash of the model and the image."""

    def __init__(self, folder: Path, identity: object) -> None:
        self.folder, self.identity = folder, identity
        self.reused = 0

    def get(self, key: object, asked: Mapping[str, str], observe: Callable[[], Observation]) -> Observation:
        path = self.folder / f"{digest(self.identity, key)}.json"
        try:
            stored = Observation.model_validate_json(path.read_bytes())
        except (OSError, ValidationError):
            stored = None
        if stored and asked.items() <= stored.asked.items():
            self.reused += 1
            return stored
        observation = observe().model_copy(update={"asked": dict(asked)})
        write_atomically(path, observation.model_dump_json(exclude_defaults=True).encode())
        return observation


_QUESTIONS_AT_A_TIME = 32


@dataclass(frozen=True)
class ImageRequest:
    """What is wanted of one image beyond its boxes and the input check's verdict."""

    report: bool = False
    sets: Sequence[RegionSet] | None = None
    """The sets to write text for."""
    questions: Sequence[Question] | None = None
    vary: Callable[[stages.Detected], Sequence[Question]] = lambda _: ()
    """Further questions, which depend on the regions that were found."""
    check: bool = True

    @property
    def asked(self) -> dict[str, str]:
        # A stored report with other fields is made again.
        asked = {"report": digest(*Prediction.model_fields)} if self.report else {}
        if self.sets is not None:
            asked["sets"] = digest(*map(ordered, self.sets))
        if self.questions is not None:
            asked["questions"] = digest(*((ordered(regions), text) for regions, text in self.questions))
        return asked


class Observer:
    """Runs a model on each image, unless the store has the result."""

    def __init__(self, model: Model, folder: Path, seed: int) -> None:
        self.model, self.seed = model, seed
        self.store = ObservationStore(
            folder, (model.info.sha256, model.info.version, __version__, seed, model.site.model_dump_json())
        )

    def frontals(self, cohort: Cohort, protocols: Collection[str]) -> list[Observation]:
        """An image is also asked about the pairs of the patient for whom it is the control."""
        borrowed: list[list[Question]] = [[] for _ in cohort.frontals]
        for pairs, donor in zip(cohort.pairs, cohort.donors, strict=True):
            borrowed[donor] += [(pair.regions, pair.text) for pair in pairs]
        observations = []
        for at in track(range(len(cohort.frontals)), f"Reading {cohort.name}"):
            sample, own = cohort.frontals[at], [(pair.regions, pair.text) for pair in cohort.pairs[at]]
            both = own + borrowed[at]
            request = ImageRequest(
                report=cohort.has_reports or cohort.has_labels,
                sets=[regions for regions, _ in both] if both and "given-sets" in protocols else None,
                questions=[each for each in both if len(each[0]) > 1] if both and "intervention" in protocols else None,
                vary=partial(self._variations, cohort, at),
            )
            observations.append(self.sample(sample, request))
        return observations

    def sample(self, sample: Sample, request: ImageRequest) -> Observation:
        key = (identity(sample), sorted(sample.boxes.items()), request.check)
        return self.image(key, partial(open_image, sample), request, sample.id)

    def image(self, key: object, load: Callable[[], Radiograph], request: ImageRequest, name: str = "") -> Observation:
        return self.store.get(key, request.asked, lambda: self._observe(load(), request, name))

    def _variations(self, cohort: Cohort, at: int, detected: stages.Detected) -> list[Question]:
        sample, boxes = cohort.frontals[at], {name: region.box for name, region in detected.regions.items()}
        localised = well_localised(boxes, sample.boxes if cohort.has_boxes else None)
        return [
            (regions, each.pair.text)
            for each in interventions(cohort, at, localised, self.seed)
            for regions in (*each.singles, *each.left_out, *each.random)
        ]

    def _observe(self, radiograph: Radiograph, request: ImageRequest, name: str) -> Observation:
        try:
            detected = stages.detect(self.model.network, radiograph, check=request.check, site=self.model.site)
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
