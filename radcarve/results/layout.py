"""The table of output formats, and where things lie in the output folder."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from radcarve.errors import RadCarveError

SUMMARY = "summary.json"
LOCK = ".radcarve.lock"
FRONTAL_NOTE = ".frontal.json"
"""In a result's folder that has no report.json: what a later frontal of the study is compared with."""
RESULT_FOLDER = re.compile(r"[0-9a-f]{20}")
"""A hash, so that no text from a file can steer a path, and no path holds patient data."""
NOT_ANALYSED = "not_analysed"
"""The one format that is written in place of a report: for an image that fails, or is one of EXPLAINED_SKIPS."""
EXPLAINED_SKIPS = ("child",)


class Format(NamedTuple):
    """One kind of output. A new one is not a default, so that existing runs go on writing the same files."""

    file_name: str
    is_default: bool = False


FORMATS = {
    "json": Format("report.json", is_default=True),
    "sr": Format("regions.dcm", is_default=True),
    "narrative": Format("narrative.dcm", is_default=True),
    "sc": Format("overlay.dcm", is_default=True),
    "html": Format("report.html", is_default=True),
    "png": Format("overlay.png", is_default=True),
    "txt": Format("report.txt"),
    "fhir": Format("report.fhir.json"),
    "hl7": Format("report.hl7"),
    NOT_ANALYSED: Format("not-analysed.dcm"),
}
DEFAULT_FORMATS = tuple(name for name, each in FORMATS.items() if each.is_default)
FILE_NAMES = {name: each.file_name for name, each in FORMATS.items()}


def outputs_for(formats: Iterable[str] | str) -> tuple[str, ...]:
    """The outputs that a list of formats asks for. "sr" means both SR documents."""
    names = formats.split(",") if isinstance(formats, str) else formats
    wanted = {name.strip().lower().replace("-", "_") for name in names} - {""}
    if not wanted or not wanted <= set(FORMATS):
        problem = f"unknown format {min(wanted - set(FORMATS))!r}" if wanted else "no format is given"
        raise RadCarveError(f"{problem}; the formats are {', '.join(FORMATS)}")
    return tuple(name for name in FORMATS if name in wanted or (name == "narrative" and "sr" in wanted))
