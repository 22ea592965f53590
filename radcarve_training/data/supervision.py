"""Statements to units and their target texts, as the paper builds its supervision."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from radcarve.anatomy.pruning import RULES, Rule, prune
from radcarve.anatomy.regions import RegionSet, ordered
from radcarve.models.units import unbound_sets
from radcarve_training.data.sample import Sample, Statement


@dataclass(frozen=True)
class Target:
    """A unit as supervision: a region set and the statements to write from it."""

    regions: RegionSet
    statements: tuple[str, ...]

    @property
    def text(self) -> str:
        return " ".join(self.statements)


def merge_statements(statements: Iterable[Statement]) -> list[Statement]:
    """Merge texts that differ only in case, spacing and trailing periods. The first spelling and place stand."""
    merged: dict[str, Statement] = {}
    for statement in statements:
        key = " ".join(statement.text.casefold().split()).rstrip(". ")
        if key:
            first = merged.get(key, statement)
            merged[key] = Statement(text=first.text, regions=ordered(first.regions + statement.regions))
    return list(merged.values())


def build_units(statements: Iterable[Statement], rules: Sequence[Rule] = RULES) -> list[Target]:
    """One unit for each distinct set. Two whose pruned sets coincide stay two. No rules means no pruning."""
    merged = merge_statements(statements)
    sources = dict.fromkeys(frozenset(statement.regions) for statement in merged if statement.regions)
    return [_target(prune(source, rules), merged) for source in sources]


def units_of(sample: Sample, rules: Sequence[Rule] = RULES) -> list[Target]:
    if sample.sets is None:
        return build_units(sample.statements, rules)
    merged = merge_statements(sample.statements)
    return [_target(frozenset(regions), merged) for regions in sample.sets]


def unbound_units(statements: Iterable[Statement], merge: bool) -> list[Target]:
    """The constructions that the paper compares with: RGRG's single regions, or Dalla Serra's merged overlaps."""
    merged = merge_statements(statements)
    sets = unbound_sets((frozenset(statement.regions) for statement in merged if statement.regions), merge)
    return [_target(regions, merged) for regions in sets]


def _target(regions: RegionSet, statements: Sequence[Statement]) -> Target:
    """Every statement whose unpruned set meets the regions."""
    return Target(regions, tuple(statement.text for statement in statements if regions & set(statement.regions)))
