"""The share of a folder's processor time that goes on building the default outputs, with the starter on one thread.

python -m benchmarks.output_share [FOLDER]

Without a folder it reports crops of pydicom-data's radiograph, at its size. They are uncompressed, which is the hard
case, since decoding then takes no share.
"""

import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import torch

import radcarve
from benchmarks.films import write_films
from radcarve.export.formats import DEFAULT_FORMATS, render
from radcarve.export.settings import ExportSettings
from radcarve.imaging.loader import load


def measure(paths: list[Path], precision: str) -> Counter[str]:
    """Processor seconds for each step. The first file warms up, and is not counted."""
    torch.set_num_threads(1)
    model, seconds = radcarve.load(device="cpu", precision=precision), Counter[str]()
    for index, path in enumerate(paths):
        start = time.process_time()
        radiograph = load(path)
        read = time.process_time()
        report = model.report_radiograph(radiograph)
        drafted = time.process_time()
        render(report, radiograph, DEFAULT_FORMATS, ExportSettings())
        if index:
            seconds.update({"reading": read - start, "model": drafted - read, "outputs": time.process_time() - drafted})
    return seconds


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        paths = sorted(Path(sys.argv[1]).iterdir() if sys.argv[1:] else write_films(Path(scratch, "films"), 13, 1955))
        for precision in ("exact", "fast"):
            seconds = measure(paths, precision)
            for step, taken in seconds.items():
                print(f"{precision:7}{step:8}{taken / (len(paths) - 1):7.3f} s an image{taken / seconds.total():6.0%}")


if __name__ == "__main__":
    main()
