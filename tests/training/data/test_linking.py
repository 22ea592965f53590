import pytest

from benchmarks.linker import measure
from radcarve.language.documents.addenda import NOT_APPLIED
from radcarve.language.documents.report import (
    HEADING,
    IN_ADVICE,
    NO_REGION,
    NOT_IN_IMAGE,
    OUTSIDE,
    PARTLY,
    POINTER,
    UNKNOWN,
    is_understood,
    read_report,
)
from radcarve.language.documents.table import ReportText
from radcarve.language.reading import Mention, read
from radcarve_training.data.linking import link_report, statement_of, statements_of
from radcarve_training.data.readers.reports import openi_redactions
from tests.language.cases import SET_ASIDE, cases
from tests.language.helper import VOCABULARY


def listed(linked):
    return tuple((each.written, each.reason) for each in linked.entries if each.reason)


def test_the_papers_worked_example():
    expected = {
        "The lungs are clear.": {"right lung", "left lung"},
        "No signs of pneumonia or CHF.": {"right lung", "left lung", "cardiac silhouette"},
        "Cardiomediastinal silhouette appears normal.": {"mediastinum", "upper mediastinum", "cardiac silhouette"},
        "The aorta is slightly unfolded.": {"mediastinum", "aortic arch"},
    }
    linked = link_report(" ".join(expected), VOCABULARY)
    assert [(each.text, set(each.regions)) for each in linked.statements] == list(expected.items())
    assert not listed(linked)


def test_statements_are_cleaned_and_the_rest_is_listed():
    linked = link_report("Chest. 1. Stable edema. 2. Hila unchanged. The patient is rotated.", VOCABULARY)
    assert [each.text for each in linked.statements] == ["Edema."]
    assert listed(linked) == (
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
    assert tally.agreement >= 0.945
    for group in ("cardiomegaly", "effusion", "opacity"):
        count = tally.findings[f"group: {group}"]
        assert count["both"] >= 0.9 * count["coded"] > 0


def test_every_sentence_is_labelled_or_listed():
    report = """CHEST, TWO VIEWS
HISTORY: Pneumonia.
FINDINGS: Left effusion, and the right hilum is chunky. The aorta is wiggly. Hila unchanged. Nice film.
IMPRESSION: As above. Edema. Recommend CT for a nodule. Gibberish.
Electronically signed by the duty radiologist"""
    linked = link_report(report, VOCABULARY)
    assert [(each.written, len(each.mentions), each.reason, is_understood(each)) for each in linked.entries] == [
        ("CHEST, TWO VIEWS", 0, OUTSIDE["header"], True),
        ("Pneumonia.", 0, OUTSIDE["history"], True),
        ("Left effusion, and the right hilum is chunky.", 1, f"{PARTLY}: chunky", False),
        ("The aorta is wiggly.", 0, f"{UNKNOWN}: wiggly", False),
        ("Hila unchanged.", 0, NOT_IN_IMAGE, True),
        ("Nice film.", 0, NO_REGION, False),
        ("As above.", 0, POINTER, True),
        ("Edema.", 1, "", True),
        ("Recommend CT for a nodule.", 0, IN_ADVICE, False),
        ("Gibberish.", 0, NO_REGION, False),
        ("Electronically signed by the duty radiologist", 0, OUTSIDE["note"], True),
    ]
    assert [each.text for each in linked.impression] == ["Edema."]


@pytest.mark.parametrize(
    ("report", "text"),
    [
        ("INDICATION: Pneumonia?\nFINDINGS: Clear lungs\nIMPRESSION: Normal.", "Clear lungs."),
        ("FINDINGS: See impression.\nIMPRESSION: Edema.", "Edema."),
        (
            "FINDINGS: Edema. Right effusion.\nADDENDUM: The effusion is on the left.",
            "Edema. The effusion is on the left.",
        ),
        ("FINDINGS: Right effusion.\nADDENDUM: It should read left, not right.", "Left pleural effusion."),
        ("FINDINGS: Bilateral effusions.\nADDENDUM: No left effusion.", "Right pleural effusion. No left effusion."),
    ],
)
def test_the_reference_text_is_the_body_as_corrected(report, text):
    assert link_report(report, VOCABULARY).text == text


def test_a_correction_that_is_not_clear_is_listed_and_changes_nothing():
    linked = link_report("FINDINGS: Right effusion. Right nodule.\nADDENDUM: It should read left.", VOCABULARY)
    assert [each.text for each in linked.statements] == ["Right effusion.", "Right nodule."]
    assert listed(linked) == (("It should read left.", NOT_APPLIED),)


def test_a_finding_that_goes_out_with_a_comparison_is_stated_again():
    linked = link_report("The left effusion has resolved but the right persists.", VOCABULARY)
    assert [each.text for each in linked.statements] == ["No left pleural effusion.", "Right pleural effusion."]


def test_a_lungs_heading_gives_its_side_to_the_sentences_under_it():
    linked = link_report("Left lung: Apical scar. Basal nodule. Heart: enlarged. Effusion.", VOCABULARY)
    assert [mention.side for each in linked.entries for mention in each.mentions] == ["left", "left", None, None]


@pytest.mark.parametrize("status", ["present", "possible", "absent"])
def test_every_finding_has_a_plain_sentence_that_reads_as_it(status):
    for name, finding in VOCABULARY.findings.items():
        for side in (None, "left") if finding.sided else (None,):
            statement = statement_of(Mention(name, status, side, frozenset()), VOCABULARY)
            assert statement, name
            (mention,) = read(statement.text, VOCABULARY).mentions
            assert (mention.finding, mention.status, mention.side) == (name, status, side)


@pytest.mark.parametrize(
    ("report", "texts"),
    [
        ("Heart size has increased.", ["Cardiomegaly."]),
        ("Pneumothorax: no", ["No pneumothorax."]),
        ("Edema has resolved, the effusions have not.", ["The effusions are present."]),
    ],
)
def test_cleaning_changes_the_generators_text_and_no_label(report, texts):
    assert [each.text for each in link_report(report, VOCABULARY).statements] == texts


def test_the_statements_of_long_reports_state_what_was_written():
    for case in cases("long_1") + cases("long_2"):
        if case["states"] != SET_ASIDE:
            linked = link_report(case["report"], VOCABULARY)
            texts = [each.text for entry in linked.entries for each in statements_of(entry, VOCABULARY)]
            learnt = {each.finding for text in texts for each in read(text, VOCABULARY).positives if not each.secondary}
            written = {each.partition(":")[0] for each in filter(None, case["states"].split(";"))}
            assert learnt - {"other abnormality", "calcification"} == written, case["report"]


@pytest.mark.parametrize(
    ("sentence", "mended"),
    [
        ("Blunted left costophrenic XXXX.", "Blunted left costophrenic angle."),
        ("Enlarged lymph XXXX.", "Enlarged lymph nodes."),
        ("A band XXXX represents scar.", "A band likely represents scar."),
        ("XXXX XXXX opacity at the apex.", "Opacity at the apex."),
    ],
)
def test_open_is_redactions_are_mended_for_its_reports_alone(sentence, mended):
    (entry,) = read_report(ReportText(findings=sentence), VOCABULARY, openi_redactions())
    assert (entry.written, statements_of(entry, VOCABULARY)[0].text) == (sentence, mended)
    assert all("XXXX" in each.text for each in link_report(sentence, VOCABULARY).statements)
