"""Tables and installed finding sources: whose findings an image gets, and what happens when it gets none."""

import numpy as np
import pytest
import torch
from PIL import Image

from radcarve.errors import InputRejected, ModelError, RadCarveError
from radcarve.findings import sources
from radcarve.findings.xrv import TorchXRayVision
from radcarve.imaging.loader import load
from radcarve.imaging.radiograph import ImageInfo, Radiograph
from tests.imaging.variants import chest, save
from tests.language.helper import VOCABULARY


def instance(number, **attributes):
    own = {"SOPInstanceUID": f"2.25.{number}", "StudyInstanceUID": f"2.25.9{number}", "PatientID": f"P{number}"}
    return own | {"AccessionNumber": f"A{number}"} | attributes


def table(folder, content):
    (folder / "vendor.csv").write_text(content)
    return sources.open_source(str(folder / "vendor.csv"), VOCABULARY)


def outcomes(folder, content, files):
    """For each file its first finding, with a star if it is the whole study's, or else the reason for having none."""
    for name, attributes in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        save(folder / name, **attributes) if attributes else Image.fromarray(chest()).save(folder / name)
    source, found = table(folder, content), []
    source.expect(folder / name for name in files)
    for name in files:
        try:
            own = source.findings(load(folder / name), folder / name)
            found.append(own.listed[0].name + "*" * own.of_study)
        except InputRejected as rejection:
            assert rejection.failed
            found.append(rejection.reason)
    return found


TWINS = {"p1/IM1": instance(1), "p2/IM1": instance(2)}
REUSED = {"a": instance(1), "b": instance(2, AccessionNumber="A1")}
SAME_STUDY = instance(1, SOPInstanceUID="2.25.2")


@pytest.mark.parametrize(
    ("content", "files", "expected"),
    [
        ("image,finding\nIM1,mass", TWINS, ["unclear-key"] * 2),
        ("image,finding\np1/IM1,mass\n.\\P2\\im1,edema", TWINS, ["mass", "edema"]),
        ("image,finding\n/export/p3/IM1,mass", TWINS, ["not-covered"] * 2),
        ("image,accession,finding\nIM1,A2,mass", TWINS, ["not-covered", "mass"]),
        ("image,finding\n2.25.2.png,mass", TWINS, ["not-covered", "mass"]),
        ("sop uid,image,finding\n2.25.1,theirs.png,mass", TWINS, ["mass", "not-covered"]),
        ("sop uid,finding\n2.25.1,mass", {"a": instance(1), "copy": instance(1)}, ["mass"] * 2),
        ("sop uid,finding\n2.25.1,mass", {"a": instance(1), "b": instance(1, PatientID="P2")}, ["unclear-key"] * 2),
        ("image,finding\na.png,mass", {"a.dcm": instance(1)}, ["mass"]),
        ("image,finding\na.png,mass", {"a.png": None, "x/a.dcm": instance(1)}, ["mass", "unclear-key"]),
        ("image,finding\n41,mass", {"0041.png": None, "41.png": None}, ["unclear-key"] * 2),
        ("image,finding\n41,mass\n0041,edema", {"0041.png": None, "41.png": None}, ["edema", "mass"]),
        ("accession,finding\n0041,mass", {"a": instance(1, AccessionNumber="41")}, ["not-covered"]),
        ("image,patient id,finding\na.png,P1,mass\na.png,P2,edema", {"a.png": None}, ["unclear-key"]),
        ("accession,finding\nA1,mass", REUSED, ["unclear-key"] * 2),
        ("accession,mrn,finding\nA1,P2,mass\nA1,P1,edema", REUSED, ["edema", "mass"]),
        ("accession,patient id,finding\nA1,P7,mass", {"a": instance(1)}, ["not-covered"]),
        ("accession,Mass\nA1,0.9\nA1,0.1", {"a": instance(1)}, ["unclear-key"]),
        ("accession,finding\nA1,mass", {"a": instance(1), "b": SAME_STUDY}, ["mass*"] * 2),
        (
            "study uid,finding\n2.25.91,mass",
            {"a": instance(1), "b": SAME_STUDY | {"ViewPosition": "LL"}},
            ["mass", "mass*"],
        ),
        ("image,accession,finding\ntheirs.png,A1,mass", {"a": instance(1)}, ["not-covered"]),
        ("image,Mass\na,\nb,0.2", {"a": instance(1), "b": instance(2)}, ["not-covered", "mass"]),
    ],
)
def test_a_row_goes_only_to_the_image_that_it_is_about(tmp_path, content, files, expected):
    assert outcomes(tmp_path, content, files) == expected


def test_a_table_is_known_by_what_it_says_and_not_by_how_it_is_saved(tmp_path):
    first = table(tmp_path, "image,Effusion\na.png,0.9\nb.png,0.1").info
    assert table(tmp_path, "File;pleural_effusion\r\nb.png;10%\r\na.png;0,90\r\n").info == first
    assert table(tmp_path, "image,Effusion\na.png,0.9\nb.png,0.2").info.sha256 != first.sha256
    assert (first.name, table(tmp_path, "image,model,Mass\na,Acme 2,1").info.name) == ("vendor", "Acme 2")


def test_an_unknown_column_of_scores_is_passed_on_and_one_of_text_is_not(tmp_path):
    source, path = table(tmp_path, "image,Mass,Hernia,ward\na,0.1,0.8,1\nb,0.1,0.2,east"), save(tmp_path / "a")
    assert source.findings(load(path), path).unknown == ("hernia",)


@pytest.mark.parametrize("cell", ["0.01", "negative"])
def test_scores_under_an_unknown_header_do_not_turn_every_row_into_a_finding(tmp_path, cell):
    with pytest.raises(RadCarveError, match="'output' has the scores"):
        table(tmp_path, f"image,finding,output\na,pneumothorax,{cell}")


PLUGIN = """
import os, time

class Source:
    name, version, timeout_seconds = "Acme CXR", 2.1, 4

    def __init__(self, argument):
        if argument == "broken":
            raise OSError("no licence file")

    def __call__(self, image):
        if image.info.id == "hangs":
            time.sleep(600)
        if image.info.id == "crashes":
            os._exit(1)
        return {"reads": {"Edema": image.pixels.mean()}, "declines": None, "babbles": {"Edema": 7}}[image.info.id]
"""


def test_an_installed_source_that_fails_costs_that_image_alone(install_source):
    install_source(PLUGIN)
    source = sources.open_source("acme", VOCABULARY)

    def ask(name):
        return source.findings(
            Radiograph(np.full((2, 2), 0.75, np.float32), ImageInfo(id=name, rows=2, columns=2)), None
        )

    causes = {"declines": "not-covered", "babbles": "source-failed.*from 0 to 1", "hangs": "source-failed.*than 4 s"}
    for name, cause in (causes | {"crashes": "source-failed.*died", "Doe^Jane": "unexpected KeyError$"}).items():
        with pytest.raises(InputRejected, match=cause):
            ask(name)
    assert (ask("reads").listed[0][:2], source.info.title) == (("edema", 0.75), "Acme CXR 2.1")
    with pytest.raises(ModelError, match="OSError: no licence file"):
        sources.open_source("acme:broken", VOCABULARY)
    with pytest.raises(RadCarveError, match=r"neither a table's file nor an installed finding source \(acme, torchx"):
        sources.open_source("acne", VOCABULARY)


def test_torchxrayvision_gets_its_own_scaling_and_gives_only_what_its_weights_learnt(tmp_path, monkeypatch):
    """Its real classes, with random weights in the file that it would have downloaded."""
    xrv = pytest.importorskip("torchxrayvision")
    name = "densenet121-res224-rsna"
    monkeypatch.setattr(xrv.utils, "get_cache_dir", lambda: str(tmp_path))
    monkeypatch.setattr(xrv.utils, "download", lambda *_: pytest.fail("nothing is to be downloaded"))
    torch.manual_seed(0)
    network = xrv.models.DenseNet().eval()
    network.classifier.weight.data /= 3000
    torch.save(network, tmp_path / xrv.models.model_urls[name]["weights_url"].rpartition("/")[2])
    picture = np.random.default_rng(0).integers(0, 256, (300, 260)).astype(np.uint8)
    found = TorchXRayVision(name)(Radiograph(picture / np.float32(255), ImageInfo(id="1", rows=300, columns=260)))

    square = xrv.datasets.XRayResizer(224)(xrv.datasets.normalize(picture, 255)[None, 20:280])
    raw = network(torch.from_numpy(square)[None]).sigmoid()[0, 8].item()
    point = xrv.models.model_urls[name]["op_threshs"][8]
    assert point < raw < 0.99
    assert found.keys() == {"Pneumonia", "Lung Opacity"}
    assert found["Pneumonia"] == pytest.approx(0.5 + (raw - point) / (1 - point) / 2, abs=1e-5)
    with pytest.raises(ModelError, match="choose from densenet121-res224-all"):
        TorchXRayVision("densenet")
