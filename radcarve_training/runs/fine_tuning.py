"""Fine-tuning a model on corrected labels."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from radcarve.errors import RadCarveError
from radcarve.language.vocabulary import Vocabulary
from radcarve_training.data.dataset import Dataset, Splits
from radcarve_training.data.lazy import chunks
from radcarve_training.data.sample import Sample
from radcarve_training.data.variants import Variant
from radcarve_training.engine import parallel
from radcarve_training.findings.labels import mentions_of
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
    model = Base(base)

    def announce(part: str) -> None:
        report(f"Training the {part.replace('_', ' ')}")

    run = tuning_run(model, samples, load_recipe("labels"), output, version, cache, device, announce)
    for number, batch in enumerate(chunks([Variant(sample) for sample in samples], 10)):
        report(f"Encoding images, {10 * number} of {len(samples)}")
        run.features.fill(batch)
    run.train()
    return run.save(output)


def tuning_run(
    base: Base,
    samples: Sequence[Sample],
    recipe: Recipe,
    output: Path,
    version: str,
    cache: Path,
    device: str | None = None,
    announce: Callable[[str], object] = lambda part: None,
) -> Run:
    """The run that tunes each part for which the samples have something to teach."""
    vocabulary = base.network.vocabulary
    splits = split_by_patient(samples, vocabulary)
    epochs = recipe.planner.epochs * max(1, _LEAST_EXAMPLES // len(splits.train or samples))
    changes = {"name": base.info.name, "version": version, "planner": {"epochs": epochs}}
    if min(len(splits.train), len(splits.val)) < _FOLDS:
        # All then do both jobs, and what the head has trained on is no evidence for a threshold.
        splits = Splits(samples, samples)
        changes["calibration"] = dict.fromkeys(("min_val_examples", "min_examples_to_revise"), len(samples) + 1)
    data = Dataset({"labels": splits}, vocabulary)
    origins = fine_tuned(base, detector=any(sample.outlined for sample in samples))
    needs = {"detector": data.boxed, "finding_head": data.labelled, "planner": data.planned, "generator": data.reported}
    origins |= kept(base, *(part for part, needed in needs.items() if not (needed.train and needed.val)))
    recipe = Recipe.model_validate(override(recipe.model_dump(), changes))
    return Run(data, recipe, output, cache, parallel.start(device), origins, announce)


def patients_by_finding(samples: Iterable[Sample], vocabulary: Vocabulary) -> dict[str, set[str]]:
    """Who has each family of findings, by their text or their lesions."""
    patients = defaultdict(set)
    for sample in samples:
        for name in mentions_of(sample, vocabulary):
            patients[name].add(sample.patient)
    return dict(patients)


def patients_needed() -> int:
    """With this many patients who have a finding, enough are held out to judge whether the model may raise it."""
    return _FOLDS * load_recipe("labels").calibration.min_val_examples


def split_by_patient(samples: Sequence[Sample], vocabulary: Vocabulary) -> Splits:
    """A fifth of the patients choose each part's best epoch and judge the findings, with a fifth of each finding's."""
    groups = sorted(patients_by_finding(samples, vocabulary).items(), key=lambda group: (len(group[1]), group[0]))
    findings, held = Counter(patient for _, group in groups for patient in group), set[str]()
    for group in (*(group for _, group in groups), {sample.patient for sample in samples}):
        # Those with the fewest findings go first, lest a rarer finding lose its training examples to this one.
        others = sorted(group - held, key=lambda patient: (findings[patient], zlib.crc32(patient.encode()), patient))
        held.update(others[: max(0, len(group) // _FOLDS - len(group & held))])
    return Splits(*([each for each in samples if (each.patient in held) == is_val] for is_val in (False, True)))
