"""What a model did with one image, and the store that lets a run resume."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from radcarve.anatomy.regions import Region, RegionSet
from radcarve.util.files import write_atomically
from radcarve.util.record import Record
from radcarve_training.evaluation.cohort import digest
from radcarve_training.evaluation.prediction import Prediction

Question = tuple[RegionSet, str]
"""A set, and the text whose likelihood under it is wanted."""


class Likelihood(Record):
    regions: tuple[Region, ...]
    text: str
    value: float
    """The mean for a token."""


class Observation(Record):
    schema_version: Literal[1] = 1
    prediction: Prediction
    asked: dict[str, str] = {}
    """A digest of each thing that was asked beyond detection."""
    banks: tuple[str, ...] = ()
    """Of each unit's query."""
    layers: tuple[tuple[tuple[Region, ...], ...], ...] = ()
    """The sets after each layer of the planner."""
    likelihoods: tuple[Likelihood, ...] = ()
    """A question with no detected member has none."""

    def answers(self) -> dict[Question, float]:
        return {(frozenset(each.regions), each.text): each.value for each in self.likelihoods}


class Store:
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
