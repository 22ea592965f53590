"""`make test-paper`: the paper and open recipes at full size for a few steps, then a report with each.

Its name keeps it out of the ordinary run: it downloads 2 GB of backbones and needs about 12 GB of memory. The
backbones are open ones of the published shapes, and the corpus is crops of the sample with made-up scene graphs.
"""

import json

import numpy as np
import yaml
from PIL import Image

import radcarve
from radcarve import stages
from radcarve.anatomy.regions import REGIONS
from radcarve.bundle.folder import load_bundle
from radcarve.cli import main
from radcarve.imaging.loader import load
from tests.node.peers import chest
from tests.phantoms import write_sources
from tests.training.data.imagenome_files import Layout, scene_graph


def test_the_paper_recipe_trains_loads_and_reports(sample, tmp_path):
    layout = Layout(tmp_path)
    boxes = {
        name: (at % 6 * 70, at // 6 * 80, at % 6 * 70 + 120, at // 6 * 80 + 160) for at, name in enumerate(REGIONS)
    }
    # After two steps the detector finds a region or two, by chance. So each region has a sentence, and any set will do.
    phrases = {f"The {name} is unremarkable.": [name] for name in REGIONS}
    for index, split in enumerate(("train", "train", "valid")):
        image = Image.fromarray((chest(560)[index * 8 :] // 16).astype(np.uint8))
        layout.add(str(index), split, scene_graph(phrases, boxes), image=image)
    corpus, run = str(tmp_path / "corpus"), tmp_path / "run"
    assert main(["prepare", "imagenome", str(layout.source), "--images", str(layout.images), "-o", corpus]) == 0
    recipe = {
        "schema_version": 2,
        "extends": "paper",
        "model": {
            "encoder": {"backbone": {"source": "facebook/dinov2-base"}},
            "generator": {"language_model": {"source": "openai-community/gpt2-medium"}},
            "planner": {"existence_threshold": 0.01, "membership_threshold": 0.01},
            "decoding": {"max_tokens": 8},
        },
        "detector": {"epochs": 1, "batch_size": 1, "learning_rate": 1e-5},
        "input_check": {"faults": 1, "margin": 100},
        "planner": {"epochs": 2, "batch_size": 1},
        "generator": {"epochs": 2, "batch_size": 4, "curriculum": 1},
    }
    (tmp_path / "recipe.yaml").write_text(yaml.safe_dump(recipe))
    assert main(["train", corpus, "--recipe", str(tmp_path / "recipe.yaml"), "-o", str(run)]) == 0
    entries = [json.loads(line) for line in (run / "metrics.jsonl").read_text().splitlines()]
    assert [each["part"] for each in entries if "epoch" in each] == ["detector", *["planner"] * 2, *["generator"] * 2]

    parts = load_bundle(run / "model")[0].named_children()
    counts = {name: sum(p.numel() for p in part.parameters()) for name, part in parts}
    model = radcarve.load(run / "model")
    print(counts, sum(counts.values()))
    assert abs(sum(counts.values()) / 0.761e9 - 1) < 0.03
    # An input check fitted to eight images means nothing.
    report = stages.generate(
        model.network,
        stages.plan(model.network, stages.detect(model.network, load(sample), check=False)),
        model.info,
        model.warnings,
    )
    assert report.regions and any(unit.text for unit in report.units)


def test_the_open_recipe_trains_loads_and_reports(tmp_path):
    folder, step = write_sources(tmp_path, train=4, val=4), {"epochs": 1, "batch_size": 2}
    for kind, name in (("outlines", "outlines"), ("table", "reports")):
        assert main(["prepare", kind, str(folder / f"{name}.csv"), "-o", str(folder / name)]) == 0
    recipe = {
        "extends": "open",
        "model": {
            "encoder": {"backbone": {"source": "facebook/dinov2-base"}},
            "planner": {"existence_threshold": 0.01, "membership_threshold": 0.01},
            "decoding": {"max_tokens": 8},
        },
        "detector": {"jittered_copies": 0, "epochs": 25, "batch_size": 1},  # Or it finds no region to write from.
        "input_check": {"frontals": 1, "faults": 1, "margin": 100},
        "finding_head": step | {"min_examples": 1, "most_mirrored": 1},
        "calibration": {"min_val_examples": 1, "min_val_auc": 0, "min_f1": 0},
        **dict.fromkeys(("planner", "language_model", "generator"), step),
    }
    (folder / "recipe.yaml").write_text(yaml.safe_dump(recipe))
    corpora = [str(folder / name) for name in ("outlines", "reports")]
    assert main(["train", *corpora, "--recipe", str(folder / "recipe.yaml"), "-o", str(folder / "run")]) == 0
    model = radcarve.load(folder / "run/model")
    planned = stages.plan(model.network, stages.detect(model.network, load(folder / "0.png"), check=False))
    report = stages.generate(model.network, planned, model.info)
    assert model.network.encoder.width == 768 and report.units and any(each.peak for each in report.findings)
