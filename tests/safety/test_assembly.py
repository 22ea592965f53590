from tests.safety.helper import ANGLES, HEART, LUNGS, assembled, flagged, rules, texts


def test_a_comparison_is_stripped_and_the_original_kept():
    assembly = assembled((HEART, "Stable cardiomegaly. The mediastinum is unchanged."))
    assert texts(assembly) == ["Cardiomegaly."]
    assert [(each.text, each.unit, each.rule) for each in assembly.withheld] == [
        ("Stable cardiomegaly.", 1, "single-image"),
        ("The mediastinum is unchanged.", 1, "single-image"),
    ]
    assert not flagged(assembly)


def test_withholding_a_redacted_finding_flags_its_unit():
    assembly = assembled((LUNGS, "A mass near the ___."), (HEART, "The heart is ___."))
    assert (texts(assembly), rules(assembly), flagged(assembly)) == ([], ["redaction"] * 2, {1})
    assert [each.code for each in assembly.warnings] == ["empty-report"]


def test_a_sided_sentence_needs_a_region_on_that_side():
    assembly = assembled((ANGLES[:1], "Left effusion. Bilateral effusions. No pneumothorax."))
    assert (texts(assembly), rules(assembly), flagged(assembly)) == (["No pneumothorax."], ["side-mismatch"] * 2, {1})


def test_a_one_sided_sentence_is_shown_without_the_other_side():
    assembly = assembled((ANGLES + HEART, "Left effusion. No pneumothorax."))
    assert [each.regions for each in assembly.sentences] == [ANGLES[1:] + HEART, ANGLES + HEART]


def test_a_sentence_names_no_anatomy_outside_its_set():
    assembly = assembled((ANGLES, "Opacity at the right apex. The heart is normal. Right effusion."))
    assert (texts(assembly), rules(assembly), flagged(assembly)) == (["Right effusion."], ["region-mismatch"] * 2, {1})


def test_a_sentence_is_shown_with_the_set_that_fits_it_best():
    text = "Left basilar atelectasis."
    assembly = assembled((HEART, text), (LUNGS, text), (("left lung",), text), (("left lower lung zone",), text))
    assert assembly.sentences[0].units == (4, 3, 2, 1)
    assert assembled((LUNGS + HEART, "Rotated film."), (HEART, "Rotated film.")).sentences[0].units == (2, 1)


def test_contradictions_are_flagged_and_both_stay():
    assembly = assembled((HEART, "Cardiomegaly."), (LUNGS, "No edema."), (HEART, "The heart is normal."))
    assert texts(assembly) == ["Cardiomegaly.", "No edema.", "The heart is normal."]
    assert ([each.code for each in assembly.warnings], flagged(assembly)) == (["contradiction"], {1, 3})
    assert assembled((LUNGS, "The lungs are clear."), (LUNGS, "Left basilar atelectasis.")).warnings


def test_what_is_no_contradiction():
    for first, second in [
        ("Left effusion.", "No right effusion."),
        ("Small effusion.", "No large effusion."),
        ("Atelectasis.", "No edema."),
        ("Atelectasis.", "The lungs are otherwise clear."),
    ]:
        assert not assembled((LUNGS, first), (LUNGS, second)).warnings


def test_the_papers_assembly_can_be_reproduced():
    assembly = assembled((HEART, "Stable left effusion."), single_image=False, check_sides=False)
    assert texts(assembly) == ["Stable left effusion."]
