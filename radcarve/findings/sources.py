"""Finding sources: other models, whose findings take the place of the finding head's.

An installed one runs in a child process, so that it can neither hang nor crash a run. docs/reference/sources.md gives
the interface that it has to follow.
"""

import logging
from dataclasses import dataclass
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from typing import Annotated, Any, Protocol

from pydantic import AfterValidator

from radcarve.errors import InputRejected, ModelError, RadCarveError
from radcarve.findings.table_source import TableSource
from radcarve.imaging.radiograph import Radiograph
from radcarve.language.vocabulary import Vocabulary
from radcarve.report.outside import OutsideFindings, as_rows
from radcarve.report.record import ModelInfo
from radcarve.util.child import Child, ChildLost, serve
from radcarve.util.tables import Row

GROUP = "radcarve.finding_sources"
_LOAD_SECONDS, _IMAGE_SECONDS = 1800, 120
_log = logging.getLogger(__name__)


class Source(Protocol):
    """Where a model gets each image's findings from."""

    @property
    def info(self) -> ModelInfo: ...

    def findings(self, radiograph: Radiograph, path: Path | None) -> OutsideFindings:
        """Raises InputRejected when there are none."""


def open_source(name: str, vocabulary: Vocabulary) -> Source:
    """An installed source, as NAME or NAME:ARGUMENT, or else the table at this path. Raises RadCarveError."""
    if name == "given":
        return Given()
    if _is_installed(name):
        return _Installed(name, vocabulary, _start(name)[0])
    if not (path := Path(name).expanduser()).is_file():
        raise RadCarveError(f"the findings {name!r} are neither a table's file nor {_installed()}")
    return TableSource(path, vocabulary)


def _check_name(name: str) -> str:
    if not _is_installed(name):
        raise ValueError(f"{name!r} is not {_installed()}. A table can be given only to `radcarve report`")
    return name


SourceName = Annotated[str, AfterValidator(_check_name)]
"""The setting of a server. It gets its images one by one, so it could not tell whether a table's key fits just one."""


def _is_installed(name: str) -> bool:
    return name.partition(":")[0] in entry_points(group=GROUP).names


def _installed() -> str:
    return f"an installed finding source ({', '.join(sorted(entry_points(group=GROUP).names)) or 'there is none'})"


class Given:
    """A Python caller's promise to bring each image's findings. An image without them is refused."""

    info = ModelInfo(name="the caller", version="", sha256="")

    def findings(self, radiograph: Radiograph, path: Path | None) -> OutsideFindings:
        raise InputRejected("not-covered", "no findings were given for this image", failed=True)


@dataclass(frozen=True)
class _Installed:
    name: str
    vocabulary: Vocabulary
    info: ModelInfo

    def findings(self, radiograph: Radiograph, path: Path | None) -> OutsideFindings:
        try:
            info, seconds = _start(self.name)  # Its process is new, if the last image hung or crashed it.
            if info != self.info:
                raise ModelError("its name, version or weights have changed since the start")
            if (rows := _child(self.name).ask("read", self.name, radiograph, seconds=seconds)) is not None:
                return OutsideFindings.of(rows, self.vocabulary, info)
        except (ChildLost, RadCarveError, ValueError) as error:
            _log.error("the finding source failed: %s", error)
            cause = str(error).partition("\n")[0]
            raise InputRejected("source-failed", f"{self.info.title} failed: {cause}", failed=True) from None
        raise InputRejected("not-covered", f"{self.info.title} gave no answer for this image", failed=True)


@cache
def _child(name: str) -> Child:
    return Child("radcarve.findings.sources")


def _start(name: str) -> tuple[ModelInfo, float]:
    """Load the source, unless it is loaded. Returns what it is, and how long it may take over an image."""
    try:
        return _child(name).ask("start", name, seconds=_LOAD_SECONDS)
    except (ChildLost, RadCarveError) as error:
        raise ModelError(f"the finding source {name} cannot be loaded: {error}") from None


@cache
def _load(name: str) -> Any:
    entry, _, argument = name.partition(":")
    return entry_points(group=GROUP)[entry].load()(argument or None)


def _answer(
    request: str, name: str, radiograph: Radiograph | None = None
) -> tuple[ModelInfo, float] | list[Row] | None:
    """In the child. An error in loading is told whole, since it cannot quote an image."""
    if request == "start":
        try:
            source = _load(name)
            info = ModelInfo(name=source.name, version=str(source.version), sha256=getattr(source, "sha256", ""))
            return info, float(getattr(source, "timeout_seconds", _IMAGE_SECONDS))
        except Exception as error:
            kind = "" if isinstance(error, RadCarveError) else f"{type(error).__name__}: "
            raise ModelError(f"{kind}{error}") from None
    found = _load(name)(radiograph)
    try:
        return None if found is None else as_rows(found)
    except ValueError as error:
        raise RadCarveError(f"its findings cannot be read: {error}") from None


if __name__ == "__main__":
    serve(_answer)
