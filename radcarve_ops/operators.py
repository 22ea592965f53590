"""One operator a stage, with one `Job` a file passing between ports named "job".

An operator that raises ends the whole application, so a file's failure travels in its job instead.
"""

from typing import Any

from monai.deploy.conditions import CountCondition
from monai.deploy.core import Fragment, Operator, OperatorSpec

from radcarve.batch.runner import Batch, Job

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
        spec.output(_PORT)

    def compute(self, op_input: Any, op_output: Any, context: Any) -> None:
        op_output.emit(self.batch.load(next(self._indices)), _PORT)


class _ModelOperator(_BatchOperator):
    def setup(self, spec: OperatorSpec) -> None:
        spec.input(_PORT)
        spec.output(_PORT)

    def compute(self, op_input: Any, op_output: Any, context: Any) -> None:
        op_output.emit(self.stage(op_input.receive(_PORT)), _PORT)

    def stage(self, job: Job) -> Job:
        raise NotImplementedError


class DetectOperator(_ModelOperator):
    """Checks that the pixels are a frontal chest, and finds the regions."""

    def stage(self, job: Job) -> Job:
        return self.batch.detect(job)


class PlanOperator(_ModelOperator):
    """Groups the regions into units."""

    def stage(self, job: Job) -> Job:
        return self.batch.plan(job)


class GenerateOperator(_ModelOperator):
    """Writes each unit's text and assembles it. The job's value becomes the `radcarve.Report`."""

    def stage(self, job: Job) -> Job:
        return self.batch.generate(job)


class WriteOperator(_BatchOperator):
    """Writes each job's outputs. When the application has run, `batch.close()` writes the summary."""

    def setup(self, spec: OperatorSpec) -> None:
        spec.input(_PORT)

    def compute(self, op_input: Any, op_output: Any, context: Any) -> None:
        self.batch.write(op_input.receive(_PORT))
