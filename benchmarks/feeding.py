"""How many images a second the training loop is fed with no workers and with two, while its step only waits.

    python -m benchmarks.feeding [--images 96] [--wait-ms 20]

The images are full-size JPEG files, as MIMIC-CXR's are, and get the `paper` recipe's preprocessing and augmentation.
The wait stands for a GPU's work on an image. The times include starting the workers. Exits 1 below a ratio of 1.7.
"""

import argparse
import json
import random
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from radcarve.anatomy.regions import REGIONS
from radcarve_training.data.sample import Sample
from radcarve_training.data.variants import Variant
from radcarve_training.engine import parallel
from radcarve_training.engine.cache import Rendered
from radcarve_training.engine.checkpoint import Checkpoint
from radcarve_training.engine.loader import Feed, Loader
from radcarve_training.engine.loop import Schedule, Task, fit, shuffled_batches
from radcarve_training.runs.recipe import load_recipe
from radcarve_training.trainers.detector import augmented
from tests.node.peers import chest

_SIZE = (2544, 3056)
_BATCH = 4
_WANTED = 1.7


def film(folder: Path) -> Sample:
    pixels = np.asarray(Image.fromarray(chest(1024).astype(np.float32) / 16).resize(_SIZE))
    noisy = pixels + np.random.default_rng(0).normal(0, 2, pixels.shape)
    Image.fromarray(noisy.clip(0, 255).astype(np.uint8)).save(folder / "film.jpg", quality=95)
    boxes = dict.fromkeys(REGIONS, (500, 500, 1500, 2000))
    return Sample(id="film", image=folder / "film.jpg", split="train", patient="film", boxes=boxes)


def images_a_second(variants: Sequence[Variant], workers: int, wait: float, folder: Path) -> float:
    recipe, loader, module = load_recipe("paper"), Loader(workers), torch.nn.Linear(1, 1)
    feed: Feed[Variant] = Feed(loader, lambda variant: [Rendered(variant, recipe.model.preprocess)])

    def batches(_: int, rng: random.Random) -> Sequence[Sequence[Variant]]:
        assert recipe.detector.augmentation
        return shuffled_batches(augmented(variants, recipe.detector.augmentation, rng), _BATCH, rng)

    def loss(batch: Sequence[Variant]) -> torch.Tensor:
        squares = torch.stack([loader[read]["square"] for variant in batch for read in feed.needs(variant)])
        time.sleep(wait * len(squares))
        return module.weight.sum()

    schedule, started = Schedule(epochs=1, batch_size=_BATCH, learning_rate=1), time.perf_counter()
    fit(Task(module, batches, loss, dict, None, feed), schedule, Checkpoint(folder, folder.name, ""), seed=0)
    return len(variants) / (time.perf_counter() - started)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--images", type=int, default=96)
    parser.add_argument("--wait-ms", type=float, default=20, help="for each image")
    args = parser.parse_args()
    parallel.start("cpu")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        variants, wait = [Variant(film(folder))] * args.images, args.wait_ms / 1000
        images_a_second(variants[:_BATCH], 0, 0, folder / "warm-up")
        none, two = (images_a_second(variants, count, wait, folder / f"{count} workers") for count in (0, 2))
    figures = {"no_workers": none, "two_workers": two, "ratio": two / none}
    print(json.dumps({name: round(value, 2) for name, value in figures.items()}, indent=2))
    return int(two / none < _WANTED)


if __name__ == "__main__":
    sys.exit(main())
