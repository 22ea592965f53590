"""How alike two texts are, by an embedding of each."""

from collections import OrderedDict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from transformers.utils import logging

from radcarve.errors import ModelError, RadCarveError
from radcarve.safety.similarity import BertScore, f1
from radcarve.scoring.statistics import Array, quotient
from radcarve_training.evaluation.scorers import ScorerUnavailable
from radcarve_training.evaluation.scorers.overlap import Pair, TextMetric

_KEPT = 8192  # About 600 MB of BERTScore's embeddings.
_CHUNK = 1024


class Affinity:
    """Embeds each distinct text once, while it stays among the most recently used."""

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
