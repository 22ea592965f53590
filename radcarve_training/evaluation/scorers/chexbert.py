"""CheXbert, read from its authors' checkpoint."""

from collections.abc import Sequence
from pathlib import Path

import torch
from huggingface_hub import try_to_load_from_cache
from torch import nn
from transformers import AutoTokenizer, BertConfig, BertModel

from radcarve.bundle.backbones import file_sha256
from radcarve.errors import RadCarveError
from radcarve.language.sentences import split_sentences
from radcarve_training.evaluation.scorers import ScorerUnavailable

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


class _Network(nn.Module):
    def __init__(self, config: BertConfig) -> None:
        super().__init__()
        self.bert = BertModel(config)
        self.linear_heads = nn.ModuleList(nn.Linear(config.hidden_size, classes) for classes in [4] * 13 + [2])

    def forward(self, **inputs: torch.Tensor) -> torch.Tensor:
        """(B, 14) classes"""
        state = self.bert(**inputs).last_hidden_state[:, 0]
        return torch.stack([head(state).argmax(dim=-1) for head in self.linear_heads], dim=1)


class CheXbert:
    def __init__(self, checkpoint: Path | None, device: str = "cpu") -> None:
        """With no checkpoint, the one in the Hugging Face cache. A `vocab.txt` beside it replaces BERT's tokenizer."""
        if checkpoint is None:
            if not isinstance(cached := try_to_load_from_cache(_REPOSITORY, _FILE), str):
                raise ScorerUnavailable(f"run `hf download {_REPOSITORY} {_FILE}`, or pass --chexbert")
            checkpoint = Path(cached)
        self._network, self._device = _load(checkpoint).to(device).eval(), device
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


def _load(checkpoint: Path) -> _Network:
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
        network = _Network(config)
        network.load_state_dict(state)
    except Exception as error:  # A foreign file can fail in the unpickler, the zip reader or a look-up.
        cause = f"{type(error).__name__}: {' '.join(str(error).split())[:200]}"
        raise RadCarveError(f"{checkpoint} is not a CheXbert checkpoint ({cause})") from error
    return network
