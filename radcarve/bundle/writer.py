"""Prompts to texts: conditioning, decoding, and the choice among a unit's beams."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from torch import Tensor

from radcarve.bundle.config import ModelConfig
from radcarve.findings.beams import choose_beam
from radcarve.findings.tokens import Brief, GeneratorTokens
from radcarve.language.vocabulary import Vocabulary
from radcarve.models.condition import Condition, Prompt
from radcarve.models.decoding import beam_search
from radcarve.models.evidence import Evidence
from radcarve.models.generator import Generator
from radcarve.models.text import Tokenizer


@dataclass(frozen=True)
class Writer:
    """Methods take a batch of evidence, its (B, 29, D) detector features, prompts that point into it, and briefs."""

    generator: Generator
    tokenizer: Tokenizer
    config: ModelConfig
    vocabulary: Vocabulary
    tokens: GeneratorTokens

    def write(
        self, evidence: Evidence, features: Tensor, prompts: Sequence[Prompt], briefs: Sequence[Brief]
    ) -> list[str]:
        if not prompts:
            return []
        banned = self.tokenizer.redactions if self.config.assembly.single_image else []
        condition = self._condition(evidence, features, prompts, briefs)
        beams = beam_search(self.generator, condition, self.config.decoding, banned)
        texts = [[self.tokenizer.decode(hypothesis.tokens) for hypothesis in unit] for unit in beams]
        if not self.tokens.findings:
            return [unit[0] for unit in texts]
        return [choose_beam(unit, brief, self.vocabulary) for unit, brief in zip(texts, briefs, strict=True)]

    def log_likelihoods(
        self,
        evidence: Evidence,
        features: Tensor,
        prompts: Sequence[Prompt],
        briefs: Sequence[Brief],
        texts: Sequence[str],
    ) -> tuple[Tensor, Tensor]:
        """Each text's log-likelihood, and the number of tokens that it sums."""
        tokens, lengths = (tensor.to(features.device) for tensor in self.tokenizer.encode(texts))
        condition = self._condition(evidence, features, prompts, briefs)
        return self.generator.log_likelihoods(condition, tokens, lengths).sum(dim=1), lengths - 1

    def _condition(
        self, evidence: Evidence, features: Tensor, prompts: Sequence[Prompt], briefs: Sequence[Brief]
    ) -> Condition:
        if not (self.config.generator.set_token and self.config.generator.set_binding):
            prompts = [replace(prompt, state=None) for prompt in prompts]
        return self.generator.conditioner(evidence, features, prompts, self.tokens(briefs))
