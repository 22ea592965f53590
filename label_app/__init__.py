"""The MONAI Label app, with its OHIF panel and Slicer module. Only `radcarve label` and its routes are public."""
