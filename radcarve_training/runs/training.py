"""What `radcarve train` does: check the corpora and the recipe against each other, and run the stages."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from radcarve.errors import RadCarveError
from radcarve.findings.calibration import LUNG_ABNORMALITY
from radcarve.language.table_words import advice, resolve_name
from radcarve.language.vocabulary import Vocabulary
from radcarve.util.progress import console
from radcarve_training.data import dataset
from radcarve_training.data.corpus import Corpus
from radcarve_training.engine import parallel
from radcarve_training.runs.origins import Base, Origins, config_of, fine_tuned, kept
from radcarve_training.runs.recipe import Recipe, load_recipe, own_settings
from radcarve_training.runs.run import Run

_READS = {"detector": "planner", "planner": "generator", "language_model": "generator"}
"""For a part, the one that reads it, and so cannot be inherited when it starts afresh."""


@dataclass(frozen=True)
class Start:
    """A model to go on from. Its parts are fine-tuned, but for those to `keep` and those to train `afresh`."""

    model: Path
    keep: Collection[str] = ()
    afresh: Collection[str] = ()


def train(
    corpora: Sequence[Corpus],
    source: str,
    output: Path,
    cache: Path | None,
    device: str | None = None,
    until: str | None = None,
    start: Start | None = None,
) -> str:
    """Train by the recipe that `source` names, and say what became of it. No `cache` means none is kept."""
    recipe, target, base = load_recipe(source), parallel.start(device), Base(start.model) if start else None
    start = start and replace(start, afresh={*start.afresh, *recipe.afresh})
    config = base.network.config if base and start and "finding_head" not in start.afresh else recipe.model
    need_boxes = start is None or "detector" in start.afresh
    data = dataset.gather(corpora, until != "detector", need_boxes, has_head=config.finding_head is not None)
    origins = _origins(base, start, has_boxes=bool(data.boxed.train)) if base and start else {}
    unused: tuple[str, ...] = ()
    if start and not data.boxed.train and "detector" not in start.keep and own_settings(source).get("detector"):
        console.print("No corpus has boxes, so the detector is kept and the recipe's `detector` is not used")
        unused = ("detector",)
    check_recipe(source, recipe, origins, data.vocabulary, unused)
    try:
        output.mkdir(parents=True, exist_ok=True)
        run = Run(data, recipe, output, cache, target, origins)
        run.train(until)
        if until:
            return f"The {until} stage is done; run again without --until to go on"
        return "\n".join([*run.changes, f"The model is in {run.save(output)}"])
    except OSError as error:
        raise RadCarveError(f"cannot use {error.filename or output}: {error.strerror}") from error


def check_recipe(
    source: str, recipe: Recipe, origins: Origins, vocabulary: Vocabulary | None, unused: Collection[str] = ()
) -> None:
    """Raise RadCarveError if a user's recipe asks for what would have no effect, outside its `unused` sections."""
    own = {name: value for name, value in own_settings(source).items() if name not in unused}
    if vocabulary:
        _check_finding_names(source, own, vocabulary)
    if ignored := list(_ignored(own, recipe, origins)):
        raise RadCarveError(
            f"recipe {source}: with --from, {', '.join(ignored)} would be ignored, as the model keeps its own. "
            "Remove them, or train their parts with `radcarve train --afresh`"
        )


def _check_finding_names(source: str, own: Mapping[str, Any], vocabulary: Vocabulary) -> None:
    """A misspelt finding would match none, and be raised or denied against the user's word."""
    for field in ("thresholds", "never_raised", "urgent"):
        for name in (own.get("calibration") or {}).get(field) or ():
            if name != LUNG_ABNORMALITY and name not in map(vocabulary.family_of, vocabulary.findings):
                named = resolve_name(name, vocabulary)
                meant = f"{name!r}, which counts as {vocabulary.family_of(named.finding)!r}" if named else None
                raise RadCarveError(
                    f"recipe {source}: calibration.{field} takes the findings that a model scores, "
                    f"and not {meant or advice(name, vocabulary)}"
                )


def _origins(base: Base, start: Start, has_boxes: bool) -> Origins:
    if both := sorted(set(start.keep) & set(start.afresh)):
        raise RadCarveError(f"{', '.join(both)} cannot be both kept and trained afresh")
    for part in start.afresh:
        if _READS.get(part, part) not in start.afresh:
            raise RadCarveError(f"the {_READS[part]} reads the {part}, so train it afresh too")
    origins = fine_tuned(base, detector=has_boxes) | kept(base, *start.keep)
    return {part: origin for part, origin in origins.items() if part not in start.afresh}


def _ignored(own: Mapping[str, Any], recipe: Recipe, origins: Origins) -> Iterator[str]:
    """The fields of a user's recipe that would have no effect, because a part comes from the base."""
    if not origins:
        return
    asked, used = recipe.model.model_dump(), config_of(recipe, origins).model_dump()
    yield from _differences(own.get("model") or {}, asked, used, "model")
    if "extends" in own:  # A whole recipe has to give every schedule, needed or not.
        yield from (part for part, origin in origins.items() if origin.kept and own.get(part))


def _differences(own: Any, asked: Any, used: Any, path: str) -> Iterator[str]:
    if all(isinstance(each, dict) for each in (own, asked, used)):
        for key in own:
            yield from _differences(own[key], asked[key], used[key], f"{path}.{key}")
    elif asked != used and not (path.endswith("source") and Path(asked).resolve() == Path(used)):
        yield path
