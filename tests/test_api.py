"""`Model` and `Report` as a Python program uses them."""

import base64
import io
import pickle
import shutil

import numpy as np
import pytest
import torch
from bs4 import BeautifulSoup
from PIL import Image
from pydicom import dcmread

import radcarve
from radcarve import stages
from radcarve.export.formats import DEFAULT_FORMATS, FILE_NAMES, NOT_ANALYSED
from radcarve.results.run import draft_folder
from tests.imaging.variants import TWINS, chest, dataset, save
from tests.tiny import tiny_bundle

FORMATS = [name for name in FILE_NAMES if name != NOT_ANALYSED]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return radcarve.load(tiny_bundle(tmp_path_factory.mktemp("tiny")))


@pytest.fixture
def file(tmp_path):
    return save(tmp_path / "in" / "chest.dcm")


def test_an_image_in_memory_gets_its_files_report(model, file, tmp_path):
    report, png = model.report(file), TWINS["png"](tmp_path / "png")
    assert report.units
    assert model.report(dcmread(file)) == model.report(file.read_bytes()) == report
    for image in (Image.open(png), chest(), torch.tensor(chest())[None]):
        assert model.report(image).model_dump(exclude={"image"}) == model.report(png).model_dump(exclude={"image"})
    regions = report.units[0].regions
    assert model.describe(dcmread(file), regions) == model.describe(chest(), regions) == model.describe(file, regions)


def test_swapped_axes_are_refused_and_a_mirrored_array_is_flagged(starter):
    with pytest.raises(radcarve.InputRejected, match=r"rotated.*transpose"):
        starter.report(torch.tensor(chest()).T[None])
    assert "orientation" in [warning.code for warning in starter.report(chest()[:, ::-1]).warnings]


def test_many_images_are_taken_one_at_a_time_and_no_error_stops_them(model, file, monkeypatch):
    def detect(network, radiograph, site, findings, real=stages.detect):
        if radiograph.info.id == "2.25.13":
            raise KeyError("a bug")
        return real(network, radiograph)

    monkeypatch.setattr(stages, "detect", detect)
    save(file.parent / "more" / "ct", Modality="CT")
    images = iter([file.parent, "missing.dcm", None, dataset(SOPInstanceUID="2.25.13"), chest()])
    outcomes = model.report_many(images)
    first = next(outcomes)
    assert (first.index, first.path, first.report, first.rejection) == (0, file, model.report(file), None)
    assert images.__length_hint__() == 4
    rest = list(outcomes)
    reasons = [each.rejection.reason for each in rest[:-1]]
    assert reasons == ["not-a-radiograph", "missing", "not-an-image", "internal-error"]
    assert (rest[-1].index, rest[-1].path, rest[-1].report.image.rows) == (5, None, chest().shape[0])


def test_one_image_is_not_taken_apart_and_a_stack_is(model, file):
    for image in (str(file), file.read_bytes(), io.BytesIO(file.read_bytes()), dcmread(file), chest()):
        assert [each.rejection for each in model.report_many(image)] == [None]
    assert [each.rejection for each in model.report_many(np.stack([chest()] * 3))] == [None] * 3


def test_each_format_is_the_commands(model, file, tmp_path):
    (entry,) = draft_folder([file], tmp_path / "out", model, FORMATS).inputs
    data = dcmread(file)
    report = model.report(data)
    data.PatientID = "ANOTHER"
    for name in FORMATS:
        theirs = tmp_path / "out" / entry.outputs[name]
        ours = report.save(tmp_path / "saved" / theirs.name)
        if theirs.suffix == ".dcm":  # They hold the time, but the UID follows from all the rest.
            assert dcmread(ours).SOPInstanceUID == dcmread(theirs).SOPInstanceUID
        elif name in DEFAULT_FORMATS:
            assert ours.read_bytes() == theirs.read_bytes() == report.render(name)
        else:
            assert ours.stat().st_size == theirs.stat().st_size


def test_saving_names_what_is_wrong(model, tmp_path):
    report = model.report(chest())
    assert Image.open(report.save(tmp_path / "a.PNG")).format == "PNG"
    assert radcarve.Report.model_validate_json(report.save(tmp_path / "a.json").read_bytes()) == report
    for name, kind, cause in [
        ("a.dcm", None, "give one of sr, narrative, sc"),
        ("a.dcm", "sr", "needs a DICOM image"),
        ("a.pdf", "pdf", "unknown format 'pdf'"),
        ("a.json/b", "json", "cannot write"),
    ]:
        with pytest.raises(radcarve.RadCarveError, match=cause):
            report.save(tmp_path / name, kind)


def test_a_report_is_drawn_on_its_own_image_alone(model, file, tmp_path, monkeypatch):
    monkeypatch.chdir(file.parent)
    report, moved = model.report(file.name), shutil.copy(file, tmp_path / "moved")
    monkeypatch.chdir(tmp_path)
    png, stored = report.render("png"), radcarve.Report.model_validate_json(report.render("json"))
    assert len(pickle.dumps(report)) < chest().size / 10
    assert pickle.loads(pickle.dumps(report)).render("png") == stored.render("png", moved) == png
    with pytest.raises(radcarve.RadCarveError, match="does not hold its image"):
        stored.render("png")
    with pytest.raises(radcarve.RadCarveError, match="not the image that was reported"):
        stored.render("png", dataset(SOPInstanceUID="2.25.2"))
    save(file, pixels=chest()[:, ::-1])
    with pytest.raises(radcarve.RadCarveError, match="has changed"):
        report.render("sr")
    file.unlink()
    with pytest.raises(radcarve.RadCarveError, match="cannot be read now"):
        report.render("png")
    assert report.render("png", moved) == png and "No overlay" in report._repr_html_()


def test_a_report_shows_itself_with_its_text_as_text(model, file):
    report = model.report(file)
    warning = {"code": "test", "message": "<script>alert(1)</script>"}
    warned = radcarve.Report.model_validate(report.model_dump() | {"warnings": [warning]})
    shown = BeautifulSoup(report._repr_html_(), "html.parser")
    assert base64.b64decode(shown.img["src"].partition(",")[2]) == report.render("png")
    assert shown.pre.text == str(report)
    shown = BeautifulSoup(warned._repr_html_(), "html.parser")
    assert shown.script is None and warning["message"] in shown.pre.text
    assert "1 warning" in repr(warned) and len(repr(warned)) < 120
