"""Importing the detector that RGRG's authors published, in place of training one."""

import pickle
from pathlib import Path

import torch

from radcarve.bundle.network import owner
from radcarve.bundle.weights import misfit
from radcarve.errors import RadCarveError
from radcarve.models.detector import Detector

_PREFIX = "object_detector."


def import_detector(detector: Detector, path: Path) -> None:
    """Load RGRG's full checkpoint, or its detector's own, whose `dim_reduction` was never trained."""
    try:
        content = torch.load(path, map_location="cpu", weights_only=True)
    except OSError as error:
        raise RadCarveError(f"cannot read the detector checkpoint {path}: {error.strerror or error}") from None
    except (pickle.UnpicklingError, RuntimeError, EOFError, KeyError, IndexError):
        raise RadCarveError(f"{path} is damaged, or holds more than tensors and numbers, so it is not loaded") from None
    state = content.get("model", content) if isinstance(content, dict) else None
    if not isinstance(state, dict):
        raise RadCarveError(f"{path} holds no weights by name")
    whole = any(str(key).startswith(_PREFIX) for key in state)
    found = {
        _renamed(str(key).removeprefix(_PREFIX)): value
        for key, value in state.items()
        if not whole or str(key).startswith(_PREFIX)
    }
    wanted = detector.state_dict()
    if problem := misfit(found, wanted):
        raise RadCarveError(f"{path} is not the recipe's detector: {problem}")
    trained = {key: found[key] for key in wanted if whole or owner(f"detector.{key}") == "detector"}
    detector.load_state_dict(trained, strict=False)
    detector.eval()


def _renamed(key: str) -> str:
    """Older releases of torchvision had no wrapper round the RPN's convolution."""
    return key.replace("conv.", "conv.0.0.") if key in ("rpn.head.conv.weight", "rpn.head.conv.bias") else key
