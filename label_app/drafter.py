"""The serving model at work on the studies."""

import threading
from collections.abc import Mapping
from functools import lru_cache

import radcarve
from label_app.store.drafts import Draft
from label_app.store.workspace import Workspace
from label_app.uncertainty import uncertainty
from radcarve import stages
from radcarve.anatomy.regions import Box, RegionSet
from radcarve.errors import InputRejected
from radcarve.imaging import loader
from radcarve.imaging.radiograph import Notice, Radiograph
from radcarve.reporting.report import Report, Sentence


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
        versions, settings = self.workspace.versions, self.workspace.settings
        with self._loading:
            serving = versions.serving()
            if self._model is None or self._model.info.sha256 != serving.model.sha256:
                self._model = radcarve.load(versions.folder(serving), settings.device, settings.precision)
                self._detected.cache_clear()
            return self._model

    def draft(self, study: str) -> Draft:
        model, drafts = self.model, self.workspace.drafts
        if draft := drafts.read(model.info.sha256, self.workspace.catalogue[study].id):
            return draft
        try:
            radiograph = self.radiograph(study)
            with self._working:
                draft = drafts.read(model.info.sha256, study) or _draft(model, radiograph)
                drafts.write(model.info.sha256, study, draft)
        except InputRejected as error:
            draft = Draft(refusal=Notice(code=error.reason, message=error.message))
            drafts.write(model.info.sha256, study, draft)
        return draft

    def report(self, study: str) -> Report:
        """Raises InputRejected."""
        draft = self.draft(study)
        if draft.refusal:
            raise InputRejected(draft.refusal.code, draft.refusal.message)
        assert draft.report is not None
        return draft.report

    def describe(self, study: str, regions: RegionSet, boxes: Mapping[str, Box]) -> tuple[Sentence, ...]:
        drafted = {region: found.box for region, found in self.report(study).regions.items()}
        moved = tuple(sorted((region, box) for region, box in boxes.items() if drafted.get(region) != box))
        model = self.model
        with self._working:
            return stages.describe(model.network, self._detected(model, study, moved), regions)

    def _load(self, study: str) -> Radiograph:
        return loader.load(self.workspace.catalogue.path(study))

    def _detect(self, model: radcarve.Model, study: str, boxes: tuple[tuple[str, Box], ...]) -> stages.Detected:
        return stages.detect(model.network, self.radiograph(study), boxes=dict(boxes))


def _draft(model: radcarve.Model, radiograph: Radiograph) -> Draft:
    planned = stages.plan(model.network, stages.detect(model.network, radiograph))
    entropy = uncertainty(planned.plans, planned.detected.evidence.detected).item()
    return Draft(
        report=stages.generate(model.network, planned, model.info, model.warnings), uncertainty=round(entropy, 4)
    )
