"""Reading and writing the workspace's JSON files."""

import json
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from radcarve.errors import RadCarveError
from radcarve.files import write_atomically
from radcarve.record import Record, explain

R = TypeVar("R", bound=Record)


def read_record(kind: type[R], path: Path) -> R | None:
    """None when there is no such file."""
    try:
        return kind.model_validate(json.loads(path.read_bytes()))
    except FileNotFoundError:
        return None
    except ValueError as error:
        cause = explain(error) if isinstance(error, ValidationError) else error
        raise RadCarveError(f"{path} is damaged, or from a later release: {cause}") from None


def write_record(record: Record, path: Path) -> None:
    write_atomically(path, f"{record.model_dump_json(indent=1)}\n".encode())
