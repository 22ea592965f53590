"""The DICOM node: receive, queue on disk, analyse, deliver."""
