"""How many reports `radcarve adapt` takes: a model that learnt its findings from NIH alone is adapted to Open-i.

    python -m benchmarks.own_data build/corpora/nih build/corpora/openi --plot docs/images/reports.png

It resumes if you repeat it. README.md gives the method and the figures.
"""

import argparse
import json
import random
import resource
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import yaml
from matplotlib.figure import Figure

from radcarve.bundle.folder import STARTER
from radcarve.scoring import wording
from radcarve.scoring.verdict import Paired, Verdict
from radcarve.util.files import write_atomically
from radcarve_training.data.corpus import Corpus
from radcarve_training.data.sample import Sample
from radcarve_training.runs.adapting import VERDICT, Adaptation, Outcome
from radcarve_training.runs.judging import Contender, read_cases, verdict_on
from radcarve_training.runs.training import Start, train

SIZES = (100, 300, 1000, 2500)
SHUFFLED = ((300, 1), (300, 2), (1000, 3))
"""The size and the seed of each run whose reports are dealt out at random."""
ENCODER, ENCODER_SIZE = "facebook/dinov2-base", 1000
DEALS = 50
BASE = {
    "schema_version": 2,
    "extends": "starter",
    "name": "nih-only",
    "finding_head": {"epochs": 3, "mirror": False, "synthetic_masses": 0, "synthetic_others": 0},
    "calibration": {"thresholds": None, "never_raised": []},
    "planner": {"epochs": 4, "composed_examples": 600},
    "generator": {"epochs": 2, "curriculum": 2},
}
_REPORT = ("report", "statements", "impression", "unknown")


def with_reports_shuffled(samples: Sequence[Sample], seed: int) -> list[Sample]:
    pairs = zip(samples, random.Random(seed).sample(samples, len(samples)), strict=True)
    return [own.model_copy(update={name: getattr(other, name) for name in _REPORT}) for own, other in pairs]


@dataclass(frozen=True)
class Study:
    """The corpora and folders. Each public method is one step, whose result is plain data."""

    nih: Path
    openi: Path
    folder: Path
    cache: Path

    def base(self) -> dict[str, Any]:
        if not (self.folder / "base/model").exists():
            write_atomically(recipe := self.folder / "base.yaml", yaml.safe_dump(BASE).encode())
            start = Start(STARTER, afresh=("finding_head", "planner", "language_model", "generator"))
            train([Corpus(self.nih)], str(recipe), self.folder / "base", self.cache, start=start)
        # The starter's list has Open-i's images, which `adapt` would therefore not let judge.
        (self.folder / "base/model/configs/images.json").unlink(missing_ok=True)
        # So that no size pays for reading the validation images, which all of them share.
        return self.compare("base", "base")

    def adapt(self, name: str, size: int, seed: int | None = None, encoder: str | None = None) -> dict[str, Any]:
        corpus = Corpus(self.openi)
        everyone = [sample for sample in corpus.samples("train") if sample.statements]
        learners = random.Random(0).sample(everyone, len(everyone))[:size]
        learners = learners if seed is None else with_reports_shuffled(learners, seed)
        adaptation = Adaptation(self.folder / "base/model", self.folder / name, encoder)
        adaptation.run([*learners, *corpus.samples("val")], corpus.manifest.vocabulary, self.cache)
        return json.loads((self.folder / name / VERDICT).read_bytes())

    def compare(self, old: str, new: str) -> dict[str, Any]:
        return verdict_on(*self._cases(old, new)).model_dump(mode="json")

    def deal(self, old: str, new: str) -> dict[str, int]:
        """The verdicts on two models that do differ, when it is the held-out reports that are shuffled."""
        cases, vocabulary = self._cases(old, new)

        def verdict(seed: int) -> str:
            pairs = zip(cases, random.Random(seed).sample(cases, len(cases)), strict=True)
            dealt = [replace(own, reference=other.reference, unknown=other.unknown) for own, other in pairs]
            return verdict_on(dealt, vocabulary).verdict

        return dict(Counter(map(verdict, range(DEALS))))

    def _cases(self, *names: str) -> tuple[Any, Any]:
        corpus = Corpus(self.openi)
        old, new = (Contender(self.folder / name / "model", self.cache) for name in names)
        val = [sample for sample in corpus.samples("val") if sample.statements]
        return read_cases(old, new, val, corpus.manifest.vocabulary), corpus.manifest.vocabulary


def steps(study: Study) -> Iterator[tuple[str, Callable[..., Any], tuple[Any, ...]]]:
    yield "base", study.base, ()
    for size in SIZES:
        yield str(size), study.adapt, (str(size), size)
    for size, seed in SHUFFLED:
        yield (name := f"{size}-shuffled-{seed}"), study.adapt, (name, size, seed)
    yield "held-out-shuffled", study.deal, ("base", str(ENCODER_SIZE))
    yield "encoder", study.adapt, ("encoder", ENCODER_SIZE, None, ENCODER)
    yield "encoder-against-own", study.compare, (str(ENCODER_SIZE), "encoder")


def measured(step: Callable[..., Any], arguments: tuple[Any, ...]) -> dict[str, Any]:
    """Run in a process of its own, so that the peak memory is this step's."""
    started, result = time.process_time(), step(*arguments)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return {"result": result, "seconds": time.process_time() - started, "gigabytes": peak / 2**20}


def change(paired: Paired) -> str:
    values = " → ".join(wording.value(each, 2) for each in (paired.old, paired.new))
    return f"{values}, {wording.value(paired.difference, 2)} {wording.interval(paired.difference, 2)}"


def row(name: str, step: dict[str, Any]) -> str:
    if "verdict" not in step["result"]:
        return f"| {name} | {step['result']} |"
    verdict = (Outcome if "counts" in step["result"] else Verdict).model_validate(step["result"])
    cells = name, verdict.verdict, change(verdict.kappa), change(verdict.f1), round(step["seconds"])
    return f"| {' | '.join(map(str, cells))} | {step['gigabytes']:.2f} |"


def plot(results: dict[str, Any], path: Path) -> None:
    figure = Figure(figsize=(10, 3.1), layout="constrained")
    gain, seconds, memory = figure.subplots(1, 3, width_ratios=(3, 2, 2))
    series = {"the true reports": [(size, str(size)) for size in SIZES]}
    series["shuffled reports"] = [(size, f"{size}-shuffled-{seed}") for size, seed in SHUFFLED]
    for (label, runs), style in zip(series.items(), ("o-", "x"), strict=True):
        kappas = [results[name]["result"]["kappa"]["difference"] for _, name in runs]
        errors = [[abs(each[end] - each["value"]) for each in kappas] for end in ("low", "high")]
        values = [each["value"] for each in kappas]
        gain.errorbar([size for size, _ in runs], values, errors, fmt=style, capsize=3, label=label)
    gain.axhline(0, color="grey", linewidth=0.5)
    gain.legend(frameon=False, loc=(0.45, 0.12))
    gain.set_title("Gain in kappa on val, with its 95% interval", fontsize=10)
    for axes, key, title in ((seconds, "seconds", "CPU seconds"), (memory, "gigabytes", "Peak memory in GB")):
        values = [results[str(size)][key] for size in SIZES]
        axes.plot(SIZES, values, "o-")
        axes.set_title(title, fontsize=10)
        axes.set_ylim(0, 1.15 * max(values))
    for axes in (gain, seconds, memory):
        axes.set_xlabel("reports")
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=90)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("nih", type=Path, help="the corpus that the base model learns from")
    parser.add_argument("openi", type=Path, help="the corpus that it is adapted to")
    parser.add_argument("-o", "--output", type=Path, default=Path("build/own-data"))
    parser.add_argument("--cache", type=Path, help="default: OUTPUT/cache")
    parser.add_argument("--plot", type=Path)
    args = parser.parse_args()
    study, results = Study(args.nih, args.openi, args.output, args.cache or args.output / "cache"), {}
    for name, step, arguments in steps(study):
        if not (path := args.output / f"{name}.json").exists():
            with ProcessPoolExecutor(1, get_context("spawn")) as process:
                write_atomically(path, json.dumps(process.submit(measured, step, arguments).result()).encode())
        results[name] = json.loads(path.read_bytes())
    print("| run | verdict | kappa | F1 | CPU seconds | peak GB |\n|---|---|---|---|---|---|")
    print("\n".join(row(name, step) for name, step in results.items()))
    if args.plot:
        plot(results, args.plot)


if __name__ == "__main__":
    main()
