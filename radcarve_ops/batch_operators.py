"""The operators of release 0.1.0, which share a `Batch` and pass one `Job` a file between ports named "job".

An operator that raises ends the whole application, so a file's failure travels in its job instead.
"""

from typing import Any

from holoscan.conditions import CountCondition
from holoscan.core import Fragment, Operator, OperatorSpec

from radcarve.results.runner import Batch, Job

_PORT = "job"


class _BatchOperator(Operator):
    def __init__(self, fragment: Fragment, *args: Any, batch: Batch, **kwargs: Any) -> None:
        self.batch = batch
        super().__init__(fragment, *args, **kwargs)


class LoadOperator(_BatchOperator):
    """Emits a job for each of the batch's files. Its value is the radiograph."""

    def __init__(self, fragment: Fragment, *args: Any, batch: Batch, **kwargs: Any) -> None:
        self._indices = iter(range(len(batch)))
        super().__init__(fragment, CountCondition(fragment, len(batch)), *args, batch=batch, **kwargs)

    def setup(self, spec: OperatorSpec) -> None:
        """Declare the output port."""
        spec.output(_PORT)

    def compute(self, op_input: Any, op_output: Any, context: Any) -> None:
        """Load the next file."""
        op_output.emit(self.batch.load(next(self._indices)), _PORT)


class _ModelOperator(_BatchOperator):
    def setup(self, spec: OperatorSpec) -> None:
        """Declare the input and output ports."""
        spec.input(_PORT)
        spec.output(_PORT)

    def compute(self, op_input: Any, op_output: Any, context: Any) -> None:
        """Take one job through this operator's stage, and pass it on."""
        op_output.emit(self.stage(op_input.receive(_PORT)), _PORT)

    def stage(self, job: Job) -> Job:
        """Do this operator's work on a job."""
        raise NotImplementedError


class DetectOperator(_ModelOperator):
    """Checks that the pixels are a frontal chest, and finds the regions."""

    def stage(self, job: Job) -> Job:
        """Find the regions in the job's radiograph."""
        return self.batch.detect(job)


class PlanOperator(_ModelOperator):
    """Groups the regions into units."""

    def stage(self, job: Job) -> Job:
        """Choose the job's units."""
        return self.batch.plan(job)


class GenerateOperator(_ModelOperator):
    """Writes each unit's text and assembles it. The job's value becomes the `radcarve.Report`."""

    def stage(self, job: Job) -> Job:
        """Write the job's report."""
        return self.batch.generate(job)


class WriteOperator(_BatchOperator):
    """Writes each job's outputs. When the application has run, `batch.close()` writes the summary."""

    def setup(self, spec: OperatorSpec) -> None:
        """Declare the input port."""
        spec.input(_PORT)

    def compute(self, op_input: Any, op_output: Any, context: Any) -> None:
        """Write one job's outputs."""
        self.batch.write(op_input.receive(_PORT))
