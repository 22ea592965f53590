"""The diagnostic behind R_S: rare regions that a planner without banks misses, though the detector finds them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from radcarve.anatomy.regions import REGIONS, RegionSet
from radcarve.models.units import to_set
from radcarve_training.data.set_scores import match_sets
from radcarve_training.runs.run import Examples
from radcarve_training.trainers.planner import Planning


@dataclass(frozen=True)
class Diagnosis:
    """How often one region is used, and how well a planner without banks predicts it."""

    region: str
    share: float
    """The share of the training units that have it."""
    examples: int
    """Validation units that have it. The two below rest on these."""
    f1: float
    recall: float

    @property
    def is_difficult(self) -> bool:
        return self.examples > 0 and self.share < 0.04 and self.f1 < 0.52 and self.recall >= 0.8


def diagnose(planning: Planning, examples: Examples) -> list[Diagnosis]:
    train, val = examples
    detected = (to_set(planning.cache.boxes(example.sample).any(dim=1)) for example in val)
    return count((target.regions for each in train for target in each.targets), planning.sets(val), detected)


def count(
    training: Iterable[RegionSet],
    images: Iterable[tuple[Sequence[RegionSet], Sequence[RegionSet]]],
    detected: Iterable[RegionSet],
) -> list[Diagnosis]:
    """`images` has each validation image's predicted sets and targets."""
    used, right, stated, wanted, found = (Counter[str]() for _ in range(5))
    for regions in training:
        used.update(["", *regions])
    for (predicted, targets), seen in zip(images, detected, strict=True):
        right.update(region for i, j, _ in match_sets(predicted, targets) for region in predicted[i] & targets[j])
        stated.update(region for regions in predicted for region in regions)
        wanted.update(region for regions in targets for region in regions)
        found.update(region for regions in targets for region in regions & seen)
    return [
        Diagnosis(
            r, used[r] / used[""], wanted[r], 2 * right[r] / max(stated[r] + wanted[r], 1), found[r] / max(wanted[r], 1)
        )
        for r in REGIONS
    ]


def describe(diagnoses: Sequence[Diagnosis]) -> str:
    """A table as YAML comments, then the recipe's lines."""
    lines = [f"# {'region':26}{'of units':>9}{'val units':>11}{'member F1':>11}{'detected':>10}"]
    for each in diagnoses:
        figures = f"{each.f1:>11.2f}{each.recall:>10.0%}" if each.examples else ""
        lines.append(f"# {each.region:26}{each.share:>9.1%}{each.examples:>11}{figures}")
    difficult = ", ".join(each.region for each in diagnoses if each.is_difficult)
    return "\n".join([*lines, "model:", "  planner:", f"    difficult: [{difficult}]"])
