"""Running the Deploy application as a program: its options, its log and its exit code."""

import argparse
import logging
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import radcarve
from radcarve.bundle.packaged import bundle_in
from radcarve.cli import WRONG_USAGE
from radcarve.cli.report import path_argument
from radcarve.export.formats import DEFAULT_FORMATS, outputs_for
from radcarve.results.folder import warm_up
from radcarve.results.inputs import Inputs
from radcarve.results.summary import NOTHING_TO_REPORT
from radcarve.util.program import Stop, importing, silence_dicom_libraries

if TYPE_CHECKING:
    from monai_app.app import DeployApplication

_log = logging.getLogger(__name__)


def main(argv: list[str], stop: Stop) -> int:
    """Returns the exit code."""
    args = _parser().parse_args(argv[1:])
    logging.basicConfig(level=args.log_level, format="[%(asctime)s] [%(levelname)s] (%(name)s) - %(message)s")
    if args.log_level == "INFO":  # The hub's client would log every request of a download.
        logging.getLogger("httpx2").setLevel(logging.WARNING)
    silence_dicom_libraries()
    try:
        app = _application(args, stop)
        try:
            app.run()
        finally:
            summary = app.writer.close()
    except radcarve.RadCarveError as error:
        print(f"radcarve: error: {error}", file=sys.stderr)
        return WRONG_USAGE
    _log.info("%s", summary)
    # A workflow sends whole studies, and one with only a lateral is no fault.
    return 0 if summary.exit_code == NOTHING_TO_REPORT else summary.exit_code


def _parser() -> argparse.ArgumentParser:
    """The options that every Deploy application takes."""
    parser = argparse.ArgumentParser(
        prog="python -m monai_app", description="Draft a report for each chest radiograph."
    )
    parser.add_argument("-i", "--input", type=_absolute, help="a folder or a file (default: input)")
    parser.add_argument("-o", "--output", type=_absolute, help="the folder for the results (default: output)")
    parser.add_argument("-m", "--model", type=_absolute, help="a model bundle (default: the starter)")
    levels = ("DEBUG", "INFO", "WARN", "ERROR", "CRITICAL")
    parser.add_argument("-l", "--log-level", type=str.upper, choices=levels, default="INFO", help="default: INFO")
    parser.add_argument("-w", "--workdir", help="not used")
    parser.add_argument("-t", "--triton-server-netloc", help="not used")
    return parser


def _absolute(argument: str) -> Path:
    return path_argument(argument).absolute()


def _application(args: argparse.Namespace, stop: Stop) -> "DeployApplication":
    source = Path(args.input or os.environ.get("HOLOSCAN_INPUT_PATH") or "input")
    output = Path(args.output or os.environ.get("HOLOSCAN_OUTPUT_PATH") or "output")
    inputs = Inputs.search([source], output, stop)
    formats = outputs_for(os.environ.get("RADCARVE_FORMATS") or DEFAULT_FORMATS)
    warm_up(inputs)
    with importing():
        from monai_app.app import DeployApplication

    models = args.model or os.environ.get("HOLOSCAN_MODEL_PATH")
    names = ("device", "precision", "site", "findings")
    settings = {name: value for name in names if (value := os.environ.get(f"RADCARVE_{name.upper()}"))}
    model = radcarve.load(bundle_in(Path(models)) if models else None, **settings)
    return DeployApplication(inputs, output, model, formats)
