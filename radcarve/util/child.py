"""A child process that answers requests, for work that must not crash this one or compete for its interpreter."""

import atexit
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any


class ChildDied(Exception):
    """It crashed, or ran out of time, before it answered."""


class Child:
    """Runs a module that calls `serve`. It is started on first use, kept for the next, and replaced when it dies."""

    _process: subprocess.Popen[bytes] | None

    def __init__(self, module: str, quiet: bool = False) -> None:
        """`quiet` discards what it prints, and otherwise that goes to our standard error."""
        self._module, self._errors = module, subprocess.DEVNULL if quiet else None
        self._forget()
        atexit.register(self.stop)
        if sys.platform != "win32":
            os.register_at_fork(after_in_child=self._forget)

    def start(self) -> None:
        """Start it ahead of the first request, so that it is ready by then."""
        with self._lock:
            self._running()

    def ask(self, *request: object, seconds: float) -> Any:
        """What its function returns for these arguments. Raises ChildDied."""
        with self._lock:
            process = self._running()
            assert process.stdin and process.stdout
            deadline = threading.Timer(seconds, process.kill)
            deadline.start()
            try:
                pickle.dump(request, process.stdin, pickle.HIGHEST_PROTOCOL)
                process.stdin.flush()
                return pickle.load(process.stdout)
            except (EOFError, OSError, pickle.UnpicklingError):
                self.stop()
                raise ChildDied from None
            except BaseException:
                # Its answer, left unread, would be taken for the next request's.
                self.stop()
                raise
            finally:
                deadline.cancel()

    def stop(self) -> None:
        """End it at once."""
        process, self._process = self._process, None
        if process is not None:
            process.kill()
            with suppress(OSError), process:
                pass

    def _forget(self) -> None:
        self._process = None
        self._lock = threading.Lock()

    def _running(self) -> subprocess.Popen[bytes]:
        if self._process is None or self._process.poll() is not None:
            self.stop()
            # OpenBLAS reserves address space for each core, which on a large server would use up a memory cap.
            environment = {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path)), "OPENBLAS_NUM_THREADS": "1"}
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", self._module],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._errors,
                env=os.environ | environment,
                start_new_session=True,
            )
        return self._process


def serve(answer: Callable[..., object]) -> None:
    """The child's side: answer each request, until the parent has gone."""
    # The parent decides when to stop: dying of its signal would put the blame on the image in hand.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    # A library that prints must not write into the answers.
    with suppress(EOFError, BrokenPipeError, pickle.UnpicklingError), os.fdopen(os.dup(1), "wb") as answers:
        os.dup2(2, 1)
        while True:
            pickle.dump(answer(*pickle.load(sys.stdin.buffer)), answers, pickle.HIGHEST_PROTOCOL)
            answers.flush()
