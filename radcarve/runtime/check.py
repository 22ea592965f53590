"""A model's record of how its fast precision compared with exact."""

from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from radcarve.errors import ModelError
from radcarve.imaging.radiograph import Notice
from radcarve.runtime.precision import Arithmetic
from radcarve.util.files import write_atomically
from radcarve.util.record import Record, explain

FILE = "configs/precision.json"
TOLERANCE = 0.02


class Check(Record):
    model_sha256: str
    images: int
    exact: dict[str, float]
    fast: dict[str, float]
    same_text: float
    """The share of images whose report is the same, word for word."""

    @property
    def passed(self) -> bool:
        return all(abs(self.fast[name] - value) < TOLERANCE for name, value in self.exact.items())


class Checks(Record):
    schema_version: Literal[1] = 1
    checks: dict[Arithmetic, Check] = {}


def read_checks(folder: Path) -> Checks:
    try:
        return Checks.model_validate_json((folder / FILE).read_bytes())
    except FileNotFoundError:
        return Checks()
    except OSError as error:
        raise ModelError(f"cannot read {folder / FILE}: {error.strerror}") from error
    except ValidationError as error:
        raise ModelError(f"{folder / FILE} is damaged: {explain(error)}") from error


def record(folder: Path, arithmetic: Arithmetic, check: Check) -> None:
    checks = Checks(checks={**read_checks(folder).checks, arithmetic: check})
    try:
        write_atomically(folder / FILE, f"{checks.model_dump_json(indent=1)}\n".encode())
    except OSError as error:
        raise ModelError(f"cannot write {folder / FILE}: {error.strerror}") from error


def notices(folder: Path, model_sha256: str, arithmetic: Arithmetic) -> tuple[Notice, ...]:
    """What each report must say of the arithmetic. A check of the weights that were here before does not count."""
    if arithmetic == "fp32":
        return ()
    check = read_checks(folder).checks.get(arithmetic)
    if check is None or check.model_sha256 != model_sha256:
        problem = "has not been checked against exact"
    elif not check.passed:
        problem = "failed its check against exact"
    else:
        return ()
    return (Notice(code="precision", message=f"This model's fast precision ({arithmetic}) {problem}."),)
