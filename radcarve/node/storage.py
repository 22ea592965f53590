"""The answer to a C-STORE request: the object is queued, ignored or refused."""

import io
import logging
import sqlite3

from pydicom import Dataset, uid

from radcarve.errors import InputRejected
from radcarve.imaging import dicom
from radcarve.imaging.attributes import identifier
from radcarve.imaging.rejection_notes import rejected_images
from radcarve.net.fetch import never_reported
from radcarve.node.logs import describe
from radcarve.node.monitoring import Metrics
from radcarve.node.spool import Spool
from radcarve.node.studies import Studies

# PS3.4 B.2.3.
SUCCESS, OUT_OF_RESOURCES, DOES_NOT_MATCH_SOP_CLASS, CANNOT_UNDERSTAND = 0x0000, 0xA700, 0xA900, 0xC000
_PRIVATE = "not-an-image: an object of a private class that holds no image"
_log = logging.getLogger(__name__)


class Storage:
    """Success is answered only once the image or the rejection is on disk, or for what is never analysed."""

    def __init__(self, spool: Spool, studies: Studies, metrics: Metrics) -> None:
        self._spool, self._studies, self._metrics = spool, studies, metrics
        self.cannot_write = False
        """Whether the last image could not be written to the queue."""

    def answer(self, image: bytes, caller: str) -> Dataset:
        """The status for a PS3.10 file that the AE titled `caller` sent."""
        try:
            return self._store(image, caller)
        except (OSError, sqlite3.Error) as error:
            self.cannot_write = True
            _log.error("cannot write to the queue: %s", describe(error))
            return self.refuse(OUT_OF_RESOURCES, "write-failed", "it cannot be written to disk")
        except Exception as error:
            _log.error("unexpected %s", describe(error))
            return self.refuse(CANNOT_UNDERSTAND, "internal-error", "an unexpected error")

    def refuse(self, code: int, result: str, cause: str) -> Dataset:
        """Count the refusal under `result`, log its cause, and give the status that tells the sender."""
        _log.warning("refused an object: %s", cause)
        return self._status(result, code, ErrorComment=cause[:64])

    def _store(self, image: bytes, caller: str) -> Dataset:
        # Without a header no result could be filed, not even "not analysed", so the sender has to be told.
        try:
            header = dicom.read_header(io.BytesIO(image))
        except InputRejected as rejection:
            return self.refuse(CANNOT_UNDERSTAND, "unreadable", rejection.message)
        if rejected := rejected_images(header):
            _log.info("a rejection note from %r names %d object(s)", caller, len(rejected))
            self._studies.reject(rejected)
            return self._status("rejection-note")
        # A file like this could be an image that was cut short, but an object that came over the network is whole.
        is_private = "Rows" not in header and not uid.UID(identifier(header, "SOPClassUID") or "").keyword
        if cause := _PRIVATE if is_private else never_reported(header):
            _log.info("ignored an object from %r: %s", caller, cause)
            return self._status("ignored")
        for keyword in ("SOPInstanceUID", "StudyInstanceUID"):
            if not identifier(header, keyword):
                return self.refuse(DOES_NOT_MATCH_SOP_CLASS, "no-uid", f"it has no {keyword}")
        job, shortage = self._spool.add(image, header)
        if shortage:
            return self.refuse(OUT_OF_RESOURCES, shortage, f"the {shortage.replace('-', ' is ')}")
        self.cannot_write = False
        _log.info("%s: received from %r", job, caller)
        return self._status("queued")

    def _status(self, result: str, code: int = SUCCESS, **attributes: str) -> Dataset:
        self._metrics.stores.labels(result).inc()
        (status := Dataset()).update({"Status": code, **attributes})
        return status
