"""The planner's three banks, which divide region sets by how many of their members are difficult."""

from typing import Literal

from radcarve.anatomy.regions import SIDES, RegionSet, ordered

Bank = Literal["broad", "cross", "specific"]

DIFFICULT: tuple[str, ...] = ordered(
    [
        *(
            f"{side} {part}"
            for side in SIDES
            for part in ("upper lung zone", "mid lung zone", "apical zone", "hemidiaphragm", "clavicle")
        ),
        "trachea",
        "svc",
    ]
)
"""The paper's R_S."""


def bank_of(regions: RegionSet, difficult: tuple[str, ...] = DIFFICULT) -> Bank:
    if regions.isdisjoint(difficult):
        return "broad"
    return "specific" if regions.issubset(difficult) else "cross"
