"""The last step from a queue of format 1 or 2: what its stored files say is put into the columns that it lacked."""

import os
from contextlib import suppress

from pydicom import Dataset, dcmread
from pydicom.errors import InvalidDicomError

from radcarve.api.outcome import ResultKey
from radcarve.errors import InputRejected
from radcarve.export.formats import NOT_ANALYSED
from radcarve.export.messages.message import Message
from radcarve.imaging.attributes import identifier
from radcarve.imaging.loader import load_header
from radcarve.node.analyst import message_for
from radcarve.node.outbox import Outbox
from radcarve.node.spool import Job, Spool, keys_of
from radcarve.node.studies import Studies, described
from radcarve.report.record import ReportRecord


def finish_upgrade(spool: Spool, studies: Studies) -> None:
    """Does nothing for a queue that has been through it. It needs no model, and changes no stored result."""
    run, outbox = spool.database.run, Outbox(spool)
    with spool.database.transaction():
        if not run("SELECT 1 FROM sqlite_master WHERE name = 'upgrade'"):
            return
        # They were to be kept for ever, so their retention time starts now.
        for path in spool.shadow_folder.iterdir():
            os.utime(path, ns=(path.stat().st_atime_ns, path.stat().st_mtime_ns))  # Which sets its ctime.
        jobs = spool.jobs("state != 'purged'")
        headers = {job.id: header for job in jobs if (header := load_header(spool.image(job.id)))}
        for job in (each for each in jobs if each.id in headers):
            _describe(spool, job, headers[job.id])
        # Its waiting messages were each for one image, and marked as verified. Their studies' take their place.
        for each in outbox.select("state != 'done' AND format != 'dicom' AND subject = job ORDER BY opened"):
            [job] = spool.jobs("id = ?", each.job)
            if job.message:
                run("DELETE FROM deliveries WHERE subject = ? AND destination = ?", job.id, each.destination)
                outbox.open(job.study, each.destination, each.format, "waiting")
                studies.announce(job.id, job.study, shadow=False, only_waiting=True)
            else:
                outbox.move(each, "done")
                spool.analyse_again(job.id)
        # It kept both results of an image that was corrected.
        for name, header in reversed(headers.items()):
            for job in spool.jobs("id = ? AND status = 'current'", name):
                image = identifier(header, "SOPInstanceUID") or ""
                key = ResultKey(digest="", image=image, pixels=job.pixels, study=job.study, setup="")
                studies.supersede(job.id, key, job.shadow, failed=job.frontal is None)
        run("DROP TABLE upgrade")


def _describe(spool: Spool, job: Job, header: Dataset) -> None:
    shadow = any(spool.result(job.id, role, shadow=True).exists() for role in ("json", NOT_ANALYSED))
    report, message = None, None
    with suppress(OSError, ValueError):
        report = ReportRecord.model_validate_json(spool.result(job.id, "json", shadow).read_bytes())
        message = message_for(report, header)
    with suppress(OSError, InvalidDicomError, ValueError):
        items = dcmread(spool.result(job.id, NOT_ANALYSED, shadow)).ContentSequence
        [reason] = [each.TextValue for each in items if each.ConceptNameCodeSequence[0].CodeValue == "REASON"]
        message = Message.of_refusal(header, InputRejected(*reason.split(": ", 1)), None)
    found = {column: value for column, value in described(report, message).items() if value}
    spool.update(job.id, shadow=job.shadow or shadow, **keys_of(header), **found)
