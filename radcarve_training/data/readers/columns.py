"""A table's other columns, and the numbers in its cells."""

from collections.abc import Iterable, Mapping

from radcarve.language.table_words import MISSING

LATERAL_VIEWS = frozenset({"lateral", "lat", "ll", "rl"})


def attributes_of(cells: Mapping[str, str], columns: Iterable[str]) -> dict[str, str]:
    """The filled cells of those columns. A view is put in capitals, so that "pa" and "PA" are one."""
    filled = (name for name in columns if cells.get(name, "").lower() not in MISSING)
    return {name: cells[name].upper() if name == "view" else cells[name] for name in filled}
