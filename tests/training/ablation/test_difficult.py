import yaml

from radcarve_training.ablation.difficult import count, describe


def test_a_difficult_region_is_rare_missed_and_yet_detected():
    lung, trachea, spine, svc, carina = (
        frozenset([name]) for name in ("left lung", "trachea", "spine", "svc", "carina")
    )
    training = [lung] * 96 + [trachea, spine, svc, carina]
    diagnoses = count(training, [([spine], [lung, trachea, spine, svc])], [lung | trachea | spine])
    assert yaml.safe_load(describe(diagnoses)) == {"model": {"planner": {"difficult": ["trachea"]}}}
