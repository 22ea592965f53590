"""RadCarve's five stages as MONAI Deploy operators. Linux only, like the SDK."""

# Before holoscan, which on a machine without a CUDA toolkit finds libcudart only once torch has loaded it.
import torch  # noqa: F401

from radcarve.batch.pipeline import Job
from radcarve.batch.runner import Batch
from radcarve_ops.operators import DetectOperator, GenerateOperator, LoadOperator, PlanOperator, WriteOperator

__all__ = ["Batch", "DetectOperator", "GenerateOperator", "Job", "LoadOperator", "PlanOperator", "WriteOperator"]
