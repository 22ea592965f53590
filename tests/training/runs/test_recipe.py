import pytest

from radcarve.errors import RadCarveError
from radcarve_training.runs.recipe import load_recipe


def test_the_paper_recipe_has_the_published_settings_and_none_of_the_starters_departures():
    recipe = load_recipe("paper")
    model = recipe.model
    assert (recipe.planner.learning_rate, recipe.planner.batch_size, recipe.generator.curriculum) == (2.5e-5, 128, 9)
    assert (model.planner.queries, model.planner.layers, len(model.rules)) == ((8, 2, 2), 6, 21)
    assert (model.decoding.beams, model.decoding.max_tokens) == (4, 300)
    assert (model.finding_head, model.evidence.memory_grid, model.preprocess.detail, recipe.language_model) == (
        None,
    ) * 4
    assert (model.detector.backbone, model.detector.refinements, model.encoder.extra_layers) == ("resnet50", 0, ())
    assert recipe.detector.jittered_proposals == 0
    assert (recipe.detector.augmentation.shift, recipe.detector.augmentation.degrees) == (0.02, 2)
    assert [load_recipe(name).detector.augmentation for name in ("starter", "fine-tune")] == [None, None]


@pytest.mark.parametrize(
    ("text", "degrees"),
    [("", None), ("schema_version: 1", None), ("schema_version: 2", 2), ("detector: {augmentation: {degrees: 1}}", 1)],
)
def test_a_file_of_the_first_release_gains_no_augmentation(tmp_path, text, degrees):
    (tmp_path / "mine.yaml").write_text(f"extends: paper\n{text}")
    augmentation = load_recipe(str(tmp_path / "mine.yaml")).detector.augmentation
    assert (augmentation and augmentation.degrees) == degrees


def test_a_setting_that_is_now_fixed_is_dropped_and_named(tmp_path, caplog):
    (tmp_path / "mine.yaml").write_text("extends: starter\ngenerator: {unsided: 0.3}")
    assert load_recipe(str(tmp_path / "mine.yaml")).generator == load_recipe("starter").generator
    assert "ignoring generator.unsided, which can no longer be set" in caplog.text


def test_a_file_changes_only_what_it_names(tmp_path):
    path = tmp_path / "mine.yaml"
    path.write_text("extends: starter\nplanner: {learning_rate: 1e-4}\nmodel:\n  finding_head: null\n", "utf-8-sig")
    recipe, starter = load_recipe(str(path)), load_recipe("starter")
    assert (recipe.planner.learning_rate, recipe.model.finding_head) == (1e-4, None)
    assert (recipe.planner.epochs, recipe.model.planner) == (starter.planner.epochs, starter.model.planner)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("extends: starter\nplanner: {epoch: 3}", "planner.epoch: Extra inputs"),
        ("extends: starter\nplanner: {epochs: 0}", "planner.epochs"),
        ("extends: starter\nmodel: {planner: {heads: 7}}", "cannot be split among 7 heads"),
        ("extends: starter\nlanguage_model: {heads: 7}", "cannot be split among 7 heads"),
        ("extends: startr", "can extend .*paper, .*starter"),
        ("extends: starter\nschema_version: 3", "schema_version"),
        ("name: [", "not valid YAML"),
    ],
)
def test_a_bad_recipe_is_explained(tmp_path, text, cause):
    (tmp_path / "bad.yaml").write_text(text)
    with pytest.raises(RadCarveError, match=cause):
        load_recipe(str(tmp_path / "bad.yaml"))
