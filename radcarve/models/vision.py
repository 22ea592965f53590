"""The parts of torchvision that the detector is built from, imported without PyTorch's compiler.

torchvision imports the compiler, and with it sympy and triton, for one function that only deterministic training on a
GPU calls. That is a quarter of the time to a first report.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType

import torch  # noqa: F401  (Before the stand-in, which torch itself must not see.)

_COMPILER = "torch._dynamo.utils"


@contextmanager
def _compiler_deferred() -> Iterator[None]:
    """While this lasts, the compiler's module is a stand-in whose one function imports it when it is called."""
    if _COMPILER in sys.modules:
        yield
        return
    stand_in = sys.modules[_COMPILER] = ModuleType(_COMPILER)
    vars(stand_in)["is_compile_supported"] = lambda device: import_module(_COMPILER).is_compile_supported(device)
    try:
        yield
    finally:
        del sys.modules[_COMPILER]


with _compiler_deferred():
    from torchvision.models import resnet50
    from torchvision.models.detection._utils import BoxCoder
    from torchvision.models.detection.faster_rcnn import FastRCNNPredictor, TwoMLPHead
    from torchvision.models.detection.image_list import ImageList
    from torchvision.models.detection.rpn import AnchorGenerator, RegionProposalNetwork, RPNHead
    from torchvision.ops import box_iou, roi_align

__all__ = [
    "AnchorGenerator",
    "BoxCoder",
    "FastRCNNPredictor",
    "ImageList",
    "RPNHead",
    "RegionProposalNetwork",
    "TwoMLPHead",
    "box_iou",
    "resnet50",
    "roi_align",
]
