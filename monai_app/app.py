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


class DeployApplication(Application):
    """The five operators in a row, which pass over what an earlier run finished."""

    def __init__(self, source: Inputs, output: Path, model: radcarve.Model, formats: tuple[str, ...]) -> None:
        super().__init__()
        self.writer = ops.DICOMSRWriterOperator(self, output_folder=output, formats=formats, stop=source.stop)
        self._loader = ops.DICOMLoaderOperator(self, input_folder=source, model=model, resume=self.writer)

    def compose(self) -> None:
        generator = ops.UnitGeneratorOperator(self)
        chain = [self._loader, ops.AnatomyDetectorOperator(self), ops.RegionSetPlannerOperator(self), generator]
        for upstream, downstream in pairwise(chain):
            self.add_flow(upstream, downstream)
        self.add_flow(generator, self.writer, {("report", "report")})
