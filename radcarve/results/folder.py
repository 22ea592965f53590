"""A run's writing to an output folder: each input's result or the reason why it has none, and then the summary."""

import logging
from collections import deque
from collections.abc import Collection, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from operator import call
from pathlib import Path

from pydicom import Dataset

from radcarve.api.outcome import EXPLAINED_SKIPS, Outcome, ResultKey, Setup, as_rejection
from radcarve.errors import InputRejected, RadCarveError
from radcarve.export.formats import FILE_NAMES, INDEX, NOT_ANALYSED, SUMMARY
from radcarve.export.settings import ROLES, ExportSettings
from radcarve.imaging import sources
from radcarve.imaging.attributes import identifier
from radcarve.imaging.discovery import Found
from radcarve.imaging.radiograph import Radiograph
from radcarve.report.audit_record import AuditRecord
from radcarve.report.frontals import with_earlier
from radcarve.report.record import ReportRecord
from radcarve.results.index import write_index
from radcarve.results.inputs import REJECTED, SUPERSEDED, Inputs
from radcarve.results.store import RejectedImages, Store, outputs_of
from radcarve.results.summary import INTERRUPTED, Entry, RateLog, Summary, claim_output
from radcarve.util.child import Child, ChildLost, serve
from radcarve.util.program import Stop, importing, silence_dicom_libraries

_log = logging.getLogger(__name__)
_LONG_RUN = 4
"""The number of inputs from which it pays to render in a child process, beside the model."""
_BEHIND = 2
"""The most outcomes that wait to be written. Each holds its pixels."""
RENDER_SECONDS = 600.0
renderer = Child("radcarve.results.folder")
"""Building an SR is pure Python, so a thread would hold up the model."""


def warm_up(inputs: Inputs) -> None:
    """Begin what needs no model: reading the first images, and starting the process that will render."""
    inputs.read_ahead()
    if len(inputs.found) >= _LONG_RUN:
        renderer.start()


def withdraw_images(output: Path, images: Mapping[str, str | None]) -> None:
    """Delete the results of images that their archive no longer has, given as SOPInstanceUID to StudyInstanceUID."""
    if images and (output / SUMMARY).exists():
        with claim_output(output):
            if gone := Store(output, ExportSettings()).remove(RejectedImages(images=frozenset(images.items()))):
                _log.warning("withdrew %d earlier results, whose images the archive has removed or moved", len(gone))
                write_index(output)


class OutputFolder:
    """A run's hold on an output folder. Call `write` with the outcome of each input, then `close`.

    Until then the folder is this run's alone, and another that is given it raises RadCarveError.
    """

    def __init__(self, path: Path, outputs: Collection[str], settings: ExportSettings, stop: Stop) -> None:
        self.path, self.outputs, self.settings, self._stop = path, outputs, settings, stop
        self._claim = claim_output(path)
        self._writer = ThreadPoolExecutor(1, "write-behind")
        self._writing: deque[Future[None]] = deque()
        self._progress = RateLog()
        self._first: dict[Inputs, int] = {}
        """The place in the summary of the first of each of these."""
        self._found: list[Found] = []
        self._entries: list[Entry] = []
        # For each image id, the place and key of the first file that had it, and of the one that was reported.
        self._seen: dict[str, tuple[int, ResultKey]] = {}
        self._reported: dict[str, tuple[int, ResultKey]] = {}
        with self._or_release():
            self._store = Store(path, settings)
            if (path / SUMMARY).exists() and not (path / INDEX).exists():
                write_index(path)  # Only the summary that this run replaces names those results' files.

    def expect(self, inputs: Inputs) -> None:
        """Enter these inputs as not reached, and withdraw the results that they reject or correct."""
        if inputs in self._first:
            return
        self._catch_up(0)
        self._first[inputs] = first = len(self._found)
        self._found += inputs.found
        self._entries += [Entry.rejected(each, INTERRUPTED) for each in inputs.found]
        with self._or_release():
            if not first:  # So that a killed run does not leave an earlier run's summary standing.
                Summary(complete=False, inputs=tuple(self._entries)).write(self.path)
            self._withdrawn(self._store.reject(inputs.survey.rejected), REJECTED)
            self._withdrawn(self._correct(inputs), SUPERSEDED)

    def write(self, inputs: Inputs, outcome: Outcome, radiograph: Radiograph | None, setup: Setup) -> None:
        """Keep the outcome of one of the inputs. In a long run that is done while the model goes on to the next."""
        self.expect(inputs)
        self._catch_up(_BEHIND - 1)
        if outcome.rejection is not INTERRUPTED:
            self._writing.append(self._writer.submit(self._write, inputs, outcome, radiograph, setup))

    def close(self) -> Summary:
        """Write `summary.json` and the index, and let go of the folder."""
        with self._or_release():
            self._catch_up(0)
            complete = all(entry.reason != INTERRUPTED.reason for entry in self._entries)
            summary = Summary(complete=complete, signal=self._stop.signal, inputs=tuple(self._entries))
            summary.write(self.path)
            write_index(self.path)
        self.release()
        return summary

    def release(self) -> None:
        """Let go of the folder, without a word in the summary."""
        self._writer.shutdown()
        self._claim.close()

    @contextmanager
    def _or_release(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            self.release()
            if isinstance(error, OSError):
                raise RadCarveError(f"cannot write to the output folder {self.path}: {error.strerror}") from None
            raise

    def _catch_up(self, waiting: int) -> None:
        while len(self._writing) > waiting:
            self._writing.popleft().result()

    def _correct(self, inputs: Inputs) -> list[str]:
        """Withdraw the drafts of images that the inputs have under another patient or study."""
        survey = inputs.survey
        misfiled = {
            stored.key.digest: stored
            for image, files in survey.images.items()
            for stored in self._store.of_image(image)
            for index, study in files.items()
            if stored.key.study != study and index not in survey.excluded
            if not self._store.rejected.names(image, survey.study_uids[index])
            if stored.key.pixels and stored.key.pixels == inputs.pixels(index)
        }
        return self._store.withdraw(misfiled.values())

    def _withdrawn(self, folders: Collection[str], why: InputRejected) -> None:
        """Say that these results are gone, in the log and for any that this run wrote in the summary."""
        if folders:
            _log.warning("withdrew %d earlier results (%s)", len(folders), why.reason)
            for image, (place, key) in list(self._reported.items()):
                if key.digest in folders:
                    self._entries[place] = Entry.rejected(self._found[place], why)
                    del self._reported[image]

    def _write(self, inputs: Inputs, outcome: Outcome, radiograph: Radiograph | None, setup: Setup) -> None:
        place, key = self._first[inputs] + outcome.index, outcome.key
        try:
            entry = self._no_draft(place, outcome, setup) or self._keep(place, outcome, radiograph, setup)
        except Exception as error:
            entry = self._refuse(place, as_rejection(error), setup)
        self._entries[place] = entry
        if (correction := inputs.survey.corrections.get(outcome.index)) is not None:
            self._name_clash(place, self._first[inputs] + correction)
        elif key:
            first, seen = self._seen.setdefault(key.image, (place, key))
            if (seen.pixels, seen.study) != (key.pixels, key.study):
                self._name_clash(place, first)
                self._name_clash(first, place)
        # By position, since file names often hold a patient's name or id.
        words = f"{entry.status} ({entry.reason}: {entry.message})" if entry.reason else entry.status
        level = logging.WARNING if entry.status == "failed" else logging.INFO
        _log.log(level, "file %d of %d: %s%s", place + 1, len(self._found), words, " earlier" * bool(entry.resumed))
        self._progress.advance(place + 1, len(self._found), bool(entry.resumed))

    def _no_draft(self, place: int, outcome: Outcome, setup: Setup) -> Entry | None:
        """The entry of a refusal or a duplicate. Only a draft claims its id, so a bad copy keeps no good one out."""
        key, found = outcome.key, self._found[place]
        if outcome.rejection or key is None or self._store.rejected.names(key.image, key.study_uid):
            return self._refuse(place, outcome.rejection or REJECTED, setup)
        if key.image in self._reported:
            first, reported = self._reported[key.image]
            if (reported.pixels, reported.study) == (key.pixels, key.study):
                duplicate = InputRejected("duplicate", "the same image was reported from another file")
                return Entry.rejected(found, duplicate, self._found[first].source)
            # A viewer would draw this image's boxes on the other one.
            clash = InputRejected("uid-clash", "a different image with this SOPInstanceUID was reported", failed=True)
            return self._refuse(place, clash, setup)
        if original := self._store.original(key):
            copy = InputRejected("duplicate", "the same pixels were reported under another UID in this study")
            earlier = self._reported.get(original.key.image)
            return Entry.rejected(found, copy, self._found[earlier[0]].source if earlier else original.source)
        return None

    def _keep(self, place: int, outcome: Outcome, radiograph: Radiograph | None, setup: Setup) -> Entry:
        key, found, report = outcome.key, self._found[place], outcome.report
        assert key
        outputs = outputs_of(key, self.outputs)
        if report:
            frontals = self._store.frontals(key)
            # A Ray worker, which knows of no other file, has made the files already and kept the pixels.
            if not outcome.files or with_earlier(report, frontals) != report:
                radiograph = radiograph or sources.capture(found.image)()
                bare = ReportRecord.model_construct(**dict(report))
                outcome = self._render(replace(outcome, report=None), bare, radiograph, setup, outputs, frontals)
            self._put(outcome, found)
        self._withdrawn(self._store.withdraw(self._store.corrected_by(key)), SUPERSEDED)
        self._reported[key.image] = (place, key)
        lacks_dicom = not key.is_dicom and any(name in ROLES for name in self.outputs)
        return Entry(
            root=str(found.root),
            source=found.source,
            status="reported",
            message="no SR or Secondary Capture: there is no DICOM instance to refer to" if lacks_dicom else None,
            outputs={name: f"{key.digest}/{FILE_NAMES[name]}" for name in outputs},
            resumed=None if report else True,
        )

    def _render(self, *arguments: object) -> Outcome:
        """`Outcome.drafted`, here or in the child."""
        if len(self._found) < _LONG_RUN:
            return Outcome.drafted(*arguments)  # type: ignore[arg-type]
        try:
            return renderer.ask(Outcome.drafted, *arguments, seconds=RENDER_SECONDS)
        except ChildLost as loss:
            _log.error("rendering failed: %s", loss)
            raise InputRejected("internal-error", "the outputs cannot be made; the log says why", failed=True) from None

    def _put(self, outcome: Outcome, found: Found) -> None:
        try:
            self._store.put(outcome, found.path)
        except OSError as error:
            raise InputRejected("write-failed", f"the outputs cannot be written: {error.strerror}", True) from None

    def _refuse(self, place: int, rejection: InputRejected, setup: Setup) -> Entry:
        """The entry of a file without a draft, with its record for an audit and its "not analysed" result."""
        found, outputs = self._found[place], None
        header = sources.load_header(found.image)
        uids = [identifier(header or Dataset(), f"{level}InstanceUID") for level in ("SOP", "Study")]
        if self._store.rejected.names(*uids):
            rejection = REJECTED
        elif rejection.reason in EXPLAINED_SKIPS and uids[0] and uids[0] not in self._reported:
            key = ResultKey.of_header(uids[0], None, header, setup, None)
            self._withdrawn(self._store.withdraw(self._store.corrected_by(key)), SUPERSEDED)
        record = AuditRecord.of_refusal(header, rejection, setup.model)
        # For a workflow that passes on DICOM and ignores exit codes.
        is_owed = record and (rejection.failed or rejection.reason in EXPLAINED_SKIPS) and NOT_ANALYSED in self.outputs
        if is_owed and all(uids):
            refused = Outcome().refused(rejection, header, setup, self.outputs)
            try:
                if refused.key:
                    self._put(refused, found)
                    outputs = {name: f"{refused.key.digest}/{FILE_NAMES[name]}" for name in refused.files}
            except InputRejected as failure:
                _log.error('no "not analysed" result: %s', failure.message)
        return Entry.rejected(found, rejection).model_copy(update={"record": record, "outputs": outputs})

    def _name_clash(self, place: int, other: int) -> None:
        self._entries[place] = self._entries[place].model_copy(update={"clashes_with": self._found[other].source})


if __name__ == "__main__":
    with importing():
        import highdicom  # noqa: F401  (Ahead of the first request.)
    silence_dicom_libraries()
    serve(call)
