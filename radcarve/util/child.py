"""A child process that answers requests, for work that must not crash this one or compete for its interpreter."""

import atexit
import math
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from radcarve.errors import RadCarveError


class ChildLost(Exception):
    """The child gave no answer, and has been ended. The message says why, and quotes nothing of the request."""


class ChildDied(ChildLost):
    """The child ended without a word, as when it crashes or is killed for want of memory."""


class Child:
    """Runs a module that calls `serve`. It is started on first use, kept for the next, and replaced when it is lost."""

    _process: subprocess.Popen[bytes] | None

    def __init__(self, module: str, quiet: bool = False) -> None:
        """`quiet` discards what it prints, and otherwise that goes to our standard error."""
        self._module, self._errors = module, subprocess.DEVNULL if quiet else None
        self._forget()
        atexit.register(self.stop)
        if sys.platform != "win32":
            os.register_at_fork(after_in_child=self._forget)

    @property
    def pid(self) -> int | None:
        """Its process id while it runs. Otherwise the next request goes to a new process, which remembers nothing."""
        process = self._process
        return process.pid if process and process.poll() is None else None

    def start(self) -> None:
        """Start it ahead of the first request, so that it is ready by then."""
        with self._lock:
            self._running()

    def ask(self, *request: object, seconds: float = math.inf, cancel: threading.Event | None = None) -> Any:
        """What its function returns for these arguments.

        Raises:
            RadCarveError: The function raised it. The child lives on.
            ChildLost: It died, took more than `seconds` or raised anything else, or `cancel` was set.
        """
        with self._lock:
            process = self._running()
            assert process.stdin and process.stdout
            answered, deadline = threading.Event(), time.monotonic() + seconds
            causes: list[str] = []

            def watch() -> None:
                while not answered.wait(0.1):
                    if (late := time.monotonic() > deadline) or (cancel and cancel.is_set()):
                        causes.append(f"took more than {seconds:g} s" if late else "was cancelled")
                        process.kill()
                        break

            threading.Thread(target=watch, name="child-watch", daemon=True).start()
            try:
                pickle.dump(request, process.stdin, pickle.HIGHEST_PROTOCOL)
                process.stdin.flush()
                answer = pickle.load(process.stdout)
                if isinstance(answer, ChildLost):
                    raise answer  # A fresh process is the only cure for some errors, such as CUDA's.
            except (EOFError, OSError, pickle.UnpicklingError):
                self.stop()
                if causes:
                    raise ChildLost(f"the process {causes[0]}") from None
                raise ChildDied(f"the process died (exit code {process.returncode})") from None
            except BaseException:
                # Its answer, left unread, would be taken for the next request's.
                self.stop()
                raise
            finally:
                answered.set()
        if isinstance(answer, RadCarveError):
            raise answer
        return answer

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


def serve(answer: Callable[..., object], memory: int | None = None) -> None:
    """The child's side: answer each request, until the parent has gone. On Linux, `memory` caps it, in bytes."""
    if memory and sys.platform == "linux":
        import resource

        with suppress(OSError, ValueError):  # It has a lower cap already.
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            resource.setrlimit(resource.RLIMIT_AS, (memory, memory))
    # The parent decides when to stop: dying of its signal would put the blame on the image in hand.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, args=(os.getppid(),), daemon=True).start()
    # A library that prints must not write into the answers.
    with suppress(EOFError, BrokenPipeError, pickle.UnpicklingError), os.fdopen(os.dup(1), "wb") as answers:
        os.dup2(2, 1)
        while True:
            pickle.dump(_attempt(answer, pickle.load(sys.stdin.buffer)), answers, pickle.HIGHEST_PROTOCOL)
            answers.flush()


def _attempt(answer: Callable[..., object], request: tuple[object, ...]) -> object:
    try:
        return answer(*request)
    except RadCarveError as error:
        return error
    except Exception as error:
        # Where it happened and not what it says, which may quote the file.
        where = "".join(traceback.format_tb(error.__traceback__)).rstrip()
        return ChildLost(f"unexpected {type(error).__name__}\n{where}")


def _exit_with_parent(parent: int) -> None:
    """An idle child ends when its input does. This is for one that is busy, or hangs."""
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)
