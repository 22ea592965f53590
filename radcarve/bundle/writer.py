"""Prompts to texts: conditioning, decoding, and the choice among a unit's beams."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from torch import Tensor

from radcarve.bundle.config import ModelConfig
from radcarve.findings.tokens import GeneratorTokens, UnitCalls
from radcarve.language.reading import read
from radcarve.language.sentences import split_sentences
from radcarve.language.vocabulary import Vocabulary
from radcarve.models.condition import Condition, Prompt
from radcarve.models.decoding import beam_search
from radcarve.models.evidence import Evidence
from radcarve.models.generator import Generator
from radcarve.models.gpt2 import Tokenizer
from radcarve.safety.wording import says_exactly


@dataclass(frozen=True)
class Writer:
    """Its methods take a batch of evidence, its (B, 29, D) detector features, prompts into it, and their calls."""

    generator: Generator
    tokenizer: Tokenizer
    config: ModelConfig
    vocabulary: Vocabulary
    tokens: GeneratorTokens

    def write(
        self, evidence: Evidence, features: Tensor, prompts: Sequence[Prompt], calls_by_unit: Sequence[UnitCalls]
    ) -> list[str]:
        if not prompts:
            return []
        banned = self.tokenizer.redactions if self.config.assembly.single_image else []
        condition = self._condition(evidence, features, prompts, calls_by_unit)
        beams = beam_search(self.generator, condition, self.config.decoding, banned)
        texts = [[self.tokenizer.decode(hypothesis.tokens) for hypothesis in unit] for unit in beams]
        if not self.tokens.findings:
            return [unit[0] for unit in texts]
        return [
            choose_beam(unit, unit_calls, self.vocabulary)
            for unit, unit_calls in zip(texts, calls_by_unit, strict=True)
        ]

    def log_likelihoods(
        self,
        evidence: Evidence,
        features: Tensor,
        prompts: Sequence[Prompt],
        calls_by_unit: Sequence[UnitCalls],
        texts: Sequence[str],
    ) -> tuple[Tensor, Tensor]:
        """Each text's log-likelihood, and the number of tokens that it sums."""
        tokens, lengths = (tensor.to(features.device) for tensor in self.tokenizer.encode(texts))
        condition = self._condition(evidence, features, prompts, calls_by_unit)
        return self.generator.log_likelihoods(condition, tokens, lengths).sum(dim=1), lengths - 1

    def _condition(
        self, evidence: Evidence, features: Tensor, prompts: Sequence[Prompt], calls_by_unit: Sequence[UnitCalls]
    ) -> Condition:
        if not (self.config.generator.set_token and self.config.generator.set_binding):
            prompts = [replace(prompt, state=None) for prompt in prompts]
        return self.generator.conditioner(evidence, features, prompts, self.tokens(calls_by_unit))


def choose_beam(texts: Sequence[str], unit_calls: UnitCalls, vocabulary: Vocabulary) -> str:
    """The likeliest text among those that leave out the fewest calls, and then state the least besides."""

    def departures(text: str) -> tuple[int, int]:
        stating = [sentence for sentence in split_sentences(text) if read(sentence, vocabulary).positives]
        said = sum(any(says_exactly(sentence, call, vocabulary) for sentence in stating) for call in unit_calls.stated)
        return len(unit_calls.stated) - said, len(stating) - said

    return min(texts, key=departures)
