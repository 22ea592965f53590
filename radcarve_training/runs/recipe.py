"""A recipe: a model's config, and how to train each of its parts."""

import logging
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import Field, NonNegativeInt, ValidationError

from radcarve.bundle.config import ModelConfig
from radcarve.bundle.network import Part
from radcarve.errors import RadCarveError
from radcarve.util.files import read_mapping
from radcarve.util.record import Record, explain
from radcarve_training.findings.calibration import CalibrationSettings
from radcarve_training.findings.trainer import FindingHeadTraining
from radcarve_training.trainers.detector import DetectorTraining
from radcarve_training.trainers.generator import GeneratorTraining
from radcarve_training.trainers.input_check import InputCheckTraining
from radcarve_training.trainers.language_model import LanguageModelTraining
from radcarve_training.trainers.planner import PlannerTraining

_BUILT_IN = {path.stem: path for path in Path(__file__).with_name("recipes").glob("*.yaml")}
_RENAMED = {"bfloat16_features": "fast_features"}
_RETIRED = {
    "generator": ("finding_repeats", "rare_showings", "unsided"),
    "finding_head": ("box_weight", "harmless"),
    "calibration": ("both_sides", "novel"),
}
"""Settings that a stored recipe may hold, and that are now fixed at what were their defaults."""
_warn_once = cache(logging.getLogger(__name__).warning)


class Recipe(Record):
    schema_version: int = Field(default=1, ge=1, le=2)
    """The version of the recipe format. A file that extends `paper` inherits its augmentation only from version 2."""
    name: str
    """The model's name, which every report gives."""
    version: str = "1"
    """The model's version, which every report gives."""
    seed: int = 0
    """Seeds the initial weights and the order of the batches."""
    fast_features: bool = False
    """Run the frozen encoder in the fast precision while caching, or in bfloat16 on a CPU that has it."""
    workers: NonNegativeInt | None = None
    """How many processes read images and cached features ahead, for each process that trains. By default a CPU has
    none, and a GPU one for each spare core, up to 8. The model is the same with any number."""
    half_weights: bool = False
    """Store the weight matrices in float16, which halves the file. They are loaded as float32."""
    afresh: tuple[Part, ...] = ()
    """With `--from`, the parts that start from scratch, as well as those that `--afresh` names."""
    keep_wording: bool = False
    """With `--from`, keep the planner and the generator unless the head gains a finding to state or deny."""
    model: ModelConfig = ModelConfig()
    """The model's sizes and settings, which are stored in its folder."""
    detector: DetectorTraining
    """How to train the region detector."""
    input_check: InputCheckTraining = InputCheckTraining()
    """How to fit the check that an image is an upright frontal chest radiograph."""
    finding_head: FindingHeadTraining = FindingHeadTraining(epochs=6, batch_size=32, learning_rate=2e-3)
    """How to train the finding head, if the model has one."""
    calibration: CalibrationSettings = CalibrationSettings()
    """How to choose the finding head's thresholds, and which findings it assesses."""
    planner: PlannerTraining
    """How to train the planner."""
    language_model: LanguageModelTraining | None = None
    """Train a language model on the reports, in place of the pretrained one that the generator's config names."""
    generator: GeneratorTraining
    """How to train the generator."""
    generator_from: Path | None = None
    """Take the generator of this model folder, and train none."""


def load_recipe(source: str) -> Recipe:
    """A built-in recipe by name, or a YAML file. A file with `extends: NAME` gives only its changes."""
    try:
        return Recipe.model_validate(_settings(source))
    except ValidationError as error:
        raise RadCarveError(f"recipe {source}: {explain(error)}") from None


def own_settings(source: str) -> dict[str, Any]:
    """What a user's file itself says, as opposed to the recipe that it extends."""
    return {} if source in _BUILT_IN else _read(source)


def _settings(source: str) -> dict[str, Any]:
    settings = _read(source)
    if (base := settings.pop("extends", None)) is None:
        return settings
    if str(base) not in _BUILT_IN:
        raise RadCarveError(f"recipe {source}: it can extend {', '.join(sorted(_BUILT_IN))}, not {base!r}")
    inherited = _settings(base)
    if settings.setdefault("schema_version", 1) == 1:  # No recipe had one when the file may have been written.
        inherited["detector"].pop("augmentation", None)
    return override(inherited, settings)


def _read(source: str) -> dict[str, Any]:
    path = _BUILT_IN.get(source, Path(source))
    if not path.is_file():
        raise RadCarveError(f"the recipe {source!r} is neither a file nor one of {', '.join(sorted(_BUILT_IN))}")
    return _migrated(read_mapping(path, "recipe"), source)


def _migrated(stored: dict[str, Any], source: str) -> dict[str, Any]:
    sections = {name: stored[name] for name in _RETIRED if isinstance(stored.get(name), dict)}
    if dropped := [f"{name}.{key}" for name, own in sections.items() for key in _RETIRED[name] if key in own]:
        _warn_once(f"recipe {source}: ignoring {', '.join(dropped)}, which can no longer be set")
    stored |= {name: {k: v for k, v in own.items() if k not in _RETIRED[name]} for name, own in sections.items()}
    return {_RENAMED.get(key, key): value for key, value in stored.items()}


def override(base: Any, changes: Any) -> Any:
    if isinstance(base, dict) and isinstance(changes, dict):
        return base | {key: override(base.get(key), value) for key, value in changes.items()}
    return changes
