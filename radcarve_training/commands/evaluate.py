"""`radcarve evaluate`"""

import argparse
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any, get_args

from radcarve.cli.report import add_precision, add_site
from radcarve.errors import RadCarveError
from radcarve_training.evaluation.settings import PROTOCOLS, EvaluationSettings, Scope

_EXTRA = ("matplotlib", "pycocoevalcap", "rapidfuzz")


def register(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "evaluate",
        help="score a model, or another system's predictions, beside two controls",
        description="Score a model, or another system's predictions, beside the best output that ignores the image "
        "and the same system given another patient's image. Writes OUT/evaluation.json and OUT/evaluation.html. "
        "Run the same command again to resume.",
    )
    parser.add_argument("corpora", type=Path, nargs="+", metavar="CORPUS", help="a folder from `radcarve prepare`")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="OUT", help="the output folder")
    system = parser.add_mutually_exclusive_group()
    system.add_argument("--model", type=Path, metavar="DIR", help="a model's folder (default: the starter)")
    system.add_argument(
        "--predictions",
        type=Path,
        metavar="FILE",
        help="a table of findings or reports, JSON Lines, or the output folder of `radcarve report`",
    )
    parser.add_argument(
        "--split", choices=get_args(Scope), help="default: val. Only `all` scores images that the model was trained on"
    )
    parser.add_argument("--limit", type=_at_least(2), metavar="N", help="a seeded sample of N images of each corpus")
    parser.add_argument(
        "--protocols",
        nargs="+",
        metavar="NAME",
        default=EvaluationSettings.protocols,
        help=f"all, or some of {', '.join(PROTOCOLS)} (default: all but latency)",
    )
    parser.add_argument(
        "--copies",
        type=_at_least(0),
        default=EvaluationSettings.copies,
        metavar="N",
        help="frontal images to mirror, invert and rotate for the input check (default: %(default)s)",
    )
    parser.add_argument("--seed", type=_at_least(0), default=EvaluationSettings.seed, help="default: %(default)s")
    parser.add_argument("--device", help="cpu, cuda, cuda:1, ... (default: cuda if there is one)")
    add_precision(parser)
    add_site(parser)
    parser.add_argument(
        "--chexbert", type=Path, metavar="FILE", help="chexbert.pth (default: the Hugging Face cache's, if it has one)"
    )
    parser.add_argument(
        "--trust-remote-code", action="store_true", help="let CXRFEScore download its models and run their code"
    )
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    protocols = _protocols(args.protocols)
    if missing := [name for name in _EXTRA if not find_spec(name)]:
        raise RadCarveError(
            f"evaluation needs {' and '.join(missing)}; in the checkout, run `pip install '.[evaluate]'`"
        )

    from radcarve.api.model import load
    from radcarve.bundle.network import choose_device
    from radcarve.language.vocabulary import load_vocabulary
    from radcarve_training.data.corpus import Corpus
    from radcarve_training.evaluation.cohort import default_scope
    from radcarve_training.evaluation.predictions import read_predictions
    from radcarve_training.evaluation.results import print_headline
    from radcarve_training.evaluation.run import PAGE, RESULTS, evaluate
    from radcarve_training.evaluation.scorers import Scorers

    corpora = [Corpus(folder) for folder in args.corpora]
    split = args.split or default_scope(corpora)
    settings = EvaluationSettings(split, protocols, args.limit, args.copies, args.seed, args.split == "all")
    scorers = Scorers(args.chexbert, args.trust_remote_code, str(choose_device(args.device)))
    scorers.load_requested()
    system = (
        read_predictions(args.predictions, corpora[0].manifest.vocabulary or load_vocabulary(), args.site)
        if args.predictions
        else load(args.model, args.device, args.precision, site=args.site)
    )
    evaluation = evaluate(corpora, system, args.output, settings, scorers)
    print_headline(evaluation)
    print(f"Every table is in {args.output / PAGE} and {args.output / RESULTS}")
    return 0


def _protocols(arguments: list[str]) -> tuple[str, ...]:
    names = set(" ".join(arguments).lower().replace(",", " ").replace("_", "-").split())
    if not names or (unknown := names - {"all", *PROTOCOLS}):
        problem = f"unknown protocol {min(unknown)!r}" if names else "no protocol is given"
        raise RadCarveError(f"{problem}; the protocols are {', '.join(PROTOCOLS)}")
    return tuple(name for name in PROTOCOLS if names & {name, "all"})


def _at_least(least: int) -> Callable[[str], int]:
    def number(text: str) -> int:
        if int(text) < least:
            raise argparse.ArgumentTypeError(f"{text} is less than {least}")
        return int(text)

    return number
