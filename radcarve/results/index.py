"""The list of every draft in an output folder or a node's shadow folder, and its page, `index.html`.

An output folder has a subfolder for each result, and a shadow folder has files named RESULT.report.json and so on.
"""

import logging
import os
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Literal, NamedTuple

from radcarve.errors import RadCarveError
from radcarve.export.formats import FILE_NAMES, INDEX, INDEX_CACHE, NOT_ANALYSED, RESULT_FOLDER
from radcarve.export.pictures.page import page_template
from radcarve.report.record import ReportRecord
from radcarve.results.store import Headline, StoredResult
from radcarve.results.summary import Entry, FolderRecord, Summary
from radcarve.util.files import write_atomically
from radcarve.util.record import Record
from radcarve.version import __version__

HIDDEN = (INDEX_CACHE,)
_OUR_PAGE = b'<meta name="generator" content="RadCarve">'
_log = logging.getLogger(__name__)


DAMAGED = Headline(impression="Its report.json is unreadable or damaged; delete it and report the image again.")
_NO_JSON = Headline(impression="Its impression is not listed, since the format json was not written.")


class Listing(Record):
    """One draft of a folder."""

    name: str
    changed: int
    """When its files last changed, in nanoseconds."""
    source: str | None = None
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


class _Cache(FolderRecord):
    schema_version: Literal[1] = 1
    version: str = __version__
    drafts: list[Listing] = []


class _Place(NamedTuple):
    """Where one result's files are: `prefix` comes before each format's file name."""

    name: str
    prefix: str
    changed: int


def list_drafts(folder: Path) -> list[Listing]:
    """The flagged drafts, then the others, each the newest first. Only those that the cache lacks are read."""
    try:
        cache = _Cache.load(folder / INDEX_CACHE)
    except (OSError, ValueError):
        cache = _Cache()
    known = {each.name: each for each in cache.drafts}
    # For results that have no note of their input.
    sources = {
        path.partition("/")[0]: str(Path(entry.root, entry.source))
        for entry in _last_run(folder)
        for path in (entry.outputs or {}).values()
    }
    drafts = []
    for place in _places(folder):
        listing = known.get(place.name)
        if listing is None or listing.changed != place.changed or cache.version != __version__:
            listing = _read(folder, place, sources.get(place.name, listing.source if listing else None))
        if listing:
            drafts.append(listing)
    return sorted(drafts, key=lambda each: (not each.headline.priority, -each.changed, each.name))


def write_index(folder: Path) -> None:
    """Write `index.html`, unless another program's is there. A failure is only logged, since no draft is lost by it."""
    try:
        drafts = list_drafts(folder)
        write_atomically(folder / INDEX_CACHE, _Cache(drafts=drafts).encode())
        with suppress(FileNotFoundError), (folder / INDEX).open("rb") as existing:
            if _OUR_PAGE not in existing.read(1024):
                _log.warning("the output folder's %s is not RadCarve's, and was left alone", INDEX)
                return
        unreported = Counter(entry.status for entry in _last_run(folder))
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
    note = StoredResult.read(folder / place.name)
    try:
        if "json" in files:
            headline = Headline.of(ReportRecord.model_validate_json((folder / files["json"]).read_bytes()))
        else:
            headline = (note and note.headline) or _NO_JSON
    except (OSError, ValueError):
        headline = DAMAGED
    source = note.source if note else source
    return Listing(name=place.name, changed=place.changed, source=source, files=files, headline=headline)


def _last_run(folder: Path) -> tuple[Entry, ...]:
    """A shadow folder has none."""
    try:
        return Summary.read(folder).inputs
    except RadCarveError:
        return ()
