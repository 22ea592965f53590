"""Telling the user of a long run how fast it goes, and when it will end."""

import logging
import time
from collections.abc import Callable
from datetime import timedelta

_log = logging.getLogger(__name__)
_EVERY_SECONDS = 15


class Progress:
    """Logs a line now and then, rather than drawing a bar, since a MAP has no terminal."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._last = self._shown = clock()
        self._files, self._seconds = 0, 0.0

    def advance(self, done: int, total: int, resumed: bool) -> None:
        """One more file is done. One that an earlier run finished says nothing of the rate."""
        now = self._clock()
        if not resumed:
            self._files, self._seconds = self._files + 1, self._seconds + now - self._last
        self._last = now
        if now - self._shown >= _EVERY_SECONDS and self._seconds and done < total:
            self._shown, each = now, self._seconds / self._files
            left = timedelta(seconds=round(each * (total - done)))
            _log.info("%d of %d files done, at %.1f a minute; about %s left", done, total, 60 / each, left)
