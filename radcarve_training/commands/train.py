"""`radcarve train`"""

import argparse
from pathlib import Path
from typing import Any

from radcarve.errors import RadCarveError

_PARTS = ("detector", "input_check", "finding_head", "planner", "language_model", "generator")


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
    for flag, what in (("--keep", "leave these parts as they are"), ("--afresh", "train these parts from scratch")):
        parser.add_argument(
            flag,
            nargs="+",
            choices=_PARTS,
            default=(),
            metavar="PART",
            help=f"with --from, {what}: {', '.join(_PARTS)}",
        )
    parser.set_defaults(run=run)


def add_run_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("corpora", type=Path, nargs="+", metavar="CORPUS", help="a folder from `radcarve prepare`")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="OUT", help="the run's folder")
    parser.add_argument(
        "--recipe",
        help="starter (the default), open, paper, paper-small, fine-tune (the default with --from), or a YAML file",
    )
    add_machine_arguments(parser)


def add_machine_arguments(parser: argparse.ArgumentParser) -> None:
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
    from radcarve_training.runs.training import Start, train

    base = model_of(args.initial)
    if not base and (args.keep or args.afresh):
        raise RadCarveError("--keep and --afresh need --from")
    start, corpora = Start(base, args.keep, args.afresh) if base else None, [Corpus(each) for each in args.corpora]
    recipe = args.recipe or ("fine-tune" if base and not args.afresh else "starter")
    outcome = train(corpora, recipe, args.output, cache_of(args), args.device, args.until, start)
    parallel.accelerator().print(outcome)
    return 0
