"""A model's folder as MONAI sees it."""

import json
import shutil
import subprocess
import sys

import pytest

import radcarve
from radcarve.bundle.folder import STARTER
from radcarve.export.formats import DEFAULT_FORMATS
from radcarve.results.summary import Summary
from tests.imaging.variants import save
from tests.tiny import tiny_bundle

# What MONAI's schema of 2024-07-25 requires. `verify_metadata` would download it.
TEXT_FIELDS = ["schema", "version", "monai_version", "pytorch_version", "numpy_version", "task", "description"]
FIELDS = dict.fromkeys([*TEXT_FIELDS, "authors", "copyright"], str) | {"required_packages_version": dict}
TENSOR = {"type": str, "format": str, "num_channels": int, "spatial_shape": list, "dtype": str, "value_range": list}
# The specification's text asks for these too.
TENSOR |= {"modality": str, "is_patch_data": bool, "channel_def": dict}


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    return tiny_bundle(tmp_path_factory.mktemp("models") / "a model")


def test_the_metadata_has_what_the_specification_requires(bundle):
    for folder in (bundle, STARTER):
        metadata, manifest = (
            json.loads((folder / f"configs/{name}.json").read_text()) for name in ("metadata", "model")
        )
        assert {name: type(metadata[name]) for name in FIELDS if metadata[name]} == FIELDS
        assert (metadata["name"], metadata["version"]) == (manifest["name"], manifest["version"])
        ports = metadata["network_data_format"]
        for tensor in (ports["inputs"]["image"], ports["outputs"]["boxes"]):
            assert {name: type(value) for name, value in tensor.items()} == TENSOR
            assert len(tensor["channel_def"]) == tensor["num_channels"]
    assert (STARTER / "configs/inference.json").read_text() == (bundle / "configs/inference.json").read_text()


def test_monai_runs_the_bundle(bundle, tmp_path):
    image = save(tmp_path / "2024" / "a")
    options = {"config_file": bundle / "configs/inference.json", "bundle_root": bundle, "dataset_dir": "2024"}
    options["site"] = tmp_path / "site.yaml"
    options["site"].write_text("boxes: abnormal")
    arguments = [part for name, value in options.items() for part in (f"--{name}", value)]
    command = [sys.executable, "-m", "monai.bundle", "run", *arguments, "--output_dir", "out"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=600)
    assert result.returncode == 0 and "1 reported" in result.stdout, result.stderr
    (entry,) = Summary.read(tmp_path / "out").inputs
    assert tuple(entry.outputs) == DEFAULT_FORMATS
    stored = radcarve.Report.model_validate_json((tmp_path / "out" / entry.outputs["json"]).read_bytes())
    assert stored == radcarve.load(bundle, site=options["site"]).report(image)


def test_a_failed_file_fails_the_run_after_the_others_are_reported(bundle, tmp_path, monkeypatch):
    monkeypatch.setattr("radcarve.results.run.silence_dicom_libraries", lambda: None)
    save(tmp_path / "in" / "b").with_name("a.dcm").touch()
    with pytest.raises(radcarve.RadCarveError, match="1 reported, 0 skipped, 1 failed"):
        radcarve.run_bundle(bundle, tmp_path / "in", tmp_path / "out", formats=("json", "png"))
    assert list(Summary.read(tmp_path / "out").inputs[1].outputs) == ["json", "png"]


def test_our_loading_neither_runs_nor_hashes_monais_files(bundle, tmp_path):
    changed = shutil.copytree(bundle, tmp_path / "changed")
    expression = f"$open({str(tmp_path / 'ran')!r}, 'w')"
    for name in ("metadata", "inference"):
        (changed / f"configs/{name}.json").write_text(json.dumps({"initialize": [expression], "run": [expression]}))
    assert radcarve.load(changed).info == radcarve.load(bundle).info
    assert not (tmp_path / "ran").exists()
