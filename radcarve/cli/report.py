"""`radcarve report`."""

import argparse
import logging
from pathlib import Path
from typing import TYPE_CHECKING

from radcarve.cli import fetching
from radcarve.errors import RadCarveError
from radcarve.export.formats import DEFAULT_FORMATS, FILE_NAMES, INDEX, SUMMARY, outputs_for
from radcarve.util.program import importing, silence_dicom_libraries, stop_on_signals

if TYPE_CHECKING:
    from radcarve.api.model import Model


def register(subparsers: argparse._SubParsersAction) -> None:
    parser = subparsers.add_parser(
        "report",
        help="draft a report for each frontal chest radiograph",
        description="Draft a report for each frontal chest radiograph. A rerun skips what is finished.",
        epilog="Exit codes: 0 reported and nothing failed, 1 something failed, 2 wrong usage, 3 nothing to report, "
        "128 plus the signal when interrupted.",
    )
    parser.add_argument(
        "inputs",
        nargs="+",
        type=_input,
        metavar="INPUT",
        help="a DICOM or picture file, a folder, or a DICOMweb address",
    )
    parser.add_argument(
        "-o", "--output", required=True, type=path_argument, metavar="OUT", help="the folder for the results"
    )
    parser.add_argument(
        "-m", "--model", type=path_argument, metavar="DIR", help="a model bundle (default: the starter)"
    )
    parser.add_argument("--device", metavar="D", help="cpu, cuda, cuda:1, ... (default: CUDA when there is one)")
    add_precision(parser)
    add_site(parser)
    findings = "state another model's findings: a table of them, or an installed source such as torchxrayvision"
    parser.add_argument("--findings", metavar="TABLE", help=findings)
    formats = f"which to write, of {', '.join(FILE_NAMES)} (default: %(default)s)"
    parser.add_argument("--formats", default=",".join(DEFAULT_FORMATS), metavar="LIST", help=formats)
    parser.add_argument("--ray", metavar="ADDRESS", help="spread the files over a Ray cluster (the `ray` extra)")
    parser.add_argument("--workers", type=int, metavar="N", help="with --ray (default: one for each GPU, or else CPU)")
    studies = "a table of the accession numbers or study UIDs to fetch"
    fetching.add_login(parser).add_argument("--studies", type=path_argument, metavar="TABLE", help=studies)
    parser.set_defaults(run=run)


def add_precision(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--precision",
        choices=("exact", "fast"),
        default="exact",
        help="fast rounds the large layers to 8 or 16 bits; see `radcarve check-fast` (default: exact)",
    )


def add_site(parser: argparse.ArgumentParser) -> None:
    description = "a site file: thresholds, findings never to state, the text's template, the SR's boxes and priority"
    parser.add_argument("--site", type=path_argument, metavar="FILE", help=description)


def path_argument(argument: str) -> Path:
    # An unset shell variable would otherwise mean the current folder.
    if not argument:
        raise argparse.ArgumentTypeError("the path is empty")
    return Path(argument)


def _input(argument: str) -> Path | str:
    return argument if fetching.is_address(argument) else path_argument(argument)


def _fetch(args: argparse.Namespace) -> tuple[list[Path], int]:
    """The paths to report on, and how many listed studies could not be fetched."""
    if not any(map(fetching.is_address, args.inputs)):
        fetching.refuse_login(args, "studies")
        return args.inputs, 0
    if len(args.inputs) > 1 or not args.studies:
        raise RadCarveError("a DICOMweb address must be the only input, and needs --studies TABLE")
    return fetching.fetch_listed(args.inputs[0], args.studies, args)


def _load(args: argparse.Namespace) -> "Model":
    """On Ray the workers run the model, and this copy only checks the site file and names the model."""
    with importing():
        from radcarve.api.model import load

    device, precision = ("cpu", "exact") if args.ray else (args.device, args.precision)
    return load(args.model, device, precision, args.site, args.findings)


def run(args: argparse.Namespace) -> int:
    from radcarve.results.summary import SOMETHING_FAILED

    outputs = outputs_for(args.formats)
    logging.basicConfig(format="%(message)s")
    logging.getLogger("radcarve").setLevel(logging.INFO)
    if args.workers is not None and (args.workers < 1 or not args.ray):
        raise RadCarveError("--workers is a number from 1, and needs --ray")
    silence_dicom_libraries()
    # Fetching may take hours, so a fault in the model or the site file must show first.
    model = _load(args) if args.studies else None
    inputs, missing = _fetch(args)
    if args.ray:
        from radcarve.results import cluster

        cluster.connect(args.ray)  # First, since Ray sets a signal handler of its own.
    with stop_on_signals() as stop:
        with importing():
            from radcarve.results.folder import warm_up
            from radcarve.results.inputs import Inputs

        files = Inputs.search(inputs, args.output, stop)
        if not args.ray:
            warm_up(files)
        model, analysed = model or _load(args), None

        from radcarve.api.outcome import Setup
        from radcarve.cli.show import print_entry
        from radcarve.results.run import draft_folder

        if args.ray:
            setup = Setup(model=model.info, site=model.site)
            settings = cluster.WorkerSettings(
                Path.cwd(), args.model, setup, model.source, args.device, args.precision, args.output, outputs
            )
            analysed = cluster.analysed(files, settings, args.workers)
        summary = draft_folder(files, args.output, model, outputs, analysed)
    if len(summary.inputs) == 1 and summary.inputs[0].status == "reported":
        print_entry(summary.inputs[0], args.output)
    print(f"{summary}. See {args.output / INDEX} and {SUMMARY}")
    if missing:
        print(f"{missing} of the listed studies could not be fetched; the lines above say why.")
    return SOMETHING_FAILED if missing and not summary.signal else summary.exit_code
