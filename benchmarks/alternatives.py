"""The starter against what a user would pick instead: torchxrayvision's classifier, alone and with its segmenter.

    python -m benchmarks.alternatives [--images 4]

All take turns on the same DICOM files, on one thread, from the file to the result in memory. torchxrayvision's networks
are its own architectures with random weights, which take as long as trained ones and need no download.
"""

import argparse
import tempfile
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from time import process_time

import torch
import torchxrayvision as xrv
from torchxrayvision.baseline_models.chestx_det import PSPNet, pspnet

import radcarve
from benchmarks.films import write_films
from radcarve.imaging.loader import load

CLASSIFIER = "torchxrayvision DenseNet-121"


def read_as_torchxrayvision(path: Path, sides: list[int]) -> list[torch.Tensor]:
    """As its README does it, once for each network."""
    square = xrv.datasets.XRayCenterCrop()(xrv.utils.load_image(str(path)))
    return [torch.from_numpy(xrv.datasets.XRayResizer(side)(square))[None] for side in sides]


def contenders() -> dict[str, tuple[Callable, Callable]]:
    """How each reads a file, and what it then does with the image."""
    classifier, segmenter = xrv.models.DenseNet().eval(), pspnet(len(PSPNet.targets)).eval()
    starters = {precision: radcarve.load(device="cpu", precision=precision) for precision in ("exact", "fast")}
    return {
        CLASSIFIER: (partial(read_as_torchxrayvision, sides=[224]), lambda images: classifier(images[0])),
        "the same, with its PSPNet anatomy segmenter": (
            partial(read_as_torchxrayvision, sides=[224, 512]),
            lambda images: (classifier(images[0]), segmenter(images[1].repeat(1, 3, 1, 1) / 1024)),
        ),
        **{f"RadCarve's starter, {name}": (load, model.report_radiograph) for name, model in starters.items()},
    }


@torch.inference_mode()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--images", type=int, default=4, help="after one that warms up")
    count = parser.parse_args().images
    torch.set_num_threads(1)
    steps, reading, running = contenders(), Counter[str](), Counter[str]()
    with tempfile.TemporaryDirectory() as scratch:
        for turn, path in enumerate(write_films(Path(scratch, "films"), count + 1, 1955)):
            for name, (read, run) in steps.items():
                began = process_time()
                image = read(path)
                was_read = process_time()
                run(image)
                if turn:
                    reading[name] += (was_read - began) / count
                    running[name] += (process_time() - was_read) / count
    total = reading + running
    print("| CPU seconds an image | reading | model | total | times the classifier's |\n|---|---|---|---|---|")
    for name in steps:
        seconds = " | ".join(f"{each[name]:.2f}" for each in (reading, running, total))
        print(f"| {name} | {seconds} | {total[name] / total[CLASSIFIER]:.1f} |")


if __name__ == "__main__":
    main()
