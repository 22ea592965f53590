from docs.reference import recipe


def test_every_recipe_field_has_a_description():
    fields = {
        f"{path}.{name}": recipe.descriptions(record).get(name)
        for path, record in recipe.sections()
        for name in record.model_fields
    }
    assert {"model.encoder.backbone.source", "model.rules.child", "planner.epochs"} <= fields.keys()
    assert [name for name, description in fields.items() if not description] == []


def test_the_page_is_current():
    assert recipe.PAGE.read_text(encoding="utf-8") == recipe.page(), "run `python docs/reference/recipe.py`"
