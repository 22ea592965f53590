"""The 29 regions of Chest ImaGenome. *Right* is the patient's right, on the left of the image."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Annotated, Literal

from pydantic import AfterValidator

Side = Literal["right", "left"]
RegionSet = frozenset[str]
Box = tuple[float, float, float, float]
"""x0, y0, x1, y1, with (0, 0) at the top left corner of the first pixel."""

SIDES: tuple[Side, Side] = ("right", "left")
_PAIRED = (
    "lung",
    "upper lung zone",
    "mid lung zone",
    "lower lung zone",
    "hilar structures",
    "apical zone",
    "costophrenic angle",
    "hemidiaphragm",
)

REGIONS: tuple[str, ...] = (
    *(f"{side} {part}" for side in SIDES for part in _PAIRED),
    "trachea",
    "spine",
    "right clavicle",
    "left clavicle",
    "aortic arch",
    "mediastinum",
    "upper mediastinum",
    "svc",
    "cardiac silhouette",
    "cavoatrial junction",
    "right atrium",
    "carina",
    "abdomen",
)
"""The regions in RGRG's order. A detector label is the index plus one."""

INDEX = {region: index for index, region in enumerate(REGIONS)}

HEART = "cardiac silhouette"
LUNGS: RegionSet = frozenset(f"{side} lung" for side in SIDES)
BASE = ("lower lung zone", "costophrenic angle", "hemidiaphragm")
"""The parts of each side that make up its base."""
LUNG_REGIONS: RegionSet = frozenset(f"{side} {part}" for side in SIDES for part in _PAIRED if part != "hemidiaphragm")


def check_region(name: str) -> str:
    """Return the region's standard spelling, or raise ValueError."""
    region = " ".join(name.lower().split())
    if region not in INDEX:
        close = get_close_matches(region, REGIONS, n=1)
        hint = f"did you mean {close[0]!r}?" if close else f"the regions are {', '.join(REGIONS)}"
        raise ValueError(f"unknown region {name!r}; {hint}")
    return region


Region = Annotated[str, AfterValidator(check_region)]


def side_of(region: str) -> Side | None:
    """The side of a paired region. The right atrium is a chamber, and has none."""
    if region == "right atrium":
        return None
    return next((side for side in SIDES if region.startswith(f"{side} ")), None)


def opposite(region: str) -> str:
    """The same region on the other side; an unpaired region is its own opposite."""
    side = side_of(region)
    if side is None:
        return region
    return region.replace(side, "left" if side == "right" else "right", 1)


def ordered(regions: Iterable[str]) -> tuple[str, ...]:
    """The distinct regions, in index order."""
    return tuple(sorted(set(regions), key=INDEX.__getitem__))


def jaccard(first: RegionSet, second: RegionSet) -> float:
    """Set IoU; 0 when both sets are empty."""
    return len(first & second) / max(len(first | second), 1)
