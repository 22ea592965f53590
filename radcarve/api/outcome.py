"""What becomes of one image among many, where an error must cost that image alone."""

import logging
import traceback
from dataclasses import dataclass
from pathlib import Path

from radcarve.api.report import Report
from radcarve.errors import InputRejected, RadCarveError

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Outcome:
    """One image of `Model.report_many`. It has either a report or a rejection."""

    index: int
    """Its place among the outcomes, from 0."""
    path: Path | None
    """None for an image in memory."""
    report: Report | None
    rejection: InputRejected | None


def as_rejection(error: Exception) -> InputRejected:
    """Any error as the reason why an image has no report."""
    if isinstance(error, InputRejected):
        # A fresh one, since the traceback holds on to the pixels.
        return InputRejected(error.reason, error.message, error.failed)
    if isinstance(error, RadCarveError):
        return InputRejected("model-error", str(error), failed=True)
    # Where it happened and not what it says, which may quote the file.
    _log.error("unexpected %s\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__)).rstrip())
    return InputRejected("internal-error", f"an unexpected {type(error).__name__}; the log says where", failed=True)
