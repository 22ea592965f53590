"""Finding the model in a MAP."""

from pathlib import Path


def bundle_in(models: Path) -> Path:
    """The bundle in the models folder: the folder itself, or the one folder that the packager put in it."""
    bundles = list(models.glob("*/configs/metadata.json"))
    if len(bundles) == 1 and not (models / "configs").is_dir():
        return bundles[0].parent.parent
    return models
