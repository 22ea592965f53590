from radcarve_training.data import mesh
from tests.language.helper import VOCABULARY


def test_codes_become_findings_with_sides():
    codes = ["Pulmonary Atelectasis/base/right", " Lung/hypoinflation", "Spine/degenerative/mild", "Lung/azygos lobe"]
    assert mesh.sides(codes) == {"atelectasis": "right", "low lung volumes": None, "degenerative change": None}
    assert mesh.sides(["normal"]) == {}


def test_two_one_sided_codes_make_both():
    assert mesh.sides(["Opacity/left", "Opacity/right", "Nodule", "Nodule/left"]) == {
        "opacity": "both",
        "nodule": "left",
    }


def test_scored_groups():
    assert mesh.groups_of(mesh.sides(["Cardiac Shadow/enlarged/mild", "Pulmonary Edema"])) == {
        "cardiomegaly",
        "opacity",
    }
    assert mesh.groups_of(mesh.sides(["Cardiac Shadow/obscured", "Pericardial Effusion", "Density/lung"])) == set()
    assert mesh.groups_of(["pleural effusion", "consolidation", "nodule"]) == {"effusion", "opacity"}


def test_every_name_is_in_the_vocabulary():
    assert mesh.CODED.union(*mesh.GROUPS.values()) <= VOCABULARY.findings.keys()
