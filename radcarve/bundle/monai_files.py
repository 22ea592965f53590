"""The two files that make a model's folder a MONAI Bundle. MONAI reads them, and RadCarve never does."""

import json
from importlib.metadata import version

from radcarve.anatomy.regions import REGIONS
from radcarve.version import __version__

_SCHEMA = "https://github.com/Project-MONAI/MONAI-extra-test-data/releases/download/0.8.1/meta_schema_20240725.json"
_DEFAULTS = {
    "bundle_root": ".",
    "dataset_dir": "input",
    "output_dir": "output",
    "formats": None,
    "device": None,
    "precision": "exact",
    "site": None,
}
_IMAGE = {
    "type": "image",
    "format": "magnitude",
    "modality": "CR",
    "num_channels": 1,
    "spatial_shape": ["*", "*"],
    "dtype": "float32",
    "value_range": [],
    "is_patch_data": False,
    "channel_def": {"0": "An upright frontal chest radiograph, as rows by columns, with bone bright"},
}
_BOXES = {
    "type": "tuples",
    "format": "points",
    "modality": "n/a",
    "num_channels": len(REGIONS),
    "spatial_shape": [4],
    "dtype": "float32",
    "value_range": [],
    "is_patch_data": False,
    "channel_def": {str(index): region for index, region in enumerate(REGIONS)},
}


def monai_files(name: str, model_version: str) -> dict[str, bytes]:
    """The content of each, by its path in the folder."""
    metadata = {
        "schema": _SCHEMA,
        "name": name,
        "version": model_version,
        "monai_version": version("monai"),
        "pytorch_version": version("torch"),
        "numpy_version": version("numpy"),
        "required_packages_version": {"radcarve": __version__},
        "task": "Drafting a chest radiograph report in which each sentence is tied to anatomical regions",
        "description": "A RadCarve model. Run configs/inference.json, or open the folder with radcarve.load().",
        "authors": "Those who trained this model. docs/README.md credits its training data.",
        "copyright": "Those who trained this model. LICENSE has the terms.",
        "intended_use": "Research only. See docs/README.md and LICENSE.",
        "data_type": "DICOM, PNG or JPEG",
        "network_data_format": {
            "inputs": {"image": _IMAGE},
            "outputs": {
                "boxes": _BOXES,
                "report": "report.json, schema version 1. Each detected region's box is x0, y0, x1, y1 in pixels.",
            },
        },
    }
    inference = _DEFAULTS | {"run": [{"_target_": "radcarve.run_bundle", **{key: f"@{key}" for key in _DEFAULTS}}]}
    files = {"configs/metadata.json": metadata, "configs/inference.json": inference}
    return {path: f"{json.dumps(content, indent=1)}\n".encode() for path, content in files.items()}
