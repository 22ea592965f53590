"""Simulates the labelling loop on NIH, whose labels stand in for the annotator.

    python -m benchmarks.active_learning build/corpora/nih --plot docs/images/strategies.png

It resumes if you repeat it. README.md gives the method and the figures.
"""

import argparse
import random
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice, product
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from sklearn.calibration import calibration_curve

from benchmarks.coarse_head import Trainer, probabilities
from label_app.learning.weights import weights
from label_app.queue import ranking
from label_app.store.drafts import Profile
from radcarve.util.files import open_atomically
from radcarve.util.progress import console
from radcarve_training.data.corpus import Corpus
from radcarve_training.data.dataset import Splits
from radcarve_training.data.sample import Sample

FINDINGS = ("pleural effusion", "cardiomegaly", "nodule or mass", "pneumothorax", "edema", "pleural thickening")
"""Each that is in at least 20 validation images, but for opacity, which the first head knows."""
SIZES = (100, 200, 280, 400)
SEEDS = range(40)
POOL, FIRST = 2000, 400
"""The images that may be labelled, and those on which the first head trains."""
AT_ONCE = 10
"""So many studies are held at a time, as by so many annotators."""
RESAMPLES = 1000
COLOURS = {"random": "#555555", "weakest": "#d55e00"}


def divide(train: Iterable[Sample]) -> tuple[Splits, list[Sample]]:
    """The first head's images, which have none of the findings, and the images of all other patients."""
    ordered = sorted(train, key=lambda sample: (zlib.crc32(f"pool {sample.patient}".encode()), sample.id))
    first = list(islice((each for each in ordered if findings_of(each).isdisjoint(FINDINGS)), FIRST))
    # Those who were passed over go too, or the pool would be sicker than NIH is.
    last = max(at for at, each in enumerate(ordered) if each.patient == first[-1].patient)
    return Splits(first[FIRST // 10 :], first[: FIRST // 10]), ordered[last + 1 :]


def findings_of(sample: Sample) -> set[str]:
    return {name for name, label in sample.findings.items() if label.present}


class Simulation:
    def __init__(self, first: Splits, rest: Sequence[Sample], scored: Sequence[Sample], cache: Path) -> None:
        self.trainer, self.samples, self.scored = Trainer(cache, first), {each.id: each for each in rest}, scored
        read = self.trainer.evidence.read
        self.appearance = {each.id: np.float16(ranking.appearance_of(read([each]))[0]) for each in rest}

    def run(self, strategy: str, seed: int) -> np.ndarray:
        """(2, sizes, findings, scored): the probabilities after each round, without the weights and with them."""
        pool, trainer = random.Random(seed).sample(list(self.samples), POOL), self.trainer
        head, calibration = trainer.first, trainer.calibrate(trainer.first.held_out)
        labelled, profiles, rounds = list[str](), dict[str, Profile](), []
        for size in SIZES:
            free = [study for study in pool if study not in labelled]
            profiles |= self.draft(probabilities(head.logits([self.samples[s] for s in free]), calibration), free)
            labelled = pool[:size] if strategy == "random" else self.choose(profiles, labelled, size)
            weight = weights(profiles, labelled)
            head = trainer.tune([self.samples[s].model_copy(update={"weight": weight[s]}) for s in labelled], seed)
            calibration = trainer.calibrate(head.held_out)
            plain = trainer.calibrate([replace(each, weight=1.0) for each in head.held_out])
            logits, unscored = head.logits(self.scored), np.zeros(len(self.scored))
            on_scored = (probabilities(logits, each) for each in (plain, calibration))
            rounds.append([[found.get(name, unscored) for name in FINDINGS] for found in on_scored])
        return np.array(rounds, np.float32).swapaxes(0, 1)

    def draft(self, found: Mapping[str, np.ndarray], studies: Sequence[str]) -> dict[str, Profile]:
        rows = zip(studies, np.transpose(list(found.values())).tolist(), strict=True)
        return {study: Profile.of(dict(zip(found, row, strict=True)), self.appearance[study]) for study, row in rows}

    def choose(self, profiles: Mapping[str, Profile], labelled: list[str], size: int) -> list[str]:
        free = {study: ranking.Candidate(each, self.samples[study].patient) for study, each in profiles.items()}

        def label(studies: Iterable[str]) -> dict[str, ranking.Candidate]:
            return {study: replace(free.pop(study), findings=findings_of(self.samples[study])) for study in studies}

        known = label(labelled)
        while len(known) < size:
            known |= label([*islice(ranking.best_first(free, list(known.values())), AT_ONCE)])
        return list(known)


def precisions(found: np.ndarray, truth: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """(resamples,): the average precision, where each resample has each image `counts` times."""
    if not found.any():  # The head does not score the finding yet.
        return np.asarray(counts @ truth / counts.sum(axis=1))
    order = np.argsort(-found, kind="stable")
    ranks, hits = counts[:, order].cumsum(axis=1)[:, truth[order]], counts[:, order[truth[order]]]
    return np.asarray((hits * hits.cumsum(axis=1) / ranks.clip(min=1)).sum(axis=1) / hits.sum(axis=1).clip(min=1))


class Results:
    """Each figure has an axis of resamples, of both the seeds and the patients. The first is the data as they are."""

    def __init__(self, runs: Mapping[str, np.ndarray], scored: Sequence[Sample]) -> None:
        """Each strategy's run is (seeds, 2, sizes, findings, scored)."""
        self.runs, self.truth = runs, np.array([[name in findings_of(each) for each in scored] for name in FINDINGS])
        patients = np.unique([each.patient for each in scored], return_inverse=True)[1]
        rng, seeds = np.random.default_rng(0), len(runs["random"])
        by_patient, by_seed = (
            np.vstack([np.ones(count), rng.multinomial(count, np.full(count, 1 / count), RESAMPLES)])
            for count in (patients.max() + 1, seeds)
        )
        self.counts, self.shares = by_patient[:, patients].astype(np.float32), by_seed.T / seeds
        self.precisions = {name: self._precisions(each[:, 1]) for name, each in runs.items()}
        """(sizes, findings, resamples)"""

    def _precisions(self, runs: np.ndarray) -> np.ndarray:
        each = [precisions(runs[at], self.truth[at[-1]], self.counts) for at in np.ndindex(runs.shape[:-1])]
        return np.asarray(np.einsum("snfr,sr->nfr", np.reshape(each, (*runs.shape[:-1], -1)), self.shares))

    def _mean(self, values: np.ndarray) -> np.ndarray:
        """(seeds, findings, scored) to (resamples,)."""
        return np.asarray((values.mean(axis=1) @ self.counts.T * self.shares).sum(axis=0) / self.counts.sum(axis=1))

    def tables(self) -> Iterator[str]:
        baseline = self.precisions["random"].mean(axis=1)
        yield from heading("strategy", *SIZES, "lead over random", f"labels to match random's {SIZES[-1]}")
        for strategy, each in self.precisions.items():
            curve = each.mean(axis=1)
            needed = np.array(list(map(labels_to_reach, curve.T, baseline[-1])))
            compared = interval((curve - baseline).mean(axis=0), "+.3f"), interval(needed, ".0f")
            yield row(strategy, *(f"{x:.3f}" for x in curve[:, 0]), *(("", "") if strategy == "random" else compared))
        yield from heading(f"with {SIZES[-1]} labels", *FINDINGS)
        for strategy, each in self.precisions.items():
            yield row(strategy, *(f"{x:.3f}" for x in each[-1, :, 0]))
        yield from heading("strategy", "labels", "mean probability", "weighted", "Brier score", "change when weighted")
        for strategy, at in product(("random", "weakest"), (1, -1)):
            found = self.runs[strategy][:, :, at].swapaxes(0, 1)
            plain, weighted = (self._mean((each - self.truth) ** 2) for each in found)
            means = (f"{each.mean():.3f}" for each in found)
            yield row(strategy, SIZES[at], *means, f"{plain[0]:.4f}", interval(weighted - plain, "+.4f"))
        yield f"\nThe findings' mean prevalence is {self.truth.mean():.3f}."

    def plot(self, path: Path) -> None:
        figure = Figure(figsize=(8.5, 3.6), layout="constrained")
        left, right = figure.subplots(1, 2, width_ratios=(3, 2))
        baseline = self.precisions["random"].mean(axis=1)
        for strategy, each in self.precisions.items():
            curve, colour = each.mean(axis=1), COLOURS[strategy]
            left.plot(SIZES, curve[:, 0], color=colour, marker="o", label=strategy)
            if strategy != "random":
                band = np.quantile(curve - baseline, (0.025, 0.975), axis=1) + baseline[:, 0]
                left.fill_between(SIZES, *band, color=colour, alpha=0.12, linewidth=0)
        left.axhline(baseline[-1, 0], color=COLOURS["random"], linestyle=":", linewidth=1)
        left.set(title=f"Mean average precision, {len(FINDINGS)} findings", xlabel="labels", xticks=SIZES)
        left.legend(title="bands: 95% intervals of the lead", frameon=False, loc="lower right", alignment="left")
        truth = np.broadcast_to(self.truth, self.runs["weakest"][:, 0, -1].shape).ravel()
        for at, (label, style) in enumerate((("unweighted", "--"), ("weighted", "-"))):
            observed, stated = calibration_curve(
                truth, self.runs["weakest"][:, at, -1].ravel(), n_bins=10, strategy="quantile"
            )
            right.plot(stated, observed, style, color=COLOURS["weakest"], marker=".", label=label)
        right.axline((0, 0), slope=1, color=COLOURS["random"], linestyle=":", linewidth=1)
        right.set(title=f"weakest, {SIZES[-1]} labels", xlabel="probability", ylabel="share with the finding")
        right.legend(frameon=False, loc="upper left")
        path.parent.mkdir(parents=True, exist_ok=True)
        figure.savefig(path, dpi=110)


def labels_to_reach(curve: np.ndarray, target: float) -> float:
    """Where the line between the measured points first reaches the target, or one past the last."""
    sizes = np.arange(SIZES[0], SIZES[-1] + 1)
    return float(min(sizes[np.interp(sizes, SIZES, curve) >= target], default=SIZES[-1] + 1))


def interval(resampled: np.ndarray, form: str) -> str:
    values = resampled[0], *np.quantile(resampled, (0.025, 0.975))
    return "{} ({} to {})".format(*(f"over {SIZES[-1]}" if x > SIZES[-1] else format(x, form) for x in values))


def row(*cells: object) -> str:
    return "| " + " | ".join(map(str, cells)) + " |"


def heading(*cells: object) -> tuple[str, ...]:
    return "", row(*cells), "|---" * len(cells) + "|"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path, help="from `radcarve prepare nih`")
    parser.add_argument("-o", "--output", type=Path, default=Path("build/strategies"), help="for each run's results")
    parser.add_argument("--cache", type=Path, default=Path("build/strategies/cache"), help="for the features")
    parser.add_argument("--plot", type=Path, default=Path("build/strategies.png"))
    args = parser.parse_args()
    corpus = Corpus(args.corpus)
    scored = [*corpus.samples("val"), *corpus.samples("test")]
    paths = {(name, seed): args.output / f"{name}-{seed}.npy" for seed in SEEDS for name in COLOURS}
    if missing := [run for run, path in paths.items() if not path.exists()]:
        simulation = Simulation(*divide(corpus.samples("train")), scored, args.cache)
        for strategy, seed in missing:
            found = simulation.run(strategy, seed)
            with open_atomically(paths[strategy, seed]) as file:
                np.save(file, found)
            console.print(f"{strategy}, seed {seed} is done")
    results = Results({name: np.array([np.load(paths[name, seed]) for seed in SEEDS]) for name in COLOURS}, scored)
    print(*results.tables(), sep="\n")
    results.plot(args.plot)


if __name__ == "__main__":
    main()
