"""The MONAI Label app, with its OHIF panel and Slicer module. Only `radcarve label` and its routes are public."""

STRATEGIES = {
    "weakest": "A study that is likely to have findings that the model is weak at",
    "random": "Any study that nobody has",
    "uncertainty": "Another name for weakest",
    "hunt": "A study that is likely to have the `finding`, and is unlike those with labels",
}
DEFAULT_STRATEGY = "weakest"
DEFAULT_VALIDATION_SIZE = 30
