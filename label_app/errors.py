"""Refusals with their own HTTP status, and a bad request in an annotator's words. Any other RadCarveError is a 400."""

from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches
from typing import Any

from radcarve.errors import RadCarveError


class NotFound(RadCarveError):
    """The server has no such study, label or route."""


class Conflict(RadCarveError):
    """The request is sound, but not in the state that things are in."""


class PacsError(RadCarveError):
    """The PACS could not be reached, or refused."""


def unknown_finding(name: str, known: Iterable[str]) -> RadCarveError:
    hint = "".join(f"; did you mean {close!r}?" for close in get_close_matches(name, known, n=1))
    return RadCarveError(f"the vocabulary has no finding {name!r}{hint}")


_PROBLEMS = {
    "missing": "is missing",
    "extra_forbidden": "is not a field that the server knows",
    "string_too_long": "is longer than {max_length} characters",
    "too_long": "can have at most {max_length} items",
    "too_short": "must have at least {min_length}",
    "greater_than": "must be more than {gt}",
    "greater_than_equal": "must be at least {ge}",
    "literal_error": "must be {expected}",
    "finite_number": "must be a finite number",
    "string_pattern_mismatch": "is not as the server gave it",
    "string_unicode": "has a character that is not valid Unicode",
    "json_invalid": "is not JSON",
}
_KINDS = {
    "int": "a whole number",
    "float": "a number",
    "bool": "true or false",
    "string": "text",
    **dict.fromkeys(("list", "tuple"), "a list"),
    **dict.fromkeys(("dict", "model"), "a JSON object"),
}
_ITEMS = {"units": "card", "lesions": "lesion", "regions": "region"}


def in_plain_words(problems: Sequence[Mapping[str, Any]]) -> str:
    """One line from the `errors()` of a failed validation. Units are the viewers' cards, counted from 1."""
    return "; ".join(dict.fromkeys(_sentence(problem) for problem in problems))


def predicate(problem: Mapping[str, Any]) -> str:
    """What is wrong, to follow the name of the thing: "must be more than 0"."""
    if problem["type"] == "value_error":
        return str(problem["msg"]).removeprefix("Value error, ")
    kind = problem["type"].partition("_")[0]
    wrong = _PROBLEMS.get(problem["type"]) or (f"must be {_KINDS[kind]}" if kind in _KINDS else "is not valid")
    return wrong.format(**problem.get("ctx", {}))


def _sentence(problem: Mapping[str, Any]) -> str:
    if problem["type"] == "value_error":
        return predicate(problem)
    names: list[str] = []
    last: Any = ""
    for part in problem["loc"]:
        if last in _ITEMS and isinstance(part, int):
            names[-1] = f"{_ITEMS[last]} {part + 1}"
        elif last == "boxes" and isinstance(part, str):
            names[-1] = f"the box of the {part}"
        elif isinstance(part, int):
            names += [f"number {part + 1}"] if names else []
        elif part not in ("body", "edit", "mine"):
            names.append(f"the {part.replace('_', ' ')}" if part in ("text", "skip_reason") else f"`{part}`")
        last = part
    return f"{' of '.join(reversed(names)) or 'the request'} {predicate(problem)}"
