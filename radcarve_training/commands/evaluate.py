"""`radcarve evaluate`"""

import argparse
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

from radcarve.cli.report import add_precision, add_site
from radcarve.errors import RadCarveError
from radcarve_training.evaluation.settings import PROTOCOLS, EvaluationSettings, Scope

if TYPE_CHECKING:
    from radcarve_training.data.corpus import Corpus
    from radcarve_training.evaluation.predictions import PredictionSource

_EXTRA = ("matplotlib", "pycocoevalcap")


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

    from radcarve_training.data.corpus import Corpus

    corpora = [Corpus(folder) for folder in args.corpora]
    split = args.split or _default_split(corpora)
    settings = EvaluationSettings(split, protocols, args.limit, args.copies, args.seed, args.split == "all")
    predictions = _predictions(args.predictions, args.site, corpora[0]) if args.predictions else None

    from radcarve.api.model import load
    from radcarve.bundle.network import choose_device
    from radcarve_training.evaluation.display import print_headline
    from radcarve_training.evaluation.run import PAGE, RESULTS, evaluate
    from radcarve_training.evaluation.scorers.panel import Scorers

    scorers = Scorers(args.chexbert, args.trust_remote_code, str(choose_device(args.device)))
    scorers.load_requested()
    evaluation = evaluate(
        corpora,
        predictions or load(args.model, args.device, args.precision, site=args.site),
        args.output,
        settings,
        scorers,
    )
    print_headline(evaluation)
    print(f"Every table is in {args.output / PAGE} and {args.output / RESULTS}")
    return 0


def _predictions(path: Path, site: Path | None, corpus: "Corpus") -> "PredictionSource":
    from radcarve.api.site_file import read_site
    from radcarve.language.vocabulary import load_vocabulary
    from radcarve_training.evaluation.predictions import TablePredictions, read_predictions

    vocabulary = corpus.manifest.vocabulary or load_vocabulary()
    thresholds = read_site(site, vocabulary, vocabulary.findings).thresholds if site else {}
    predictions = read_predictions(path, vocabulary, thresholds)
    if site and not isinstance(predictions, TablePredictions):
        raise RadCarveError(f"--site applies to a model or a table of probabilities, and {path} is neither")
    return predictions


def _default_split(corpora: "list[Corpus]") -> Scope:
    """It rests on the corpora alone, so that every system is scored on the same images."""
    from radcarve_training.data.readers.common import default_split

    patients = set()
    for sample in (sample for corpus in corpora for sample in corpus.samples()):
        if sample.split != default_split(sample.patient):
            return "val"
        if sample.split == "val":
            patients.add(sample.patient)
    if len(patients) < 2:
        print("The table gave no splits, and a tenth of it is too few, so every image is scored.")
        return "all"
    print("The table gave no splits, so a tenth of its patients are scored. `--split all` scores every image.")
    return "val"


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
