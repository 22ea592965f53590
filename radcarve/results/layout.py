"""Where things lie in the output folder."""

import re

SUMMARY = "summary.json"
LOCK = ".radcarve.lock"
FRONTAL_NOTE = ".frontal.json"
"""In a result's folder that has no report.json: what a later frontal of the study is compared with."""
RESULT_FOLDER = re.compile(r"[0-9a-f]{20}")
"""A hash, so that no text from a file can steer a path, and no path holds patient data."""
EXPLAINED_SKIPS = ("child",)
