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
from radcarve.imaging.exam import study_key
from radcarve.imaging.loader import load_header
from radcarve.node.analyst import message_for
from radcarve.node.outbox import Outbox
from radcarve.node.spool import Spool, keys_of
from radcarve.node.studies import Job, Studies
from radcarve.report.frontals import DISAGREEMENT, Frontal
from radcarve.report.record import ReportRecord


def finish_upgrade(spool: Spool, studies: Studies) -> None:
    """Does nothing for a queue that has been through it. It needs no model, and changes no stored result."""
    run = spool.database.run
    with spool.database.transaction():
        if not run("SELECT 1 FROM sqlite_master WHERE name = 'upgrade'"):
            return
        # They were to be kept for ever, so their retention time starts now.
        for path in spool.shadow_folder.iterdir():
            os.utime(path, ns=(path.stat().st_atime_ns, path.stat().st_mtime_ns))  # Which sets its ctime.
        headers = {job.id: load_header(spool.image(job.id)) for job in studies.jobs("state != 'purged'")}
        for job in studies.jobs("state != 'purged'"):
            if header := headers[job.id]:
                _describe(spool, job, header)
        # Its waiting messages were each for one image, and marked as verified. Their studies' take their place.
        for destination in spool.destinations():
            outbox = Outbox(spool, destination)
            for delivery in (
                each for each in outbox.unfinished() if each.format != "dicom" and each.subject == each.job
            ):
                [job] = studies.jobs("id = ?", delivery.job)
                if job.message:
                    run("DELETE FROM deliveries WHERE subject = ? AND destination = ?", job.id, destination)
                    row = (job.study, destination, delivery.format, spool.database.clock.steady())
                    run(
                        "INSERT OR IGNORE INTO deliveries (subject, destination, format, state, opened)"
                        " VALUES (?, ?, ?, 'waiting', ?)",
                        *row,
                    )
                    studies.announce(job.id, job.study, shadow=False, only_waiting=True)
                else:
                    outbox.move(delivery, "done")
                    spool.analyse_again(job.id)
        # It kept both results of an image that was corrected.
        for job in reversed(studies.jobs("state != 'purged' AND status = 'current'")):
            header = headers[job.id]
            if header and studies.jobs("id = ? AND status = 'current'", job.id):
                image = identifier(header, "SOPInstanceUID") or ""
                key = ResultKey(digest="", image=image, pixels=job.pixels, study=study_key(header), setup="")
                studies.supersede(job.id, key, job.shadow, failed=job.frontal is None)
        run("DROP TABLE upgrade")


def _describe(spool: Spool, job: Job, header: Dataset) -> None:
    shadow = any(spool.result(job.id, role, shadow=True).exists() for role in ("json", NOT_ANALYSED))
    message, frontal, cites = None, job.frontal, False
    with suppress(OSError, ValueError):
        report = ReportRecord.model_validate_json(spool.result(job.id, "json", shadow).read_bytes())
        message, frontal = message_for(report, header), Frontal.of(report).model_dump_json()
        cites = any(each.code == DISAGREEMENT for each in report.warnings)
    with suppress(OSError, InvalidDicomError, ValueError):
        items = dcmread(spool.result(job.id, NOT_ANALYSED, shadow)).ContentSequence
        [reason] = [each.TextValue for each in items if each.ConceptNameCodeSequence[0].CodeValue == "REASON"]
        message = Message.of_refusal(header, InputRejected(*reason.split(": ", 1)), None)
    spool.database.run(
        "UPDATE jobs SET instance = ?, study_uid = ?, study = ?, shadow = max(shadow, ?), frontal = ?, cites = ?,"
        " message = ? WHERE id = ?",
        *(*keys_of(header), shadow, frontal, cites, message and message.model_dump_json(), job.id),
    )
