"""How long a user waits, against release 0.1.0: whole processes that take turns on the same model, files and threads.

    python -m benchmarks.waiting [--files 40] [--turns 3] [-o build/waiting.json]

Run it in a git checkout, on Linux. docs/performance.md gives the method.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import psutil
import pydicom
from pydicom.data import get_testdata_file

CHECKOUT = Path(__file__).resolve().parents[1]
RELEASE = "0d870f7"
# The release did not install MONAI itself, so its application must not pay here for importing that.
_WITHOUT_MONAI = 'import sys, importlib.util as u; sys.modules["monai"] = u.module_from_spec(u.find_spec("monai"))\n'


@dataclass(frozen=True)
class Side:
    code: Path
    model: Path


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_gb: float
    """Resident memory, summed over the process and its children."""
    reports: dict[str, dict]


def install_release(scratch: Path) -> Path:
    """Into a folder of its own, with its kernels compiled. It shares this environment's other packages."""
    source, target = scratch / "source", scratch / "release"
    subprocess.run(["git", "-C", CHECKOUT, "archive", "-o", scratch / "source.tar", RELEASE], check=True)
    shutil.unpack_archive(scratch / "source.tar", source)
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-build-isolation"]
    subprocess.run([*pip, "--target", target, source], check=True)
    (target / "sitecustomize.py").write_text(_WITHOUT_MONAI)
    return target


def write_films(folder: Path, count: int) -> Path:
    """pydicom-data's radiograph, as lossless JPEG 2000 and uncompressed by turns, each in a study of its own."""
    folder.mkdir()
    for index in range(count):
        film = pydicom.dcmread(get_testdata_file(("RG1_J2KR.dcm", "RG1_UNCR.dcm")[index % 2], download=False))
        film.SOPInstanceUID = film.file_meta.MediaStorageSOPInstanceUID = pydicom.uid.generate_uid()
        film.StudyInstanceUID, film.SeriesInstanceUID = pydicom.uid.generate_uid(), pydicom.uid.generate_uid()
        film.save_as(folder / f"{index:03}.dcm")
    return folder


def run(side: Side, program: list[str], films: Path) -> Run:
    output, peak = Path(tempfile.mkdtemp(dir=films.parent)), 0
    command = [sys.executable, "-m", *program, str(films), "-o", str(output), "-m", str(side.model)]
    with (films.parent / "log").open("w+") as log:
        began = time.perf_counter()
        process = psutil.Popen(
            command, cwd=side.code, env=os.environ | {"PYTHONPATH": str(side.code)}, stdout=log, stderr=log
        )
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, sum(each.memory_info().rss for each in (process, *process.children(recursive=True))))
                process.wait(0.25)
        seconds = time.perf_counter() - began
        reports = [json.loads(path.read_text()) for path in output.glob("*/report.json")]
        if len(reports) != len(list(films.iterdir())):
            log.seek(0)
            raise RuntimeError(f"{' '.join(command)} did not report on every film:\n{log.read()}")
    shutil.rmtree(output)
    return Run(seconds, peak / 1e9, {report["image"]["id"]: report for report in reports})


def largest_differences(before: Run, after: Run) -> dict[str, float]:
    """In a box's edge, in pixels, and in a finding's probability in a unit."""
    boxes, findings = [0.0], [0.0]
    for image, old in before.reports.items():
        new = after.reports[image]
        for name in old["regions"].keys() | new["regions"].keys():
            edges = (report["regions"].get(name, {"box": [0] * 4})["box"] for report in (old, new))
            boxes += [abs(one - other) for one, other in zip(*edges, strict=True)]
        units = {tuple(unit["regions"]): unit["findings"] for unit in new["units"]}
        for unit in filter(lambda unit: unit["findings"], old["units"]):
            now = units.get(tuple(unit["regions"]), {})
            findings += [abs(value - now.get(name, 0)) for name, value in unit["findings"].items()]
    return {"box": round(max(boxes), 1), "finding": round(max(findings), 4)}


def compare(sides: dict[str, Side], program: list[str], films: Path, turns: int) -> dict[str, object]:
    runs = [{name: run(side, program, films) for name, side in sides.items()} for _ in range(turns)]
    seconds = {name: [round(turn[name].seconds, 1) for turn in runs] for name in sides}
    return {
        "times_faster": round(median(seconds["release"]) / median(seconds["now"]), 2),
        "seconds": seconds,
        "peak_gb": {name: round(max(turn[name].peak_gb for turn in runs), 2) for name in sides},
        "largest_differences": largest_differences(runs[0]["release"], runs[0]["now"]),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--files", type=int, default=40)
    parser.add_argument("--turns", type=int, default=3)
    parser.add_argument("-o", "--output", type=Path, default=Path("build/waiting.json"))
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        release = install_release(scratch)
        first, shipped = release / "radcarve/starter", CHECKOUT / "radcarve/starter"
        sides = {
            "release": Side(release, first),
            "now": Side(CHECKOUT, first),
            "now, shipped starter": Side(CHECKOUT, shipped),
        }
        one, many = write_films(scratch / "one", 1), write_films(scratch / "many", args.files)
        command, application = ["radcarve", "report"], ["monai_app", "-i"]
        for side in ("release", "now"):  # So that Python's compiled files and the disk's cache serve both alike.
            run(sides[side], application, one)
        result = {
            "cold, radcarve report": compare(sides, command, one, args.turns),
            "cold, monai_app": compare(sides, application, one, args.turns),
            "folder": compare(sides, command, many, args.turns),
        }
    args.output.parent.mkdir(parents=True, exist_ok=True)
    args.output.write_text(json.dumps(result, indent=1))
    print(args.output.read_text())


if __name__ == "__main__":
    main()
