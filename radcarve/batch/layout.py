"""The names of the formats, and where things lie in the output folder."""

import re
from collections.abc import Iterable

from radcarve.errors import RadCarveError

SUMMARY = "summary.json"
RESULT_FOLDER = re.compile(r"[0-9a-f]{20}")
"""A hash, so that no text from a file can steer a path, and no path holds patient data."""
FILE_NAMES = {
    "json": "report.json",
    "sr": "regions.dcm",
    "narrative": "narrative.dcm",
    "sc": "overlay.dcm",
    "html": "report.html",
    "png": "overlay.png",
}
FORMATS = tuple(FILE_NAMES)


def outputs_for(formats: Iterable[str] | str) -> tuple[str, ...]:
    """The outputs that a list of formats asks for. "sr" means both SR documents."""
    names = formats.split(",") if isinstance(formats, str) else formats
    wanted = {name.strip().lower() for name in names} - {""}
    if not wanted or not wanted <= set(FORMATS):
        problem = f"unknown format {min(wanted - set(FORMATS))!r}" if wanted else "no format is given"
        raise RadCarveError(f"{problem}; the formats are {', '.join(FORMATS)}")
    return tuple(name for name in FORMATS if name in wanted or (name == "narrative" and "sr" in wanted))
