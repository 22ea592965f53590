"""Two frontals of one study, in one output folder."""

import pickle
from types import SimpleNamespace

import pytest
from pydicom import dcmread

from radcarve import stages
from radcarve.export.settings import ExportSettings
from radcarve.report.record import Finding
from radcarve.results.pipeline import render
from radcarve.results.runner import Batch
from tests.export.checks import texts
from tests.export.reports import MODEL, make_report
from tests.imaging.variants import chest, save

DISAGREES = "Warning: This draft disagrees with the one for frontal 1 of this study (PA, instance {})."


@pytest.fixture
def batch(tmp_path, monkeypatch):
    """Image 1 has a pneumothorax, and no other does."""

    def generate(network, radiograph, info, warnings):
        status = "present" if radiograph.header.InstanceNumber == 1 else "absent"
        return make_report(radiograph, findings=[Finding(name="pneumothorax", status=status, probability=0.5)])

    def batch(formats, *numbers, **attributes):
        paths = [
            save(tmp_path / f"{number}.dcm", SOPInstanceUID=f"2.25.{number}", InstanceNumber=number, **attributes)
            for number in numbers
        ]
        return Batch(paths, tmp_path / "out", SimpleNamespace(info=MODEL, network=None, warnings=()), formats)

    monkeypatch.setattr(stages, "detect", lambda network, radiograph: radiograph)
    monkeypatch.setattr(stages, "plan", lambda network, detected: detected)
    monkeypatch.setattr(stages, "generate", generate)
    return batch


def read(summary, tmp_path, name="txt"):
    return [(tmp_path / "out" / entry.outputs[name]).read_text() for entry in summary.inputs]


def test_the_second_has_series_of_its_own_and_warns(batch, tmp_path):
    summary = batch("narrative", 1, 2).run()
    first, second = (dcmread(tmp_path / "out" / entry.outputs["narrative"]) for entry in summary.inputs)
    assert (first.SeriesNumber, first.SeriesDescription) == (9002, "RadCarve report (unverified draft)")
    assert (second.SeriesNumber, second.SeriesDescription) == (9012, "RadCarve report (unverified draft), frontal 2")
    assert len(texts(first, "Warning")) == 1
    assert "Only that one states: pneumothorax." in texts(second, "Warning")[1]
    assert "frontal 2 of this study, PA, instance 2" in texts(second, "Image")[0]


@pytest.mark.parametrize("formats", ["json,txt", "txt"])
def test_a_later_run_compares_with_an_earlier_one_and_renumbers_nothing(batch, tmp_path, formats):
    [alone] = read(batch(formats, 2).run(), tmp_path)
    added, kept = read(batch(formats, 1, 2).run(), tmp_path)
    assert kept == alone and "frontal" not in alone and DISAGREES.format(2) in added
    assert read(batch(f"{formats},hl7", 1, 2).run(), tmp_path) == [added, kept]
    [other_study] = read(batch(formats, 3, StudyInstanceUID="2.25.9").run(), tmp_path)
    assert "frontal" not in other_study


def test_a_report_that_another_process_rendered_alone_is_compared_too(batch, tmp_path):
    run = batch("txt", 1, 2)
    for index in range(2):
        job = render(run.generate(run.plan(run.detect(run.load(index)))), ExportSettings())
        run.write(pickle.loads(pickle.dumps(job)))
    assert DISAGREES.format(1) in read(run.close(), tmp_path)[1]


def test_a_refused_image_takes_no_number_and_can_say_so_in_hl7(batch, tmp_path):
    [refusal] = read(batch("not_analysed,hl7", 1, pixels=chest() * 0).run(), tmp_path, "hl7")
    assert "did not analyse this image" in refusal
    assert "frontal" not in read(batch("txt", 2).run(), tmp_path)[0]
