"""Refusals that reach the client with their own HTTP status. Any other RadCarveError is a 400."""

from radcarve.errors import RadCarveError


class NotFound(RadCarveError):
    pass


class Conflict(RadCarveError):
    """The request is sound, but not in the state that things are in."""


class PacsError(RadCarveError):
    pass
