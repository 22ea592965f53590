"""Writes recipe.md from the config classes and their fields' docstrings. Run `python docs/reference/recipe.py`."""

import ast
import inspect
import json
from collections.abc import Collection, Iterator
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

A recipe is a YAML file that says what model to build, under `model`, and how to train each part.
[Your own data](../own-data.md) shows how to write one. A dot in a name stands for a nested mapping. The defaults under
`model` are the paper's, and a trained model lists the values that it used in `configs/recipe.json`.
`python docs/reference/recipe.py` writes this page from the code.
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
    """The whole page, in Markdown. A class that stands in two places is described at the first."""
    tables: dict[str, list[str]] = {"The run": [], "The model, under `model`": [], "Training each part": []}
    run, model, training = tables.values()
    first: dict[type[BaseModel], str] = {}
    for path, record in sections():
        rows = run if not path else model if path.startswith("model") else training
        if first.setdefault(record, path) != path:
            here, there = (each.removeprefix("model.") for each in (path, first[record]))
            rows.append(f"| `{here}.*` | | The same fields as `{there}`. |")
        else:
            rows += _rows(record, path, Schedule.model_fields if issubclass(record, Schedule) else ())
    scheduled = ", ".join(f"`{path}`" for record, path in first.items() if issubclass(record, Schedule))
    tables[f"Schedules\n\nEach of {scheduled} also takes these. The optimiser is {Schedule.__doc__}"] = _rows(Schedule)
    header = "| field | default | meaning |\n|---|---|---|"
    return INTRODUCTION + "".join("\n".join([f"\n## {title}\n", header, *rows, ""]) for title, rows in tables.items())


def _rows(record: type[BaseModel], path: str = "", without: Collection[str] = ()) -> list[str]:
    texts, prefix = descriptions(record), path.removeprefix("model").lstrip(".")
    return [
        f"| `{f'{prefix}.{name}'.lstrip('.')}` | {default} | {texts[name]} |"
        for name, field in record.model_fields.items()
        if name not in without and (default := _default(field))
    ]


def _records_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if inspect.isclass(annotation) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _records_in(argument)


def _default(field: FieldInfo) -> str | None:
    """None for a mapping whose own fields say all there is."""
    value = None if field.is_required() else field.get_default(call_default_factory=True)
    plain = value.model_dump(exclude_defaults=True) if isinstance(value, BaseModel) else value
    if any(_records_in(field.annotation)) and (field.is_required() or plain == {}):
        return None
    if field.is_required():
        return "required"
    text = json.dumps(to_jsonable_python(plain))
    return f"`{text}`" if len(text) <= _LONGEST_DEFAULT else f"a list of {len(value)}"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
