"""The Deploy application: load, detect, plan, generate, write."""

from itertools import pairwise
from pathlib import Path

# First, since it loads a library that holoscan needs.
import radcarve_ops as ops

# isort: split
# The SDK's own class. By the name `monai.deploy.core` it would bring all of MONAI with it.
from holoscan.core import Application

import radcarve
from radcarve.results.inputs import Inputs
from radcarve.results.signals import Stop


class RadCarveApp(Application):
    def __init__(
        self, source: Inputs, output: Path, model: radcarve.Model, formats: tuple[str, ...], stop: Stop
    ) -> None:
        super().__init__()
        self.writer = ops.DICOMSRWriterOperator(self, output_folder=output, formats=formats, stop=stop)
        self._loader = ops.DICOMLoaderOperator(self, input_folder=source, model=model, resume=self.writer, stop=stop)

    def compose(self) -> None:
        generator = ops.UnitGeneratorOperator(self)
        chain = [self._loader, ops.AnatomyDetectorOperator(self), ops.RegionSetPlannerOperator(self), generator]
        for upstream, downstream in pairwise(chain):
            self.add_flow(upstream, downstream)
        self.add_flow(generator, self.writer, {("report", "report")})
