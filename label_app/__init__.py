"""The MONAI Label app, with its OHIF panel and Slicer module. Only `radcarve label` and its routes are public."""

STRATEGIES = {
    "random": "Any study that nobody has",
    "uncertainty": "A study whose findings the model is unsure of, and that is unlike those with labels",
    "hunt": "A study that is likely to have the `finding`, and is unlike those with labels",
}
DEFAULT_STRATEGY = "random"
DEFAULT_VALIDATION_SIZE = 30
