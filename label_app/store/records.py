"""Reading and writing the workspace's JSON files."""

import json
import logging
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from radcarve.errors import RadCarveError
from radcarve.util.files import write_atomically
from radcarve.util.record import Record

R = TypeVar("R", bound=Record)
DAMAGED = ".damaged"
log = logging.getLogger(__name__)


def read_record(kind: type[R], path: Path) -> R | None:
    """None when there is no such file, or when it is damaged. A damaged file is renamed, so nothing overwrites it.

    Raises:
        RadCarveError: A later release wrote the file. It stays as it is.
    """
    try:
        return kind.model_validate(json.loads(path.read_bytes()))
    except FileNotFoundError:
        return None
    except ValueError as error:
        if isinstance(error, ValidationError) and any(map(_is_later, error.errors())):
            raise RadCarveError(f"{path} is from a later release of RadCarve; open the workspace with that") from None
    with suppress(FileNotFoundError):  # Another reader was first.
        aside = path.rename(path.with_name(f"{path.name}.{time.time_ns():x}{DAMAGED}"))
        log.warning("%s was damaged, and is set aside as %s", path, aside.name)
    return None


def _is_later(problem: Mapping[str, Any]) -> bool:
    """Only a higher version says so. An unknown key under a known version is damage."""
    return problem["loc"][-1:] == ("schema_version",) and type(problem["input"]) is int and problem["input"] > 1


def write_record(record: Record, path: Path) -> None:
    write_atomically(path, f"{record.model_dump_json(indent=1)}\n".encode())
