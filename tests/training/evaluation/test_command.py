import json
import shutil
from dataclasses import replace

import pytest

from radcarve import stages
from radcarve.anatomy.regions import REGIONS
from radcarve.bundle.seen_images import SeenImages
from radcarve.cli import main
from radcarve.errors import InputRejected
from radcarve.report.record import DetectedRegion
from radcarve_training.commands import evaluate
from radcarve_training.data.corpus import Corpus, CorpusManifest, write_corpus
from radcarve_training.data.dataset import gather
from radcarve_training.data.sample import FindingLabel, Sample, load_radiograph
from radcarve_training.data.supervision import build_units
from radcarve_training.evaluation import overlap
from radcarve_training.evaluation.results import Evaluation
from tests.scoring.pages import opened, overflowing
from tests.tiny import tiny_bundle
from tests.training.evaluation.trials import REPORTS, counts, make_corpus, picture, rows, values, vocabulary


@pytest.fixture(scope="module", autouse=True)
def without_java():
    """METEOR takes ten seconds to start, and has its own test."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(overlap, "shutil", type("NoPrograms", (), {"which": lambda _: None}))
        yield


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return tiny_bundle(tmp_path_factory.mktemp("tiny"))


@pytest.fixture
def corpus(tmp_path):
    return make_corpus(tmp_path / "toy")


@pytest.fixture
def encoded(monkeypatch):
    """The id of each image that reaches the encoder."""
    seen, detect = [], stages.detect

    def counted(model, radiograph, **options):
        seen.append(radiograph.info.id)
        return detect(model, radiograph, **options)

    monkeypatch.setattr(stages, "detect", counted)
    return seen


def run(corpus, output, *options):
    assert main(["evaluate", str(corpus), "-o", str(output), "--device", "cpu", *map(str, options)]) == 0
    return Evaluation.model_validate_json((output / "evaluation.json").read_bytes())


def write_predictions(path, texts):
    records = [{"image": f"val/{at}.png", "text": text} for at, text in enumerate(texts)]
    path.write_text("\n".join(map(json.dumps, [*records, {"image": "side.png", "refused": "lateral-view"}])))
    return path


def test_every_protocol_runs_on_a_model_and_its_predictions_score_the_same(corpus, model, tmp_path):
    ours = run(corpus, tmp_path / "a", "--model", model, "--protocols", "all", "--copies", 1, "--limit", 4)
    tables = {table.id: table for table in ours.tables}
    assert {id for id, table in tables.items() if table.unavailable} == {"binding-cxrfescore", "finding-probabilities"}
    for id in (
        "findings",
        "sides",
        "safety",
        "region-sets",
        "binding-bertscore",
        "report",
        "intervention",
        "existence",
    ):
        assert tables[id].rows[0].scores.keys() == {"system", "fixed", "other"}, id
    assert rows(ours.tables, "latency")["Mean seconds, whole report"].count == 4
    assert "accepts it" in tables["black-image"].notes[0]

    options = ("--protocols", "report,given-sets", "calibration")
    theirs = run(corpus, tmp_path / "b", "--predictions", tmp_path / "a/predictions.jsonl", *options)
    assert [table.id for table in theirs.tables][:4] == ["report", "given-sets", "given-sets-multi", "existence"]
    assert list(theirs.tables) == [tables[table.id] for table in theirs.tables]


def test_each_image_is_encoded_once_and_again_only_when_something_changed(corpus, model, tmp_path, encoded):
    options = ("--model", model, "--protocols", "findings", "given-sets")
    first = run(corpus, tmp_path / "out", *options)
    assert len(encoded) == 5
    assert run(corpus, tmp_path / "out", *options) == first
    assert len(encoded) == 5

    picture(corpus / "val/0.png", rows=120)
    run(corpus, tmp_path / "out", *options)
    assert len(encoded) == 6

    changed = shutil.copytree(model, tmp_path / "changed")
    for path in changed.glob("configs/*.json"):
        path.write_text(path.read_text().replace('"max_tokens": 12', '"max_tokens": 11'))
    assert run(corpus, tmp_path / "out", "--model", changed, *options[2:]).model.sha256 != first.model.sha256
    assert len(encoded) == 11


def test_the_other_patient_answers_this_patients_questions(corpus, model, tmp_path, monkeypatch):
    """A scripted model that knows its own image's report: a text is likely only for that image and a whole set."""
    samples = {load_radiograph(sample).info.id: sample for sample in Corpus(corpus).samples()}
    detect, box = stages.detect, DetectedRegion(box=(0, 0, 9, 9), score=1)

    def known(detected):
        sample = samples.get(detected.radiograph.info.id)
        return (
            {unit.regions: unit.text for unit in build_units(sample.statements)}
            if sample and sample.split == "val"
            else {}
        )

    def likelihoods(_, detected, pairs):
        return [-1 if known(detected).get(regions) == text else -3 for regions, text in pairs]

    monkeypatch.setattr(stages, "detect", lambda *a, **k: replace(detect(*a, **k), regions=dict.fromkeys(REGIONS, box)))
    monkeypatch.setattr(
        stages, "write_sets", lambda _, detected, sets: [known(detected).get(each, "x") for each in sets]
    )
    monkeypatch.setattr(stages, "log_likelihoods", likelihoods)
    tables = run(corpus, tmp_path / "out", "--model", model, "--protocols", "given-sets", "intervention").tables
    rouge, found = values(rows(tables, "given-sets")["ROUGE-L"]), rows(tables, "intervention")
    assert rouge["system"] == pytest.approx(1)
    assert rouge["other"] < 0.8
    full = values(found["Full set"])
    assert (full["system"], full["fixed"], full["other"] < -1.5) == (-1, -3, True)
    assert [(row.count, values(row)["system"]) for name, row in found.items() if "minus" in name] == [(3, 2)] * 3


def test_an_interrupted_run_resumes_and_redoes_a_damaged_result(corpus, model, tmp_path, encoded, monkeypatch):
    plan = stages.plan

    def interrupted(*arguments):
        if len(encoded) == 3:
            raise KeyboardInterrupt
        return plan(*arguments)

    monkeypatch.setattr(stages, "plan", interrupted)
    options = ("--model", str(model), "--protocols", "findings")
    assert main(["evaluate", str(corpus), "-o", str(tmp_path / "out"), *options]) == 130
    next((tmp_path / "out/observations").iterdir()).write_text("{")
    run(corpus, tmp_path / "out", *options)
    assert len(encoded) == 3 + 4


def test_a_model_that_refuses_everything_scores_as_empty_reports(corpus, model, tmp_path, monkeypatch):
    detect = stages.detect

    def refuse(model, radiograph, check=True, site=None):
        if check:
            raise InputRejected("not-a-chest", "No.")
        return detect(model, radiograph, check=False)

    monkeypatch.setattr(stages, "detect", refuse)
    tables = run(corpus, tmp_path / "out", "--model", model, "--protocols", "all", "--copies", 0).tables
    assert counts(rows(tables, "findings")["Recall"]) == (0, 3)
    assert counts(rows(tables, "region-sets")["Recall@0.5"])[0] == 0
    assert values(rows(tables, "report")["ROUGE-L"])["system"] == 0
    assert counts(rows(tables, "input-check")["Frontals refused (toy)"]) == (4, 4)
    assert values(rows(tables, "black-image")["Boxes, black image"]) == {"system": 0}


def test_the_radiologists_own_reports_score_one_and_more_than_both_controls(corpus, tmp_path, capsys):
    path = write_predictions(tmp_path / "own.jsonl", [text for text, _ in REPORTS])
    evaluation = run(corpus, tmp_path / "out", "--predictions", path)
    for id, name in (("findings", "Micro-F1"), ("report", "BLEU-4"), ("report", "ROUGE-L")):
        found = values(rows(evaluation.tables, id)[name])
        assert found["system"] == pytest.approx(1)
        assert max(found["fixed"], found["other"]) < 0.8
    assert counts(rows(evaluation.tables, "input-check")["Laterals refused (toy)"]) == (1, 1)
    assert {"region-sets", "binding", "given-sets", "intervention"} <= {
        each.id for each in evaluation.tables if each.unavailable
    }
    assert not evaluation.cases
    assert "Micro-F1, three findings (toy)" in capsys.readouterr().out


def test_a_table_of_findings_or_of_reports_is_scored_and_four_images_beat_no_control(corpus, tmp_path, capsys):
    (tmp_path / "wide.csv").write_text("file,Cardiomegaly,Effusion\n0.png,0.1,0.2\n1.png,0.9,0\n2.png,0.6,0.3\n3,0,0\n")
    (tmp_path / "text.csv").write_text("image,report\n" + "".join(f"val/{n},{r[0]}\n" for n, r in enumerate(REPORTS)))
    (tmp_path / "site.yaml").write_text("thresholds: {pleural effusion: 0.3}")
    for name, options, precision in (
        ("wide", [], (1, 2)),
        ("wide", ["--site", tmp_path / "site.yaml"], (2, 3)),
        ("text", [], (3, 3)),
    ):
        found = run(
            corpus, tmp_path / "out", "--predictions", tmp_path / f"{name}.csv", "--protocols", "findings", *options
        )
        assert counts(rows(found.tables, "findings")["Precision"]) == precision
    row = rows(found.tables, "findings")["Micro-F1"]
    assert (row.unavailable, row.standing("other"), row.scores["system"].low) == (
        "too few (4 images)",
        "undecided",
        None,
    )
    (tmp_path / "wide.csv").write_text("file,Cardiomegaly\n0.png,0.1\n")
    assert (
        main(["evaluate", str(corpus), "--predictions", str(tmp_path / "wide.csv"), "-o", str(tmp_path / "out")]) == 2
    )
    assert "gives no prediction for val/" in capsys.readouterr().err


def test_a_folder_of_reports_scores_as_its_model_does(corpus, model, tmp_path):
    inputs = [str(corpus / "val"), str(corpus / "side.png")]
    assert main(["report", *inputs, "-o", str(tmp_path / "reports"), "--model", str(model), "--formats", "json"]) == 0
    theirs = run(corpus, tmp_path / "a", "--predictions", tmp_path / "reports", "--protocols", "report", "region-sets")
    ours = run(corpus, tmp_path / "b", "--model", model, "--protocols", "report", "region-sets")
    for id in ("report", "region-sets"):
        assert rows(theirs.tables, id) == rows(ours.tables, id)


def test_the_page_is_self_contained_and_shows_text_as_text(corpus, tmp_path, program):
    markup = "<script>document.title = 'run'</script><b id=planted>Clear</b> {{ 1 + 1 }}"
    path = write_predictions(tmp_path / "p.jsonl", ["", markup, "Right pleural effusion.", REPORTS[3][0]])
    run(corpus, tmp_path / "out", "--predictions", path, "--protocols", "findings")
    with opened(tmp_path / "out/evaluation.html", program) as page:
        assert [each.split(":")[0] for each in page.locator("article h3").all_inner_texts()] == [
            "False normal",
            "Wrong side",
        ]
        assert page.locator("article dd").first.inner_text() == markup
        assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 2
        assert overflowing(page) == []


def test_a_small_table_with_no_split_column_is_scored_whole(tmp_path, capsys):
    for at in range(4):
        picture(tmp_path / f"val/{at}.png", seed=at)
    lines = "".join(f"val/{at}.png,{text}\n" for at, (text, _) in enumerate(REPORTS))
    (tmp_path / "table.csv").write_text(f"image,report\n{lines}")
    assert main(["prepare", "table", str(tmp_path / "table.csv"), "-o", str(tmp_path / "ours")]) == 0
    path = write_predictions(tmp_path / "p.jsonl", [text for text, _ in REPORTS])
    evaluation = run(tmp_path / "ours", tmp_path / "out", "--predictions", path, "--protocols", "findings")
    assert (evaluation.split, evaluation.images) == ("all", {"ours": 4})
    assert all("fixed" not in table.columns() for table in evaluation.tables)
    assert "every image is scored" in capsys.readouterr().out


def test_a_model_and_its_tuned_copy_are_scored_on_the_same_images_and_none_that_trained_it(model, tmp_path, capsys):
    def prepare(name, first_patient):
        lines = "".join(f"{at}.png,{first_patient + at},Edema.\n" for at in range(24))
        (tmp_path / "table.csv").write_text(f"image,patient,report\n{lines}")
        assert main(["prepare", "table", str(tmp_path / "table.csv"), "-o", str(tmp_path / name)]) == 0
        return tmp_path / name

    for at in range(24):
        picture(tmp_path / f"{at}.png", seed=at)
    ours, tuned, quick = prepare("ours", 0), shutil.copytree(model, tmp_path / "tuned"), ("--protocols", "sentences")
    SeenImages.add(tuned, gather([Corpus(ours)], need_reports=True, need_boxes=False).seen_ids())
    before, after = run(ours, tmp_path / "a", *quick), run(ours, tmp_path / "b", "--model", tuned, *quick)
    assert (before.split, before.images, before.image_set) == ("val", after.images, after.image_set)
    assert "was validated on" in after.notes[1] and len(before.notes) == 1

    assert main(["evaluate", str(prepare("divided anew", 100)), "--model", str(tuned), "-o", str(tmp_path / "c")]) == 2
    assert "the model was trained on" in capsys.readouterr().err
    whole = run(ours, tmp_path / "c", "--model", tuned, "--split", "all", "--limit", 4, *quick)
    assert whole.image_set != after.image_set and "was trained on" in whole.notes[1]


def test_the_starter_is_not_scored_on_the_public_images_that_trained_it(tmp_path, capsys):
    names = ("00000001_000.jpg", "1000_IM-0003-3001.jpg", "030.jpg")
    samples = [Sample(id=name, image=picture(tmp_path / name), split="val", patient=name) for name in names]
    write_corpus(samples, CorpusManifest(kind="table"), tmp_path / "public")
    assert main(["evaluate", str(tmp_path / "public"), "-o", str(tmp_path / "out")]) == 2
    assert "trained on 2 of the 3 images" in " ".join(capsys.readouterr().err.split())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--protocols", "bleu"], "unknown protocol 'bleu'"),
        (["--split", "test"], "no corpus has an image in the test split"),
        (["--chexbert", "nowhere.pth"], "no CheXbert checkpoint"),
        (["-o", "p.jsonl"], "cannot write to the output folder"),
    ],
)
def test_wrong_usage_is_explained(corpus, tmp_path, capsys, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    write_predictions(tmp_path / "p.jsonl", [""] * 4)
    assert main(["evaluate", str(corpus), "--predictions", "p.jsonl", "-o", "out", *options]) == 2
    assert message in capsys.readouterr().err


def test_a_missing_extra_says_what_to_install(monkeypatch, capsys):
    monkeypatch.setattr(evaluate, "find_spec", lambda name: name != "pycocoevalcap")
    assert main(["evaluate", "corpus", "-o", "out"]) == 2
    assert "needs pycocoevalcap; in the checkout, run `pip install '.[evaluate]'`" in capsys.readouterr().err


def test_labelled_corpora_take_one_pass_and_score_the_same_from_the_kept_predictions(model, tmp_path, encoded):
    for name in ("first", "second"):
        samples = [
            Sample(
                id=f"{at}.png",
                image=picture(tmp_path / name / f"{at}.png", seed=at),
                split="val",
                patient=str(at),
                findings={"opacity": FindingLabel(present=at > 0, boxes=[(5, 5, 30, 30)] * at)},
            )
            for at in range(2)
        ]
        write_corpus(samples, CorpusManifest(kind="labels", vocabulary=vocabulary()), tmp_path / name)

    def run_both(output, *options):
        arguments = [tmp_path / "first", tmp_path / "second", "-o", output, "--protocols", "labels", "sentences"]
        assert main(["evaluate", *map(str, (*arguments, *options))]) == 0
        return Evaluation.model_validate_json((output / "evaluation.json").read_bytes())

    ours = run_both(tmp_path / "a", "--model", model, "--device", "cpu")
    for id in ("lesion-sides", "sentences"):
        assert [table.corpus for table in ours.tables if table.id == id] == ["first", "second", "first + second"]
    assert rows(ours.tables, "sentences")["A finding stated twice"].count == 4
    assert run_both(tmp_path / "b", "--predictions", tmp_path / "a/predictions.jsonl").tables == ours.tables
    assert len(encoded) == 4
