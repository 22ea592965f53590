"""A node whose model is a script, so that it starts without torch and can be made to crash.

Loading, export, the queue and the network are the real ones. Run as a module, it is `radcarve` with that node.
"""

import os
import signal
import sys
import time
from functools import partial

from radcarve.api.outcome import Setup
from radcarve.cli import main
from radcarve.errors import InputRejected
from radcarve.node import service
from radcarve.node.analyst import Analyst
from tests.export.reports import MODEL, make_report, with_lesions


class ScriptedAnalyst(Analyst):
    """An image's ImageComments say what the model does with it."""

    def load_model(self):
        if (order := self.config.queue.folder.parent / "die while loading").exists():
            order.unlink()
            os.kill(os.getpid(), signal.SIGKILL)
        return Setup(model=MODEL)

    def report(self, radiograph):
        match radiograph.header.get("ImageComments"):
            case "crash":
                os.kill(os.getpid(), signal.SIGKILL)
            case "crash the node":
                os.kill(os.getppid(), signal.SIGKILL)
                os.kill(os.getpid(), signal.SIGKILL)
            case "hang":
                (self.config.queue.folder / "hanging").touch()
                time.sleep(600)
            case "raise":
                raise ValueError(f"cannot handle {radiograph.header.PatientName}")
            case "lesions":
                return make_report(radiograph, **with_lesions(radiograph))
            case "lateral":
                raise InputRejected("lateral-view", "the pixels show a lateral view")
        return make_report(radiograph)


if __name__ == "__main__":
    from tests.node import scripted  # The child process cannot find a class of __main__.

    service.Node = partial(service.Node, analyst=scripted.ScriptedAnalyst)
    sys.exit(main())
