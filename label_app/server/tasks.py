"""The app's inference, strategies, scoring and training, as MONAI Label's tasks."""

from contextlib import suppress
from typing import Any

from monailabel.interfaces.tasks.infer_v2 import InferTask, InferType
from monailabel.interfaces.tasks.scoring import ScoringMethod
from monailabel.interfaces.tasks.strategy import Strategy
from monailabel.interfaces.tasks.train import TrainTask
from pydantic import BaseModel, Field

from label_app import STRATEGIES
from label_app.errors import NotFound
from label_app.learning.readiness import finding_to_hunt
from label_app.learning.training import read_progress, train
from label_app.queue.drafter import Drafter
from label_app.queue.worklist import Worklist
from label_app.server import annotators
from label_app.store import checks
from label_app.store.workspace import Workspace
from radcarve.anatomy.regions import REGIONS, Region
from radcarve.errors import RadCarveError
from radcarve.report.label import Edit, first_edit, is_to_approve


class _Inference(InferTask):
    def __init__(self, drafter: Drafter) -> None:
        super().__init__(InferType.DETECTION, list(REGIONS), 2, self.__doc__)
        self.drafter, self.workspace = drafter, drafter.workspace

    def is_valid(self) -> bool:
        return True


class DraftReport(_Inference):
    """The whole report, and the edit to correct and save as a label."""

    def __call__(self, request: dict[str, Any]) -> tuple[None, dict[str, Any]]:
        study = request["image"]
        report, blind = self.drafter.report(study), self.workspace.is_blind(study)
        edit = first_edit(study, report, blind).model_dump(mode="json")
        edit["revision"] = self.workspace.labels.revision(study)
        return None, {"edit": edit, "blind": blind, "report": None if blind else report.model_dump(mode="json")}


class _Chosen(BaseModel):
    regions: list[Region] = Field(min_length=1)


class DescribeSet(_Inference):
    """The text of the set in `regions`, read from any `boxes` given in place of the model's."""

    def __call__(self, request: dict[str, Any]) -> tuple[None, dict[str, Any]]:
        study, regions = request["image"], frozenset(_Chosen.model_validate(request).regions)
        self.workspace.refuse_if_blind(study)
        edit = Edit(study=study, draft=self.drafter.report(study).model.digest, boxes=request.get("boxes") or {})
        self.workspace.draft_of(edit)
        sentences = self.drafter.describe(study, regions, edit.boxes)
        text, notices = [], []
        for sentence in sentences:
            if not is_to_approve(sentence):
                notices.append(sentence.text)
            elif checks.is_about(sentence.text, regions, self.drafter.model.vocabulary):
                text.append(sentence.text)
            else:
                notices.append(f'Left out, since it is about other regions: "{sentence.text}"')
        return None, {"text": " ".join(text), "notices": notices}


class Choose(Strategy):
    def __init__(self, worklist: Worklist, name: str) -> None:
        super().__init__(STRATEGIES[name])
        self.worklist, self.name = worklist, name

    def __call__(self, request: dict[str, Any], datastore: object) -> dict[str, str]:
        """Empty when nothing is left, as MONAI Label's clients expect."""
        annotator = annotators.current(request.get("client_id"))
        study = self.worklist.next(annotator, self.name, self._finding(request), request.get("corrections") is True)
        return {"id": study} if study else {}

    def _finding(self, request: dict[str, Any]) -> str | None:
        named = request.get("finding")
        if self.name == "hunt":
            return finding_to_hunt(self.worklist.drafter.model, named or self.worklist.workspace.settings.hunt)
        if named:
            raise RadCarveError(f"the strategy {self.name} takes no finding; use hunt")
        return None


class ScoreStudies(ScoringMethod):
    def __init__(self, drafter: Drafter) -> None:
        super().__init__("Draft and score every unlabelled study, not only the next few")
        self.drafter = drafter

    def __call__(self, request: dict[str, Any], datastore: object) -> dict[str, int]:
        for study in self.drafter.workspace.unfinished():
            with suppress(NotFound):
                self.drafter.draft(study)
        return {"scored": len(self.drafter.workspace.drafted())}


class Train(TrainTask):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__("Fine-tune on the labels, and serve the result if it is no worse on the validation set")
        self.workspace = workspace

    def stats(self) -> dict[str, Any]:
        progress = read_progress(self.workspace)
        return progress.model_dump(mode="json") if progress else {}

    def __call__(self, request: dict[str, Any], datastore: object) -> dict[str, Any]:
        return train(self.workspace).model_dump(mode="json")
