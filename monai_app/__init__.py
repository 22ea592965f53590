"""The MONAI Deploy application. Imports nothing, so that `__main__` can block signals first."""
