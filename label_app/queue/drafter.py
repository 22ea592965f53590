"""The serving model at work on the studies."""

import threading
from collections.abc import Mapping
from functools import lru_cache

import radcarve
from label_app.errors import unknown_finding
from label_app.queue.ranking import appearance_of, planner_entropy
from label_app.store.drafts import StoredDraft
from label_app.store.versions import Version
from label_app.store.workspace import Workspace
from radcarve import stages
from radcarve.anatomy.regions import Box, RegionSet
from radcarve.errors import InputRejected
from radcarve.imaging import loader
from radcarve.imaging.radiograph import Notice, Radiograph
from radcarve.report.label import Edit
from radcarve.report.record import ReportRecord, Sentence


class Drafter:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self._model: radcarve.Model | None = None
        self._loading, self._working = threading.Lock(), threading.Lock()
        self.radiograph = lru_cache(maxsize=6)(self._load)
        self._detected = lru_cache(maxsize=4)(self._detect)

    @property
    def model(self) -> radcarve.Model:
        """It follows training and rollbacks, which other processes do."""
        with self._loading:
            serving = self.workspace.versions.serving()
            if self._model is None or self._model.info.sha256 != serving.model.sha256:
                self._model = self._open(serving)
                self._detected.cache_clear()
            return self._model

    def draft(self, study: str) -> StoredDraft:
        model = self.model
        return self.workspace.drafts.read(model.info.digest, self.workspace.catalogue[study].id) or self._make(
            model, study
        )

    def report(self, study: str) -> ReportRecord:
        """Raises InputRejected."""
        draft = self.draft(study)
        if draft.refusal:
            raise InputRejected(draft.refusal.code, draft.refusal.message)
        assert draft.report is not None
        return draft.report

    def draft_of(self, edit: Edit) -> ReportRecord:
        """The draft that an edit started as, once the edit is known to fit it. A lost draft is made again."""
        workspace = self.workspace
        if not workspace.drafts.read(edit.draft, workspace.catalogue[edit.study].id):
            versions = {workspace.drafts_name(each): each for each in workspace.versions.all()}
            if version := versions.get(edit.draft):
                self._make(self.model if self.model.info.digest == edit.draft else self._open(version), edit.study)
        draft = workspace.draft_of(edit)
        known = {*self.model.vocabulary.findings, *(finding.name for finding in draft.findings)}
        for name in {lesion.finding for lesion in edit.lesions} - known:
            raise unknown_finding(name, known)
        return draft

    def describe(self, study: str, regions: RegionSet, boxes: Mapping[str, Box]) -> tuple[Sentence, ...]:
        drafted = {region: found.box for region, found in self.report(study).regions.items()}
        moved = tuple(sorted((region, box) for region, box in boxes.items() if drafted.get(region) != box))
        model = self.model
        with self._working:
            return stages.describe(model.network, self._detected(model, study, moved), regions)

    def _open(self, version: Version) -> radcarve.Model:
        """A finding source that failed on a study may have been mended since."""
        settings, folder = self.workspace.settings, self.workspace.versions.folder(version)
        model = radcarve.load(folder, settings.device, settings.precision, findings=settings.findings)
        if settings.findings:
            self.workspace.drafts.forget_refusals(model.info.digest, "source-failed")
        return model

    def _make(self, model: radcarve.Model, study: str) -> StoredDraft:
        drafts = self.workspace.drafts
        try:
            radiograph = self.radiograph(study)
            with self._working:
                draft = drafts.read(model.info.digest, study) or _draft(model, radiograph)
                drafts.write(model.info.digest, study, draft)
        except InputRejected as error:
            draft = StoredDraft(refusal=Notice(code=error.reason, message=error.message))
            drafts.write(model.info.digest, study, draft)
        return draft

    def _load(self, study: str) -> Radiograph:
        return loader.load(self.workspace.catalogue.path(study))

    def _detect(self, model: radcarve.Model, study: str, boxes: tuple[tuple[str, Box], ...]) -> stages.Detected:
        return model.detect(self.radiograph(study), boxes=dict(boxes))


def _draft(model: radcarve.Model, radiograph: Radiograph) -> StoredDraft:
    planned = stages.plan(model.network, model.detect(radiograph))
    evidence = planned.detected.evidence
    return StoredDraft(
        report=stages.generate(model.network, planned, model.info, model.warnings),
        uncertainty=planner_entropy(planned.plans, evidence)[0],
        appearance=tuple(appearance_of(evidence)[0]),
    )
