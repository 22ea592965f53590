"""Refusals that reach the client with their own HTTP status. Any other RadCarveError is a 400."""

from collections.abc import Iterable
from difflib import get_close_matches

from radcarve.errors import RadCarveError


class NotFound(RadCarveError):
    pass


class Conflict(RadCarveError):
    """The request is sound, but not in the state that things are in."""


class PacsError(RadCarveError):
    pass


def unknown_finding(name: str, known: Iterable[str]) -> RadCarveError:
    hint = "".join(f"; did you mean {close!r}?" for close in get_close_matches(name, known, n=1))
    return RadCarveError(f"the vocabulary has no finding {name!r}{hint}")
