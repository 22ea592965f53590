"""The scorers of one run. Each is loaded when first used, and is either ready or the reason why it is not."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from radcarve.errors import RadCarveError
from radcarve_training.evaluation.scorers import ScorerUnavailable
from radcarve_training.evaluation.scorers.affinity import Affinity, bert_score, cxrfe_score
from radcarve_training.evaluation.scorers.chexbert import CheXbert
from radcarve_training.evaluation.scorers.overlap import TextMetric, bleu_metric, meteor_metric, rouge_metric

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Scorers:
    """The text metrics, labellers and affinities that a run may use."""

    chexbert_checkpoint: Path | None = None
    trust_remote_code: bool = False
    device: str = "cpu"

    def load_requested(self) -> None:
        """A scorer that the user asked for should fail before the long run, not be missing after it."""
        if self.chexbert_checkpoint:
            self.chexbert  # noqa: B018
        if self.trust_remote_code and isinstance(self.cxrfe, str):
            raise RadCarveError(f"CXRFEScore is not available: {self.cxrfe}")

    @cached_property
    def text_metrics(self) -> dict[str, TextMetric | str]:
        return {
            "BLEU-1": bleu_metric(1),
            "BLEU-4": bleu_metric(4),
            "METEOR": _or_reason(meteor_metric),
            "ROUGE-L": rouge_metric(),
            "CXRFEScore": self.cxrfe if isinstance(self.cxrfe, str) else self.cxrfe.metric,
        }

    @cached_property
    def chexbert(self) -> CheXbert | str:
        return _or_reason(lambda: CheXbert(self.chexbert_checkpoint, self.device))

    @cached_property
    def cxrfe(self) -> Affinity | str:
        return _or_reason(lambda: cxrfe_score(self.trust_remote_code, self.device))

    @cached_property
    def bert_score(self) -> Affinity | str:
        return _or_reason(lambda: bert_score(self.device))


def _or_reason(load: Callable[[], T]) -> T | str:
    try:
        return load()
    except ScorerUnavailable as error:
        return str(error)
