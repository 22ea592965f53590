import json

import pytest

from radcarve.errors import RadCarveError
from radcarve.export.formats import render
from radcarve.export.settings import ExportSettings
from radcarve.export.template import SAMPLE, check_template
from radcarve.export.text import PRIORITY, draft_body, draft_text
from radcarve.imaging.radiograph import Notice
from radcarve.report.record import DISCLAIMER, DetectedRegion, ReportRecord, Sentence
from radcarve.report.site import Site
from radcarve.report.stated import NOTHING_STATED
from radcarve.stages import MIRRORED
from tests.conftest import ROOT
from tests.export.reports import make_report, normal, review_of_one_lung, with_lesions


def saying(radiograph, *texts, **changes):
    sentences = tuple(Sentence(text=text, units=(1,)) for text in texts)
    return make_report(radiograph, **normal(radiograph) | {"sentences": sentences} | changes)


def test_a_normal_film_is_short_and_in_anatomical_order(radiograph):
    report = make_report(radiograph, **normal(radiograph))
    assert draft_body(report) == [
        "One PA image; no lateral or prior.",
        "",
        "FINDINGS",
        "Lungs: No consolidation.",
        "Pleura: No pleural effusion.",
        "Heart: Heart size is normal. Cardiothoracic ratio 0.42.",
        "",
        "IMPRESSION",
        NOTHING_STATED,
        "",
        "Not ruled out: pneumothorax, nodule or mass, other opacity, edema, fracture, misplaced devices, "
        "and anything not named above.",
    ]
    text = render(report, radiograph, ["txt"], ExportSettings())["txt"].decode()
    assert text.startswith(DISCLAIMER) and "Patient: " in text and len(text.split()) <= 80


def test_nothing_is_said_a_third_time(radiograph):
    text = draft_text(make_report(radiograph, **with_lesions(radiograph), priority=("pneumothorax",)))
    assert PRIORITY in text and text.lower().count("pneumothorax") == text.count("Nodules") == 2
    text = draft_text(make_report(radiograph, **review_of_one_lung()))
    assert text.count("The right lung needs review.") == 2 and "left lung" not in text


@pytest.mark.parametrize(
    ("sentence", "warnings", "named"),
    [
        ("Possible left pleural effusion.", (), "right pleural effusion,"),
        ("Right apical scarring.", (), "left-sided scarring,"),
        ("Left lower lobe atelectasis.", (), "right-sided atelectasis,"),
        ("Left pneumothorax.", (MIRRORED,), "contralateral pneumothorax,"),
        ("Bilateral pneumothoraces.", (), "out: nodule or mass,"),
        ("Support device.", (), "misplaced devices,"),
    ],
)
def test_the_other_side_of_a_finding_is_not_ruled_out(radiograph, sentence, warnings, named):
    assert named in draft_body(saying(radiograph, sentence, warnings=warnings))[-1]


def test_a_large_ratio_with_no_word_on_the_heart_leaves_cardiomegaly_open(radiograph):
    regions = normal(radiograph)["regions"]
    wide = {
        "cardiac silhouette": DetectedRegion(
            box=(0.3 * radiograph.info.columns, 0, 0.8 * radiograph.info.columns, 9), score=1
        )
    }
    assert "cardiomegaly" in draft_body(saying(radiograph, "No effusion.", regions=regions | wide))[-1]
    assert "cardiomegaly" not in draft_body(saying(radiograph, "No effusion."))[-1]


@pytest.mark.parametrize(
    ("sentence", "warned"), [("Cardiomegaly.", True), ("Heart size is normal.", False), ("Left effusion.", False)]
)
def test_the_ap_warning_stands_only_where_it_bears_on_a_statement(radiograph, sentence, warned):
    report = saying(radiograph, sentence, warnings=(Notice(code="ap-view", message="Magnified."),))
    assert ("Warning: Magnified." in draft_body(report)) == warned


def test_a_stored_report_without_an_impression_gets_one(radiograph):
    stored = json.loads(make_report(radiograph).model_dump_json(exclude={"findings", "impression"}))
    text = draft_text(ReportRecord.model_validate(stored))
    assert "IMPRESSION\n" in text and text.count("There is a small right effusion.") == 2


def test_a_sites_template_gives_the_text_but_keeps_the_cautions(radiograph):
    template = (
        "{% for finding in findings %}\r\n{{ loop.index }}. {{ finding.name | upper }} {{ finding.side }}\x1b\r\n"
    )
    site = Site(template=f"{template}{{% endfor %}}")
    check_template(site.template, "ours.j2")
    report = saying(radiograph, "Left effusion.", "Cardiomegaly.", site=site, warnings=(MIRRORED,), priority=("x",))
    assert draft_body(report) == [
        PRIORITY,
        f"Warning: {MIRRORED.message}",
        "1. PLEURAL EFFUSION left",
        "2. CARDIOMEGALY",
    ]
    assert draft_text(report).startswith(DISCLAIMER)


def test_the_check_and_the_manual_know_every_variable(radiograph):
    manual = (ROOT / "docs/reference/files.md").read_text(encoding="utf-8")
    assert all(f"`{name}`" in manual for name in SAMPLE)
    check_template(manual.split("```jinja")[1].split("```")[0], "the manual's example")
    fields = [f"{name}[0].{field}" for name in ("sections", "sentences", "findings") for field in vars(SAMPLE[name][0])]
    fields += [f"parts.{part}" for part in vars(SAMPLE["parts"])]
    template = "".join(f"{{{{ {name} is defined }}}}\n" for name in (*SAMPLE, *fields))
    assert set(draft_body(saying(radiograph, "Left effusion.", site=Site(template=template)))) == {"True"}


def test_jinjas_own_features_pass_the_check():
    check_template((ROOT / "radcarve/export/draft.txt.j2").read_text(), "default")
    check_template(
        """{% macro line(title, text="none") %}{{ title.upper() }}: {{ text }}{% endmacro %}
        {% set count = namespace(abnormal=0) %}{% set words %}{{ image }}{% endset %}
        {% for each in sentences | selectattr("abnormal") if each.text %}
        {% set count.abnormal = count.abnormal + 1 %}{{ line(loop.index | string, each["text"]) }}
        {% else %}{{ words }}{% endfor %}
        {% with first = findings | map(attribute="name") | list %}{{ first }}{% endwith %}
        {% for part, own in sentences | groupby("part") %}{{ part }}{{ own[0].text }}{% endfor %}
        {% if ratio %}{% set ctr = "%.2f" % ratio %}{% else %}{% set ctr = "-" %}{% endif %}{{ ctr }}
        {% filter upper %}{{ count.abnormal }}{{ range(2) | join }}{% endfilter %}""",
        "ours.j2",
    )


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("{% if ratio %}", "end of template"),
        ("{{ impresion }}", "did you mean 'impression'"),
        ("{% if view == 'AP' %}{{ patient }}{% endif %}", "unknown variable 'patient'"),
        ("{% for f in findings if f.possible %}{{ f.text }}{% endfor %}", "unknown attribute 'text'"),
        ("{% if view == 'AP' %}{{ parts['lung'] }}{% endif %}", "did you mean 'lungs'"),
        ("{% if view == 'AP' %}{{ findings | map(attribute='nam') }}{% endif %}", "did you mean 'name'"),
        ("{% if view == 'AP' %}{{ image | uper }}{% endif %}", "unknown filter"),
        ("{% if view == 'AP' %}{{ image.__class__ }}{% endif %}", "sandbox"),
        ("{% if view == 'AP' %}{{ findings.clear() }}{% endif %}", "sandbox"),
        ("{% if view == 'AP' %}{% include 'other' %}{% endif %}", "another file"),
        ("{{ findings[0].name }}", "no sentence, finding"),
        ("{{ '%.2f' % ratio }}", "no sentence, finding"),
        ("{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}", "more than 1 s"),
        ("{% for a in range(99999) %}{{ image }}{% endfor %}", "longer than"),
        ("{{ image * 10**9 }}", "out of memory"),
    ],
)
def test_a_broken_template_is_refused_with_its_line(line, cause):
    with pytest.raises(RadCarveError, match=f"^ours.j2, line 2: .*{cause}"):
        check_template(f"{{{{ impression }}}}\n{line}", "ours.j2")


@pytest.mark.parametrize("fault", ["{{ 1 // 0 }}", "{{ (findings | length + 7) ** (9 ** 9) }}", ""])
def test_a_template_that_fails_on_one_draft_does_not_lose_it(radiograph, fault):
    site = Site(template=f"{{% if findings | length > 1 %}}{fault}{{% else %}}Ours.{{% endif %}}")
    check_template(site.template, "ours.j2")
    sentences = ("Left effusion.", "Cardiomegaly.")
    warning, *lines = draft_body(saying(radiograph, *sentences, site=site))
    assert "template failed" in warning and lines == draft_body(saying(radiograph, *sentences))
    assert draft_body(saying(radiograph, "Cardiomegaly.", site=site)) == ["Ours."]
