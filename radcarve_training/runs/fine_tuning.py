"""Fine-tuning a model on corrected labels."""

import zlib
from collections.abc import Callable, Sequence
from pathlib import Path

from radcarve.errors import RadCarveError
from radcarve_training.data.dataset import Dataset, Splits
from radcarve_training.data.lazy import chunks
from radcarve_training.data.sample import Sample
from radcarve_training.data.variants import Variant
from radcarve_training.engine import parallel
from radcarve_training.runs.origins import Base, fine_tuned, kept
from radcarve_training.runs.recipe import Recipe, load_recipe, override
from radcarve_training.runs.run import Run

_FOLDS = 5
_LEAST_EXAMPLES = 128
"""With fewer labels the planner gets more epochs, or it would unlearn its sets and learn none."""


def fine_tune(
    base: Path,
    samples: Sequence[Sample],
    output: Path,
    version: str,
    cache: Path,
    device: str | None = None,
    report: Callable[[str], object] = lambda step: None,
) -> Path:
    """Write a tuned copy of `base` to `output`/model. `output` must be new, and `report` hears of each step.

    The encoder, the language model and the input check stay as they are, and so do the thresholds of each finding
    with few examples. A new finding is learnt once it has enough.
    """
    if not any(sample.sets or sample.statements or sample.findings or sample.outlined for sample in samples):
        raise RadCarveError("no label has a reviewed set, a reviewed sentence or a corrected box to learn from")
    model, (train, val) = Base(base), _split(samples)
    data = Dataset({"labels": Splits(train, val)}, model.network.vocabulary)
    origins = fine_tuned(model, detector=any(sample.outlined for sample in samples))
    needs = {"detector": data.boxed, "finding_head": data.labelled, "planner": data.planned, "generator": data.reported}
    origins |= kept(model, *(part for part, needed in needs.items() if not (needed.train and needed.val)))
    recipe = load_recipe("labels")
    epochs = recipe.planner.epochs * max(1, _LEAST_EXAMPLES // len(train))
    changes = {"name": model.info.name, "version": version, "planner": {"epochs": epochs}}
    recipe = Recipe.model_validate(override(recipe.model_dump(), changes))

    def announce(part: str) -> None:
        report(f"Training the {part.replace('_', ' ')}")

    run = Run(data, recipe, output, cache, parallel.start(device), origins, announce)
    for number, batch in enumerate(chunks([Variant(sample) for sample in samples], 10)):
        report(f"Encoding images, {10 * number} of {len(samples)}")
        run.features.fill(batch)
    return run.complete(output)


def _split(samples: Sequence[Sample]) -> tuple[Sequence[Sample], Sequence[Sample]]:
    """A fifth of the patients choose each part's best epoch. With too few for that, all do both jobs."""
    val = [sample for sample in samples if zlib.crc32(sample.patient.encode()) % _FOLDS == 0]
    held = {sample.patient for sample in val}
    train = [sample for sample in samples if sample.patient not in held]
    return (train, val) if min(len(train), len(val)) >= _FOLDS else (samples, samples)
