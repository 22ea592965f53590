"""Reading text and YAML as people save them, and writing files so that nobody ever finds half of one."""

import os
import re
import secrets
import sys
import unicodedata
from collections.abc import Hashable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

import yaml
from bs4 import UnicodeDammit

from radcarve.errors import RadCarveError

PARTIAL_SUFFIX = ".partial"
_PRIVATE = 0o700


def read_text(path: Path) -> str:
    """The text of a file in UTF-8, UTF-16 with a byte order mark, or Windows-1252."""
    try:
        data = path.read_bytes()
    except OSError as error:
        raise RadCarveError(f"cannot read {path}: {error.strerror}") from error
    text = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup if data else ""
    if text is None or "\0" in text:
        raise RadCarveError(f"{path} is not text; save it as UTF-8. If it is a workbook, save the table as CSV")
    return unicodedata.normalize("NFC", text).rstrip("\x1a")


class _Loader(yaml.CSafeLoader):
    """Reads every scalar as text, since YAML would turn the cue "no" into False, and refuses a repeated key."""

    yaml_implicit_resolvers = {
        first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith((":null", ":merge"))]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(problem=f"{key.value!r} is given twice", problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def read_mapping(path: Path, what: str = "the file") -> dict[str, Any]:
    """A YAML file. Every scalar comes as text, for a record to convert. `what` names the file in errors."""
    text = read_text(path).replace("\N{NO-BREAK SPACE}", " ")
    try:
        # Beside spaces, a tab's depth is a guess, so it is left for the parser to refuse with its line number.
        content = yaml.load(text if re.search(r"^ +\S", text, re.MULTILINE) else text.expandtabs(2), _Loader)
    except yaml.YAMLError as error:
        raise RadCarveError(f"{what} {path} is not valid YAML: {' '.join(str(error).split())}") from None
    if not isinstance(content, dict):
        raise RadCarveError(f"{what} {path} must be a mapping, with lines of the form 'name: value'")
    if content.get("schema_version") == "1":
        content["schema_version"] = 1
    return content


def make_private_folder(path: Path) -> None:
    """Make a folder for patient data, which only its owner can open. One that exists keeps its permissions."""
    path.mkdir(_PRIVATE, parents=True, exist_ok=True)


@contextmanager
def open_atomically(path: Path) -> Iterator[BinaryIO]:
    """A stream whose content replaces `path` when the block ends without an error. Makes the parent folders.

    What is made in a private folder is private too, so that it stays so when it is moved out.
    """
    mode = _make_folder(path.parent) & 0o666
    partial = path.with_name(f".{secrets.token_hex(8)}{PARTIAL_SUFFIX}")
    try:
        with open(partial, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    _sync_folder(path.parent)


def write_atomically(path: Path, data: bytes) -> None:
    """Replace `path` with `data`, which is on disk when this returns. Makes the parent folders."""
    with open_atomically(path) as stream:
        stream.write(data)


def _make_folder(folder: Path) -> int:
    """Returns the permissions, before the umask, for what is made in it."""
    if not folder.is_dir():
        folder.mkdir(_make_folder(folder.parent), exist_ok=True)
    status = folder.stat()
    is_private = sys.platform != "win32" and status.st_uid == os.geteuid() and not status.st_mode & 0o077
    return _PRIVATE if is_private else 0o777


def _sync_folder(folder: Path) -> None:
    # Makes the rename survive a power cut. Windows and some network file systems cannot sync a folder.
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
