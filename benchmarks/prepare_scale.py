"""Time and peak memory of `radcarve prepare imagenome`, on generated scene graphs and on a tenth as many.

    python -m benchmarks.prepare_scale [--graphs 200000]

Exits 1 if the time for a graph grows by more than half, or the memory by more than a tenth.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.training.data.imagenome_files import EXAMPLE, Layout, scene_graph

_LINKS = 50_000
"""A file system allows only so many names for one file."""


def usage_of(command: list[object]) -> dict[str, float]:
    """The CPU time and peak memory of a command."""
    _, _, usage = os.wait4(subprocess.Popen(list(map(str, command)), stdout=sys.stderr).pid, 0)
    return {"cpu_seconds": round(usage.ru_utime + usage.ru_stime, 1), "peak_mib": round(usage.ru_maxrss / 1024)}


def measure(layout: Layout, output: Path) -> dict[str, float]:
    command = [sys.executable, "-m", "radcarve", "prepare", "imagenome", layout.source, "--images", layout.images]
    usage = usage_of([*command, "-o", output])
    return {"graphs": json.loads((output / "stats.json").read_text())["images"], **usage}


def grow(layout: Layout, start: int, stop: int) -> None:
    """Each graph has a patient and a sentence of its own, and a link to a shared image."""
    for index in range(start, stop):
        graph = scene_graph({**EXAMPLE, f"A {index} mm nodule.": ["left lung", "left mid lung zone"]})
        if index == start or index % _LINKS == 0:
            image = layout.add(str(index), "train", graph)
            continue
        image.with_stem(str(index)).hardlink_to(image)
        (layout.silver / f"scene_graph/{index}_SceneGraph.json").write_text(json.dumps(graph))
        layout.row(
            "train", index, 11_000_000 + index, index, index, image.with_stem(str(index)).relative_to(layout.images)
        )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--graphs", type=int, default=200_000)
    count, runs = parser.parse_args().graphs, []
    with tempfile.TemporaryDirectory() as scratch:
        layout = Layout(Path(scratch))
        for start, stop in ((0, count // 10), (count // 10, count)):
            grow(layout, start, stop)
            runs.append(measure(layout, Path(scratch, "corpus")))
    time, memory = (runs[1][name] / runs[0][name] for name in ("cpu_seconds", "peak_mib"))
    print(json.dumps({"runs": runs, "time_ratio": round(time, 2), "memory_ratio": round(memory, 3)}, indent=2))
    return int(time > 15 or memory > 1.1 or runs[1]["graphs"] != count)


if __name__ == "__main__":
    sys.exit(main())
