"""The file that MONAI Label loads, in the server and again in each training or scoring process."""

import label_app.server  # noqa: F401

# isort: split
import logging
import threading
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any, TypeVar

from monailabel.interfaces.app import MONAILabelApp
from monailabel.utils.async_tasks.task import AsyncTask

from label_app import STRATEGIES
from label_app.errors import Conflict, NotFound
from label_app.learning.readiness import obstacle
from label_app.learning.training import TrainingProgress, read_progress, write_progress
from label_app.queue.drafter import Drafter
from label_app.queue.worklist import Worklist
from label_app.server import tasks
from label_app.server.datastore import LabelDatastore
from label_app.settings import LabelSettings
from label_app.store.workspace import Workspace
from radcarve.anatomy.regions import REGIONS
from radcarve.util.program import silence_dicom_libraries
from radcarve.version import __version__

TRAINER = "radcarve"
T = TypeVar("T")
log = logging.getLogger(__name__)


class LabelApp(MONAILabelApp):
    """RadCarve as a MONAI Label app."""

    def __init__(self, app_dir: str, studies: str, conf: dict[str, str]) -> None:
        silence_dicom_libraries()
        self.workspace = Workspace(LabelSettings.model_validate_json(conf["settings"]))
        self.drafter = Drafter(self.workspace)
        self.worklist = Worklist(self.workspace, self.drafter)
        self._starting = threading.Lock()
        description = "Region sets and their sentences, on frontal chest radiographs"
        super().__init__(app_dir, studies, conf, "RadCarve", description, __version__, list(REGIONS))

    def init_datastore(self) -> LabelDatastore:
        return LabelDatastore(self.drafter)

    def init_infers(self) -> dict[str, Any]:
        return {"report": tasks.DraftReport(self.drafter), "describe": tasks.DescribeSet(self.drafter)}

    def init_trainers(self) -> dict[str, Any]:
        return {TRAINER: tasks.Train(self.workspace)}

    def init_strategies(self) -> dict[str, Any]:
        return {name: tasks.Choose(self.worklist, name) for name in STRATEGIES}

    def init_scoring_methods(self) -> dict[str, Any]:
        return {"uncertainty": tasks.ScoreStudies(self.drafter)}

    def on_init_complete(self) -> None:
        self.worklist.start()

    def shut_down(self) -> None:
        for method in ("train", "scoring"):
            AsyncTask.stop(method)
        self.worklist.stop()

    def infer(self, request: dict[str, Any], datastore: object = None) -> dict[str, Any]:
        """The base class would take any path on this machine for an image."""
        task = _named(self._infers, request.get("model"), "model")
        return {"params": task({**request, "image": self.workspace.catalogue[request["image"]].id})[1]}

    def next_sample(self, request: dict[str, Any]) -> dict[str, Any]:
        return _named(self._strategies, request.get("strategy"), "strategy")(request, self.datastore())

    def on_save_label(self, image_id: str, label_id: str) -> dict[str, Any]:
        self.train_if_due()
        return {"revision": self.workspace.labels.revision(image_id)}

    def train_if_due(self) -> None:
        """It never raises, since it follows a save that has succeeded."""
        try:
            if every := self.workspace.settings.train_every:
                last = read_progress(self.workspace)
                new = [label for label in self.workspace.labels.finished() if not last or label.time > last.started]
                if sum(not label.skip_reason for label in new) >= every:
                    self.start_training(lambda: AsyncTask.run("train", {"model": TRAINER}))
        except Conflict:
            pass
        except Exception:
            log.exception("training could not be started")

    def start_training(self, start: Callable[[], T]) -> T:
        """Calls `start`, unless training is under way or cannot succeed."""
        with self._starting:
            if self._is_training():
                raise Conflict("Training is already running.")
            if reason := obstacle(self.workspace, self.drafter.model.vocabulary):
                raise Conflict(reason)
            write_progress(
                self.workspace, TrainingProgress(state="running", message="Starting", started=datetime.now(UTC))
            )
            return start()

    def training_status(self) -> dict[str, Any]:
        with self._starting:
            running, progress = self._is_training(), read_progress(self.workspace)
        status = progress.model_dump(mode="json", exclude={"schema_version"}) if progress else {"state": "idle"}
        if status["state"] == "running" and not running:
            status |= {"state": "stopped", "message": "Training was stopped, and the serving model stays."}
        made = [version for version in self.workspace.versions.all() if not version.imported]
        serving = self.workspace.versions.serving()
        if status["state"] == "replaced" and made and made[-1] != serving:
            message = f"The last training made version {made[-1].number}, but version {serving.number} serves now."
            status |= {"state": "superseded", "message": message}
        return {"message": "", **status, "obstacle": obstacle(self.workspace, self.drafter.model.vocabulary)}

    def _is_training(self) -> bool:
        return any(task["status"] in ("SUBMITTED", "RUNNING") for task in AsyncTask.status("train", all=True)[0] or ())


def _named(options: dict[str, Any], name: object, kind: str) -> Any:
    if not isinstance(name, str) or name not in options:
        raise NotFound(f"the {kind} must be one of: {', '.join(options)}")
    return options[name]
