"""Replacing a network's layers with ones that only infer, and freeing the mapped files that they came from."""

import ctypes
import mmap
import sys
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from radcarve.bundle.network import Network
from radcarve.models.detector import Detector
from radcarve.models.encoder import Encoder
from radcarve.runtime.box_head import BinnedHeads
from radcarve.runtime.linear import Plain, Unfolded
from radcarve.runtime.native import WIDEST_HEAD, NativeGelu, attend, attend_in_step
from radcarve.runtime.outliers import calibrate_generator, calibrate_language_model, typical_inputs
from radcarve.runtime.precision import Arithmetic, Engine, engine_for

_SMALL = 2**19
"""A layer with fewer weights takes less time than the calls around it, and is left as it is."""


@torch.no_grad()
def optimise(network: Network, arithmetic: Arithmetic, device: torch.device) -> Network:
    """Optimise the network in place, and move it to the device. The network can then be neither trained nor saved.

    The largest parts go first, and each leaves its file before the next is read, which keeps the peak memory low.
    """
    engine = engine_for(arithmetic, device)
    optimise_decoder(network.generator.language_model, engine, calibrate_language_model)
    copy_to_device(network.generator.language_model, device)
    _optimise_detector(network.detector, engine)
    copy_to_device(network.detector, device)
    optimise_decoder(network.generator, engine, calibrate_generator)
    if engine.native:
        network.generator.attend_in_step = attend_in_step
    copy_to_device(network.generator, device)
    optimise_encoder(network.encoder, engine)
    _replace_linear(network.planner, engine.many_rows)
    copy_to_device(network, device)
    return network.requires_grad_(False).eval()


def optimise_decoder(part: nn.Module, engine: Engine, calibrate: Callable[[Any], None]) -> None:
    """`calibrate` runs the part, to show which channels int8 must leave alone."""
    typical = {}
    if engine.arithmetic == "int8" and (large := _linear_layers(part)):
        typical = typical_inputs(large.values(), partial(calibrate, part))
    _replace_linear(part, engine.few_rows, typical)
    _replace_gelu(part, engine)


@torch.no_grad()
def optimise_encoder(encoder: Encoder, engine: Engine) -> None:
    _replace_linear(encoder, engine.many_rows)
    _replace_gelu(encoder, engine)
    config = encoder.vit.config
    if engine.native and config.hidden_size <= WIDEST_HEAD * config.num_attention_heads:
        encoder.vit.attend = partial(attend, rounded=engine.arithmetic == "int8")


def _optimise_detector(detector: Detector, engine: Engine) -> None:
    if detector.config.backbone != "resnet50":
        return
    heads: Any = detector.roi_heads
    detector.roi_heads = BinnedHeads(heads, engine.many_rows or Plain)  # type: ignore[assignment]
    discard(heads.box_head.fc6.weight)
    block: Any = detector.rpn.head.conv[0]
    convolution, block[0] = block[0], Unfolded(block[0], engine.many_rows or Plain)
    discard(convolution.weight)
    module: Any
    for module in detector.backbone.modules():
        layers = list(module.named_children())
        for (first, convolution), (second, norm) in pairwise(layers):
            if isinstance(convolution, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                setattr(module, first, fuse_conv_bn_eval(convolution, norm))
                setattr(module, second, nn.Identity())
    detector.to(memory_format=torch.channels_last)


def _linear_layers(part: nn.Module) -> dict[str, nn.Linear]:
    return {
        name: layer
        for name, layer in part.named_modules()
        if isinstance(layer, nn.Linear) and layer.weight.numel() >= _SMALL
    }


def _replace_linear(
    part: nn.Module, build: Callable[..., nn.Module] | None, typical: dict[nn.Module, Tensor] | None = None
) -> None:
    if build is None:
        return
    for name, layer in _linear_layers(part).items():
        seen = [typical[layer]] if typical and layer in typical else []
        part.set_submodule(name, build(layer.weight, layer.bias, *seen))
        # GPT-2's head shares its weight with the embedding.
        if all(layer.weight.data_ptr() != kept.data_ptr() for kept in part.parameters()):
            discard(layer.weight)


def _replace_gelu(part: nn.Module, engine: Engine) -> None:
    """The tanh form is within 0.0005 of the other, which is far less than int8 rounds away."""
    for name, layer in list(part.named_modules()):
        if (
            engine.native
            and isinstance(layer, nn.GELU)
            and (layer.approximate == "tanh" or engine.arithmetic == "int8")
        ):
            part.set_submodule(name, NativeGelu())


def copy_to_device(part: nn.Module, device: torch.device) -> None:
    """Copy the weights that still lie in a mapped file, and move all to the device."""
    for tensor in (*part.parameters(), *part.buffers()):
        tensor.data = tensor.to(device, copy=not tensor.untyped_storage().resizable())


def discard(weight: Tensor) -> None:
    """Free the pages of a weight that nothing will read again, though others keep its file mapped."""
    if sys.platform == "linux" and (weight.is_contiguous() or weight.mT.is_contiguous()):
        start = weight.data_ptr() + -weight.data_ptr() % mmap.PAGESIZE
        pages = (weight.data_ptr() + weight.nbytes - start) // mmap.PAGESIZE
        if pages > 0:
            length = ctypes.c_size_t(pages * mmap.PAGESIZE)
            ctypes.CDLL(None).madvise(ctypes.c_void_p(start), length, mmap.MADV_DONTNEED)
