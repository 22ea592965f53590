import pytest

import radcarve
from radcarve.api.site_file import read_site
from radcarve.errors import RadCarveError
from radcarve.language.vocabulary import load_vocabulary
from radcarve.report.record import DISCLAIMER
from radcarve.report.site import Site
from tests.conftest import ROOT

SCORED = ("opacity", "pleural effusion", "pneumothorax", "nodule or mass", "low lung volumes", "pleural thickening")


@pytest.fixture
def read(tmp_path):
    def read(text, scored=SCORED, encoding="utf-8"):
        (tmp_path / "site.yaml").write_bytes(text.encode(encoding))
        return read_site(tmp_path / "site.yaml", load_vocabulary(), scored)

    return read


@pytest.mark.parametrize("text", ["", "# Nothing yet.\n", "---\n", "thresholds:\nnever_state:\ntemplate:\n"])
def test_every_key_is_optional(read, text):
    assert read(text) == Site()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_file_as_people_save_it_gives_the_models_names_and_the_templates_text(read, tmp_path, encoding):
    (tmp_path / "ours.j2").write_bytes("Résumé\r\n{{ impression }}".encode(encoding))
    text = (
        "thresholds:\r\n\tEffusion: .3\r\n\tPleural_Thickening: '0.4'\r\nnever_state: Low Lung Volumes\r\n"
        "priority: PTX, Lung Opacity\r\nboxes: Abnormal\r\ntemplate: ours.j2\r\n"
    )
    assert read(text, encoding=encoding) == Site(
        thresholds={"pleural effusion": 0.3, "pleural thickening": 0.4},
        never_state=("low lung volumes",),
        priority=("opacity", "pneumothorax"),
        boxes="abnormal",
        template="Résumé\n{{ impression }}",
    )


@pytest.mark.parametrize(
    ("text", "line", "problem"),
    [
        ("boxes: all\ntreshold: {}", 2, "did you mean 'thresholds'"),
        ("priority:\n- opacity\n- pnemothorax", 3, "did you mean 'pneumothorax'"),
        ("priority:\n- opacity\n- left pneumothorax", 3, "holds for all of 'pneumothorax'"),
        ("never_state: [apical pneumothorax]", 1, "holds for all of 'pneumothorax'"),
        ("never_state: [no pneumothorax]", 1, "not the name of a finding"),
        ("\nnever_state: [atelectasis]", 2, "only the wider 'opacity'"),
        ("thresholds:\n  opacity: 0.5\n  fracture: 0.2", 3, "cannot state 'fracture'"),
        ("thresholds:\n  Effusion: 0.5\n  pleural effusion: 0.2", 3, "one finding"),
        ("thresholds:\n  opacity: 0.5\n  opacity: 0.2", 3, "twice"),
        *(
            (f"thresholds:\n  opacity: {value}", 2, "above 0 and up to 1")
            for value in ("10", "0", "0,1", "5%", "nan", "")
        ),
        ("thresholds: [opacity]", 1, "lines such as"),
        ("never_state: [opacity]\npriority: [opacity]", 2, "both priority and never_state"),
        ("never_state:\n- opacity: yes", 1, "names of findings"),
        ("\nboxes: some", 2, "'all' or 'abnormal'"),
        ("schema_version: 2", 1, "schema_version"),
        ("\n\ntemplate: missing.j2", 3, "cannot read"),
        ("template: '{{ impression }}'", 1, "path of a file"),
        ("boxes: all\n priority: [", 2, "not valid YAML"),
    ],
)
def test_a_fault_is_refused_with_its_file_and_line(read, text, line, problem):
    with pytest.raises(RadCarveError, match=rf"site\.yaml.*line {line}\b") as refusal:
        read(text)
    assert problem in str(refusal.value)


def test_a_broken_template_is_refused_with_its_own_line(read, tmp_path):
    (tmp_path / "ours.j2").write_text("IMPRESSION\n{{ impresion }}")
    with pytest.raises(RadCarveError, match=r"ours\.j2, line 2: unknown variable"):
        read("template: ours.j2")


def test_a_model_without_a_finding_head_takes_any_finding_but_no_threshold(read):
    assert read("never_state: [atelectasis]\npriority: [fracture]", None).priority == ("fracture",)
    with pytest.raises(RadCarveError, match="line 1: this model has no finding head"):
        read("thresholds: {opacity: 0.2}", None)


def test_the_example_shapes_the_starters_draft(sample):
    report = radcarve.load(site=ROOT / "examples/site.yaml").report(sample)
    assert str(report).startswith(DISCLAIMER) and f"CONCLUSION: {report.impression}" in str(report)
    assert report.site.thresholds == {"pneumothorax": 0.1}
