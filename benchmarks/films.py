"""Distinct radiographs for the benchmarks: random crops of pydicom-data's RG1, with noise."""

from pathlib import Path

import numpy as np
from PIL import Image

from tests.node.peers import chest, make_image, save


def write_films(folder: Path, count: int, side: int = 512) -> dict[Path, str]:
    """Each file and its StudyInstanceUID."""
    folder.mkdir(parents=True)
    source, random = Image.fromarray(chest(2 * side).astype(np.float32)), np.random.default_rng(0)
    studies = {}
    for index in range(count):
        left, top, right, bottom = random.uniform(0, 0.03, 4) * side * 2
        crop = (left, top, source.width - right, source.height - bottom)
        pixels = np.asarray(source.resize((side * source.width // source.height, side), box=crop))
        image = make_image((pixels + random.normal(0, 4, pixels.shape)).clip(0, 4095).astype(np.uint16))
        studies[save(image, folder / f"{index:05}.dcm")] = image.StudyInstanceUID
    return studies
