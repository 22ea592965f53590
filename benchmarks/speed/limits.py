"""The least time that this machine's matrix speed and memory bandwidth allow for the paper-size model."""

from collections.abc import Callable, Sequence
from pathlib import Path
from time import perf_counter

import torch
from torch.utils.flop_counter import FlopCounterMode

from benchmarks.speed.workload import Case
from radcarve.bundle.folder import load_bundle
from radcarve.runtime.linear import Plain
from radcarve.runtime.precision import arithmetic_for, engine_for

_BYTES = {"fp32": 4, "bf16": 2, "int8": 1}


def _fastest(work: Callable[[], object]) -> float:
    times = []
    for _ in range(8):
        began = perf_counter()
        work()
        times.append(perf_counter() - began)
    return min(times)


def _bandwidth() -> float:
    """Bytes a second, in a sum or in a product with one row, whichever reads faster."""
    block, row = torch.ones(2**17, 1024), torch.ones(1, 1024)
    layer = (engine_for("fp32", torch.device("cpu")).few_rows or Plain)(block, None)
    return block.nbytes / min(_fastest(block.sum), _fastest(lambda: layer(row)))


@torch.no_grad()
def limits(folder: Path, cases: Sequence[Case]) -> dict[str, dict[str, float]]:
    """For each precision, one image at a time. It counts the products of the large layers and nothing else.

    A step of decoding takes the longer of its arithmetic and of reading its weights. The ResNet is float32 in both
    precisions, and the encoder's attention counts at the speed of the linear layers.
    """
    network = load_bundle(folder)[0]
    config, vit, detector = network.config, network.encoder.vit, network.detector
    tokens = (config.preprocess.size // vit.config.patch_size) ** 2 + 1
    with FlopCounterMode(display=False) as resnet:
        cells = detector.feature_maps(torch.zeros(1, config.preprocess.size, config.preprocess.size), None)[0, 0]
    attention = 4 * tokens**2 * vit.config.hidden_size * vit.config.num_hidden_layers
    on_map = _weights(detector.rpn.head.conv) + _weights(detector.roi_heads.box_head.fc6)
    rounded = attention + 2 * (tokens * _weights(vit.encoder) + cells.numel() * on_map)
    generator = network.generator
    each_step = _weights(generator.language_model) + _weights(generator.cross)

    x, weight, cpu = torch.randn(1024, 1024), torch.randn(4096, 1024), torch.device("cpu")
    bandwidth, speeds, result = _bandwidth(), {}, {}
    for precision in ("exact", "fast"):
        arithmetic = arithmetic_for(precision, cpu)
        layer = (engine_for(arithmetic, cpu).many_rows or Plain)(weight, None)
        speed = speeds[precision] = 2 * len(x) * weight.numel() / _fastest(lambda layer=layer: layer(x))
        rows = [
            config.decoding.beams * sum(length >= step for length in case.lengths)
            for case in cases
            for step in range(max(case.lengths) + 1)
        ]
        decoding = sum(each_step * max(2 * count / speed, _BYTES[arithmetic] / bandwidth) for count in rows)
        seconds = resnet.get_total_flops() / speeds["exact"] + rounded / speed + decoding / len(cases)
        result[precision] = {"gflops": speed / 1e9, "gb_a_second": bandwidth / 1e9, "seconds": seconds}
    return result


def _weights(module: torch.nn.Module) -> int:
    return sum(parameter.numel() for parameter in module.parameters() if parameter.ndim > 1)
