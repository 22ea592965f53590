"""Corpora, recipes and vocabulary files of release 0.1.0."""

from pathlib import Path

import pytest
import yaml

import radcarve
from radcarve_training.data.corpus import Corpus
from radcarve_training.runs.recipe import load_recipe
from tests.compatibility.stored import lost, read_json, read_lines, run


@pytest.mark.parametrize("name", ["outlines", "reports", "labels"])
def test_a_corpus_keeps_its_samples(name, stored):
    folder = Path("corpora", name)
    samples = [sample.model_dump(mode="json") for sample in Corpus(folder).samples()]
    assert samples and lost(read_lines(folder / "samples.jsonl"), samples) == []


def test_a_model_trains_further_on_its_corpora(stored):
    options = ["--from", "models/with-head", "--recipe", "recipe-gentle.yaml", "--device", "cpu"]
    assert run("train", "corpora/outlines", "corpora/reports", *options, "-o", "run") == 0
    tuned, old = radcarve.load("run/model", device="cpu"), stored["reports"]["with-head"]["images/1.png"]
    assert tuned.info.name == "tuned" and tuned.info.sha256 != old["model"]["sha256"]
    assert "The heart is enlarged." in [unit.text for unit in tuned.report("images/1.png").units]


@pytest.mark.parametrize(
    "path", ["recipe-whole.yaml", "recipe-gentle.yaml", "recipe-paper.yaml", "models/with-head/configs/recipe.json"]
)
def test_a_recipe_keeps_its_settings(path, stored):
    """The last is the recipe that training stored in the model, which has every field."""
    old = read_json(path) if path.endswith(".json") else yaml.safe_load(Path(path).read_bytes())
    old.pop("extends", None)
    del old["schema_version"]
    assert lost(old, load_recipe(path).model_dump(mode="json")) == []


def test_a_recipe_takes_the_generator_of_a_stored_model(stored):
    recipe = yaml.safe_load(Path("recipe-whole.yaml").read_bytes()) | {"generator_from": "models/without-head"}
    recipe["model"]["finding_head"] = None
    recipe["model"]["encoder"]["backbone"]["source"] = "models/without-head/models/encoder"
    recipe["detector"]["epochs"] = recipe["planner"]["epochs"] = 1
    Path("recipe.yaml").write_text(yaml.safe_dump(recipe), encoding="utf-8")
    options = ["--recipe", "recipe.yaml", "--device", "cpu"]
    assert run("train", "corpora/outlines", "corpora/reports", *options, "-o", "run") == 0
    assert radcarve.load("run/model", device="cpu").info.name == "phantom"
    weights = "models/language_model/model.safetensors"
    assert Path("run/model", weights).read_bytes() == Path("models/without-head", weights).read_bytes()


def test_a_vocabulary_file_links_sentences_as_it_did(stored):
    assert run("prepare", "table", "images/wording.csv", "-o", "again", "--vocabulary", "vocabulary.yaml") == 0
    old = [sample["statements"] for sample in read_lines("corpora/wording/samples.jsonl")]
    assert lost(old, [sample.model_dump(mode="json")["statements"] for sample in Corpus(Path("again")).samples()]) == []
