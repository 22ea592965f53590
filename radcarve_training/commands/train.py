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
    parser.add_argument("corpora", type=Path, nargs="+", metavar="CORPUS", help="a folder from `radcarve prepare`")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="OUT", help="the run's folder")
    parser.add_argument("--recipe", default="starter", help="starter (the default), paper, or a YAML file")
    parser.add_argument("--until", choices=("detector", "planner"), help="stop after this stage")
    parser.add_argument("--cache", type=Path, metavar="DIR", help="where to keep frozen features (default: OUT/cache)")
    parser.add_argument("--device", help="cpu, cuda, cuda:1, ... (default: cuda if there is one)")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from radcarve_training.corpus import Corpus
    from radcarve_training.recipe import load_recipe
    from radcarve_training.run import train

    recipe, corpora = load_recipe(args.recipe), [Corpus(folder) for folder in args.corpora]
    model = train(corpora, recipe, args.output, cache=args.cache, device=args.device, until=args.until)
    print(
        f"The model is in {model}" if model else f"The {args.until} stage is done; run again without --until to go on"
    )
    return 0
