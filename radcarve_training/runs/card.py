"""The model card that a training run starts for its bundle."""

from radcarve.findings.calibration import Calibration
from radcarve.report.record import DISCLAIMER, ModelInfo
from radcarve_training.data.dataset import Dataset
from radcarve_training.runs.recipe import Recipe


def model_card(recipe: Recipe, data: Dataset, calibration: Calibration, base: ModelInfo | None) -> str:
    corpora = "\n".join(f"| {name} | {len(each.train):,} | {len(each.val):,} |" for name, each in data.corpora.items())
    findings = (
        f"It assesses only these findings: {', '.join(calibration.assessed) or 'none'}."
        if recipe.model.finding_head
        else "It has no finding head, so nothing checks its text against the image."
    )
    if base:
        findings += f" It was fine-tuned from {base.name} {base.version}, whose licence still holds."
    return f"""# {recipe.name} {recipe.version}

A RadCarve model, trained by the recipe in `configs/recipe.json`. Each of its reports says: "{DISCLAIMER}"

{findings}

| corpus | training images | validation images |
|---|---|---|
{corpora}

Before sharing it, add the figures from `radcarve evaluate`, and the credit and the licence of each corpus.
"""
