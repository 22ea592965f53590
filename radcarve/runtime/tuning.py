"""Replacing a network's layers with ones that only infer."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any

import torch
from torch import nn
from torch.nn.utils.fusion import fuse_conv_bn_eval
from transformers.activations import NewGELUActivation
from transformers.pytorch_utils import Conv1D

from radcarve.models.detector import Detector
from radcarve.models.network import Network
from radcarve.runtime.box_head import BinnedHeads
from radcarve.runtime.linear import Packed, Unfolded
from radcarve.runtime.memory import discard, settle
from radcarve.runtime.outliers import Centred, rehearse_generator, rehearse_language_model, typical_inputs
from radcarve.runtime.precision import BUILDERS, Arithmetic

_SMALL = 2**19
"""A layer with fewer weights takes less time than the calls around it, and is left as it is."""


@torch.no_grad()
def tune(network: Network, arithmetic: Arithmetic, device: torch.device) -> Network:
    """In place, and onto the device. The network can then be neither trained nor saved.

    The largest parts go first, and each is settled before the next is read, which keeps the peak memory low.
    """
    has_kernels = arithmetic != "fp32" or (device.type == "cpu" and torch.backends.mkldnn.is_available())
    if has_kernels:
        tune_transformer(network.generator.language_model, arithmetic, rehearse_language_model)
    settle(network.generator.language_model, device)
    _tune_detector(network.detector, arithmetic)
    settle(network.detector, device)
    if has_kernels:
        tune_transformer(network.generator, arithmetic, rehearse_generator)
    settle(network.generator, device)
    if arithmetic != "fp32":  # In float32 the encoder has rows enough for a plain product.
        tune_transformer(network.encoder, arithmetic)
    settle(network, device)
    return network.requires_grad_(False).eval()


def tune_transformer(part: nn.Module, arithmetic: Arithmetic, rehearse: Callable[[Any], None] | None = None) -> None:
    """`rehearse` runs the part, to show which channels int8 must leave alone."""
    build = Packed if arithmetic == "fp32" else BUILDERS[arithmetic]
    large = {
        name: layer
        for name, layer in part.named_modules()
        if isinstance(layer, nn.Linear | Conv1D) and layer.weight.numel() >= _SMALL
    }
    typical = {}
    if large and rehearse and arithmetic == "int8":
        typical = typical_inputs(large.values(), partial(rehearse, part))
    for name, layer in large.items():
        weight = layer.weight.T if isinstance(layer, Conv1D) else layer.weight
        if layer in typical:
            part.set_submodule(name, Centred(weight, layer.bias, typical[layer], build))
        else:
            part.set_submodule(name, build(weight, layer.bias))
        # GPT-2's head shares its weight with the embedding.
        if all(weight.data_ptr() != kept.data_ptr() for kept in part.parameters()):
            discard(layer.weight)
    for name in [name for name, layer in part.named_modules() if isinstance(layer, NewGELUActivation)]:
        part.set_submodule(name, nn.GELU("tanh"))


def _tune_detector(detector: Detector, arithmetic: Arithmetic) -> None:
    if detector.config.backbone != "resnet50":
        return
    heads: Any = detector.roi_heads
    detector.roi_heads = BinnedHeads(heads, BUILDERS[arithmetic])  # type: ignore[assignment]
    discard(heads.box_head.fc6.weight)
    block: Any = detector.rpn.head.conv[0]
    convolution, block[0] = block[0], Unfolded(block[0], BUILDERS[arithmetic])
    discard(convolution.weight)
    module: Any
    for module in detector.backbone.modules():
        layers = list(module.named_children())
        for (first, convolution), (second, norm) in pairwise(layers):
            if isinstance(convolution, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                setattr(module, first, fuse_conv_bn_eval(convolution, norm))
                setattr(module, second, nn.Identity())
    detector.to(memory_format=torch.channels_last)
