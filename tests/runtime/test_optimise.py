import json
from unittest.mock import Mock

import pytest
import torch
from transformers import GPT2Config, GPT2LMHeadModel

import radcarve
from benchmarks import baseline
from radcarve import stages
from radcarve.bundle.folder import STARTER, load_bundle, save_bundle
from radcarve.cli import main
from radcarve.imaging.loader import load
from radcarve.models.decoding import DecodingConfig, beam_search
from radcarve.runtime import native, optimise
from radcarve.runtime.precision import FILE, PrecisionCheck, arithmetic_for, read_checks, record
from tests.models.test_generator import small_generator
from tests.tiny import tiny_bundle, tiny_network

CPU = torch.device("cpu")
FAST = arithmetic_for("fast", CPU)


@pytest.fixture(scope="module")
def resnet_bundle(tmp_path_factory):
    folder = tmp_path_factory.mktemp("resnet")
    detector = {"resnet_size": 128, "anchor_sizes": [20, 50], "anchor_ratios": [0.5, 2], "roi_size": 2}
    network = tiny_network(folder, detector={**detector, "head_width": 64, "feature_width": 16})
    with torch.no_grad():
        for layer in network.detector.backbone.modules():
            if isinstance(layer, torch.nn.BatchNorm2d):
                layer.weight.uniform_(0.2, 1), layer.running_mean.normal_(0, 0.1)
        # Centred, so that no region wins every proposal.
        heads = network.detector.roi_heads
        for layer in (heads.box_head.fc6, heads.box_head.fc7, heads.box_predictor.cls_score):
            layer.weight -= layer.weight.mean(dim=1, keepdim=True)
            layer.bias.zero_()
    save_bundle(network, folder, "resnet", "0")
    return folder


def stages_of(model, sample):
    detected = stages.detect(model.network, load(sample))
    return detected, stages.generate(model.network, stages.plan(model.network, detected), model.info, model.warnings)


@pytest.fixture(scope="module")
def unoptimised(resnet_bundle, sample):
    """The model as it was saved, with what it detects and reports."""
    plain = radcarve.Model(*load_bundle(resnet_bundle))
    return plain, *stages_of(plain, sample)


@pytest.fixture(params=["own kernels", "PyTorch's"])
def either_kernels(request, monkeypatch):
    if request.param == "own kernels":
        request.getfixturevalue("kernels")
    else:
        monkeypatch.setattr(native, "kernels", None)


@pytest.mark.usefixtures("either_kernels")
def test_exact_gives_the_plain_networks_report(resnet_bundle, unoptimised, sample, monkeypatch):
    monkeypatch.setattr(optimise, "_SMALL", 0)
    _, before, wanted = unoptimised
    after, report = stages_of(radcarve.load(resnet_bundle, "cpu"), sample)
    assert len(wanted.regions) > 1 and any(unit.text for unit in wanted.units)
    assert [(unit.regions, unit.text) for unit in report.units] == [(unit.regions, unit.text) for unit in wanted.units]
    for region, found in wanted.regions.items():
        assert report.regions[region].box == pytest.approx(found.box, abs=0.11)
    torch.testing.assert_close(after.evidence.tensors(), before.evidence.tensors(), atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize(
    ("arithmetic", "either_kernels"),
    [(arithmetic, kernels) for arithmetic in ("int8", "bf16") for kernels in ("own kernels", "PyTorch's")]
    + [("fp16", "PyTorch's")],
    indirect=["either_kernels"],
)
def test_each_fast_arithmetic_stays_close(resnet_bundle, unoptimised, sample, arithmetic, either_kernels, monkeypatch):
    monkeypatch.setattr(optimise, "_SMALL", 0)
    (plain, before, _), (network, info) = unoptimised, load_bundle(resnet_bundle)
    fast = radcarve.Model(optimise.optimise(network, arithmetic, CPU), info)
    after, report = stages_of(fast, sample)
    assert 0 < (after.evidence.patches - before.evidence.patches).norm() / before.evidence.patches.norm() < 0.05
    pairs = [(frozenset(before.regions), "The lungs are clear.")]
    ours, theirs = (stages.log_likelihoods(model.network, before, pairs) for model in (fast, plain))
    assert report.regions and ours != theirs and ours == pytest.approx(theirs, abs=0.05)


@pytest.mark.parametrize("seed", [0, 2])
@torch.no_grad()
def test_beam_search_finds_the_texts_that_transformers_does(seed):
    generator, condition = small_generator(seed)
    config = DecodingConfig(beams=2, max_tokens=30)
    ours, model = beam_search(generator, condition, config, [4]), generator.language_model
    plain = GPT2LMHeadModel(GPT2Config(**model.config.model_dump(), bos_token_id=0, eos_token_id=0)).eval()
    weights = {key: each.T if ".c_" in key and each.ndim > 1 else each for key, each in model.state_dict().items()}
    plain.lm_head.weight.copy_(weights.pop("lm_head.weight"))
    plain.transformer.load_state_dict(weights)
    generator.language_model = plain
    theirs = baseline.generate(generator, condition, config, [4])
    ended = [unit for unit, found in enumerate(theirs) if len(found[0].tokens) < 30]
    assert ended and [ours[unit][0].tokens for unit in ended] == [theirs[unit][0].tokens for unit in ended]


def test_a_loaded_model_needs_its_files_no_more(tmp_path, sample):
    model = radcarve.load(tiny_bundle(tmp_path), "cpu")
    before = model.report(sample)
    for path in tmp_path.rglob("*.safetensors"):
        with path.open("r+b") as file:
            file.write(bytes(path.stat().st_size))
    assert model.report(sample) == before


def test_fast_warns_until_these_very_weights_have_passed(tmp_path, sample, caplog):
    caplog.set_level("WARNING", "radcarve.api.model")  # `check-fast` may have silenced it in this process.
    folder = tiny_bundle(tmp_path)
    exact = radcarve.load(folder, "cpu")

    def warnings(sha256=None, score=None):
        if sha256:
            check = PrecisionCheck(model_sha256=sha256, images=9, exact={"f1": 0.5}, fast={"f1": score}, same_text=1)
            record(folder, FAST, check)
        report = radcarve.load(folder, "cpu", "fast").report(sample)
        assert (report.model.version, report.model.sha256) == (f"0+{FAST}", exact.info.sha256)
        return " ".join(warning.message for warning in report.warnings if warning.code == "precision")

    assert "has not been checked" in warnings() and "check-fast" in caplog.text
    assert "has not been checked" in warnings("0" * 64, 0.5)
    assert "failed its check" in warnings(exact.info.sha256, 0.47)
    assert not warnings(exact.info.sha256, 0.51)
    (folder / FILE).write_text("{")
    with pytest.raises(radcarve.ModelError, match=r"precision\.json is damaged"):
        warnings()
    assert radcarve.load(folder, "cpu").info == exact.info


def test_the_starters_check_is_of_the_shipped_weights():
    check = read_checks(STARTER).checks["int8"]
    assert check.passed and check.model_sha256 == load_bundle(STARTER)[1].sha256


def test_a_fast_run_does_not_resume_from_an_exact_one(tmp_path, sample):
    command = ["report", str(sample), "-m", str(tiny_bundle(tmp_path / "model")), "-o", str(tmp_path / "out")]
    assert main([*command, "--formats", "json"]) == main([*command, "--formats", "json", "--precision", "fast"]) == 0
    versions = {json.loads(path.read_text())["model"]["version"] for path in tmp_path.glob("out/*/report.json")}
    assert versions == {"0", f"0+{FAST}"}


def test_fast_says_when_the_kernels_were_not_compiled(tmp_path, monkeypatch, caplog):
    caplog.set_level("WARNING", "radcarve.api.model")  # `check-fast` may have silenced it in this process.
    monkeypatch.setattr(native, "kernels", None)
    radcarve.load(tiny_bundle(tmp_path), "cpu")
    assert "gcc" not in caplog.text
    radcarve.load(tmp_path, "cpu", "fast")
    assert "install gcc" in caplog.text


@pytest.mark.usefixtures("kernels")
@pytest.mark.parametrize("precision", ["exact", "fast"])
def test_the_starters_encoder_runs_on_the_kernels(precision, monkeypatch):
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: "AVX2")
    encoder = radcarve.load(device="cpu", precision=precision).network.encoder
    monkeypatch.setattr(native, "kernels", spy := Mock(wraps=native.kernels))
    encoder(torch.rand(1, 56, 56))
    assert [call.args[-1] for call in spy.attention.call_args_list] == [precision == "fast"] * 12
    assert (spy.gelu.call_count == 12) == (precision == "fast")


def test_an_unknown_precision_is_named():
    with pytest.raises(radcarve.ModelError, match="exact or fast, not 'int4'"):
        radcarve.load(precision="int4")
