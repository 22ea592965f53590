"""`make bench`: RadCarve against a plain implementation, taking turns on the same weights, images and threads.

    python -m benchmarks.speed CORPUS [--images 8] [--threads N] [--without-kernels] [-o build/speed.json]

CORPUS is Open-i, prepared. It needs about 14 GB of memory. docs/performance.md gives the method.
"""

import argparse
import json
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from itertools import islice
from multiprocessing import get_context
from pathlib import Path
from statistics import mean
from typing import Any

import torch

from benchmarks.speed import side
from benchmarks.speed.agreement import next_token_agreement
from benchmarks.speed.limits import limits
from benchmarks.speed.workload import Case, choose_cases, write_model
from radcarve.runtime import native
from radcarve.runtime.precision import arithmetic_for
from radcarve_training.data.corpus import Corpus
from radcarve_training.data.sample import load_radiograph

_TIE = 0.15
"""In pixels. Boxes are rounded to a tenth of one."""


@contextmanager
def workers(setup: side.Setup) -> Iterator[Callable[..., Any]]:
    """Calls a function in a side's own process, and waits for it."""
    with ExitStack() as stack:
        pools = {
            name: stack.enter_context(ProcessPoolExecutor(1, get_context("spawn"), setup.apply)) for name in side.SIDES
        }
        yield lambda name, function, *args: pools[name].submit(function, *args).result()


def take_turns(setup: side.Setup, function: Callable[..., Any], folder: Path, turns: Sequence[Any]) -> dict[str, Any]:
    """Each side's results for each turn, after one that warms it up."""
    with workers(setup) as call:
        runs = [{name: call(name, function, folder, name, turn) for name in side.SIDES} for turn in (turns[0], *turns)]
        peaks = {name: call(name, side.peak_gb) for name in side.SIDES}
    seconds = {
        name: {stage: mean(run[name]["seconds"][stage] for run in runs[1:]) for stage in runs[0][name]["seconds"]}
        for name in side.SIDES
    }
    return {"seconds": seconds, "peak_gb": peaks, "runs": runs[1:]}


def paper(cases: Sequence[Case], scratch: Path, setup: side.Setup) -> dict[str, Any]:
    write_model(scratch / "model", cases[0].sample)
    turns = [(load_radiograph(case.sample), case.members, case.lengths) for case in cases]
    result = take_turns(setup, side.paper, scratch / "model", turns)
    pairs = [(run["baseline"], run["exact"]) for run in result.pop("runs")]
    same = {name: sum(theirs[name] == ours[name] for theirs, ours in pairs) for name in ("sets", "tokens")}
    same["boxes"] = sum(_same_boxes(theirs["boxes"], ours["boxes"]) for theirs, ours in pairs)
    lengths = [case.lengths for case in cases]
    return {**result, "lengths": lengths, "exact_equals_baseline": same, "limit": limits(scratch / "model", cases)}


def _same_boxes(first: dict[str, Any], second: dict[str, Any]) -> bool:
    return first.keys() == second.keys() and all(
        abs(one - other) < _TIE for region in first for one, other in zip(first[region], second[region], strict=True)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--images", type=int, default=8)
    parser.add_argument("--threads", type=int, default=torch.get_num_threads())
    parser.add_argument("--without-kernels", action="store_true", help="as if installed with no C compiler")
    parser.add_argument("-o", "--output", type=Path, default=Path("build/speed.json"))
    args = parser.parse_args()
    setup = side.Setup(args.threads, kernels=native.kernels is not None and not args.without_kernels)
    setup.apply()
    corpus = Corpus(args.corpus)
    with tempfile.TemporaryDirectory() as scratch:
        large = paper(choose_cases(corpus, args.images), Path(scratch), setup)
    reports = (" ".join(each.text for each in sample.statements) for sample in corpus.samples("val"))

    def ratio(result: dict[str, Any], name: str) -> float:
        return result["seconds"]["baseline"]["total"] / result["seconds"][name]["total"]

    result = {
        "paper_exact": ratio(large, "exact"),
        "paper_fast": ratio(large, "fast"),
        "cpu": torch.backends.cpu.get_cpu_capability(),
        "threads": setup.threads,
        "kernels": setup.kernels,
        "fast": arithmetic_for("fast", torch.device("cpu")),
        "next_token_agreement": next_token_agreement(list(islice(filter(None, reports), 50))),
        "cases": {"paper": large},
    }
    rounded = json.loads(json.dumps(result), parse_float=lambda text: round(float(text), 3))
    args.output.parent.mkdir(parents=True, exist_ok=True)
    args.output.write_text(json.dumps(rounded, indent=1))
    print(args.output.read_text())


if __name__ == "__main__":
    main()
