"""Writes recipe.md from the config classes and their fields' docstrings. Run `python docs/recipe.py`."""

import ast
import inspect
import json
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel
from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from radcarve_training.engine.loop import Schedule
from radcarve_training.runs.recipe import Recipe

PAGE = Path(__file__).with_suffix(".md")
INTRODUCTION = """\
# Recipe fields

A recipe is a YAML file that says what model to build and how to train each of its parts. [Training](training.md) shows
how to write one that changes a few fields of a built-in recipe. The defaults under `model` are those of the `paper`
recipe, and a trained model lists the values that it used in `configs/recipe.json`.

This page is written by `python docs/recipe.py`. To change it, edit a field's docstring and run that again.
"""
_LONGEST_DEFAULT = 80


def descriptions(record: type[BaseModel]) -> dict[str, str]:
    """The docstring under each field of a class, or of its bases."""
    found = {}
    for base in reversed(record.__mro__[: record.__mro__.index(BaseModel)]):
        (definition,) = ast.parse(inspect.getsource(base)).body
        for field, text in pairwise(getattr(definition, "body", ())):
            if isinstance(field, ast.AnnAssign) and isinstance(text, ast.Expr):
                found[ast.unparse(field.target)] = " ".join(ast.literal_eval(text.value).split())
    return found


def sections(record: type[BaseModel] = Recipe, path: str = "") -> Iterator[tuple[str, type[BaseModel]]]:
    """Each mapping that a recipe can hold, with the path to it."""
    yield path, record
    for name, field in record.model_fields.items():
        for inner in _records_in(field.annotation):
            yield from sections(inner, f"{path}.{name}".lstrip("."))


def page() -> str:
    """The whole page, in Markdown. A class that stands in two places is described once."""
    paths: dict[type[BaseModel], list[str]] = {}
    for path, record in sections():
        paths.setdefault(record, []).append(f"`{path}`" if path else "Top level")
    parts = [INTRODUCTION]
    for record, places in (paths | {Schedule: ["Schedules"]}).items():
        parts.append(f"## {', '.join(places)}\n")
        inherited = Schedule.model_fields if record is not Schedule and issubclass(record, Schedule) else {}
        notes = [" ".join((record.__doc__ or "").split()), "It also takes the fields of a [schedule](#schedules)."]
        if note := " ".join(notes if inherited else notes[:1]).strip():
            parts.append(f"{note}\n")
        fields, texts = record.model_fields.items(), descriptions(record)
        rows = [f"| `{n}` | {_default(f)} | {texts.get(n, '')} |\n" for n, f in fields if n not in inherited]
        parts.append("".join(["| field | default | meaning |\n|---|---|---|\n", *rows]))
    return "\n".join(parts)


def _records_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if inspect.isclass(annotation) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _records_in(argument)


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    value = field.get_default(call_default_factory=True)
    text = json.dumps(
        to_jsonable_python(value.model_dump(exclude_defaults=True) if isinstance(value, BaseModel) else value)
    )
    if text == "{}" and isinstance(value, BaseModel):
        return "see below"
    return f"`{text}`" if len(text) <= _LONGEST_DEFAULT else f"a list of {len(value)}"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
