"""A report as DICOM objects."""
