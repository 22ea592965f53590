import pytest

from radcarve.anatomy.pruning import RULES
from radcarve.errors import RadCarveError
from radcarve_training.data.corpus import Corpus, CorpusManifest, write_corpus
from radcarve_training.data.sample import Sample
from radcarve_training.evaluation.cohort import Cohort
from tests.training.evaluation.trials import make_trial, vocabulary, written


def select(folder, patients, limit=None, seed=0):
    samples = [
        Sample(id=str(at), image=folder / str(at), split="val", patient=each) for at, each in enumerate(patients)
    ]
    write_corpus(samples, CorpusManifest(kind="table", vocabulary=vocabulary()), folder)
    return Cohort.select(Corpus(folder), "val", RULES, limit, seed)


@pytest.mark.parametrize("patients", ["ab", "abcdefg", "abacadbe", "aaabbb"])
def test_every_image_serves_once_as_another_patients(tmp_path, patients):
    cohort = select(tmp_path, patients)
    assert sorted(cohort.donors) == list(range(len(patients)))
    assert all(cohort.frontals[at].patient != cohort.frontals[donor].patient for at, donor in enumerate(cohort.donors))


def test_a_patient_with_most_of_the_images_is_never_their_own_control(tmp_path):
    cohort = select(tmp_path, "aaaab")
    assert all(cohort.frontals[at].patient != cohort.frontals[donor].patient for at, donor in enumerate(cohort.donors))


def test_one_patient_is_too_few(tmp_path):
    with pytest.raises(RadCarveError, match="all of one patient"):
        select(tmp_path, "aa")


def test_a_limit_takes_the_start_of_a_seeded_order(tmp_path):
    def ids(**options):
        return [sample.id for sample in select(tmp_path, "abcdefghijkl", **options).frontals]

    assert ids(limit=4) == ids()[:4]
    assert ids(seed=1) != ids() != [str(at) for at in range(12)]


def test_targets_with_the_same_pruned_set_and_text_count_once():
    sample = written((["aortic arch", "mediastinum"], "One."), (["aortic arch"], "Two."))
    (target,) = make_trial([sample], [{}]).cohort.targets[0]
    assert (target.regions, target.text) == ({"aortic arch"}, "One. Two.")
