"""Two versions of one study's label: how they differ, and one version made of both."""

from collections.abc import Mapping
from typing import Any, Literal

from radcarve.anatomy.regions import Box
from radcarve.report.label import Edit, LabelUnit, LesionBox, Reviewed, new_id
from radcarve.util.record import Record

Choice = Literal["mine", "theirs", "both"]
_Parts = dict[tuple[str, Any], Any]
"""An edit's units, lesions, boxes and ticks, each under its kind and its id or name."""
_TITLES = {"unit": "Card", "lesion": "Lesion", "box": "Box of the {}", "reviewed": "The {}"}


class Difference(Record):
    key: str
    title: str
    mine: str
    theirs: str
    boxes: dict[str, Box | None]
    """`mine` and `theirs`, where the part is a region's box or a lesion."""
    contested: bool
    """Both versions changed it."""
    can_keep_both: bool
    choice: Choice
    """What loses neither annotator's change, as far as that can be done."""


def differences(base: Edit, mine: Edit, theirs: Edit) -> list[Difference]:
    """Each part in which the two differ. `base` is the last version that both were made from."""
    before, own, other = _parts(base), _parts(mine), _parts(theirs)
    found = []
    for key in {**other, **own}:
        was, left, right = before.get(key), own.get(key), other.get(key)
        if left == right:
            continue
        can_keep_both = key[0] in ("unit", "lesion") and None not in (left, right)
        contested = was not in (left, right)
        choice: Choice = "theirs" if left == was or (contested and left is None) else "mine"
        found.append(
            Difference(
                key=_name(key),
                title=_TITLES[key[0]].format({"sets": "regions", "rest": "findings not named"}.get(key[1], key[1])),
                mine=_describe(left, was),
                theirs=_describe(right, was),
                boxes={"mine": _box_of(left), "theirs": _box_of(right)},
                contested=contested,
                can_keep_both=can_keep_both,
                choice="both" if contested and can_keep_both else choice,
            )
        )
    return found


def combine(mine: Edit, theirs: Edit, choices: Mapping[str, Choice]) -> Edit:
    """`theirs`, with each part of `mine` that is chosen. Where both are kept, mine gets a new id."""
    own, parts = _parts(mine), _parts(theirs)
    for key in {**parts, **own}:
        choice = choices.get(_name(key), "theirs")
        if choice == "both" and isinstance(own.get(key), LabelUnit | LesionBox):
            number = new_id(each for kind, each in (*own, *parts) if kind == key[0])
            parts[key[0], number] = own[key].model_copy(update={"id": number})
        elif choice == "mine":
            parts[key] = own.get(key)

    def of(wanted: str) -> dict[Any, Any]:
        return {name: part for (kind, name), part in parts.items() if kind == wanted and part is not None}

    units, lesions = tuple(of("unit").values()), tuple(of("lesion").values())
    changes = {"boxes": of("box"), "units": units, "lesions": lesions, "reviewed": Reviewed(**of("reviewed"))}
    return Edit.model_validate(dict(theirs) | changes)


def _parts(edit: Edit) -> _Parts:
    return {
        **{("unit", unit.id): unit for unit in edit.units},
        **{("lesion", lesion.id): lesion for lesion in edit.lesions},
        **{("box", region): box for region, box in edit.boxes.items()},
        **{("reviewed", part): done for part, done in edit.reviewed},
    }


def _name(key: tuple[str, Any]) -> str:
    return f"{key[0]} {key[1]}"


def _box_of(part: Any) -> Box | None:
    return part.box if isinstance(part, LesionBox) else part if isinstance(part, tuple) else None


def _describe(part: Any, was: Any) -> str:
    if part is None:
        return "Not there" if was is None else "Deleted"
    if isinstance(part, LabelUnit):
        text = f"“{part.text}”" if part.text else "(no text)"
        return f"{', '.join(part.regions) or 'no region'}:\n{text}"
    if isinstance(part, LesionBox):
        return f"{part.finding}{'' if part.accepted else ', proposed'}\n{_describe(part.box, None)}"
    if isinstance(part, bool):
        return "Reviewed" if part else "Not reviewed"
    return "from {:.0f}, {:.0f} to {:.0f}, {:.0f}".format(*part)
