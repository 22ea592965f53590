"""The least time that this machine's matrix speed and memory bandwidth allow for the paper-size model."""

from collections.abc import Callable, Sequence
from pathlib import Path
from time import perf_counter

import torch
from torch.utils.flop_counter import FlopCounterMode

from benchmarks.speed.workload import Case
from radcarve.models.bundle import load_bundle
from radcarve.runtime.precision import BUILDERS, arithmetic_for

_BYTES = {"fp32": 4, "bf16": 2, "int8": 1}


def _fastest(work: Callable[[], object]) -> float:
    times = []
    for _ in range(8):
        began = perf_counter()
        work()
        times.append(perf_counter() - began)
    return min(times)


@torch.no_grad()
def limits(folder: Path, cases: Sequence[Case]) -> dict[str, dict[str, float]]:
    """For each precision, one image at a time. It counts the products of the large layers and nothing else.

    A step of decoding takes the longer of its arithmetic and of reading its weights. Attention and the ResNet are
    float32 in both precisions.
    """
    network = load_bundle(folder)[0]
    config, vit, detector = network.config, network.encoder.vit, network.detector
    tokens = (config.preprocess.size // vit.config.patch_size) ** 2 + 1
    with FlopCounterMode(display=False) as resnet:
        cells = detector.feature_maps(torch.zeros(1, config.preprocess.size, config.preprocess.size), None)[0, 0]
    always_float = resnet.get_total_flops() + 4 * tokens**2 * vit.config.hidden_size * vit.config.num_hidden_layers
    on_map = _weights(detector.rpn.head.conv) + _weights(detector.roi_heads.box_head.fc6)
    rounded = 2 * (tokens * _weights(vit.encoder) + cells.numel() * on_map)
    generator = network.generator
    each_step = _weights(generator.language_model) + _weights(generator.cross)

    x, weight, block = torch.randn(1024, 1024), torch.randn(4096, 1024), torch.ones(2**27)
    bandwidth, speeds, result = block.nbytes / _fastest(block.sum), {}, {}
    for precision in ("exact", "fast"):
        arithmetic = arithmetic_for(precision, torch.device("cpu"))
        layer = BUILDERS[arithmetic](weight, None)
        speed = speeds[precision] = 2 * len(x) * weight.numel() / _fastest(lambda layer=layer: layer(x))
        rows = [
            config.decoding.beams * sum(length >= step for length in case.lengths)
            for case in cases
            for step in range(max(case.lengths) + 1)
        ]
        decoding = sum(each_step * max(2 * count / speed, _BYTES[arithmetic] / bandwidth) for count in rows)
        seconds = always_float / speeds["exact"] + rounded / speed + decoding / len(cases)
        result[precision] = {"gflops": speed / 1e9, "gb_a_second": bandwidth / 1e9, "seconds": seconds}
    return result


def _weights(module: torch.nn.Module) -> int:
    return sum(parameter.numel() for parameter in module.parameters() if parameter.ndim > 1)
