from benchmarks.linker import measure
from radcarve_training.data.linking import HEADING, NO_REGION, NOT_IN_IMAGE, link_report
from tests.language.helper import VOCABULARY


def test_the_papers_worked_example():
    expected = {
        "The lungs are clear.": {"right lung", "left lung"},
        "No signs of pneumonia or CHF.": {"right lung", "left lung", "cardiac silhouette"},
        "Cardiomediastinal silhouette appears normal.": {"mediastinum", "upper mediastinum", "cardiac silhouette"},
        "The aorta is slightly unfolded.": {"mediastinum", "aortic arch"},
    }
    linked = link_report(" ".join(expected), VOCABULARY)
    assert [(each.text, set(each.regions)) for each in linked.statements] == list(expected.items())
    assert not linked.unlinked


def test_statements_are_cleaned_and_the_rest_is_listed():
    linked = link_report("Chest. 1. Stable edema. 2. Hila unchanged. The patient is rotated.", VOCABULARY)
    assert [each.text for each in linked.statements] == ["Edema."]
    assert linked.unlinked == (
        ("Chest.", HEADING),
        ("Hila unchanged.", NOT_IN_IMAGE),
        ("The patient is rotated.", NO_REGION),
    )


def test_a_sentence_that_refers_back_takes_the_set_before_it():
    first, second, third = link_report("Left basal band opacity. This may be scar. Edema.", VOCABULARY).statements
    assert first.regions == second.regions == ("left lung", "left lower lung zone")
    assert third.regions == ("right lung", "left lung")


def test_floors_on_radiologists_reports(data):
    tally = measure(data / "openi" / "reports.csv", "val", VOCABULARY)
    assert tally.linked >= 0.9
    assert tally.side_agreement >= 0.9
    assert tally.sides["opposite"] == 0
    for group in ("cardiomegaly", "effusion", "opacity"):
        count = tally.findings[f"group: {group}"]
        assert count["both"] >= 0.9 * count["coded"] > 0
