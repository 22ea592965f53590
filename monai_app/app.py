"""The Deploy application: load, detect, plan, generate, write."""

import logging
import os
import sys
from itertools import pairwise
from pathlib import Path

# First, since it imports torch before holoscan.
from radcarve_ops import Batch, DetectOperator, GenerateOperator, LoadOperator, PlanOperator, WriteOperator

# isort: split
from monai.deploy.core import Application, RuntimeEnv, parse_args
from monai.deploy.core.arg_parser import set_up_logging

import radcarve
from monai_app.models import bundle_in
from radcarve.batch import layout
from radcarve.batch.discovery import check_inputs
from radcarve.batch.signals import Stop
from radcarve.batch.summary import NOTHING_TO_REPORT
from radcarve.cli import WRONG_USAGE
from radcarve.privacy import silence_dicom_libraries

_log = logging.getLogger(__name__)


class RadCarveApp(Application):
    def __init__(self, batch: Batch) -> None:
        self._batch = batch
        super().__init__()

    def compose(self) -> None:
        operators = [
            LoadOperator(self, batch=self._batch, name="load"),
            DetectOperator(self, batch=self._batch, name="detect"),
            PlanOperator(self, batch=self._batch, name="plan"),
            GenerateOperator(self, batch=self._batch, name="generate"),
            WriteOperator(self, batch=self._batch, name="write"),
        ]
        for upstream, downstream in pairwise(operators):
            self.add_flow(upstream, downstream)


def main(argv: list[str], stop: Stop) -> int:
    """Returns the exit code."""
    try:
        batch = _batch_from(argv, stop)
        try:
            RadCarveApp(batch).run()
        finally:
            summary = batch.close()
    except radcarve.RadCarveError as error:
        print(f"radcarve: error: {error}", file=sys.stderr)
        return WRONG_USAGE
    _log.info("%s", summary)
    # A workflow sends whole studies, and one with only a lateral is no fault.
    return 0 if summary.exit_code == NOTHING_TO_REPORT else summary.exit_code


def _batch_from(argv: list[str], stop: Stop) -> Batch:
    # Not the SDK's AppContext, whose model factory cannot load a bundle, and which logs the input path.
    try:
        args = parse_args(argv)
    except OSError as error:  # The SDK's parser makes the output folder.
        raise radcarve.RadCarveError(f"cannot use the path {error.filename}: {error.strerror}") from None
    set_up_logging(args.log_level)
    silence_dicom_libraries()
    environment = RuntimeEnv({"model": ("HOLOSCAN_MODEL_PATH", "")})
    source = Path(args.input or environment.input or "input")
    check_inputs([source])
    outputs = layout.outputs_for(os.environ.get("RADCARVE_FORMATS") or layout.DEFAULT_FORMATS)
    models = args.model or environment.model
    device, precision = os.environ.get("RADCARVE_DEVICE") or None, os.environ.get("RADCARVE_PRECISION") or "exact"
    model = radcarve.load(bundle_in(Path(models)) if models else None, device, precision)
    return Batch([source], args.output or environment.output or "output", model, outputs, stop=stop)
