"""RadCarve's five stages as MONAI Deploy operators, and the records between them. Linux only, like the SDK."""

from radcarve_ops import cuda_runtime  # noqa: F401  (Before anything imports holoscan.)

# isort: split
from radcarve.imaging.radiograph import Radiograph
from radcarve.results.pipeline import Job
from radcarve.results.runner import Batch
from radcarve_ops.analysis import AnatomyDetectorOperator, RegionSetPlannerOperator, UnitGeneratorOperator
from radcarve_ops.batch_operators import DetectOperator, GenerateOperator, LoadOperator, PlanOperator, WriteOperator
from radcarve_ops.loader import DICOMLoaderOperator
from radcarve_ops.records import DetectedAnatomy, DraftedReport, LoadedImage, RegionSetPlan
from radcarve_ops.writer import DICOMSRWriterOperator

__all__ = [
    "AnatomyDetectorOperator",
    "Batch",
    "DICOMLoaderOperator",
    "DICOMSRWriterOperator",
    "DetectOperator",
    "DetectedAnatomy",
    "DraftedReport",
    "GenerateOperator",
    "Job",
    "LoadOperator",
    "LoadedImage",
    "PlanOperator",
    "Radiograph",
    "RegionSetPlan",
    "RegionSetPlannerOperator",
    "UnitGeneratorOperator",
    "WriteOperator",
]
