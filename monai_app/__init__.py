"""The MONAI Deploy application and the DICOM node. Imports nothing, so that `__main__` can block signals first."""
