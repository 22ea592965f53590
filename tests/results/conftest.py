"""Runs into an output folder, with a stand-in for the model. tests/test_end_to_end.py runs a real one."""

import pytest

from radcarve.report.record import Sentence
from radcarve.report.site import Site
from radcarve.results.inputs import Inputs
from radcarve.results.run import draft_folder
from radcarve.results.summary import Summary
from tests.export.reports import MODEL, make_report
from tests.imaging.variants import chest, save


class Bench:
    """The folders of a run, and its model, which finds a pneumothorax in instance 1 and in no other."""

    def __init__(self, folder):
        self.input, self.output = folder / "in", folder / "out"
        self.input.mkdir()
        self.info, self.site = MODEL, Site()
        self.generated = []
        self.on_report = lambda radiograph: None

    def add(self, *names):
        for name in names:
            uid = f"2.25.{int.from_bytes(name.encode())}"
            save(self.input / name, SOPInstanceUID=uid, StudyInstanceUID=f"{uid}.1")

    def frontal(self, number, name=None, **attributes):
        """One of the frontals of one study. Each number has its own pixels and UID."""
        pixels = chest().copy()
        pixels[200, 200] = number
        attributes = {"SOPInstanceUID": f"2.25.{number}", "InstanceNumber": number, "pixels": pixels} | attributes
        return save(self.input / (name or f"{number}.dcm"), **attributes)

    def expect(self, images):
        pass

    def findings_for(self, radiograph, path):
        return None

    def report_radiograph(self, radiograph, findings):
        self.on_report(radiograph)
        self.generated.append(radiograph.info.id)
        if radiograph.header is not None and radiograph.header.get("InstanceNumber"):
            text = "Left pneumothorax." if radiograph.header.InstanceNumber == 1 else "No pneumothorax."
            return make_report(radiograph, model=self.info, sentences=(Sentence(text=text, units=(1,)),))
        return make_report(radiograph, model=self.info)

    def run(self, formats="json", inputs=None, stop=None):
        self.generated.clear()
        summary = draft_folder(Inputs.search(inputs or [self.input], self.output, stop), self.output, self, formats)
        assert Summary.read(self.output) == summary
        return summary

    def read(self, summary, name="txt"):
        return [(self.output / entry.outputs[name]).read_text() for entry in summary.inputs if entry.outputs]

    def held(self, name="report.txt"):
        """The text of every result in the folder, from any run."""
        return [path.read_text() for path in self.output.glob(f"*/{name}")]


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)


def outcomes(summary):
    return {entry.source: entry.reason or entry.status for entry in summary.inputs}
