"""One round of training: tune, judge, and perhaps serve. It runs in a process of its own, and may be killed."""

import shutil
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Literal

from filelock import FileLock, Timeout
from pydantic import AwareDatetime

from label_app.errors import Conflict
from label_app.learning.gate import compare_models, passes, summaries
from label_app.learning.readiness import obstacle
from label_app.learning.samples import weighted_samples
from label_app.store.records import read_record, write_record
from label_app.store.versions import TRAINED
from label_app.store.workspace import Workspace
from radcarve.errors import RadCarveError
from radcarve.report.record import ModelInfo
from radcarve.scoring.verdict import Verdict
from radcarve.util.record import Record
from radcarve_training.data.sample import Sample
from radcarve_training.runs.fine_tuning import fine_tune
from radcarve_training.runs.judging import Contender

State = Literal["running", "replaced", "kept", "failed", "stopped"]


class TrainingProgress(Record):
    """The state of the latest round of training, in training.json."""

    schema_version: Literal[1] = 1
    state: State
    message: str
    started: AwareDatetime


class Round(Record):
    """How a trained model compared with the serving one."""

    schema_version: Literal[2] = 2
    labels: int
    serving: ModelInfo
    candidate: ModelInfo
    comparison: Verdict


def read_progress(workspace: Workspace) -> TrainingProgress | None:
    return read_record(TrainingProgress, workspace.folder / "training.json")


def write_progress(workspace: Workspace, progress: TrainingProgress) -> None:
    write_record(progress, workspace.folder / "training.json")


def train(workspace: Workspace) -> TrainingProgress:
    started = datetime.now(UTC)

    def report(message: str, state: State = "running") -> TrainingProgress:
        progress = TrainingProgress(state=state, message=message, started=started)
        write_progress(workspace, progress)
        print(message, flush=True)
        return progress

    try:
        with FileLock(workspace.folder / "training.lock", timeout=0):
            try:
                return report(*_round(workspace, report))
            except Exception as error:
                report(str(error) if isinstance(error, RadCarveError) else f"{type(error).__name__}: {error}", "failed")
                raise
    except Timeout:
        raise Conflict("another training is running in this workspace") from None


def _round(workspace: Workspace, report: Callable[[str], object]) -> tuple[str, State]:
    versions, device, scratch = workspace.versions, workspace.settings.device, workspace.folder / "cache"
    serving, base = versions.serving(), versions.base()
    report("Reading the labels")
    current = Contender(versions.folder(serving), scratch, device)
    vocabulary = current.network.vocabulary
    if reason := obstacle(workspace, vocabulary):
        raise Conflict(reason)
    samples = [item for item in weighted_samples(workspace, vocabulary) if isinstance(item, Sample)]
    train, val = ([sample for sample in samples if sample.split == split] for split in ("train", "val"))

    # Only the encoder's features outlast a round: all else is of a detector that may change.
    for stale in (path for path in scratch.glob("*") if not path.name.startswith("features-")):
        shutil.rmtree(stale, ignore_errors=True)
    name = f"{base.model.version}{TRAINED}{len(versions.all()) + 1}"
    folder = fine_tune(versions.folder(base), train, scratch / "run", name, scratch, device, report)

    report(f"Judging both models on {len(val)} validation studies")
    candidate = Contender(folder, scratch, device)
    verdict = compare_models(current, candidate, val)
    if not verdict.found.old.total:
        raise Conflict("the images of the validation labels are no longer among the studies")
    record = Round(labels=len(train), serving=serving.model, candidate=candidate.info, comparison=verdict)
    write_record(record, workspace.folder / "verdicts" / f"{datetime.now(UTC):%Y%m%dT%H%M%S}.json")
    before, after = summaries(verdict)
    if not passes(verdict):
        return f"The new model was worse ({after}), so version {serving.number} stays ({before}).", "kept"
    version = versions.add(folder, candidate.info, f"{len(train)} labels; {after}", replaces=serving)
    return f"Version {version.number} now serves ({after}). Version {serving.number} had {before}.", "replaced"
