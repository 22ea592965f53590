"""`radcarve check-fast`"""

import argparse
from pathlib import Path
from typing import Any

from radcarve.errors import RadCarveError
from radcarve_training.commands.train import model_of


def register(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "check-fast",
        help="compare a model's fast precision with exact",
        description="Report on the corpora's validation images in both precisions, and record the comparison in the "
        "model's folder. It passes if finding and region-set F1 each move by less than 0.02. Run it on the kind of "
        "hardware that will use the model, since that decides what fast means.",
        epilog="Exit codes: 0 passed, 1 failed, 2 wrong usage.",
    )
    parser.add_argument("corpora", type=Path, nargs="+", metavar="CORPUS", help="a folder from `radcarve prepare`")
    parser.add_argument("-m", "--model", required=True, metavar="MODEL", help="a model folder, or `starter`")
    parser.add_argument("--device", help="cpu, cuda, cuda:1, ... (default: cuda if there is one)")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    import logging
    import os

    import radcarve
    from radcarve.runtime.precision import FILE, arithmetic_for, record
    from radcarve_training.data.corpus import Corpus
    from radcarve_training.evaluation.headline import compare_precisions, reported

    if not (folder := model_of(args.model)):
        raise RadCarveError("--model is empty")
    samples = reported(map(Corpus, args.corpora), "val")
    exact = radcarve.load(folder, args.device)
    if not os.access((folder / FILE).parent, os.W_OK):
        raise RadCarveError(f"cannot write {folder / FILE}; check a copy of the model")
    logging.getLogger("radcarve.api.model").setLevel(logging.ERROR)  # It would say to run this command.
    check = compare_precisions(exact, radcarve.load(folder, args.device, "fast"), samples)
    arithmetic = arithmetic_for("fast", exact.network.device)
    for name, value in check.exact.items():
        print(f"F1, {name}: {value:.3f} exact, {check.fast[name]:.3f} {arithmetic}")
    print(f"The same text for {check.same_text:.0%} of {check.images:,} images")
    record(folder, arithmetic, check)
    print(f"{'Passed' if check.passed else 'Failed'}. Recorded in {folder / FILE}")
    return int(not check.passed)
