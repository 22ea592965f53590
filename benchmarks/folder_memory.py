"""Peak memory of the MAP's application for a folder of images, and for a tenth as many.

    python -m benchmarks.folder_memory [--images 1000] [--model DIR]

The peak is the kernel's record of the process's largest resident set. Exits 1 if it grows by more than 10%, or if an
image is not reported.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.films import write_films


def measure(count: int, model: Path | None) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as scratch:
        films, output = Path(scratch, "films"), Path(scratch, "output")
        write_films(films, count)
        command = [sys.executable, "-m", "monai_app", "-i", films, "-o", output, "-l", "WARN"]
        began = time.monotonic()
        process = subprocess.Popen([*command, *(["-m", model] if model else [])], stdout=sys.stderr)
        _, _, usage = os.wait4(process.pid, 0)
        entries = json.loads((output / "summary.json").read_text())["inputs"]
        return {
            "images": count,
            "reported": sum(entry["status"] == "reported" for entry in entries),
            "peak_mib": round(usage.ru_maxrss / 1024),
            "seconds": round(time.monotonic() - began),
            "cpu_seconds": round(usage.ru_utime + usage.ru_stime),
        }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--images", type=int, default=1000)
    parser.add_argument("--model", type=Path, help="default: the starter")
    args = parser.parse_args()
    few, many = runs = [measure(count, args.model) for count in (args.images // 10, args.images)]
    growth = many["peak_mib"] / few["peak_mib"] - 1
    print(json.dumps({"runs": runs, "growth_percent": round(100 * growth, 1)}, indent=2))
    return int(growth > 0.1 or any(run["reported"] < run["images"] for run in runs))


if __name__ == "__main__":
    sys.exit(main())
