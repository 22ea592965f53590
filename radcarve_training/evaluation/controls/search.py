"""Local search for the best list."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cache
from typing import TypeVar

T = TypeVar("T", bound=Hashable)


def climb(candidates: Sequence[T], score: Callable[[tuple[T, ...]], float]) -> tuple[T, ...]:
    """Grow a list of candidates while that raises the score; then drop or replace one, and go on until nothing does."""
    score = cache(score)

    def insertions(items: tuple[T, ...]) -> Iterator[tuple[T, ...]]:
        new = max(candidates, key=lambda candidate: score((*items, candidate)))
        return ((*items[:at], new, *items[at:]) for at in range(len(items), -1, -1))

    def changes(items: tuple[T, ...]) -> Iterator[tuple[T, ...]]:
        for at in range(len(items)):
            yield items[:at] + items[at + 1 :]
            yield from ((*items[:at], candidate, *items[at + 1 :]) for candidate in candidates)

    best: tuple[T, ...] = ()
    while candidates:
        tops = (max(moves(best), key=score, default=best) for moves in (insertions, changes))
        if (better := next((top for top in tops if score(top) > score(best)), None)) is None:
            break
        best = better
    return best
