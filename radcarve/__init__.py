"""Draft chest radiograph reports in which every sentence is tied to anatomical regions.

The names here are the public Python API. Submodules are internal.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from radcarve.errors import InputRejected, ModelError, RadCarveError
from radcarve.version import __version__

if TYPE_CHECKING:
    from radcarve.api.model import Model, load
    from radcarve.api.outcome import Outcome
    from radcarve.api.report import Report
    from radcarve.results.run import run_bundle

__all__ = [
    "InputRejected",
    "Model",
    "ModelError",
    "Outcome",
    "RadCarveError",
    "Report",
    "__version__",
    "load",
    "run_bundle",
]

# Imported on first use, so that `radcarve --help` does not wait for torch.
_LAZY = {
    "Model": "radcarve.api.model",
    "load": "radcarve.api.model",
    "run_bundle": "radcarve.results.run",
    "Outcome": "radcarve.api.outcome",
    "Report": "radcarve.api.report",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'radcarve' has no attribute {name!r}")
    return getattr(import_module(_LAZY[name]), name)


def __dir__() -> list[str]:
    return __all__
