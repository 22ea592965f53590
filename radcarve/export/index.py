"""The list of every draft in an output folder or a node's shadow folder, and its page, `index.html`.

An output folder has a subfolder for each result, and a shadow folder has files named RESULT.report.json and so on.
"""

import json
import logging
import os
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple, Self

from radcarve.export.formats import FILE_NAMES, NOT_ANALYSED, RESULT_FOLDER, RESULT_NOTE, SUMMARY
from radcarve.export.outline import Outline
from radcarve.export.pictures.page import page_template
from radcarve.report.record import ReportRecord
from radcarve.util.files import write_atomically
from radcarve.util.record import Record
from radcarve.version import __version__

INDEX = "index.html"
_CACHE = ".index.json"
HIDDEN = (_CACHE,)
_OUR_PAGE = b'<meta name="generator" content="RadCarve">'
_log = logging.getLogger(__name__)


class Headline(Record):
    """What a list shows of one draft."""

    impression: str
    abnormal: bool = False
    """It states a finding, or asks for review."""
    priority: str | None = None
    warnings: tuple[str, ...] = ()
    accession: str | None = None
    date: str | None = None
    image: str | None = None
    model: str | None = None

    @classmethod
    def of(cls, report: ReportRecord) -> Self:
        outline = Outline.of(report)
        return cls(
            impression=" ".join(outline.impression),
            abnormal=any(each.abnormal for each in outline.passages),
            priority=outline.priority,
            warnings=outline.warnings,
            accession=report.exam.accession,
            date=str(report.exam.date) if report.exam.date else None,
            image=report.image.id,
            model=report.model.title,
        )


DAMAGED = Headline(impression="Its report.json is unreadable or damaged; delete it and report the image again.")
_NO_JSON = Headline(impression="Its impression is not listed, since the format json was not written.")


class Listing(Record):
    """One draft of a folder."""

    name: str
    changed: int
    """When its files last changed, in nanoseconds."""
    source: str | None
    """The path of the input file, where that is known."""
    files: dict[str, str]
    """For each format, its path relative to the folder."""
    headline: Headline

    @property
    def drafted(self) -> str:
        return f"{datetime.fromtimestamp(self.changed / 1e9):%Y-%m-%d %H:%M}"

    @property
    def file_name(self) -> str:
        return Path(self.source or "").name


class _Place(NamedTuple):
    """Where one result's files are: `prefix` comes before each format's file name."""

    name: str
    prefix: str
    changed: int


def list_drafts(folder: Path) -> list[Listing]:
    """The flagged drafts, then the others, each the newest first. Only those that the cache lacks are read."""
    cache, sources = _read_json(folder / _CACHE), None
    known = {}
    with suppress(ValueError, TypeError):
        known = {each.name: each for each in map(Listing.model_validate, cache.get("drafts", ()))}
    drafts = []
    for place in _places(folder):
        listing = known.get(place.name)
        if listing is None or listing.changed != place.changed or cache.get("version") != __version__:
            sources = _sources_in_summary(folder) if sources is None else sources
            listing = _read(folder, place, sources.get(place.name, listing.source if listing else None))
        if listing:
            drafts.append(listing)
    return sorted(drafts, key=lambda each: (not each.headline.priority, -each.changed, each.name))


def write_index(folder: Path) -> None:
    """Write `index.html`, unless another program's is there. A failure is only logged, since no draft is lost by it."""
    try:
        drafts = list_drafts(folder)
        cache = {"schema_version": 1, "version": __version__, "drafts": [each.model_dump() for each in drafts]}
        # The json module, since pydantic's writer refuses file names that are not valid UTF-8.
        write_atomically(folder / _CACHE, json.dumps(cache).encode())
        with suppress(FileNotFoundError), (folder / INDEX).open("rb") as existing:
            if _OUR_PAGE not in existing.read(1024):
                _log.warning("the output folder's %s is not RadCarve's, and was left alone", INDEX)
                return
        unreported = Counter(entry.get("status") for entry in _summary_entries(folder))
        page = page_template("index").render(drafts=drafts, skipped=unreported["skipped"], failed=unreported["failed"])
        write_atomically(folder / INDEX, page.encode(errors="replace"))
    except OSError as error:
        _log.error("cannot write %s: %s", INDEX, error.strerror)


def _places(folder: Path) -> Iterator[_Place]:
    suffix = f".{FILE_NAMES['json']}"
    with os.scandir(folder) as entries:
        for entry in entries:
            with suppress(FileNotFoundError):  # It has just been withdrawn.
                if RESULT_FOLDER.fullmatch(entry.name):
                    yield _Place(entry.name, f"{entry.name}/", entry.stat().st_mtime_ns)
                elif entry.name.endswith(suffix):
                    name = entry.name.removesuffix(suffix)
                    yield _Place(name, f"{name}.", entry.stat().st_mtime_ns)


def _read(folder: Path, place: _Place, source: str | None) -> Listing | None:
    """None for a result that is no draft."""
    paths = {name: place.prefix + file_name for name, file_name in FILE_NAMES.items()}
    files = {name: path for name, path in paths.items() if (folder / path).is_file()}
    if not files or NOT_ANALYSED in files:
        return None
    note = _read_json(folder / place.name / RESULT_NOTE)
    try:
        if "json" in files:
            headline = Headline.of(ReportRecord.model_validate_json((folder / files["json"]).read_bytes()))
        else:
            headline = Headline.model_validate(note.get("headline") or _NO_JSON)
    except (OSError, ValueError):
        headline = DAMAGED
    source = str(note.get("source") or source or "") or None
    return Listing(name=place.name, changed=place.changed, source=source, files=files, headline=headline)


def _sources_in_summary(folder: Path) -> dict[str, str]:
    """The input file of each result of the last run, for results that have no note of it."""
    return {
        path.partition("/")[0]: str(Path(entry.get("root", ""), entry.get("source", "")))
        for entry in _summary_entries(folder)
        for path in entry.get("outputs", {}).values()
    }


def _summary_entries(folder: Path) -> list[dict[str, Any]]:
    return list(_read_json(folder / SUMMARY).get("inputs", ()))


def _read_json(path: Path) -> dict[str, Any]:
    """Empty if the file is missing or damaged."""
    with suppress(OSError, ValueError):
        if isinstance(content := json.loads(path.read_bytes()), dict):
            return content
    return {}
