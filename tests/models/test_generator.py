import copy
import itertools
from dataclasses import replace
from types import SimpleNamespace

import pytest
import torch

from radcarve.anatomy.regions import INDEX
from radcarve.models.condition import Condition, Prompt, Standardiser
from radcarve.models.decoding import DecodingConfig, beam_search
from radcarve.models.generator import Generator, GeneratorConfig
from radcarve.models.gpt2 import Gpt2, Gpt2Config

LUNGS = frozenset({"right lung", "left lung"})
REQUESTS = [
    Prompt(0, LUNGS),
    Prompt(1, frozenset({"spine"}), torch.linspace(-1, 1, 32)),
    Prompt(0, LUNGS | {"trachea", "carina", "svc"}, torch.linspace(1, -1, 32)),
]


def condition(generator, evidence, prompts):
    return generator.conditioner(evidence, evidence.pooled, prompts)


def logits(generator, evidence, prompts, tokens):
    return generator.logits(generator(tokens, generator.start(condition(generator, evidence, prompts))))


@pytest.fixture
def tokens():
    return torch.randint(300, (3, 9), generator=torch.Generator().manual_seed(0))


def test_with_the_gates_shut_the_generator_is_its_backbone(network, evidence, tokens):
    generator = copy.deepcopy(network.generator)
    backbone = generator.language_model(tokens)
    assert not torch.allclose(logits(generator, evidence, REQUESTS, tokens), backbone, atol=1e-3)
    for layer in generator.cross.values():
        layer.gates.data.zero_()
    assert torch.allclose(logits(generator, evidence, REQUESTS, tokens), backbone, atol=1e-5)


def test_the_language_model_and_its_head_are_frozen(network):
    generator = copy.deepcopy(network.generator).train()
    assert not any(parameter.requires_grad for parameter in generator.language_model.parameters())


def test_one_token_at_a_time_equals_the_whole_text(network, evidence, tokens):
    generator, tokens = network.generator, tokens.repeat(1, 4)  # Long enough for the cache to grow.
    cache = generator.start(condition(generator, evidence, REQUESTS))
    stepped = torch.cat([generator.logits(generator(token, cache)) for token in tokens.split(1, dim=1)], dim=1)
    assert torch.allclose(stepped, logits(generator, evidence, REQUESTS, tokens), atol=1e-5)


def test_a_unit_reads_only_its_detected_members(network, evidence, tokens):
    def changed_by(region):
        other = replace(evidence, pooled=evidence.pooled.clone(), inside=evidence.inside.clone())
        other.pooled[:, INDEX[region]] *= -3
        other.inside[:, INDEX[region]] *= -3
        before, after = (logits(network.generator, each, REQUESTS, tokens) for each in (evidence, other))
        return [not torch.equal(*pair) for pair in zip(before, after, strict=True)]

    assert changed_by("trachea") == [False, False, True]
    evidence.detected[:, INDEX["trachea"]] = False
    assert changed_by("trachea") == [False, False, False]


def test_only_a_planned_unit_has_a_set_token(network, evidence):
    assert condition(network.generator, evidence, REQUESTS).visible.sum(dim=1).tolist() == [2, 2, 6]


def test_standardised_cells_are_each_regions_departures_and_ignore_undetected_ones():
    usual, seen = 5 * torch.randn(29, 4, 3), torch.rand(200, 29) < 0.8
    inside = (usual + 0.1 * torch.randn(200, 29, 4, 3)) * seen[..., None, None]
    (standardiser := Standardiser(4, 3)).fit(SimpleNamespace(inside=inside, detected=seen))
    cells = standardiser(inside[seen], seen.nonzero()[:, 1])
    assert cells.mean().abs() < 1e-3 and cells.std() == pytest.approx(1, abs=0.02)
    assert (standardiser.mean - usual).abs().max() < 0.1


def small_generator(seed):
    """Five tokens, of which 0 starts and ends a text, with sharp and varied likelihoods."""
    torch.manual_seed(seed)
    sizes = {"vocab_size": 5, "n_embd": 16, "n_layer": 1, "n_head": 2, "n_positions": 32}
    model = Gpt2(Gpt2Config(**sizes, tie_word_embeddings=False), edge=0)
    for weight in model.parameters():
        if weight.ndim > 1:
            weight.data.normal_(0, 0.35)
    generator = Generator(GeneratorConfig(every=1, initial_gate=2.0), model, 4, 1, 4, 4).eval()
    visible = torch.tensor([[True, False, False], [True, True, True], [True, True, False]] * 2)
    return generator, Condition(6 * torch.randn(6, 3, 16), visible)


def alone(batch, unit):
    return Condition(batch.tokens[unit : unit + 1], batch.visible[unit : unit + 1])


@pytest.mark.parametrize("seed", range(3))
def test_a_units_text_does_not_depend_on_the_others_in_the_batch(seed):
    generator, batch = small_generator(seed)

    def texts(conditions):
        units = beam_search(generator, conditions, DecodingConfig(max_tokens=20))
        return [[hypothesis.tokens for hypothesis in unit] for unit in units]

    together = texts(batch)
    assert len({unit[0] for unit in together}) > 1
    assert together == [texts(alone(batch, unit))[0] for unit in range(6)]


@pytest.mark.parametrize("seed", range(3))
def test_a_wide_beam_finds_the_likeliest_text_without_a_banned_token(seed):
    generator, batch = small_generator(seed)

    def score(text):
        tokens = torch.tensor([[0, *text, 0]])
        scores = generator.logits(generator(tokens[:, :-1], generator.start(alone(batch, 1))))[0]
        scores[:, 4] = scores[0, 0] = -torch.inf
        return scores.log_softmax(dim=1).gather(1, tokens[0, 1:, None]).mean().item()

    best = max((text for length in (1, 2, 3) for text in itertools.product((1, 2, 3), repeat=length)), key=score)
    found = beam_search(generator, batch, DecodingConfig(beams=128, max_tokens=4), banned=[4])[1][0]
    assert found.tokens == best
    assert found.score == pytest.approx(score(best), abs=1e-4)


def test_any_word_can_be_spelt_and_a_users_text_stays_text(network):
    text = "Świeży naciek 浸润 <|endoftext|> 5 µm."
    tokens, lengths = network.tokenizer.encode([text, "No."])
    assert network.tokenizer.decode(tokens[0, 1:-1].tolist()) == text
    assert tokens[0, 0] not in tokens[0, 1:-1]
    assert lengths[1] < lengths[0] == tokens.shape[1]
