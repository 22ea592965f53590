"""Changes to an edit, each returning a new one. One table of cases tests these and the OHIF panel's alike."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from .search import Anatomy, side_of

Edit = dict[str, Any]
Unit = dict[str, Any]

_FIRST_NEW_ID = 101
"""Above any id that a draft has, so that a new unit or lesion is never taken for a drafted one."""


def new_id(items: Iterable[dict[str, Any]]) -> int:
    return max([_FIRST_NEW_ID, *(item["id"] + 1 for item in items)])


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
    return {**edit, "units": [*edit["units"], {"id": new_id(edit["units"]), "regions": [], "text": ""}]}


def remove(edit: Edit, unit_id: int) -> Edit:
    return _replace(edit, unit_id, lambda unit: [])


def split(edit: Edit, anatomy: Anatomy, unit_id: int) -> Edit:
    """Split a unit by sentence; a single sentence by side; a single side by region.

    A sentence about one side goes to that side alone.
    """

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
        first = new_id(edit["units"])
        units = [{**unit, **part, "id": first + at - 1 if at else unit_id} for at, part in enumerate(parts)]
        if parts is ways[1] and (side := side_of(anatomy, unit["text"])):
            owner = next((each for each in units if anatomy[each["regions"][0]]["side"] == side), units[0])
            return [each if each is owner else {**each, "text": ""} for each in units]
        return units

    return _replace(edit, unit_id, change)


def merge(edit: Edit, anatomy: Anatomy, unit_id: int, other_id: int) -> Edit:
    other = next((unit for unit in edit["units"] if unit["id"] == other_id != unit_id), None)
    if other is None or all(unit["id"] != unit_id for unit in edit["units"]):
        return edit

    def change(unit: Unit) -> list[Unit]:
        sentences = _sentences(unit["text"]) + _sentences(other["text"])
        ended = (each if each[-1] in ".!?" else re.sub("[,;:]$", "", each) + "." for each in sentences)
        text = " ".join(dict.fromkeys(each[0].upper() + each[1:] for each in ended))
        return [{"id": unit_id, "regions": _pruned(unit["regions"] + other["regions"], anatomy), "text": text}]

    return _replace(remove(edit, other_id), unit_id, change)


def set_box(edit: Edit, region: str, given: Sequence[float], image: dict[str, Any]) -> Edit:
    box = _fitted(given, image)
    return {**edit, "boxes": {**edit["boxes"], region: box}} if box else edit


def add_lesion(edit: Edit, finding: str, given: Sequence[float], image: dict[str, Any]) -> Edit:
    lesion = {"id": new_id(edit["lesions"]), "finding": finding, "box": _fitted(given, image), "accepted": True}
    return {**edit, "lesions": [*edit["lesions"], lesion]} if lesion["box"] else edit


def accept_lesion(edit: Edit, lesion_id: int, **changes: Any) -> Edit:
    lesions = [{**each, **changes, "accepted": True} if each["id"] == lesion_id else each for each in edit["lesions"]]
    return {**edit, "lesions": lesions}


def move_lesion(edit: Edit, lesion_id: int, given: Sequence[float], image: dict[str, Any]) -> Edit:
    """To move a proposal is to accept it."""
    box = _fitted(given, image)
    return accept_lesion(edit, lesion_id, box=box) if box else edit


def remove_lesion(edit: Edit, lesion_id: int) -> Edit:
    return {**edit, "lesions": [each for each in edit["lesions"] if each["id"] != lesion_id]}


def regions_at(edit: Edit, x: float, y: float) -> list[str]:
    """The regions whose boxes hold a point, smallest first."""
    areas = {
        region: (x1 - x0) * (y1 - y0)
        for region, (x0, y0, x1, y1) in edit["boxes"].items()
        if x0 <= x <= x1 and y0 <= y <= y1
    }
    return sorted(areas, key=areas.__getitem__)


def _fitted(box: Sequence[float], image: dict[str, Any]) -> list[float] | None:
    """The corners may come in any order. A box is cut to the image, and one with less than a pixel left is no box."""
    a, b, c, d = (round(min(max(box[at], 0), image["rows" if at % 2 else "columns"]), 1) for at in range(4))
    return None if abs(c - a) < 1 or abs(d - b) < 1 else [min(a, c), min(b, d), max(a, c), max(b, d)]


def _pruned(regions: Iterable[str], anatomy: Anatomy) -> list[str]:
    members = set(regions)
    kept = members - {parent for region in members for parent in anatomy[region]["parents"]}
    return [region for region in anatomy if region in kept]


def _replace(edit: Edit, unit_id: int, change: Callable[[Unit], list[Unit]]) -> Edit:
    return {**edit, "units": [new for old in edit["units"] for new in (change(old) if old["id"] == unit_id else [old])]}


def _sentences(text: str) -> list[str]:
    return [sentence for sentence in re.split(r"(?<=[.!?])\s+(?=[A-Z])", text.strip()) if sentence]
