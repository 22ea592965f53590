"""Settings of the whole process that make it start and run sooner. Programs use them, and the library never does."""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager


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
