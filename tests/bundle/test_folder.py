import json
import shutil

import pytest
import torch

import radcarve
from radcarve.bundle import backbones
from radcarve.bundle.folder import STARTER, load_bundle, save_bundle
from radcarve.bundle.network import choose_device
from tests.tiny import tiny_network


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved")
    network = tiny_network(folder)
    save_bundle(network, folder, "tiny", "7")
    return folder, network


@pytest.fixture
def bundle(saved, tmp_path):
    return shutil.copytree(saved[0], tmp_path / "a model")


def edit(bundle, change):
    manifest = json.loads((bundle / "configs/model.json").read_text())
    change(manifest)
    (bundle / "configs/model.json").write_text(json.dumps(manifest))


def test_a_moved_bundle_loads_whole(saved, bundle):
    network, info = load_bundle(bundle)
    assert (info.name, info.version) == ("tiny", "7")
    assert network.vocabulary.model_dump() == saved[1].vocabulary.model_dump()
    for name, value in saved[1].state_dict().items():
        assert torch.equal(network.state_dict()[name], value), name


def test_the_hash_follows_settings_as_well_as_weights(saved, bundle):
    assert load_bundle(bundle)[1].sha256 == load_bundle(saved[0])[1].sha256
    edit(bundle, lambda manifest: manifest["config"]["decoding"].update(beams=3))
    assert load_bundle(bundle)[1].sha256 != load_bundle(saved[0])[1].sha256


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda m: m.update(schema_version=4), "upgrade RadCarve"),
        (lambda m: m["config"]["planner"].update(widht=3), "planner.widht"),
        (lambda m: m["config"]["planner"].update(width=64), "does not fit its config"),
        (lambda m: m["config"]["decoding"].update(beams="$__import__('os').getpid()"), "decoding.beams"),
        (lambda m: m["config"]["encoder"]["backbone"].update(sha256="0" * 64), "not the backbone that this model"),
        (lambda m: m["config"]["encoder"]["backbone"].update(source="/no/such/folder"), "neither a folder nor"),
        (lambda m: m["calibration"].update(existence=[]), "one existence entry for each"),
    ],
)
def test_a_bad_config_is_explained(bundle, change, cause):
    edit(bundle, change)
    with pytest.raises(radcarve.ModelError, match=cause):
        radcarve.load(bundle)


@pytest.mark.parametrize("name", ["configs/model.json", "configs/vocabulary.json", "models/model.safetensors"])
def test_a_truncated_or_missing_file_is_named(bundle, name):
    (bundle / name).write_bytes((bundle / name).read_bytes()[:10])
    with pytest.raises(radcarve.ModelError, match=f"{name} is damaged"):
        radcarve.load(bundle)
    (bundle / name).unlink()
    with pytest.raises(radcarve.ModelError, match=f"cannot read {name}"):
        radcarve.load(bundle)


def test_an_unknown_device_is_explained(bundle):
    with pytest.raises(radcarve.ModelError, match="cannot use the device 'gpu'"):
        radcarve.load(bundle, device="gpu")


def test_a_backbone_that_cannot_be_downloaded_says_what_to_do(monkeypatch, tmp_path):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    with pytest.raises(radcarve.ModelError, match="hf download facebook/dinov2-small"):
        backbones.locate(backbones.Backbone(source="facebook/dinov2-small"))


def test_a_cached_backbone_uses_no_network(starter, monkeypatch):
    def refuse(*arguments):
        pytest.fail("the network was used")

    monkeypatch.setattr("socket.socket.connect", refuse)
    monkeypatch.setattr("socket.getaddrinfo", refuse)
    assert radcarve.load().info == starter.info


def test_the_starter_is_small_and_says_what_it_is_for():
    assert sum(path.stat().st_size for path in STARTER.rglob("*") if path.is_file()) <= 24 * 2**20
    for name in ("LICENSE", "docs/README.md"):
        assert "non-commercial research" in (STARTER / name).read_text(encoding="utf-8")


def test_a_gpu_that_cannot_run_a_kernel_is_passed_over(monkeypatch, caplog):
    def ones(*size, device=None, original=torch.ones, **options):
        if device == "cuda":
            raise RuntimeError("CUDA error: no kernel image is available for execution on the device")
        return original(*size, device=device, **options)

    monkeypatch.setattr("torch.cuda.is_available", lambda: True)
    monkeypatch.setattr("torch.ones", ones)
    assert choose_device(None).type == "cpu"
    assert "no kernel image" in caplog.text
    with pytest.raises(radcarve.ModelError, match="no kernel image"):
        choose_device("cuda")


def test_decoding_starts_and_ends_with_the_token_that_training_used(bundle):
    path = bundle / "models/language_model/config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"bos_token_id": 7, "eos_token_id": 8}))
    network = load_bundle(bundle)[0]
    tokens = network.tokenizer.encode(["No."])[0][0]
    assert network.generator.language_model.edge == tokens[0] == tokens[-1] == 0
