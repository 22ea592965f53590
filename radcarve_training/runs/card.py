"""What a training run says of its model: the card that it starts, and what became of each finding."""

from collections.abc import Iterator, Sequence

from radcarve.findings.calibration import Calibration
from radcarve.report.record import DISCLAIMER, ModelInfo
from radcarve_training.data.dataset import Dataset
from radcarve_training.runs.recipe import Recipe


def model_card(
    recipe: Recipe, data: Dataset, calibration: Calibration, base: ModelInfo | None, changed: Sequence[str]
) -> str:
    corpora = "\n".join(f"| {name} | {len(each.train):,} | {len(each.val):,} |" for name, each in data.corpora.items())
    findings = (
        f"It assesses only these findings: {', '.join(calibration.assessed) or 'none'}."
        if recipe.model.finding_head
        else "It has no finding head, so nothing checks its text against the image."
    )
    if base:
        findings += " ".join(
            [f" It was fine-tuned from {base.name} {base.version}, whose licence still holds.", *changed]
        )
    return f"""# {recipe.name} {recipe.version}

A RadCarve model, trained by the recipe in `configs/recipe.json`. Each of its reports says: "{DISCLAIMER}"

{findings}

| corpus | training images | validation images |
|---|---|---|
{corpora}

Before sharing it, add the figures from `radcarve evaluate`, and the credit and the licence of each corpus.
"""


def changes(base: Calibration, tuned: Calibration) -> Iterator[str]:
    """A sentence for each thing that tuning did to the findings that either model states."""
    kept = {name for head in tuned.kept for name in head.findings}
    shared = [name for name in base.assessed if name in tuned.assessed]
    sided = [{name for name in shared if each.findings[name].side_margin is not None} for each in (base, tuned)]
    lists = {
        "Tuned": [name for name in shared if name not in kept],
        "Added": [name for name in tuned.assessed if name not in shared],
        "Unchanged, for too few examples or a failed test": [name for name in shared if name in kept],
        "No longer stated": [name for name in base.assessed if name not in shared],
        "Now also denied": [name for name in tuned.deniable if name not in base.deniable],
        "No longer denied": [name for name in shared if name in base.deniable and name not in tuned.deniable],
        "No longer given one side": sorted(sided[0] - sided[1]),
    }
    return (f"{title}: {', '.join(names)}." for title, names in lists.items() if names)
