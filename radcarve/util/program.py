"""What RadCarve's programs set for the whole process: its signals, its imports and its libraries' logs.

The library never does any of this.
"""

import gc
import logging
import os
import signal
import threading
import time
import warnings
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
    """Turn SIGINT and SIGTERM into a request to stop. It works only in the main thread."""
    stop = Stop()
    previous = [signal.signal(number, stop.request) for number in _SIGNALS]
    try:
        yield stop
    finally:
        for number, handler in zip(_SIGNALS, previous, strict=True):
            signal.signal(number, handler)


@contextmanager
def stop_on_blocked_signals() -> Iterator[Stop]:
    """Do as `stop_on_signals` under Holoscan, whose executor has handlers of its own and exits 0 half done.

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


@contextmanager
def importing() -> Iterator[None]:
    """Import PyTorch and the other large libraries inside this."""
    # An idle OpenMP thread otherwise spins for milliseconds, on a core that the decoder and the renderer need.
    os.environ.setdefault("GOMP_SPINCOUNT", "2000")
    # Imports make half a million objects that last as long as the process, which each collection would walk through.
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def silence_dicom_libraries() -> None:
    """Keep patient data out of the log: pydicom and highdicom quote the values that they find odd."""
    for library in ("pydicom", "highdicom"):
        warnings.filterwarnings("ignore", module=rf"{library}(\.|$)")
        logging.getLogger(library).setLevel(logging.CRITICAL + 1)
