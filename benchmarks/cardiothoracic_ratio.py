"""Compares the starter's cardiothoracic ratio with that of the Extended Wingspan set's outlines.

python benchmarks/cardiothoracic_ratio.py WINGSPAN --splits val test

WINGSPAN holds index.csv, and the images and masks that it lists. The starter's detector learnt from the train split.
"""

import argparse
import csv
from pathlib import Path

import numpy as np
from PIL import Image

import radcarve
from radcarve import stages
from radcarve.export.outline import Ratio
from radcarve.imaging import loader

_LUNGS, _HEART = (1, 2), (3,)


def outlined_ratio(mask: Path) -> float:
    """The heart's greatest width over that of both lungs."""
    labels = np.asarray(Image.open(mask))
    heart, chest = (np.ptp(np.flatnonzero(np.isin(labels, parts).any(axis=0))) + 1 for parts in (_HEART, _LUNGS))
    return float(heart / chest)


def estimated_ratio(model: radcarve.Model, image: Path) -> float:
    """NaN where a report would give none."""
    try:
        ratio = Ratio.between(stages.detect(model.network, loader.load(image)).regions)
    except radcarve.InputRejected:
        return np.nan
    return ratio.value if ratio else np.nan


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, metavar="WINGSPAN")
    parser.add_argument("--splits", nargs="+", default=["val", "test"])
    args = parser.parse_args()
    with (args.folder / "index.csv").open(encoding="utf-8") as table:
        rows = list(csv.DictReader(table))
    model = radcarve.load()
    print("split  images  measured    bias  mean error  largest  correlation  error of a constant  same side of 0.5")
    for split in args.splits:
        own = [row for row in rows if row["split"] == split]
        pairs = [
            (estimated_ratio(model, args.folder / r["image"]), outlined_ratio(args.folder / r["mask"])) for r in own
        ]
        ours, theirs = np.array([pair for pair in pairs if not np.isnan(pair[0])]).T
        errors, constant = np.abs(ours - theirs), np.abs(theirs - np.median(theirs)).mean()
        print(
            f"{split:5} {len(own):7} {len(ours):9} {np.mean(ours - theirs):+7.3f} {errors.mean():11.3f} "
            f"{errors.max():8.3f} {np.corrcoef(ours, theirs)[0, 1]:12.2f} {constant:20.3f} "
            f"{np.sum((ours > 0.5) == (theirs > 0.5)):17}",
            flush=True,
        )


if __name__ == "__main__":
    main()
