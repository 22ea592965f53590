"""`radcarve ablate`"""

import argparse
from typing import Any

from radcarve_training.ablation.switches import MAIN, SWITCHES
from radcarve_training.commands.train import add_run_arguments, cache_of, model_of


def register(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "ablate",
        help="train and compare the paper's ablations",
        description="Train the recipe and each ablation of it, and compare them with paired intervals in "
        "OUT/ablations.json. OUT may be the folder of a `radcarve train`, whose parts are then reused.",
    )
    add_run_arguments(parser)
    parser.add_argument(
        "--ablations",
        nargs="+",
        choices=SWITCHES,
        default=MAIN,
        metavar="NAME",
        help=f"any of {', '.join(SWITCHES)} (default: the first four)",
    )
    parser.add_argument(
        "--base",
        metavar="MODEL",
        help="take the detector, input check and finding head from this model folder, or `starter`",
    )
    parser.add_argument("--split", choices=("val", "test"), default="val", help="to compare on (default: val)")
    parser.add_argument(
        "--difficult-regions", action="store_true", help="instead, derive model.planner.difficult from the corpora"
    )
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from radcarve_training.ablation.difficult import describe, diagnose
    from radcarve_training.ablation.study import Ablations, show
    from radcarve_training.data.corpus import Corpus
    from radcarve_training.engine import parallel
    from radcarve_training.runs.recipe import load_recipe

    corpora = [Corpus(folder) for folder in args.corpora]
    ablations = Ablations(
        corpora, load_recipe(args.recipe or "starter"), args.output, cache_of(args), args.device, model_of(args.base)
    )
    if args.difficult_regions:
        text = describe(diagnose(*ablations.plan("no-banks")))
    else:
        text = show(ablations.compare(list(dict.fromkeys(args.ablations)), args.split))
    parallel.accelerator().print(text)
    return 0
