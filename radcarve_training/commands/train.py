"""`radcarve train`"""

import argparse
from pathlib import Path
from typing import Any


def register(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "train",
        help="train a model on prepared corpora",
        description="Train the detector, the planner and the generator, and write the model to OUT/model. "
        "Run the same command again to resume; only the parts whose settings or data changed start afresh.",
    )
    add_run_arguments(parser)
    parser.add_argument("--until", choices=("detector", "planner"), help="stop after this stage")
    parser.add_argument("--from", dest="initial", metavar="MODEL", help="fine-tune this model folder, or `starter`")
    parser.set_defaults(run=run)


def add_run_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("corpora", type=Path, nargs="+", metavar="CORPUS", help="a folder from `radcarve prepare`")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="OUT", help="the run's folder")
    parser.add_argument("--recipe", default="starter", help="starter (the default), paper, or a YAML file")
    cache = parser.add_mutually_exclusive_group()
    cache.add_argument("--cache", type=Path, metavar="DIR", help="where to keep frozen features (default: OUT/cache)")
    cache.add_argument("--no-cache", action="store_true", help="compute frozen features afresh in every epoch")
    parser.add_argument("--device", help="cpu, cuda, cuda:1, ... (default: cuda if there is one)")


def cache_of(args: argparse.Namespace) -> Path | None:
    return None if args.no_cache else args.cache or args.output / "cache"


def model_of(argument: str | None) -> Path | None:
    from radcarve.bundle.folder import STARTER

    return STARTER if argument == "starter" else Path(argument) if argument else None


def run(args: argparse.Namespace) -> int:
    from radcarve_training.data.corpus import Corpus
    from radcarve_training.engine import parallel
    from radcarve_training.runs.recipe import load_recipe
    from radcarve_training.runs.run import train

    recipe, corpora = load_recipe(args.recipe), [Corpus(folder) for folder in args.corpora]
    model = train(corpora, recipe, args.output, cache_of(args), args.device, args.until, model_of(args.initial))
    parallel.accelerator().print(
        f"The model is in {model}" if model else f"The {args.until} stage is done; run again without --until to go on"
    )
    return 0
