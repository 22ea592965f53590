"""Running a model over a cohort, and storing what it did so that a run resumes. Each image is encoded once."""

import math
import random
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, Literal

from pydantic import ValidationError

from radcarve import stages
from radcarve.anatomy.pruning import RULES, Rule
from radcarve.anatomy.regions import Region, RegionSet, ordered
from radcarve.api.model import Model
from radcarve.errors import InputRejected, RadCarveError
from radcarve.imaging.radiograph import Radiograph
from radcarve.util.files import write_atomically
from radcarve.util.progress import track
from radcarve.util.record import Record
from radcarve.version import __version__
from radcarve_training.data.lazy import chunks
from radcarve_training.data.sample import Sample, open_image
from radcarve_training.evaluation.cohort import Cohort, digest, well_localised
from radcarve_training.evaluation.predictions import PredictedUnit, Prediction

RANDOM_SETS = 5
_QUESTIONS_AT_A_TIME = 32

Question = tuple[RegionSet, str]
"""A set, and the text whose likelihood under it is wanted."""


def stand_ins(
    regions: RegionSet, localised: RegionSet, rules: Sequence[Rule], rng: random.Random
) -> list[list[RegionSet]]:
    """A set's single members, the sets that leave one out, and random sets if there are enough unrelated regions."""
    members, ties = ordered(regions), [{rule.child, rule.parent} for rule in rules if rule.kind == "direct"]
    unrelated = ordered(localised.difference(members, *(tie for tie in ties if tie & regions)))
    draws = RANDOM_SETS if len(unrelated) >= len(members) else 0
    return [
        [frozenset({member}) for member in members],
        [regions - {member} for member in members],
        [frozenset(rng.sample(unrelated, len(members))) for _ in range(draws)],
    ]


def interventions(cohort: Cohort, image: int, localised: RegionSet, seed: int) -> dict[Question, list[list[RegionSet]]]:
    """The stand-ins for each of an image's well-localised multi-region pairs."""
    found = {}
    for pair in cohort.pairs[image]:
        if len(pair.regions) > 1 and pair.regions <= localised:
            rng = random.Random(digest(seed, cohort.frontals[image].id, ordered(pair.regions)))
            found[pair.regions, pair.text] = stand_ins(pair.regions, localised, cohort.rules or RULES, rng)
    return found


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
    """Runs a model on each image, unless the folder has the result, in a file named by a hash of the two."""

    def __init__(self, model: Model, folder: Path, seed: int) -> None:
        self.model, self.folder, self.seed, self.reused = model, folder, seed, 0
        self._identity = (model.info.sha256, model.info.version, __version__, seed, model.site.model_dump_json())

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
                report=bool(cohort.contents & {"report", "findings"}),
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
        path = self.folder / f"{digest(self._identity, key)}.json"
        with suppress(OSError, ValidationError):
            stored = Observation.model_validate_json(path.read_bytes())
            if request.asked.items() <= stored.asked.items():
                self.reused += 1
                return stored
        observation = self._observe(load(), request, name).model_copy(update={"asked": request.asked})
        write_atomically(path, observation.model_dump_json(exclude_defaults=True).encode())
        return observation

    def _variations(self, cohort: Cohort, at: int, detected: stages.Detected) -> list[Question]:
        boxes = {name: region.box for name, region in detected.regions.items()}
        localised = well_localised(boxes, cohort.frontals[at].boxes) if "boxes" in cohort.contents else frozenset(boxes)
        found = interventions(cohort, at, localised, self.seed)
        return [(regions, text) for (_, text), kinds in found.items() for regions in chain(*kinds)]

    def _observe(self, radiograph: Radiograph, request: ImageRequest, name: str) -> Observation:
        model, network = self.model, self.model.network
        try:
            detected = stages.detect(network, radiograph, check=request.check, site=model.site)
        except InputRejected as rejection:
            return Observation(prediction=Prediction(image=name, refused=rejection.reason))
        fields: dict[str, Any] = {}
        if request.report:
            planner, planned = network.config.planner, stages.plan(network, detected)
            prediction = Prediction.of(stages.generate(network, planned, model.info, model.warnings), name)
            fields["banks"] = [planner.bank_for_query(unit.query) for unit in planned.units]
            fields["layers"] = [list(map(ordered, planned.sets_at(layer))) for layer in range(planner.layers)]
        else:
            prediction = Prediction(
                image=name,
                warnings=tuple(notice.code for notice in detected.warnings),
                boxes={region: found.box for region, found in detected.regions.items()},
                size=(radiograph.info.rows, radiograph.info.columns),
            )
        if sets := list(dict.fromkeys(request.sets or ())):
            written = zip(sets, stages.write_sets(network, detected, sets), strict=True)
            given = tuple(PredictedUnit(regions=ordered(regions), text=text) for regions, text in written)
            prediction = prediction.model_copy(update={"given": given})
        if request.questions is not None:
            fields["likelihoods"] = self._ask(detected, [*request.questions, *request.vary(detected)])
        return Observation(prediction=prediction, **fields)

    def _ask(self, detected: stages.Detected, questions: Sequence[Question]) -> tuple[Likelihood, ...]:
        distinct = sorted(dict.fromkeys(questions), key=lambda question: len(question[1]))
        batches = chunks(distinct, _QUESTIONS_AT_A_TIME)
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
