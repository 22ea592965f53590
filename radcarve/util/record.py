"""The base of every config and stored record."""

from pydantic import BaseModel, ConfigDict, ValidationError


class Record(BaseModel):
    """Immutable, and strict about field names so that a misspelt setting is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


def explain(error: ValidationError) -> str:
    """One line that names each bad field and what is wrong with it."""
    problems = [(".".join(map(str, item["loc"])), item["msg"].removeprefix("Value error, ")) for item in error.errors()]
    return "; ".join(f"{field}: {message}" if field else message for field, message in problems)
