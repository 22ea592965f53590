from pathlib import Path

from radcarve.language.vocabulary import load_vocabulary
from radcarve_training.data.sample import FindingLabel, Sample
from radcarve_training.runs import fine_tuning
from radcarve_training.runs.origins import Base
from radcarve_training.runs.recipe import load_recipe
from tests.tiny import tiny_bundle


def sample(number, patient, *findings):
    labels = dict.fromkeys(findings, FindingLabel(present=True))
    return Sample(id=str(number), image=Path("unread.png"), split="train", patient=patient, findings=labels)


def test_as_many_patients_as_the_home_page_asks_for_are_enough_to_learn_and_judge_a_finding():
    recipe, needed = load_recipe("labels"), fine_tuning.patients_needed()
    for batch in range(20):
        findings = [["edema"] * (n < needed) + ["fracture"] * (15 <= n < 15 + needed) for n in range(100)]
        samples = [sample(n, f"{batch} {n}", *each) for n, each in enumerate(findings)]
        splits = fine_tuning.split_by_patient(samples, load_vocabulary())
        assert len(splits.val) == 20 and len(splits.train) == 80
        for name in ("edema", "fracture"):
            assert sum(name in each.findings for each in splits.val) >= recipe.calibration.min_val_examples
            assert sum(name in each.findings for each in splits.train) >= recipe.finding_head.min_examples


def test_no_finding_is_judged_on_the_images_that_it_was_trained_on(tmp_path):
    samples = [sample(n, "one patient", "edema") for n in range(40)]
    run = fine_tuning.tuning_run(Base(tiny_bundle(tmp_path)), samples, load_recipe("labels"), tmp_path, "1", tmp_path)
    assert run.data.labelled.val[0] in run.data.labelled.train
    assert min(run.recipe.calibration.min_val_examples, run.recipe.calibration.min_examples_to_revise) > len(samples)
