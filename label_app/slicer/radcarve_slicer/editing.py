"""Changes to an edit, each returning a new one. One table of cases tests these and the OHIF panel's alike."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

Edit = dict[str, Any]
Unit = dict[str, Any]
Anatomy = dict[str, dict[str, Any]]

_FIRST_NEW_ID = 101
"""Above any id that a draft has, so that a new unit is never taken for a drafted one."""


def new_id(edit: Edit) -> int:
    return max([_FIRST_NEW_ID, *(unit["id"] + 1 for unit in edit["units"])])


def toggle(edit: Edit, anatomy: Anatomy, unit_id: int, region: str, both_sides: bool = False) -> Edit:
    """A region that joins a set pushes out its parents and its parts, so the set stays pruned."""
    chosen = {region, anatomy[region]["opposite"]} if both_sides else {region}

    def change(unit: Unit) -> list[Unit]:
        if chosen <= set(unit["regions"]):
            return [{**unit, "regions": [each for each in unit["regions"] if each not in chosen]}]
        rest = [each for each in unit["regions"] if chosen.isdisjoint(anatomy[each]["parents"])]
        return [{**unit, "regions": _pruned([*rest, *chosen], anatomy)}]

    return _replace(edit, unit_id, change)


def mirror(edit: Edit, anatomy: Anatomy, unit_id: int) -> Edit:
    def change(unit: Unit) -> list[Unit]:
        opposites = [anatomy[region]["opposite"] for region in unit["regions"]]
        return [{**unit, "regions": _pruned(unit["regions"] + opposites, anatomy)}]

    return _replace(edit, unit_id, change)


def set_text(edit: Edit, unit_id: int, text: str) -> Edit:
    return _replace(edit, unit_id, lambda unit: [{**unit, "text": text}])


def add(edit: Edit) -> Edit:
    return {**edit, "units": [*edit["units"], {"id": new_id(edit), "regions": [], "text": ""}]}


def remove(edit: Edit, unit_id: int) -> Edit:
    return _replace(edit, unit_id, lambda unit: [])


def split(edit: Edit, anatomy: Anatomy, unit_id: int) -> Edit:
    """By sentence; a single sentence by side; a single side by region."""

    def change(unit: Unit) -> list[Unit]:
        sides = [
            [each for each in unit["regions"] if anatomy[each]["side"] == side] for side in ("right", "left", None)
        ]
        ways: list[list[Unit]] = [
            [{"text": text} for text in _sentences(unit["text"])],
            [{"regions": regions} for regions in sides if regions],
            [{"regions": [region]} for region in unit["regions"]],
        ]
        parts: list[Unit] = next((way for way in ways if len(way) > 1), [{}])
        return [{**unit, **part, "id": new_id(edit) + at - 1 if at else unit_id} for at, part in enumerate(parts)]

    return _replace(edit, unit_id, change)


def merge(edit: Edit, anatomy: Anatomy, unit_id: int, other_id: int) -> Edit:
    other = next((unit for unit in edit["units"] if unit["id"] == other_id != unit_id), None)
    if other is None or all(unit["id"] != unit_id for unit in edit["units"]):
        return edit

    def change(unit: Unit) -> list[Unit]:
        text = " ".join(dict.fromkeys(_sentences(unit["text"]) + _sentences(other["text"])))
        return [{"id": unit_id, "regions": _pruned(unit["regions"] + other["regions"], anatomy), "text": text}]

    return _replace(remove(edit, other_id), unit_id, change)


def set_box(edit: Edit, region: str, box: Sequence[float], image: dict[str, Any]) -> Edit:
    """The corners may come in any order. A box is cut to the image, and one with less than a pixel left is ignored."""
    a, b, c, d = (round(min(max(box[at], 0), image["rows" if at % 2 else "columns"]), 1) for at in range(4))
    if abs(c - a) < 1 or abs(d - b) < 1:
        return edit
    return {**edit, "boxes": {**edit["boxes"], region: [min(a, c), min(b, d), max(a, c), max(b, d)]}}


def regions_at(edit: Edit, x: float, y: float) -> list[str]:
    """The regions whose boxes hold a point, smallest first."""
    areas = {
        region: (x1 - x0) * (y1 - y0)
        for region, (x0, y0, x1, y1) in edit["boxes"].items()
        if x0 <= x <= x1 and y0 <= y <= y1
    }
    return sorted(areas, key=areas.__getitem__)


def _pruned(regions: Iterable[str], anatomy: Anatomy) -> list[str]:
    members = set(regions)
    kept = members - {parent for region in members for parent in anatomy[region]["parents"]}
    return [region for region in anatomy if region in kept]


def _replace(edit: Edit, unit_id: int, change: Callable[[Unit], list[Unit]]) -> Edit:
    return {**edit, "units": [new for old in edit["units"] for new in (change(old) if old["id"] == unit_id else [old])]}


def _sentences(text: str) -> list[str]:
    return [sentence for sentence in re.split(r"(?<=[.!?])\s+(?=[A-Z])", text.strip()) if sentence]
