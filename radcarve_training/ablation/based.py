"""A run that takes the parts which no ablation changes from a finished model."""

from pathlib import Path

import torch

from radcarve.bundle import network as parts
from radcarve.errors import RadCarveError
from radcarve.reporting.assessment import Call
from radcarve_training.data.dataset import Dataset
from radcarve_training.engine.evidence_cache import EvidenceCache
from radcarve_training.findings.calibration import score
from radcarve_training.findings.trainer import HeadData
from radcarve_training.runs.initial import Initial
from radcarve_training.runs.recipe import Recipe
from radcarve_training.runs.run import Run

_SHARED = ("preprocess", "encoder", "detector", "input_check", "finding_head")


class BasedRun(Run):
    """The detector, input check and finding head are the base's. The planner and the generator start afresh."""

    def __init__(
        self, data: Dataset, recipe: Recipe, output: Path, cache: Path | None, device: torch.device, base: Initial
    ) -> None:
        super().__init__(data, recipe, output, cache, device)
        self.base = base.network.to(device)
        if other := [name for name in _SHARED if getattr(self.config, name) != getattr(self.base.config, name)]:
            raise RadCarveError(f"the recipe and {base.folder} differ in model.{', model.'.join(other)}")

    def detector_stage(self) -> EvidenceCache:
        torch.manual_seed(self.recipe.seed)
        detector = self._adopt("detector", parts.build_detector(self.config, self.encoder))
        # `dim_reduction` trains with the planner.
        kept = {key: value for key, value in self.base.detector.state_dict().items() if "dim_reduction" not in key}
        detector.load_state_dict(kept, strict=False)
        self._adopt("input_check", self.base.input_check)
        return EvidenceCache(self.cache, self.features, detector.eval(), self.config.evidence)

    def _finding_head(self, evidence: EvidenceCache) -> list[tuple[Call, ...]]:
        assert self.base.finding_head is not None
        self.calibration = self.base.calibration
        inputs = HeadData(self.cache, self._adopt("finding_head", self.base.finding_head), evidence)
        return [scores.assess().calls for scores in score(inputs, self.data.reported.val, self.calibration)]
