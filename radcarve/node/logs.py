"""A log without patient data. An image appears in it only under the id that the spool gave it."""

import logging
import threading
import traceback
import warnings

import hl7.util

from radcarve.util.program import silence_dicom_libraries

# They log UIDs, whole data sets, and whatever a peer answers.
_TALKATIVE = ("pynetdicom", "dicomweb_client", "urllib3")
_log = logging.getLogger(__name__)


def set_up() -> None:
    """Log to standard error, and silence the libraries that quote patient data, in the whole process."""
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger(__package__).setLevel(logging.INFO)
    silence_dicom_libraries()
    for library in _TALKATIVE:
        warnings.filterwarnings("ignore", module=rf"{library}(\.|$)")
        logging.getLogger(library).setLevel(logging.CRITICAL + 1)
    # It logs a field that it cannot unescape, and names its logger after its file.
    hl7.util.logger.disabled = True
    threading.excepthook = lambda hook: _log.error("a thread ended: %s", describe(hook.exc_value))


def describe(error: BaseException | None) -> str:
    """What happened and where, but not the message, which may quote the file."""
    name = type(error).__name__
    if isinstance(error, OSError) and error.strerror:
        return f"{name}: {error.strerror}"
    # SQLite's own name for the fault, such as SQLITE_FULL.
    if code := getattr(error, "sqlite_errorname", None):
        return f"{name}: {code}"
    frames = traceback.format_tb(error.__traceback__ if error else None)
    return f"{name}\n{''.join(frames)}".rstrip()
