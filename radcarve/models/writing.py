"""Prompts to texts: conditioning, decoding, and the choice among a unit's beams."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from torch import Tensor

from radcarve.anatomy.pruning import with_parents
from radcarve.anatomy.regions import opposite
from radcarve.bundle.config import ModelConfig
from radcarve.language.reading import Mention, read
from radcarve.language.sentences import split_sentences
from radcarve.language.vocabulary import Vocabulary
from radcarve.models.condition import Condition, Prompt
from radcarve.models.decoding import beam_search
from radcarve.models.evidence import Evidence
from radcarve.models.generator import Generator
from radcarve.models.text import Tokenizer
from radcarve.reporting.assessment import Call


@dataclass(frozen=True)
class Writer:
    """Each method takes a batch of evidence, its (B, 29, D) detector features, and prompts that point into it."""

    generator: Generator
    tokenizer: Tokenizer
    config: ModelConfig
    vocabulary: Vocabulary
    findings: tuple[str, ...]
    """Those that have finding tokens."""

    def write(self, evidence: Evidence, features: Tensor, prompts: Sequence[Prompt]) -> list[str]:
        if not prompts:
            return []
        banned = self.tokenizer.redactions if self.config.assembly.single_image else []
        condition = self._condition(evidence, features, prompts)
        beams = beam_search(self.generator, condition, self.config.decoding, banned)
        texts = [[self.tokenizer.decode(hypothesis.tokens) for hypothesis in unit] for unit in beams]
        return [self._choose(*pair) for pair in zip(texts, prompts, strict=True)]

    def log_likelihoods(
        self, evidence: Evidence, features: Tensor, prompts: Sequence[Prompt], texts: Sequence[str]
    ) -> tuple[Tensor, Tensor]:
        """Each text's log-likelihood, and the number of tokens that it sums."""
        tokens, lengths = (tensor.to(features.device) for tensor in self.tokenizer.encode(texts))
        condition = self._condition(evidence, features, prompts)
        return self.generator.log_likelihoods(condition, tokens, lengths).sum(dim=1), lengths - 1

    def _condition(self, evidence: Evidence, features: Tensor, prompts: Sequence[Prompt]) -> Condition:
        if not (self.config.generator.set_token and self.config.generator.set_binding):
            prompts = [replace(prompt, state=None) for prompt in prompts]
        return self.generator.conditioner(evidence, features, prompts, self.findings)

    def _choose(self, texts: list[str], prompt: Prompt) -> str:
        """The likeliest text among those that depart least from the finding tokens."""
        return min(texts, key=lambda text: self._departures(text, prompt)) if self.findings else texts[0]

    def _departures(self, text: str, prompt: Prompt) -> tuple[int, bool, bool]:
        mentions = [m for sentence in split_sentences(text) for m in read(sentence, self.vocabulary).positives]
        calls = {call.finding: call for call in prompt.stated}
        written = [(calls.get(mention.finding), mention) for mention in mentions]
        missing = set(prompt.stated) - {call for call, _ in written}
        invented = any(call is None for call, _ in written)
        misplaced = any(call and _misplaces(mention, call) for call, mention in written)
        return len(missing), invented, misplaced


def _misplaces(mention: Mention, call: Call) -> bool:
    """It gives a side or a zone that the call does not. Saying less is no fault."""
    sides = call.regions | {opposite(region) for region in call.regions}
    return mention.side not in (None, call.side) or not with_parents(sides) >= mention.regions
