"""A process that keeps the model loaded, so that an image which crashes or hangs it cannot take the node along."""

import multiprocessing
import os
import signal
import threading
import time
from multiprocessing.connection import Connection
from typing import Any

from radcarve.errors import InputRejected, RadCarveError
from radcarve.node import logs
from radcarve.node.analyst import Analyst
from radcarve.node.config import NodeConfig


class WorkerLost(Exception):
    """The worker died, hung or met an unexpected error, and has been ended. The message has no patient data."""


class WorkerDied(WorkerLost):
    """The worker's process ended without a word, as when it is killed for want of memory."""


class Stopping(Exception):
    """The node is stopping, so the worker has been ended."""


class Worker:
    def __init__(self, analyst: type[Analyst], config: NodeConfig, stopping: threading.Event) -> None:
        # Not fork, which is unsafe with threads and would hand the worker our sockets.
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs, analyst, config), name="radcarve-worker")
        self._process.start()
        self._stopping = stopping
        theirs.close()

    @property
    def alive(self) -> bool:
        """False once the process has ended, for whatever reason."""
        return self._process.is_alive()

    def call(self, method: str, *args: object, timeout: float = float("inf")) -> Any:
        """Run a method of the analyst, and return its result or raise its InputRejected or RadCarveError."""
        deadline = time.monotonic() + timeout
        try:
            self._pipe.send((method, args))
            while not self._pipe.poll(min(timeout, 0.2)):
                if self._stopping.is_set():
                    self.end()
                    raise Stopping
                if time.monotonic() > deadline:
                    raise WorkerLost(f"the analysis took more than {timeout:g} s")
            answer = self._pipe.recv()
            if isinstance(answer, Exception):
                raise answer
        except WorkerLost:
            self.end()
            raise
        except (EOFError, OSError):
            self.end()
            raise WorkerDied(f"the analysis process died (exit code {self._process.exitcode})") from None
        return answer

    def end(self) -> None:
        """It writes nothing to disk, so killing it is always safe."""
        self._process.kill()
        self._process.join()
        self._pipe.close()


def _serve(pipe: Connection, analyst_type: type[Analyst], config: NodeConfig) -> None:
    # A terminal or systemd signals the whole group, and dying of that would put the blame on the image in hand.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    logs.set_up()
    analyst = analyst_type(config)
    try:
        while True:
            method, args = pipe.recv()
            pipe.send(_attempt(analyst, method, args))
    except (EOFError, OSError):
        return


def _attempt(analyst: Analyst, method: str, args: tuple[object, ...]) -> object:
    try:
        return getattr(analyst, method)(*args)
    except InputRejected as rejection:
        return InputRejected(rejection.reason, rejection.message, rejection.failed)
    except RadCarveError as error:
        return RadCarveError(str(error))
    except Exception as error:
        # A fresh process is the only cure for some, such as a CUDA error.
        return WorkerLost(f"unexpected {logs.describe(error)}")


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
