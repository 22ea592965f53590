"""RadCarve's five stages as MONAI Deploy operators, and the records between them. Linux only, like the SDK."""

from radcarve_ops import cuda_runtime  # noqa: F401  (Before anything imports holoscan.)

# isort: split
from radcarve.imaging.radiograph import Radiograph
from radcarve_ops.analysis import AnatomyDetectorOperator, RegionSetPlannerOperator, UnitGeneratorOperator
from radcarve_ops.loader import DICOMLoaderOperator
from radcarve_ops.records import DetectedAnatomy, DraftedReport, LoadedImage, RegionSetPlan
from radcarve_ops.writer import DICOMSRWriterOperator

__all__ = [
    "AnatomyDetectorOperator",
    "DICOMLoaderOperator",
    "DICOMSRWriterOperator",
    "DetectedAnatomy",
    "DraftedReport",
    "LoadedImage",
    "Radiograph",
    "RegionSetPlan",
    "RegionSetPlannerOperator",
    "UnitGeneratorOperator",
]
