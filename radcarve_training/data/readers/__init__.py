"""Each kind of source data, read into samples."""
