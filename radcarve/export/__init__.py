"""A report as DICOM objects, a picture and a page."""
