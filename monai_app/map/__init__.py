"""Builds the MONAI Application Package from a checkout: `python -m monai_app.map`."""
