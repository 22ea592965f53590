"""Paints lesions on normal films, trains the paper's method and its ablations on them, and writes one page.

    python -m benchmarks.reproduce FILMS -o build/reproduce

FILMS is a folder of normal frontal chest radiographs, or a corpus of Open-i. It resumes if you repeat it.
"""

import argparse
import sys
from base64 import b64encode
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Literal

from benchmarks.reproduce.claims import VARIANTS, Claim, Figure, Judge
from benchmarks.reproduce.corpus import Size, paint_corpus
from benchmarks.reproduce.outputs import Experiment
from benchmarks.reproduce.picture import draw
from benchmarks.reproduce.scores import SEEDS, Scorer, abnormal
from radcarve.anatomy.pruning import bank_of
from radcarve.errors import RadCarveError
from radcarve.scoring.page import render
from radcarve.scoring.statistics import Estimate
from radcarve.util.record import Record
from radcarve_training.ablation.study import FULL
from radcarve_training.data.supervision import units_of
from radcarve_training.engine.checkpoint import fingerprint
from radcarve_training.evaluation.controls import fixed_sets
from radcarve_training.runs.recipe import Recipe, load_recipe, override

WHOLE = Size({"train": (260, 8), "val": (30, 6), "test": (70, 4)}, plain=0.5)
QUICK = Size({"train": (24, 9), "val": (4, 5), "test": (12, 3)}, plain=1.0)
_FEW_FILMS = {"planner": {"epochs": 18, "batch_size": 16}, "language_model": {"epochs": 8}, "generator": {"epochs": 14}}
"""The quick size needs more steps for each film."""


class Results(Record):
    """The content of results.json."""

    schema_version: Literal[1] = 1
    shares: dict[str, float]
    """Of the training units, by composition type."""
    figures: dict[str, Figure]
    claims: list[Claim]
    layers: dict[str, list[Estimate]]


def reproduce(films: Path, output: Path, quick: bool = False, cache: Path | None = None) -> Results:
    """The quick size trains the full model once, on few films and plain lesions."""
    size, seeds, variants = (QUICK, range(1), (FULL,)) if quick else (WHOLE, range(SEEDS), VARIANTS)
    recipe = Recipe.model_validate(override(load_recipe("paper-small").model_dump(), _FEW_FILMS if quick else {}))
    folder = output / fingerprint(str(films.resolve()), asdict(size))
    corpus = paint_corpus(films, size, folder / "corpus")
    test = list(corpus.samples("test"))
    experiment = Experiment(corpus, recipe, seeds, folder, cache or output / "cache", test)
    outputs = {variant: [experiment.outputs(variant, seed) for seed in seeds] for variant in variants}
    judge = Judge(Scorer(test), outputs, experiment.drafts())

    targets = [units_of(sample) for sample in corpus.samples("train")]
    kinds = Counter(bank_of(target.regions) for each in targets for target in each)
    shares = {kind: count / kinds.total() for kind, count in kinds.most_common()}
    results = Results(
        shares=shares, figures=judge.figures(fixed_sets(targets)), claims=list(judge.claims()), layers=judge.layers()
    )
    (output / "results.json").write_text(results.model_dump_json(indent=1))

    # The first films that have three lesions, whatever was written of them.
    drafted = zip(test, judge.drafts[0].films, strict=True)
    cases = [
        (each, report) for each, report in drafted if report and len(abnormal(s.text for s in each.statements)) == 3
    ][:3]
    (output / "sets.png").write_bytes(draw(cases, films=False))
    picture = b64encode(draw(cases, films=True)).decode()
    page = render(__package__, "page.html", results=results, size=size, seeds=len(seeds), picture=picture)
    (output / "index.html").write_text(page, encoding="utf-8")
    return results


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("films", type=Path, metavar="FILMS")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="OUT")
    parser.add_argument("--quick", action="store_true", help="only check that the method learns, in a few minutes")
    parser.add_argument("--cache", type=Path, metavar="DIR", help="where to keep frozen features (default: OUT/cache)")
    args = parser.parse_args()
    try:
        reproduce(**vars(args))
    except RadCarveError as error:
        sys.exit(f"error: {error}")
    print(f"The results are in {args.output / 'index.html'}")
