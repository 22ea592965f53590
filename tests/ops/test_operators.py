"""The operators on the real executor, with a tiny model."""

import subprocess
import sys
from dataclasses import replace
from itertools import pairwise

import pytest
from pydicom import dcmread

import radcarve
from radcarve.anatomy.regions import REGIONS
from radcarve.results.run import draft_folder
from radcarve.results.summary import Summary
from tests.conftest import ROOT
from tests.imaging.variants import TWINS, chest, dataset, save
from tests.tiny import tiny_bundle

if sys.platform != "linux":
    pytest.skip("the Deploy SDK runs on Linux only", allow_module_level=True)

import radcarve_ops as ops

# isort: split
from holoscan.conditions import CountCondition
from holoscan.core import Application, Operator
from holoscan.schedulers import EventBasedScheduler

pytestmark = pytest.mark.filterwarnings("ignore")
ANALYSIS = [ops.AnatomyDetectorOperator, ops.RegionSetPlannerOperator, ops.UnitGeneratorOperator]


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    return tiny_bundle(tmp_path_factory.mktemp("models") / "tiny")


@pytest.fixture(scope="module")
def model(bundle):
    return radcarve.load(bundle)


@pytest.fixture
def scans(tmp_path):
    save(tmp_path / "in" / "a", SOPInstanceUID="2.25.1")
    save(tmp_path / "in" / "b", SOPInstanceUID="2.25.2", PixelData=b"\0\1" * 50)
    save(tmp_path / "in" / "c", SOPInstanceUID="2.25.3", StudyInstanceUID="2.25.30")
    return tmp_path / "in"


class Own(Operator):
    """An author's operator, which passes on what a function makes of each record."""

    def __init__(self, fragment, function, *conditions, takes=True, gives=True):
        self.function, self.takes, self.gives = function, takes, gives
        super().__init__(fragment, *conditions)

    def setup(self, spec):
        if self.takes:
            spec.input("in")
        if self.gives:
            spec.output("out")

    def compute(self, op_input, op_output, context):
        result = self.function(op_input.receive("in")) if self.takes else self.function()
        if result is not None:
            op_output.emit(result, "out")


def run(make, threads=0):
    """Connects the operators that `make` gives, each to the next by its first output."""

    class App(Application):
        def compose(self):
            self.chain = make(self)
            for one, other in pairwise(self.chain):
                ports = (next(iter(getattr(one, "outputs", ["out"]))), next(iter(getattr(other, "inputs", ["in"]))))
                self.add_flow(one, other, {ports})

    app = App()
    if threads:
        app.scheduler(EventBasedScheduler(app, worker_thread_number=threads, stop_on_deadlock_timeout=200))
    app.run()
    return app.chain


def written(scans, model, after=0, change=None, threads=0, site=None):
    """Each file's report or reason, with `change` made to the records that the operator at `after` emits."""
    output = scans.parent / "out"

    def make(app):
        chain = [ops.DICOMLoaderOperator(app, input_folder=scans, model=model, site=site)]
        chain += [kind(app) for kind in ANALYSIS]
        if change:
            chain.insert(after + 1, Own(app, lambda record: record if record.rejection else change(record)))
        return [*chain, ops.DICOMSRWriterOperator(app, output_folder=output, formats="json")]

    run(make, threads)
    return {
        entry.source: entry.reason or radcarve.Report.model_validate_json((output / entry.outputs["json"]).read_bytes())
        for entry in Summary.read(output).inputs
    }


@pytest.mark.parametrize("threads", [0, 3])
def test_the_five_give_the_apis_reports_and_go_on_past_a_bad_image(scans, model, threads):
    expected = {"a": model.report(scans / "a"), "b": "truncated", "c": model.report(scans / "c")}
    assert written(scans, model, threads=threads) == expected


def test_the_detector_alone_after_an_authors_loader(bundle, model):
    images, seen = iter([chest(), b"junk", dataset()]), []
    run(
        lambda app: [
            Own(app, lambda: ops.LoadedImage.of(next(images)), CountCondition(app, 3), takes=False),
            ops.AnatomyDetectorOperator(app, model=bundle.parent),
            Own(app, seen.append, gives=False),
        ]
    )
    boxes = {name: region.box for name, region in model.report(chest()).regions.items()}
    assert [each.boxes for each in seen] == [boxes, {}, boxes] and seen[1].rejection.reason == "not-an-image"


def test_an_author_changes_the_sets(scans, model):
    own = written(scans, model)["a"]
    kept, (region, *_) = own.units[-1], own.regions
    absent = next(name for name in REGIONS if name not in own.regions)
    report = written(scans, model, 2, lambda plan: replace(plan, sets=[[region.upper()], plan.sets[-1], [absent]]))["a"]
    assert [(unit.regions, unit.existence) for unit in report.units] == [((region,), 1), (kept.regions, kept.existence)]
    assert report.units[1].text == kept.text
    assert f"not described: {absent}." in report.warnings[-1].message
    assert len(list(scans.parent.glob("out/*/report.json"))) == 4  # The model's own are still there.


@pytest.mark.parametrize("after", [1, 2])
def test_an_author_moves_and_removes_boxes(scans, model, after):
    own = model.report(scans / "a")
    gone = own.units[0].regions[0]
    moved = next(name for name in own.regions if name != gone)

    def change(anatomy):
        boxes = {name: box for name, box in anatomy.boxes.items() if name != gone}
        return replace(anatomy, boxes=boxes | {moved: (100, 120, 200, 260)})

    report = written(scans, model, after, change)["a"]
    assert report.regions.keys() == own.regions.keys() - {gone} and report.regions[moved].box == (100, 120, 200, 260)
    assert not any(gone in unit.regions for unit in report.units)


@pytest.mark.parametrize("after", [0, 1])
def test_an_author_gives_the_findings_and_an_image_without_them_gets_no_draft(scans, bundle, after):
    model, found = radcarve.load(bundle, findings="given"), {"model": "Acme 2", "edema": 0.9}
    reports = written(scans, model, after, lambda each: replace(each, findings=found if each.source == "a" else None))
    assert (reports["a"], reports["c"]) == (model.report(scans / "a", found), "not-covered")
    assert [each.name for each in reports["a"].stated] == ["edema"]


def test_an_author_changes_the_report(scans, model):
    def change(drafted):
        assert drafted.report.render("png").startswith(b"\x89PNG")
        return replace(drafted, report=drafted.report.model_copy(update={"text": "Changed."}))

    assert written(scans, model, 3, change)["a"].text == "Changed."
    (entry,) = draft_folder([scans / "a"], scans.parent / "out", model, "json").inputs
    assert not entry.resumed


def crop(image):
    return replace(image, radiograph=replace(image.radiograph, pixels=image.radiograph.pixels[9:]))


@pytest.mark.parametrize(
    ("after", "change", "reason"),
    [
        (0, lambda image: replace(image, rejection=radcarve.InputRejected("mine", "not wanted")), "mine"),
        (0, crop, "operator-error"),
        (0, lambda image: None, "interrupted"),
        (1, lambda anatomy: replace(anatomy, boxes={"spine": (9, 9, 5, 5)}), "operator-error"),
        (2, lambda plan: replace(plan, sets=[["left lunge"]]), "operator-error"),
        (3, lambda drafted: replace(drafted, report=None), "operator-error"),
    ],
)
def test_a_record_that_an_author_rejects_spoils_or_drops_costs_one_image(scans, model, after, change, reason):
    outcomes = written(scans, model, after, lambda record: change(record) if record.source == "a" else record)
    assert (outcomes["a"], outcomes["b"], outcomes["c"].image.id) == (reason, "truncated", "2.25.3")


def test_operators_share_a_model_that_they_load_by_path_and_an_output_may_go_unused(scans, bundle):
    chain = run(
        lambda app: [
            ops.DICOMLoaderOperator(app, input_folder=scans),
            *(kind(app, model=str(bundle)) for kind in ANALYSIS),
        ]
    )
    assert chain[1].model is chain[2].model is chain[3].model and chain[1].model.info.name == "tiny"


def test_a_site_file_on_the_first_operator_holds_for_the_chain(scans, bundle, model, tmp_path):
    (site := tmp_path / "site.yaml").write_text("boxes: abnormal")
    assert written(scans, bundle, site=site)["a"].site.boxes == "abnormal"
    with pytest.raises(ValueError, match=r"give the site file to radcarve\.load"):
        written(scans, model, site=site)


def test_a_miswired_application_says_so(scans, model):
    other = radcarve.Model(model.network, model.info.model_copy(update={"sha256": "0" * 64}))

    def after_the_loader(kind, **options):
        return lambda app: [
            ops.DICOMLoaderOperator(app, input_folder=scans, model=model),
            kind(app, **options),
            Own(app, print, gives=False),
        ]

    with pytest.raises(radcarve.ModelError, match="another model"):
        run(after_the_loader(ops.AnatomyDetectorOperator, model=other))
    with pytest.raises(TypeError, match="takes a RegionSetPlan, not a LoadedImage"):
        run(after_the_loader(ops.UnitGeneratorOperator))
    with pytest.raises(ValueError, match="an input_folder, or connect"):
        run(lambda app: [ops.DICOMLoaderOperator(app), ops.AnatomyDetectorOperator(app)])


def test_a_loader_that_resumes_skips_what_is_written(scans, model, tmp_path):
    def make(app):
        writer = ops.DICOMSRWriterOperator(app, output_folder=scans / "out")
        loader = ops.DICOMLoaderOperator(app, input_folder=scans, model=model, resume=writer)
        return [loader, *(kind(app) for kind in ANALYSIS), writer]

    first, again = (run(make)[-1].close().inputs for _ in range(2))
    assert [list(entry.outputs or ()) for entry in first] == [["sr", "narrative"], [], ["sr", "narrative"]]
    assert [(entry.outputs, entry.resumed) for entry in again] == [(e.outputs, e.outputs and True) for e in first]


def test_the_example_files_each_report_under_its_own_patient_with_both_writers(tmp_path, bundle, model):
    scans, output = tmp_path / "in", tmp_path / "out"
    second = {"StudyInstanceUID": "2.25.20", "SeriesInstanceUID": "2.25.21", "PatientID": "SECOND"}
    TWINS["monochrome1"](scans / "first")
    save(scans / "same series", SOPInstanceUID="2.25.2", PixelData=b"\0\1" * 50)
    save(scans / "second", SOPInstanceUID="2.25.3", PatientName=b"M\xfcller", StudyDate="2020.06.01", **second)
    save(scans / "ct", SOPInstanceUID="2.25.4", SeriesInstanceUID="2.25.41", Modality="CT")
    (scans / "notes.txt").write_text("junk")
    command = [sys.executable, ROOT / "examples/stock_operators.py", "-i", scans, "-o", output, "-m", bundle]
    result = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert (result.returncode, result.stdout.strip()) == (1, "2 reported, 0 skipped, 1 failed"), result.stderr

    entries = {entry.source: entry for entry in Summary.read(output).inputs}
    assert entries.pop("same series").reason == "truncated"
    texts = {document.PatientID: document for document in map(dcmread, (output / "text").iterdir())}
    assert len(texts) == len(entries) == 2
    for name, entry in entries.items():
        source, report = dcmread(scans / name), model.report(scans / name)
        assert radcarve.Report.model_validate_json((output / entry.outputs["json"]).read_bytes()) == report
        for document in (texts[source.PatientID], dcmread(output / entry.outputs["sr"])):
            assert (document.StudyInstanceUID, document.PatientName) == (source.StudyInstanceUID, source.PatientName)
        text = texts[source.PatientID].ContentSequence[0].TextValue
        assert text.splitlines() == str(report).encode("latin-1", "replace").decode("latin-1").splitlines()
