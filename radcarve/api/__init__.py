"""The Python API: a loaded model, its reports, and the outcome of each image among many."""
