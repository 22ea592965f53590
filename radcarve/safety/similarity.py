"""BERTScore F1 (Zhang et al., ICLR 2020), with no idf weights and no rescaling."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from radcarve.errors import ModelError

DISTILBERT = "distilbert/distilbert-base-uncased"
_BATCH = 32

Embedding = torch.Tensor
"""Unit vectors (tokens, width), with [CLS] first and [SEP] last."""


class BertScore:
    """The encoder is loaded on first use. Layer 5 is the one that BERTScore's authors chose for distilbert."""

    def __init__(self, model_id: str = DISTILBERT, layer: int = 5, device: str | torch.device = "cpu") -> None:
        self.model_id, self.layer, self.device = model_id, layer, device

    def __call__(self, texts: Sequence[str]) -> NDArray[np.float64]:
        """F1 between each two texts: (texts, texts). An empty text scores 0."""
        embedded = self.embed(texts)
        return np.array([[f1(one, other) for other in embedded] for one in embedded])

    @cached_property
    def _encoder(self) -> tuple[Any, Any]:
        from transformers import AutoModel, AutoTokenizer

        try:
            tokenizer = AutoTokenizer.from_pretrained(self.model_id)
            model = AutoModel.from_pretrained(self.model_id, use_kernels=False)
        except (OSError, ValueError) as error:
            raise ModelError(f"cannot load {self.model_id} for BERTScore: {error}") from error
        return tokenizer, model.to(self.device).eval()

    @torch.inference_mode()
    def embed(self, texts: Sequence[str]) -> list[Embedding]:
        """For `f1`, when a text is compared many times."""
        distinct = sorted(set(texts), key=lambda text: (len(text), text))
        embedded: dict[str, Embedding] = {}
        for start in range(0, len(distinct), _BATCH):
            tokenizer, model = self._encoder
            batch = distinct[start : start + _BATCH]
            inputs = tokenizer(batch, padding=True, truncation=True, return_tensors="pt")
            real = inputs["attention_mask"].bool()
            states = model(**inputs.to(self.device), output_hidden_states=True).hidden_states[self.layer]
            vectors = torch.nn.functional.normalize(states.float(), dim=-1).cpu()
            embedded |= {text: vectors[row, real[row]] for row, text in enumerate(batch)}
        return [embedded[text] for text in texts]


def f1(first: Embedding, second: Embedding) -> float:
    """Each word takes its best match in the other text. [CLS] and [SEP] can be matched, but are not averaged."""
    if min(len(first), len(second)) <= 2:
        return 0.0
    cosines = first @ second.T
    precision, recall = cosines.amax(1)[1:-1].mean(), cosines.amax(0)[1:-1].mean()
    return float(2 * precision * recall / (precision + recall))
