"""Stopping cleanly on SIGINT and SIGTERM."""

import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_SIGNALS = (signal.SIGINT, signal.SIGTERM)


class Stop:
    """The first signal asks the run to stop after the work in hand. A second ends the process at once."""

    def __init__(self) -> None:
        self.signal: int | None = None
        self._since = 0.0

    def request(self, number: int, _frame: object = None) -> None:
        # `timeout` and some supervisors signal both the process and its group, which is one request, not two.
        now = time.monotonic()
        if self.signal is None:
            self.signal, self._since = int(number), now
        elif now - self._since > 1:
            os._exit(128 + number)


@contextmanager
def stop_on_signals() -> Iterator[Stop]:
    """Only in the main thread."""
    stop = Stop()
    previous = [signal.signal(number, stop.request) for number in _SIGNALS]
    try:
        yield stop
    finally:
        for number, handler in zip(_SIGNALS, previous, strict=True):
            signal.signal(number, handler)


@contextmanager
def stop_on_blocked_signals() -> Iterator[Stop]:
    """The same under Holoscan, whose executor installs handlers of its own and then exits 0 with the work half done.

    A blocked signal reaches no handler, only a thread that waits for it. Threads inherit the block, so enter this
    before importing numpy or torch, which start some. Linux only.
    """
    with stop_on_signals() as stop:
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, _SIGNALS)
        done = threading.Event()

        def wait() -> None:
            while not done.is_set():
                if received := signal.sigtimedwait(_SIGNALS, 0.2):
                    stop.request(received.si_signo)

        waiter = threading.Thread(target=wait, name="signals", daemon=True)
        waiter.start()
        try:
            yield stop
        finally:
            done.set()
            waiter.join()
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
