"""Replacing a network's layers with ones that only infer, and freeing the mapped files that they came from."""

import ctypes
import mmap
import sys
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from functools import partial
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from radcarve.bundle.network import Network
from radcarve.models.condition import Condition
from radcarve.models.detector import Detector
from radcarve.models.encoder import Encoder
from radcarve.models.generator import Generator
from radcarve.models.gpt2 import Gpt2
from radcarve.runtime.layers import BinnedHeads, Plain, Unfolded
from radcarve.runtime.native import WIDEST_HEAD, NativeGelu, attend, attend_in_step
from radcarve.runtime.precision import Arithmetic, Engine, engine_for

_SMALL = 2**19
"""A layer with fewer weights takes less time than the calls around it, and is left as it is."""

_TOKENS = 48


@torch.no_grad()
def optimise(network: Network, arithmetic: Arithmetic, device: torch.device) -> Network:
    """Optimise the network in place, and move it to the device. The network can then be neither trained nor saved.

    The largest parts go first, and each leaves its file before the next is read, which keeps the peak memory low.
    """
    engine = engine_for(arithmetic, device)
    _optimise_decoder(network.generator.language_model, engine)
    copy_to_device(network.generator.language_model, device)
    _optimise_detector(network.detector, engine)
    copy_to_device(network.detector, device)
    _optimise_decoder(network.generator, engine)
    if engine.native:
        network.generator.attend_in_step = attend_in_step
    copy_to_device(network.generator, device)
    for encoder in network.encoders:
        optimise_encoder(encoder, engine)
    _replace_linear(network.planner, engine.many_rows)
    copy_to_device(network, device)
    return network.requires_grad_(False).eval()


def _optimise_decoder(part: Gpt2 | Generator, engine: Engine) -> None:
    typical = {}
    if engine.arithmetic == "int8" and (large := _linear_layers(part)):
        typical = _typical_inputs(large.values(), partial(_run_on_made_up_text, part))
    _replace_linear(part, engine.few_rows, typical)
    _replace_gelu(part, engine)


@torch.no_grad()
def optimise_encoder(encoder: Encoder, engine: Engine) -> None:
    """It has so many rows that even a small layer gains, but int8 would round too much away there."""
    _replace_linear(encoder, engine.many_rows, small_too=engine.arithmetic != "int8")
    _replace_gelu(encoder, engine)
    config = encoder.vit.config
    if engine.native and config.hidden_size <= WIDEST_HEAD * config.num_attention_heads:
        encoder.vit.attend = partial(attend, rounded=engine.arithmetic != "fp32")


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


def _linear_layers(part: nn.Module, small_too: bool = False) -> dict[str, nn.Linear]:
    return {
        name: layer
        for name, layer in part.named_modules()
        if isinstance(layer, nn.Linear) and (small_too or layer.weight.numel() >= _SMALL)
    }


def _replace_linear(
    part: nn.Module,
    build: Callable[..., nn.Module] | None,
    typical: dict[nn.Module, Tensor] | None = None,
    small_too: bool = False,
) -> None:
    if build is None:
        return
    for name, layer in _linear_layers(part, small_too).items():
        seen = [typical[layer]] if typical and layer in typical else []
        part.set_submodule(name, build(layer.weight, layer.bias, *seen))
        # GPT-2's head shares its weight with the embedding.
        if all(layer.weight.data_ptr() != kept.data_ptr() for kept in part.parameters()):
            discard(layer.weight)


def _replace_gelu(part: nn.Module, engine: Engine) -> None:
    """The tanh form is within 0.0005 of the other, which is far less than int8 rounds away."""
    for name, layer in list(part.named_modules()) if engine.native else ():
        if isinstance(layer, nn.GELU) and (layer.approximate == "tanh" or engine.arithmetic == "int8"):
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


def _typical_inputs(layers: Iterable[nn.Module], run: Callable[[], object]) -> dict[nn.Module, Tensor]:
    """The rows that each layer is given, less the first, since the start token is unlike the others.

    They show GPT-2's few very large channels, which would use up all of int8's levels. Those are the same channels
    whatever the input, so one pass over a made-up text finds them.
    """
    inputs: dict[nn.Module, Tensor] = {}
    with ExitStack() as hooks:
        for layer in layers:
            hook = layer.register_forward_pre_hook(
                lambda layer, args: inputs.update({layer: args[0].flatten(0, -2)[1:]})
            )
            hooks.enter_context(hook)
        run()
    return {layer: rows for layer, rows in inputs.items() if len(rows) > 1}


def _run_on_made_up_text(part: Gpt2 | Generator) -> None:
    model = part.language_model if isinstance(part, Generator) else part
    text = torch.randint(model.config.vocab_size, (1, min(_TOKENS, model.config.n_positions)), generator=_random())
    text[0, 0] = model.edge
    if isinstance(part, Generator):
        tokens = torch.randn(1, 4, model.config.n_embd, generator=_random())
        part(text, part.start(Condition(tokens, torch.ones(1, 4, dtype=torch.bool))))
    else:
        part(text)


def _random() -> torch.Generator:
    return torch.Generator().manual_seed(0)
