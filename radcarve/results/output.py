"""The output folder of a run: each image's files, and the summary that accounts for every input."""

import logging
from collections import deque
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from radcarve.api.outcome import as_rejection
from radcarve.errors import InputRejected
from radcarve.export import formats
from radcarve.export.formats import NOT_ANALYSED
from radcarve.export.settings import ExportSettings
from radcarve.imaging import sources
from radcarve.report.audit_record import AuditRecord
from radcarve.report.record import ModelInfo
from radcarve.results import rendering
from radcarve.results.discovery import Found
from radcarve.results.pipeline import INTERRUPTED, Job, render
from radcarve.results.progress import Progress
from radcarve.results.results import Results
from radcarve.results.signals import Stop
from radcarve.results.studies import Studies
from radcarve.results.summary import Entry, Summary, claim_output
from radcarve.results.unreported import write_not_analysed

_log = logging.getLogger(__name__)
_BEHIND = 2
"""The most jobs that wait to be written. Each holds its pixels."""


class OutputFolder:
    """Call `expect`, then `write` or `write_behind` for each job in order, then `close`.

    Until then the folder is this run's alone, and another that is given it raises RadCarveError.
    """

    def __init__(self, path: Path, outputs: Collection[str], settings: ExportSettings, stop: Stop) -> None:
        self.path, self.outputs, self.settings, self._stop = path, outputs, settings, stop
        self._claim = claim_output(path)
        self._studies, self._progress = Studies(path), Progress()
        self._writer = ThreadPoolExecutor(1, "write-behind")
        self._writing: deque[Future[None]] = deque()
        self._found: list[Found] = []
        self._entries: list[Entry] = []
        # For each image id, the index and content of the first file that had it, and of the one that was reported.
        self._seen: dict[str, tuple[int, str]] = {}
        self._reported: dict[str, tuple[int, str]] = {}

    def expect(self, found: Sequence[Found]) -> int:
        """Enter these files as not reached. Returns the index that the first one's job must have."""
        first = len(self._found)
        self._found += found
        self._entries += [Entry.rejected(each, INTERRUPTED) for each in found]
        if not first:  # So that a killed run does not leave an earlier run's summary standing.
            Summary(complete=False, inputs=tuple(self._entries)).write(self.path)
        return first

    def write_behind(self, job: Job, model: ModelInfo) -> None:
        """In a long run this returns at once, and the job is written while the model goes on to the next."""
        if not rendering.is_worth_it(len(self._found)):
            self.write(job, model)
        else:
            self._catch_up(_BEHIND - 1)
            self._writing.append(self._writer.submit(self.write, job, model, rendering.render))

    def write(self, job: Job, model: ModelInfo, renderer: Callable[..., dict[str, bytes]] = formats.render) -> None:
        """Write the job's outputs, or note why it has none."""
        if job.rejection is INTERRUPTED:
            return
        entry = self._resolve_duplicates(render(self._place(job), self.settings, renderer))
        if entry.reason:
            entry = self._explain(entry, job, model)
        self._entries[job.index] = entry
        if job.results:
            self._name_clash(job.index, job.results)
        # By position, since file names often hold a patient's name or id.
        outcome = f"{entry.status} ({entry.reason}: {entry.message})" if entry.reason else entry.status
        level = logging.WARNING if entry.status == "failed" else logging.INFO
        _log.log(
            level, "file %d of %d: %s%s", job.index + 1, len(self._found), outcome, " earlier" if entry.resumed else ""
        )
        self._progress.advance(job.index + 1, len(self._found), bool(entry.resumed))

    def close(self) -> Summary:
        """Write `summary.json`, and let go of the output folder."""
        try:
            self._catch_up(0)
            complete = all(entry.reason != INTERRUPTED.reason for entry in self._entries)
            summary = Summary(complete=complete, signal=self._stop.signal, inputs=tuple(self._entries))
            summary.write(self.path)
        finally:
            self.release()
        return summary

    def release(self) -> None:
        """Let go of the folder, without a word in the summary."""
        self._writer.shutdown()
        self._claim.close()

    def _catch_up(self, waiting: int) -> None:
        while len(self._writing) > waiting:
            self._writing.popleft().result()

    def _place(self, job: Job) -> Job:
        """Number the job's report among the frontals of its study, and compare it with those before it."""
        if job.rejection or job.finished or job.results is None:
            return job
        try:
            placed = self._studies.place(job.value)
            if placed != job.value:
                # A Ray worker, which knows of no other file, has rendered the report and dropped the image.
                job.value, job.radiograph = placed, job.radiograph or sources.capture(job.image)()
        except Exception as error:
            job.rejection = as_rejection(error)
        return job

    def _explain(self, entry: Entry, job: Job, model: ModelInfo) -> Entry:
        """The entry of a file without a report, with its record for an audit and its "not analysed" SR."""
        rejection = InputRejected(entry.reason or "", entry.message or "", entry.status == "failed")
        header = sources.load_header(job.image)
        update: dict[str, object] = {"record": AuditRecord.of_refusal(header, rejection, model)}
        if NOT_ANALYSED in self.outputs:
            update["outputs"] = write_not_analysed(header, rejection, model, self.path, self.outputs, self.settings)
        return entry.model_copy(update=update)

    def _resolve_duplicates(self, job: Job) -> Entry:
        """Only a file that is reported claims its id, so a bad copy cannot keep a good one out."""
        if job.rejection or job.results is None:
            return Entry.rejected(job.found, job.rejection or INTERRUPTED)
        results, image = job.results, job.results.image_id
        if image in self._reported:
            first, content = self._reported[image]
            if content == results.content:
                duplicate = InputRejected("duplicate", "the same image was reported from another file")
                return Entry.rejected(job.found, duplicate, duplicate_of=self._found[first].source)
            # A viewer would draw this image's boxes on the other one.
            clash = InputRejected("uid-clash", "a different image with this SOPInstanceUID was reported", failed=True)
            return Entry.rejected(job.found, clash)
        if job.files:
            try:
                results.write(job.files)
                self._studies.keep(job.value, results.folder)
            except OSError as error:
                message = f"the outputs cannot be written: {error.strerror}"
                return Entry.rejected(job.found, InputRejected("write-failed", message, failed=True))
        self._reported[image] = (job.index, results.content)
        return Entry(
            root=str(job.found.root),
            source=job.found.source,
            status="reported",
            message=results.note,
            outputs=results.paths,
            resumed=job.finished or None,
        )

    def _name_clash(self, index: int, results: Results) -> None:
        first, content = self._seen.setdefault(results.image_id, (index, results.content))
        if content != results.content:
            for one, other in ((index, first), (first, index)):
                self._entries[one] = self._entries[one].model_copy(update={"clashes_with": self._found[other].source})
