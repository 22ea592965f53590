"""Drawn chests, whose outlines and findings are known exactly."""

import csv

import numpy as np
from PIL import Image

SIZE = 128
NORMAL = "Heart size is normal. The lungs are clear."
ENLARGED = "The heart is enlarged. The lungs are clear."
OPACITY = "Heart size is normal. There is a {side} basilar opacity."


def ellipse(x, y, width, height):
    rows, columns = np.mgrid[:SIZE, :SIZE]
    return ((columns - x) / width) ** 2 + ((rows - y) / height) ** 2 < 1


def phantom(seed, enlarged=False, opacity=None):
    """An 8-bit image, and its mask: 1 right lung, 2 left lung, 3 heart."""
    rng = np.random.default_rng(seed)
    x, y = 64 + rng.integers(-4, 5), 62 + rng.integers(-4, 5)
    mask = np.zeros((SIZE, SIZE), np.uint8)
    mask[ellipse(x - 27, y, 21, 42)] = 1
    mask[ellipse(x + 27, y, 21, 42)] = 2
    mask[ellipse(x + 7, y + 22, 34 if enlarged else 19, 18)] = 3
    image = np.array([150, 50, 50, 215])[mask] + np.linspace(-25, 25, SIZE)[:, None]
    if opacity:
        image[ellipse(x + (-33 if opacity == "right" else 36), y + 20, 11, 12)] = 250
    return (image + rng.normal(0, 2, image.shape)).clip(0, 255).astype(np.uint8), mask


def write_sources(folder, train=16, val=8):
    """`outlines.csv` and `reports.csv` over the same images, a quarter each of four conditions."""
    folder.mkdir(parents=True, exist_ok=True)
    rows = []
    for index in range(train + val):
        side = [None, None, "right", "left"][index % 4]
        image, mask = phantom(index, enlarged=index % 4 == 1, opacity=side)
        Image.fromarray(image).save(folder / f"{index}.png")
        Image.fromarray(mask).save(folder / f"{index}-mask.png")
        text = OPACITY.format(side=side) if side else [NORMAL, ENLARGED][index % 4]
        rows.append([f"{index}.png", "train" if index < train else "val", f"{index}-mask.png", text])
    for name in ("outlines.csv", "reports.csv"):
        with (folder / name).open("w", newline="") as file:
            csv.writer(file).writerows([["image", "split", "mask", "findings"], *rows])
    return folder
