"""RadCarve's DINOv2 and GPT-2 against transformers' own, on files that transformers wrote."""

import json

import pytest
import torch
import transformers
from safetensors.torch import load_file

from benchmarks.baseline import Vit
from radcarve.bundle.backbones import Backbone, image_settings, load_language_model, load_vit, locate
from radcarve.bundle.folder import LANGUAGE_MODEL, STARTER
from radcarve.errors import ModelError

TEXTS = ["No effusion , and it's 3.5 cm.", "Świeży naciek 浸润 <|endoftext|>"]


def randomised(model):
    """So that no bias is zero and no scale is one."""
    for weight in model.parameters():
        weight.data += 0.2 * torch.randn(weight.shape, generator=torch.Generator().manual_seed(weight.numel()))
    return model.eval()


def save_encoder(folder, kind=transformers.Dinov2Model, **changes):
    sizes = {"hidden_size": 32, "num_hidden_layers": 3, "num_attention_heads": 2, "image_size": 56}
    randomised(kind(transformers.Dinov2Config(**sizes | changes))).save_pretrained(folder)
    return folder


def save_language_model(folder, kind=transformers.GPT2LMHeadModel, **changes):
    sizes = {"vocab_size": 2000, "n_embd": 16, "n_layer": 2, "n_head": 2, "bos_token_id": 0, "eos_token_id": 0}
    randomised(kind(transformers.GPT2Config(**sizes | changes))).save_pretrained(folder)
    transformers.GPT2Tokenizer.from_pretrained(STARTER / LANGUAGE_MODEL).save_pretrained(folder)
    return folder


@torch.no_grad()
def assert_same_tokens(folder, side):
    images = torch.rand(2, 3, side, side)
    torch.testing.assert_close(load_vit(folder)(images, (1, 3)), Vit(folder)(images, (1, 3)), atol=1e-4, rtol=1e-4)


@torch.no_grad()
def assert_same_logits(folder):
    model, tokenizer = load_language_model(folder)
    theirs = transformers.GPT2Tokenizer.from_pretrained(folder)
    for text in TEXTS:
        tokens = tokenizer.encode([text])[0]
        edge = theirs.eos_token_id
        assert tokens[0].tolist() == [edge, *theirs(f" {text}", split_special_tokens=True).input_ids, edge]
        assert tokenizer.decode(tokens[0, 1:-1].tolist()) == text
    wanted = transformers.GPT2LMHeadModel.from_pretrained(folder, dtype="float32")(tokens).logits
    torch.testing.assert_close(model(tokens), wanted, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("side", [56, 84, 42])
@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"use_swiglu_ffn": True},
        {"qkv_bias": False, "hidden_act": "silu"},
        {"kind": transformers.Dinov2ForImageClassification},
    ],
)
def test_dinov2_gives_transformers_tokens(tmp_path, changes, side):
    assert_same_tokens(save_encoder(tmp_path, **changes), side)


@pytest.mark.parametrize("kind", [transformers.ViTModel, transformers.ViTForImageClassification])
@torch.no_grad()
def test_a_plain_vit_gives_transformers_tokens(tmp_path, kind):
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 48}
    theirs, images = randomised(kind(transformers.ViTConfig(**sizes, image_size=48))), torch.rand(2, 3, 48, 48)
    theirs.save_pretrained(tmp_path)
    wanted = theirs.base_model(images).last_hidden_state
    torch.testing.assert_close(load_vit(tmp_path)(images, (2,))[2], wanted, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize(
    ("settings", "side", "mean", "std"),
    [
        (None, None, 0.485, 0.225),
        ({"size": 224, "image_mean": [0.5], "image_std": 0.25}, 224, 0.5, 0.25),
        ({"size": {"shortest_edge": 256}, "crop_size": {"height": 224, "width": 224}}, 224, 0.485, 0.225),
        ({"size": {"shortest_edge": 518}, "crop_size": 224, "do_center_crop": False, "do_normalize": False}, 518, 0, 1),
    ],
)
def test_a_backbone_has_its_own_size_and_normalisation(tmp_path, settings, side, mean, std):
    (tmp_path / "model.safetensors").touch()
    if settings:
        (tmp_path / "preprocessor_config.json").write_text(json.dumps(settings))
    found = image_settings(Backbone(source=str(tmp_path)))
    assert (found.side, found.normalisation["mean"][0], found.normalisation["std"][2]) == (side, mean, std)


def test_the_starters_backbones_give_transformers_results():
    assert_same_tokens(locate(Backbone(source="facebook/dinov2-small")), 112)
    assert_same_logits(STARTER / LANGUAGE_MODEL)


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"tie_word_embeddings": False},
        {"n_inner": 24, "activation_function": "relu"},
        {"kind": transformers.GPT2Model},
    ],
)
def test_gpt2_gives_transformers_logits(tmp_path, changes):
    assert_same_logits(save_language_model(tmp_path, **changes))


def test_a_language_model_in_the_older_files_is_read(tmp_path):
    save_language_model(tmp_path)
    torch.save(
        load_file(tmp_path / "model.safetensors"), tmp_path / "pytorch_model.bin", _use_new_zipfile_serialization=False
    )
    transformers.GPT2Tokenizer.from_pretrained(tmp_path).backend_tokenizer.model.save(str(tmp_path))
    for name in ("model.safetensors", "tokenizer.json", "tokenizer_config.json"):
        (tmp_path / name).unlink()
    assert_same_logits(tmp_path)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"model_type": "swin"}, "model_type.*'dinov2' or 'vit'"),
        ({"hidden_act": "mish"}, "hidden_act"),
        ({"num_hidden_layers": 4}, r"encoder.layer.3.* is absent"),
        ({"hidden_size": 64}, r"cls_token is \(1, 1, 32\)"),
    ],
)
def test_a_backbone_of_another_kind_or_shape_is_refused(tmp_path, changes, cause):
    config = save_encoder(tmp_path) / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | changes))
    with pytest.raises(ModelError, match=cause):
        load_vit(tmp_path)


def test_a_language_model_with_no_tokenizer_is_refused(tmp_path):
    (save_language_model(tmp_path) / "tokenizer.json").unlink()
    with pytest.raises(ModelError, match=r"has no tokenizer\.json"):
        load_language_model(tmp_path)
