"""`radcarve prepare` and `radcarve train` on a handful of drawn chests, which every trainer must be able to fit."""

import json
import math
import re
import shutil

import pytest
import torch
import yaml
from PIL import Image, ImageOps
from torchvision.ops import box_iou

import radcarve
from radcarve.cli import main
from radcarve.runtime.precision import read_checks
from radcarve_training.data.corpus import Corpus
from radcarve_training.trainers.generator import example_f1, stated_in
from tests.phantoms import phantom, write_sources
from tests.tiny import LANGUAGE, tiny_config, tiny_encoder
from tests.training.engine.test_parallel import torchrun

HEAD = {"components": 32, "members": 2, "width": 8, "dropout": 0, "input_dropout": 0, "maps": True}


def schedule(epochs, batch_size, learning_rate, **more):
    return {"epochs": epochs, "batch_size": batch_size, "learning_rate": learning_rate, **more}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = write_sources(tmp_path_factory.mktemp("run"), train=24)
    assert main(["prepare", "outlines", str(folder / "outlines.csv"), "-o", str(folder / "outlines")]) == 0
    assert main(["prepare", "table", str(folder / "reports.csv"), "-o", str(folder / "reports")]) == 0
    return folder


def train(folder, head, *options, **generator):
    recipe = {
        "name": "phantom",
        "model": tiny_config("facebook/dinov2-small", finding_head=head, decoding={"max_tokens": 40}),
        "detector": schedule(15, 4, 0.01, roi_samples=24, jittered_proposals=30, clip_norm=5),
        "input_check": {"faults": 12, "regularisation": 1, "margin": 3},
        "finding_head": schedule(40, 8, 0.01, min_examples=4, mirror=False),
        "calibration": {"min_val_examples": 2, "min_val_auc": 0.5, "side_agreement": 0.6, "min_denial_examples": 4},
        "planner": schedule(40, 8, 0.01),
        "language_model": schedule(25, 16, 0.01, **LANGUAGE),
        "generator": schedule(30, 12, 0.01, select="loss") | generator,
    }
    (folder / "recipe.yaml").write_text(yaml.safe_dump(recipe))
    corpora = [str(folder / name) for name in ("outlines", "reports")]
    assert main(["train", *corpora, "--recipe", str(folder / "recipe.yaml"), "-o", str(folder / "out"), *options]) == 0


def log(folder):
    return [json.loads(line) for line in (folder / "out/metrics.jsonl").read_text().splitlines()]


@pytest.fixture(scope="module")
def reports(folder):
    train(folder, HEAD, "--until", "detector")
    assert not (folder / "out/model").exists()
    train(folder, HEAD)
    model = radcarve.load(folder / "out/model")
    return [model.report(folder / f"{index}.png") for index in range(4)]


def test_the_detector_fits(folder, reports):
    for report, sample in zip(reports, Corpus(folder / "outlines").samples(), strict=False):
        for region in sample.outlined[:2]:
            assert box_iou(torch.tensor([report.regions[region].box]), torch.tensor([sample.boxes[region]])) > 0.7


def test_a_draft_of_a_training_image_says_so(reports):
    assert all("trained-on" in [notice.code for notice in report.warnings] for report in reports)


def test_the_planner_fits(reports):
    heart, lungs = ("cardiac silhouette",), ("right lung", "left lung")
    wanted = [{heart, lungs}, {heart, lungs}, {heart, ("right lower lung zone",)}, {heart, ("left lower lung zone",)}]
    assert [{unit.regions for unit in report.units if unit.text} for report in reports] == wanted


def test_the_head_and_the_generator_fit(folder, reports):
    assert [{unit.text for unit in report.units if unit.text} for report in reports] == [
        {"Heart size is normal.", "No consolidation."},
        {"The heart is enlarged.", "No consolidation."},
        {"Heart size is normal.", "There is a right basilar opacity."},
        {"Heart size is normal.", "There is a left basilar opacity."},
    ]
    assert not any(sentence.rule == "finding" for report in reports for sentence in report.sentences)
    found = [{each.name: (each.status, each.side) for each in report.findings} for report in reports]
    # A definite opacity can hide the heart's border, so beside one the heart is not called normal.
    assert [each["cardiomegaly"][0] for each in found] == ["absent", "present", "undecided", "undecided"]
    assert [each["opacity"] for each in found[2:]] == [("present", "right"), ("present", "left")]


def test_the_input_check_fits(folder, reports):
    ImageOps.invert(Image.open(folder / "0.png")).save(folder / "negative.png")
    with pytest.raises(radcarve.InputRejected, match="negative"):
        radcarve.load(folder / "out/model").report(folder / "negative.png")


def test_check_fast_records_both_precisions_in_the_model(folder, reports, tmp_path, capsys):
    model = shutil.copytree(folder / "out/model", tmp_path / "model")
    assert main(["check-fast", str(folder / "outlines"), "--model", str(model)]) == 2
    assert "no corpus has reports" in capsys.readouterr().err
    code = main(["check-fast", str(folder / "reports"), "--model", str(model)])
    (check,) = read_checks(model).checks.values()
    assert check.exact["region sets"] > 0.9 and check.fast["region sets"] > 0.8
    warnings = radcarve.load(model, precision="fast").report(folder / "0.png").warnings
    assert code == int(not check.passed) == int(any(warning.code == "precision" for warning in warnings))


def test_running_again_trains_nothing_and_gives_the_same_model(folder, reports):
    epochs = sum("epoch" in entry for entry in log(folder))
    train(folder, HEAD)
    assert sum("epoch" in entry for entry in log(folder)) == epochs
    assert radcarve.load(folder / "out/model").info == reports[0].model


def short_recipe(folder, name, **schedules):
    """The recipe, with one epoch for each part that is given no schedule."""
    recipe = yaml.safe_load((folder / "recipe.yaml").read_text())
    for part in ("detector", "finding_head", "planner", "language_model", "generator"):
        recipe[part] |= schedules.get(part, {"epochs": 1, "learning_rate": 1e-4})
    (folder / name).write_text(yaml.safe_dump(recipe))
    return ["--recipe", str(folder / name)]


def test_fine_tuning_needs_no_boxes_and_gives_the_same_model_with_workers_and_no_cache(folder, reports):
    command = [
        "train",
        str(folder / "reports"),
        *short_recipe(folder, "short.yaml"),
        "--from",
        str(folder / "out/model"),
    ]
    assert main([*command, "-o", str(folder / "cached"), "--cache", str(folder / "out/cache")]) == 0
    with (folder / "short.yaml").open("a") as recipe:
        recipe.write("workers: 2\n")
    assert main([*command, "-o", str(folder / "uncached"), "--no-cache"]) == 0
    cached, uncached = (radcarve.load(folder / name / "model") for name in ("cached", "uncached"))
    assert cached.info == uncached.info != reports[0].model and not (folder / "uncached/cache").exists()
    assert [cached.report(folder / f"{index}.png").text for index in range(4)] == [report.text for report in reports]


def scored(report, name):
    return next((each.probability, each.side, each.boxes) for each in report.findings if each.name == name)


def test_labels_and_boxes_add_a_finding_and_a_small_validation_set_loses_none(folder, reports, tmp_path, capsys):
    """The phantoms' spots are labelled as nodules, and nothing is said of any other finding."""
    rows = ["image,split,finding,present,x0,y0,x1,y1"]
    for index in range(32):
        x, y = {2: (31, 82), 3: (100, 82)}.get(index % 4, (0, 0))
        box = f"1,{x - 13},{y - 14},{x + 13},{y + 14}" if x else "0,,,,"
        rows.append(f"{index}.png,{'train' if index < 24 else 'val'},nodule or mass,{box}")
    (folder / "labels.csv").write_text("\n".join(rows))
    assert main(["prepare", "labels", str(folder / "labels.csv"), "-o", str(tmp_path / "labels")]) == 0
    recipe = {
        "extends": "fine-tune",
        "finding_head": schedule(15, 8, 0.01, min_examples=4, mirror=False),
        "calibration": {
            "min_val_examples": 2,
            "side_agreement": 0.6,
            "thresholds": {"cardiomegaly": 0.4, "edema": 0.2},
        },
    }
    (tmp_path / "recipe.yaml").write_text(yaml.safe_dump(recipe))
    options = ["--from", folder / "out/model", "--recipe", tmp_path / "recipe.yaml", "--cache", folder / "out/cache"]
    assert main(list(map(str, ["train", tmp_path / "labels", *options, "-o", tmp_path]))) == 0
    assert "Added: nodule or mass." in capsys.readouterr().out

    tuned, base = (radcarve.load(each / "model") for each in (tmp_path, folder / "out"))
    assert tuned.network.calibration.assessed == (*base.network.calibration.assessed, "nodule or mass")
    used = json.loads((tmp_path / "model/configs/recipe.json").read_text())["calibration"]["thresholds"]
    assert used == {"cardiomegaly": tuned.network.calibration.findings["cardiomegaly"].threshold}
    report = tuned.report(folder / "3.png")
    assert scored(report, "opacity") == scored(reports[3], "opacity")
    (nodule,) = (each for each in report.findings if each.name == "nodule or mass")
    assert report.regions == reports[3].regions and "odule or mass in the left" in report.text
    assert nodule.side == "left" and math.dist(nodule.peak, (100, 82)) < 20 and nodule.boxes[0][0] > 64


@pytest.mark.parametrize(
    ("changes", "options", "cause"),
    [
        ("model: {planner: {width: 128, layers: 3}}", [], "--from, model.planner.width would be ignored"),
        (
            "detector: {epochs: 2}\ninput_check: {faults: 3}",
            ["--keep", "detector"],
            "input_check, detector would be ignored",
        ),
        ("calibration: {never_raised: [pneumotorax]}", [], "not 'pneumotorax' (did you mean 'pneumothorax'?)"),
        ("calibration: {thresholds: {Effusion: 0.3}}", [], "not 'Effusion', which counts as 'pleural effusion'"),
        ("", ["--afresh", "planner"], "the generator reads the planner"),
        ("", ["--afresh", "generator", "--keep", "generator"], "both kept and trained afresh"),
    ],
)
def test_fine_tuning_refuses_what_it_would_ignore(folder, reports, tmp_path, capsys, changes, options, cause):
    (tmp_path / "recipe.yaml").write_text(f"extends: fine-tune\n{changes}")
    command = ["train", folder / "reports", "--from", folder / "out/model", "--recipe", tmp_path / "recipe.yaml"]
    assert main([*map(str, command), "-o", str(tmp_path), *options]) == 2
    assert cause in capsys.readouterr().err


@pytest.fixture(scope="module")
def site(folder, reports):
    """Other patients, whose reports call the spots nodules, and none of whom has a large heart."""
    (site := folder / "site").mkdir()
    rows = ["image,patient,split,report"]
    for index in range(100, 148):
        side = [None, "right", "left"][index % 3]
        Image.fromarray(phantom(index, opacity=side)[0]).save(site / f"{index}.png")
        text = f"There is a nodule in the {side} lower lung." if side else "The lungs are clear."
        rows.append(f"{index}.png,{index},{'train' if index < 130 else 'val'},{text}")
    # The old model has seen the first of these, and the new one will see the second.
    shutil.copy(folder / "2.png", site / "seen.png")
    shutil.copy(site / "100.png", site / "copy.png")
    rows += ["seen.png,147,val,Right nodule.", "copy.png,1,val,Right nodule."]
    (site / "reports.csv").write_text("\n".join(rows))
    recipe = {
        "extends": "adapt",
        "fast_features": False,
        "finding_head": schedule(15, 8, 0.01, min_examples=4),
        "calibration": {"min_val_examples": 2, "min_examples_to_revise": 2, "side_agreement": 0.6},
    }
    (folder / "adapt.yaml").write_text(yaml.safe_dump(recipe))
    brief = recipe | {"finding_head": schedule(1, 24, 0.01, min_examples=4)}
    (folder / "brief.yaml").write_text(yaml.safe_dump(brief))
    return site


def adapt(site, output, *options, base="out", recipe="adapt.yaml"):
    folder = site.parent
    command = ["adapt", site / "reports.csv", "--from", folder / base / "model", "--cache", folder / "out/cache"]
    command += ["--recipe", folder / recipe] if recipe else []
    assert main(list(map(str, [*command, "-o", folder / output, *options]))) == 0
    return json.loads((folder / output / "verdict.json").read_text())


def test_adapting_adds_a_finding_keeps_the_rest_and_resumes(site, reports, capsys):
    verdict, said = adapt(site, "adapted"), capsys.readouterr()
    assert verdict["verdict"] == "better" and verdict["division"] == [24, 6, 17] and "2 patients" in verdict["notes"][0]
    assert re.search(r"cardiomegaly +0 \(needs 4\) .* leave unchanged\n(.*\n)*Training the finding head", said.err)
    model = radcarve.load(site.parent / "adapted/model")
    assert scored(model.report(site.parent / "1.png"), "cardiomegaly") == scored(reports[1], "cardiomegaly")
    drafts = [model.report(site / f"{index}.png") for index in range(130, 147)]
    stated = sum(each.name == "nodule or mass" for draft in drafts for each in draft.stated)
    nodules = verdict["findings"]["nodule or mass"]
    assert stated == nodules["found"]["new"]["hits"] + nodules["false"][1] > 0
    assert "▲ Better" in (site.parent / "adapted/verdict.html").read_text()

    assert adapt(site, "adapted") == verdict
    said = capsys.readouterr()
    assert "prepared earlier" in said.out and "epoch" not in said.err


def test_another_encoder_needs_no_boxes_and_loses_no_finding(site, reports, tmp_path):
    (tiny_encoder(tmp_path) / "preprocessor_config.json").write_text('{"size": 84, "image_mean": 0.4}')
    adapt(site, "encoded", "--encoder", tmp_path, recipe="brief.yaml")
    adapt(site, "twice", base="encoded", recipe="brief.yaml")
    for name in ("encoded", "twice"):
        model = radcarve.load(site.parent / name / "model")
        own, report = model.network.config.finding_head.encoder, model.report(site.parent / "1.png")
        assert (own.preprocess.size, own.mean) == (84, (0.4, 0.4, 0.4)) and report.regions == reports[1].regions
        assert scored(report, "cardiomegaly") == scored(reports[1], "cardiomegaly") and scored(report, "nodule or mass")


def test_too_few_reports_leave_the_model_as_it_is(site, reports):
    verdict = adapt(site, "few", recipe=None)
    assert verdict["verdict"] == "undecided" and verdict["new"] == verdict["old"] == reports[0].model.model_dump()


@pytest.mark.parametrize(
    ("options", "cause"),
    [(["-o", "out"], "would be replaced by this run"), (["-o", "new", "--encoder", "site"], "holds neither model")],
)
def test_adapting_stops_before_it_reads_a_report(folder, site, monkeypatch, capsys, options, cause):
    monkeypatch.chdir(folder)
    assert main(["adapt", "site/reports.csv", "--from", "out/model", *options]) == 2
    assert cause in capsys.readouterr().err and not (folder / options[1] / "corpus").exists()


def test_two_processes_train_every_part_in_mixed_precision(folder, reports):
    corpora, options = [folder / "outlines", folder / "reports"], ["-o", folder / "two", "--device", "cpu"]
    recipe = short_recipe(folder, "two.yaml", detector={"epochs": 5})  # The later parts need it to find some regions.
    command = ["train", *corpora, *recipe, *options, "--cache", folder / "out/cache"]
    with (folder / "two.yaml").open("a") as file:
        file.write("workers: 1\n")
    torchrun("radcarve", *command, ACCELERATE_MIXED_PRECISION="bf16")
    entries = [json.loads(line) for line in (folder / "two/metrics.jsonl").read_text().splitlines()]
    parts = [*["detector"] * 5, "finding_head", "planner", "language_model", "generator"]
    assert [entry["part"] for entry in entries if "epoch" in entry] == parts
    assert radcarve.load(folder / "two/model").report(folder / "0.png").regions


def test_ablations_retrain_only_what_they_change(folder, reports, capsys):
    before, corpora = len(log(folder)), [str(folder / name) for name in ("outlines", "reports")]
    command = ["ablate", *corpora, "--recipe", str(folder / "recipe.yaml"), "-o", str(folder / "out")]
    assert main([*command, "--ablations", "no-set-binding", "hybrid"]) == 0
    trained = [(entry["part"], entry["key"]) for entry in log(folder)[before:] if "epoch" in entry]
    assert [part for part, _ in dict.fromkeys(trained)] == ["generator", "planner"]
    assert "| no-set-binding | " in capsys.readouterr().out

    models = json.loads((folder / "out/ablations.json").read_text())["models"]
    assert models["full"]["scores"]["region sets"]["value"] > 0.9
    assert models["no-set-binding"]["differences"]["region sets"]["value"] < 0
    unbound, hybrid = (radcarve.load(folder / f"out/ablations/{name}/model") for name in ("no-set-binding", "hybrid"))
    assert {len(unit.regions) for unit in unbound.report(folder / "0.png").units if unit.text} == {1}
    assert ("right lung", "right lower lung zone") in [unit.regions for unit in hybrid.report(folder / "2.png").units]


def test_ablations_on_a_base_model_need_no_boxes_and_keep_its_detector(folder, reports, tmp_path, capsys):
    base = folder / "out/ablations/full/model"
    command = ["ablate", str(folder / "reports"), "--base", str(base), "-o", str(tmp_path)]
    assert main(command) != 0
    assert "differ in model.preprocess, model.encoder" in capsys.readouterr().err

    assert main([*command, "--recipe", str(folder / "recipe.yaml"), "--ablations", "no-set-token"]) == 0
    entries = [json.loads(line) for line in (tmp_path / "metrics.jsonl").read_text().splitlines()]
    assert {entry["part"] for entry in entries} == {"planner", "language_model", "generator"}
    ours, theirs = (radcarve.load(path).report(folder / "2.png") for path in (tmp_path / "ablations/full/model", base))
    assert ours.regions == theirs.regions and ours.text


def test_the_papers_method_trains_without_a_head_and_keeps_the_detector(folder, reports):
    before = len(log(folder))
    train(folder, None, select="example_f1", epochs=20)
    entries = log(folder)[before:]
    assert {entry["part"] for entry in entries} == {"planner", "language_model", "generator"}
    model, val = radcarve.load(folder / "out/model"), list(Corpus(folder / "reports").samples("val"))
    written = [[unit.text for unit in model.report(sample.image).units] for sample in val]
    pairs = zip(written, ([each.report] for each in val), strict=True)
    scores = [example_f1(*(stated_in(texts, model.vocabulary) for texts in pair)) for pair in pairs]
    best = max(entry["val_example_f1"] for entry in entries if entry["part"] == "generator")
    assert sum(scores) / len(scores) == pytest.approx(best, abs=1e-3)
    report = model.report(folder / "0.png")
    assert report.units and all(finding.probability is None for finding in report.findings)
    # So few validation reports show nothing, and the model denies none of what it has learnt to deny.
    assert "Heart size is normal." in [unit.text for unit in report.units]
    assert not any(each.denies for each in report.sentences)
    assert "pleural effusion" in report.not_assessed or "pleural effusion" in report.text
    assert radcarve.load(folder / "out/model.previous").info == reports[0].model


def test_corpora_without_boxes_are_refused_before_training(folder, capsys):
    assert main(["train", str(folder / "reports"), "-o", str(folder / "none")]) == 2
    assert "no corpus has boxes in its train split" in capsys.readouterr().err
