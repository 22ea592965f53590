"""The scorers of a run, and the learned ones among them: CheXbert, CXRFEScore and BERTScore."""

from collections import OrderedDict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import torch
from huggingface_hub import try_to_load_from_cache
from torch import nn
from transformers import AutoTokenizer, BertConfig, BertModel
from transformers.utils import logging

from radcarve.bundle.backbones import file_sha256
from radcarve.errors import ModelError, RadCarveError
from radcarve.language.sentences import split_sentences
from radcarve.safety.similarity import BertScore, f1
from radcarve.scoring.statistics import Array, quotient
from radcarve_training.evaluation import overlap
from radcarve_training.evaluation.overlap import Pair, ScorerUnavailable, TextMetric

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Scorers:
    """Each scorer is loaded when first used, and is either ready or the reason why it is not."""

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
            "BLEU-1": overlap.bleu_metric(1),
            "BLEU-4": overlap.bleu_metric(4),
            "METEOR": _or_reason(overlap.meteor_metric),
            "ROUGE-L": overlap.rouge_metric(),
            "CXRFEScore": self.cxrfe if isinstance(self.cxrfe, str) else self.cxrfe.metric,
        }

    @cached_property
    def chexbert(self) -> "CheXbert | str":
        return _or_reason(lambda: CheXbert(self.chexbert_checkpoint, self.device))

    @cached_property
    def cxrfe(self) -> "Affinity | str":
        return _or_reason(lambda: cxrfe_score(self.trust_remote_code, self.device))

    @cached_property
    def bert_score(self) -> "Affinity | str":
        return _or_reason(lambda: bert_score(self.device))


def _or_reason(load: Callable[[], T]) -> T | str:
    try:
        return load()
    except ScorerUnavailable as error:
        return str(error)


_KEPT = 8192  # About 600 MB of BERTScore's embeddings.
_CHUNK = 1024


class Affinity:
    """How alike two texts are, by their embeddings. A text is embedded once while it is among the recently used."""

    def __init__(self, embed: Callable[[list[str]], Sequence[Any]], compare: Callable[[Any, Any], float]) -> None:
        self._embed, self._compare = embed, compare
        self._kept: OrderedDict[str, Any] = OrderedDict()

    def __call__(self, pairs: Sequence[Pair]) -> list[float]:
        """An empty text scores 0."""
        scores = dict.fromkeys(pairs, 0.0)
        wanted = [pair for pair in scores if all(text.strip() for text in pair)]
        for at in range(0, len(wanted), _CHUNK):
            chunk = wanted[at : at + _CHUNK]
            self._keep(list(dict.fromkeys(text for pair in chunk for text in pair)))
            scores.update({(a, b): float(self._compare(self._kept[a], self._kept[b])) for a, b in chunk})
        return [scores[pair] for pair in pairs]

    @property
    def metric(self) -> TextMetric:
        return TextMetric(lambda pairs: np.array([[score, 1.0] for score in self(pairs)]), quotient)

    def _keep(self, texts: list[str]) -> None:
        if new := [text for text in texts if text not in self._kept]:
            self._kept.update(zip(new, self._embed(new), strict=True))
        for text in texts:
            self._kept.move_to_end(text)
        while len(self._kept) > _KEPT:
            self._kept.popitem(last=False)


def bert_score(device: str = "cpu") -> Affinity:
    scorer = BertScore(device=device)
    # Loading lists the language-model head's weights as unexpected, which reads like a fault.
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        scorer.embed(["Clear."])
    except ModelError as error:
        raise ScorerUnavailable(str(error)) from error
    finally:
        logging.set_verbosity(verbosity)
    return Affinity(scorer.embed, f1)


def cxrfe_score(trust_remote_code: bool, device: str = "cpu") -> Affinity:
    """The package extracts and embeds the facts. Its `compute` would extract them again for every pair of a matrix."""
    if not trust_remote_code:
        raise ScorerUnavailable(
            "its encoder runs code from its Hugging Face repository; allow that with --trust-remote-code"
        )
    try:
        from cxrfescore import CXRFEScore

        # The package's cache would write report sentences to disk.
        scorer = CXRFEScore(device=device, num_workers=0, use_cache=False)
        scorer.extract_facts(["Clear."])
    except ImportError as error:
        raise RadCarveError(f"CXRFEScore cannot be imported ({error}); run `pip install '.[evaluate]'`") from error
    except (OSError, LookupError) as error:
        raise ScorerUnavailable(
            f"its models cannot be loaded: {' '.join(str(error).replace('*', ' ').split())[:200]}"
        ) from error

    def embed(texts: list[str]) -> list[Array]:
        facts = [[fact.strip() for fact in each if fact.strip()] for each in scorer.extract_facts(texts)]
        distinct = list(dict.fromkeys(fact for each in facts for fact in each))
        vectors = {
            fact: row / np.linalg.norm(row) for fact, row in zip(distinct, scorer.embed_facts(distinct), strict=True)
        }
        return [np.array([vectors[fact] for fact in each]) for each in facts]

    return Affinity(embed, mean_best_cosine)


def mean_best_cosine(first: Array, second: Array) -> float:
    """Between two texts' facts, as unit vectors, both ways."""
    if not len(first) or not len(second):
        return 0.0
    cosines = first @ second.T
    return float(cosines.max(axis=0).mean() + cosines.max(axis=1).mean()) / 2


LABELS = (
    "Enlarged Cardiomediastinum",
    "Cardiomegaly",
    "Lung Opacity",
    "Lung Lesion",
    "Edema",
    "Consolidation",
    "Pneumonia",
    "Atelectasis",
    "Pneumothorax",
    "Pleural Effusion",
    "Pleural Other",
    "Fracture",
    "Support Devices",
    "No Finding",
)
FIVE = frozenset({"Cardiomegaly", "Edema", "Consolidation", "Atelectasis", "Pleural Effusion"})
BLANK, POSITIVE, NEGATIVE, UNCERTAIN = range(4)

_REPOSITORY, _FILE, _TOKENIZER = "StanfordAIMI/RRG_scorers", "chexbert.pth", "google-bert/bert-base-uncased"
_HEAD_WIDTH, _BATCH = 64, 64


class _CheXbertNetwork(nn.Module):
    def __init__(self, config: BertConfig) -> None:
        super().__init__()
        self.bert = BertModel(config)
        self.linear_heads = nn.ModuleList(nn.Linear(config.hidden_size, classes) for classes in [4] * 13 + [2])

    def forward(self, **inputs: torch.Tensor) -> torch.Tensor:
        """(B, 14) classes"""
        state = self.bert(**inputs).last_hidden_state[:, 0]
        return torch.stack([head(state).argmax(dim=-1) for head in self.linear_heads], dim=1)


class CheXbert:
    """The labeller, read from its authors' checkpoint."""

    def __init__(self, checkpoint: Path | None, device: str = "cpu") -> None:
        """With no checkpoint, the one in the Hugging Face cache. A `vocab.txt` beside it replaces BERT's tokenizer."""
        if checkpoint is None:
            if not isinstance(cached := try_to_load_from_cache(_REPOSITORY, _FILE), str):
                raise ScorerUnavailable(f"run `hf download {_REPOSITORY} {_FILE}`, or pass --chexbert")
            checkpoint = Path(cached)
        self._network, self._device = _load_chexbert(checkpoint).to(device).eval(), device
        self.sha256 = file_sha256(checkpoint)
        source = checkpoint.parent if checkpoint.with_name("vocab.txt").is_file() else _TOKENIZER
        try:
            self._tokenizer = AutoTokenizer.from_pretrained(source, tokenizer_type="bert")
        except OSError as error:
            raise RadCarveError(f"CheXbert needs the tokenizer of {_TOKENIZER}, or its vocab.txt beside it") from error
        self._classes: dict[str, list[int]] = {}

    def label(self, texts: Sequence[str], by_sentence: bool, uncertain: bool) -> list[frozenset[str]]:
        """Each text's positive labels; `uncertain` says whether uncertain counts as positive."""
        parts = [split_sentences(text) if by_sentence or not text.strip() else [text] for text in texts]
        self._classify({part for each in parts for part in each})
        return [combine([self._classes[part] for part in each], uncertain) for each in parts]

    @torch.inference_mode()
    def _classify(self, texts: set[str]) -> None:
        new = sorted(texts - self._classes.keys(), key=lambda text: (len(text), text))
        longest = self._network.bert.config.max_position_embeddings
        for at in range(0, len(new), _BATCH):
            batch = new[at : at + _BATCH]
            inputs = self._tokenizer(batch, padding=True, truncation=True, max_length=longest, return_tensors="pt")
            self._classes.update(zip(batch, self._network(**inputs.to(self._device)).tolist(), strict=True))


def combine(sentences: Sequence[Sequence[int]], uncertain: bool) -> frozenset[str]:
    """OR over the sentences for 13 labels, and AND for No Finding. An empty text has no label, not even that."""
    positive = {POSITIVE, UNCERTAIN} if uncertain else {POSITIVE}
    found = {
        name for classes in sentences for name, each in zip(LABELS, classes[:-1], strict=False) if each in positive
    }
    clear = bool(sentences) and all(classes[-1] == POSITIVE for classes in sentences)
    return frozenset(found | {LABELS[-1]} if clear else found)


def _load_chexbert(checkpoint: Path) -> _CheXbertNetwork:
    if not checkpoint.is_file():
        raise RadCarveError(f"there is no CheXbert checkpoint at {checkpoint}")
    try:
        stored = torch.load(checkpoint, map_location="cpu", weights_only=True)["model_state_dict"]
        state = {key.removeprefix("module."): value for key, value in stored.items() if "position_ids" not in key}
        words, width = state["bert.embeddings.word_embeddings.weight"].shape
        config = BertConfig(
            vocab_size=words,
            hidden_size=width,
            num_attention_heads=max(width // _HEAD_WIDTH, 1),
            num_hidden_layers=sum(key.endswith("intermediate.dense.bias") for key in state),
            intermediate_size=len(state["bert.encoder.layer.0.intermediate.dense.bias"]),
            max_position_embeddings=len(state["bert.embeddings.position_embeddings.weight"]),
        )
        network = _CheXbertNetwork(config)
        network.load_state_dict(state)
    except Exception as error:  # A foreign file can fail in the unpickler, the zip reader or a look-up.
        cause = f"{type(error).__name__}: {' '.join(str(error).split())[:200]}"
        raise RadCarveError(f"{checkpoint} is not a CheXbert checkpoint ({cause})") from error
    return network
