"""MIMIC-CXR's reports, and their Findings as the paper's cohort has them.

The cohort rests on MIT-LCP's section parser, so its rules are followed here, and not those of our own reader.
"""

import re
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from radcarve.errors import RadCarveError

ZIP_NAME = "mimic-cxr-reports.zip"

_HEADING = re.compile(r"^[ \t]*([A-Z][A-Z ()/,-]*):(?=\s|$)", re.MULTILINE)
_OTHER_SECTION = re.compile("impression|history|comparison|addendum")
_FINDINGS = re.compile(
    r"chest|portable|ribs|bone window|(?:pa|ap) and lateral|pa and lat|lateral and (?:pa|ap)"
    r"|frontal (?:and|upright|semi-upright)|(?:frontal|lateral|pa|ap|one) view|two views"
    r"|^fin(?:ding|dins|dindgs|dgings|dngs|dnings|idngs)$"
)
"""Headings that name the examination, and the misspellings of "findings" that the collection has."""


def findings_of(report: str) -> str:
    """The last Findings section that is not empty, on one line. Any heading in capitals ends a section."""
    _, *parts = _HEADING.split(report)
    texts = (text for name, text in zip(parts[::2], parts[1::2], strict=True) if _is_findings(name.strip().lower()))
    return " ".join(next((text for text in reversed(list(texts)) if text.strip()), "").split())


def _is_findings(heading: str) -> bool:
    if "findings" in heading:
        return "impression" not in heading
    return not _OTHER_SECTION.search(heading) and bool(_FINDINGS.search(heading))


@contextmanager
def open_reports(source: Path) -> Iterator[Callable[[str, str], str | None]]:
    """Gives the report of a subject and study, or None, from the zip file, its folder, or the folder it unpacks to."""
    packed = source if source.is_file() else source / ZIP_NAME

    def from_folder(subject: str, study: str) -> str | None:
        path = source / f"files/p{subject[:2]}/p{subject}/s{study}.txt"
        return path.read_text("utf-8", "replace") if path.is_file() else None

    if zipfile.is_zipfile(packed):
        with zipfile.ZipFile(packed) as archive:
            members = {PurePosixPath(member).parts[-2:]: member for member in archive.namelist()}

            def from_zip(subject: str, study: str) -> str | None:
                member = members.get((f"p{subject}", f"s{study}.txt"))
                return archive.read(member).decode("utf-8", "replace") if member else None

            yield from_zip
    elif (source / "files").is_dir():
        yield from_folder
    else:
        raise RadCarveError(f"{source} has neither MIMIC-CXR's `files` folder nor a whole {ZIP_NAME}; set --reports")
