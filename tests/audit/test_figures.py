import re
from datetime import date, timedelta

import numpy as np
import pytest
import yaml
from scipy.stats import binomtest
from sklearn.metrics import roc_auc_score, roc_curve

from radcarve.report.site import Site
from tests.audit.sites import EFFUSION, ENLARGED, HEART, NORMAL, cells

MONDAY = date(2026, 1, 5)


def test_the_rates_and_their_intervals_are_those_of_other_libraries(site):
    rng = np.random.default_rng(0)
    truth = np.arange(60) < 20
    scores = (0.3 * truth + 0.7 * rng.random(60)).round(1)
    for has, score in zip(truth, scores, strict=True):
        site.add(1, ENLARGED if has else NORMAL, heart=("present" if score >= 0.6 else "absent", score))
    found, stated = site.audit()["findings"], scores >= 0.6
    tp, fp, fn, tn = (int(np.sum((stated == ours) & (truth == theirs))) for ours in (1, 0) for theirs in (1, 0))
    assert cells(found[HEART]) == (tp, fp, fn, tn) and min(tp, fp, fn, tn) > 0
    for name, hits, misses in (("sensitivity", tp, fn), ("specificity", tn, fp), ("ppv", tp, fp), ("npv", tn, fn)):
        expected = (hits / (hits + misses), *binomtest(hits, hits + misses).proportion_ci())
        assert [found[HEART][name][part] for part in ("value", "low", "high")] == pytest.approx(expected)
    auc = found[HEART]["auc"]
    assert auc["low"] < auc["value"] == pytest.approx(roc_auc_score(truth, scores)) and auc["value"] < auc["high"]
    assert (found[EFFUSION]["sensitivity"]["value"], found[EFFUSION]["auc"]) == (None, None)


@pytest.mark.parametrize(
    ("uncertain", "expected"), [("present", (2, 0, 4, 8)), ("absent", (1, 1, 2, 10)), ("exclude", (1, 0, 2, 8))]
)
def test_how_uncertain_and_unmentioned_findings_count(site, uncertain, expected):
    site.add(1, "Possible left effusion.", effusion="present")
    site.add(2, "Possible left effusion.")
    site.add(1, "Left effusion.", effusion="possible")
    site.add(2, "Left effusion.")
    site.add(8, "History: pleural effusion.\nFindings: There is a rib fracture.")
    audit = site.audit("--uncertain", uncertain)
    assert cells(audit["findings"][EFFUSION]) == expected
    assert (audit["findings"][EFFUSION]["uncertain"], audit["not_assessed"]) == (3, {"fracture": 8})


def test_a_finding_that_the_model_does_not_assess_is_a_miss_in_every_figure_that_says_so(site, capsys):
    site.add(10, ENLARGED, heart="present")
    site.add(10, "Cardiomegaly and pulmonary edema.", heart="present")
    site.add(5, "Pulmonary edema. Degenerative changes of the spine.")
    site.add(1, NORMAL, heart="present")
    audit = site.audit()
    shares = {name: (each["hits"], each["total"]) for name, each in audit["overall"].items()}
    assert shares == {"sensitivity": (20, 20), "ppv": (20, 21), "agreement": (10, 26), "all_findings": (20, 40)}
    assert cells(audit["abnormal"]) == (20, 1, 5, 0)
    assert "The drafts missed 20 reported findings" in capsys.readouterr().out
    order = list(dict.fromkeys(case["finding"] for case in audit["cases"]))
    assert order == ["edema", HEART, "degenerative change"]


def test_each_threshold_is_the_best_that_reaches_its_target_and_is_a_site_files_line(site):
    rng = np.random.default_rng(1)
    truth = np.arange(80) < 30
    scores = (0.2 * truth + 0.8 * rng.random(80)) ** 16
    for has, score in zip(truth, scores, strict=True):
        site.add(1, ENLARGED if has else NORMAL, heart=("undecided", score))
    curve = site.audit("--sensitivity", "95%", "--specificity", "0.8")["curves"][HEART]
    false, true, _ = roc_curve(truth, scores, drop_intermediate=False)
    assert set(map(tuple, curve["points"])) <= set(zip(false.round(4), true.round(4), strict=True))
    blocks = re.findall(r"<pre>(.*?)</pre>", (site.output / "audit.html").read_text(), re.DOTALL)
    low, high = (Site.model_validate(yaml.safe_load(block), strict=True).thresholds[HEART] for block in blocks)
    assert (low, high) == (curve["for_sensitivity"]["threshold"], curve["for_specificity"]["threshold"])
    assert ((scores[truth] >= low).sum(), (scores >= low).sum()) == (29, (scores >= np.sort(scores[truth])[1]).sum())
    assert curve["for_sensitivity"]["specificity"]["hits"] == (scores[~truth] < low).sum()
    assert (scores[~truth] < high).sum() == 40 and (scores[truth] >= high).mean() == true[false <= 0.2].max()


def test_one_nodular_opacity_is_one_miss_and_an_undecided_finding_cites_no_sentence(site):
    cleared = {"status": "undecided", "sentence": "The left lung is clear."}
    findings = {"opacity": cleared, "nodule or mass": {"status": "undecided"}}
    site.add(1, "There is a nodular opacity in the right upper lobe.", findings=findings)
    site.add(1, "Right basilar opacity.", findings=findings)
    cases = [(case["accession"], case["finding"], case["draft_sentence"]) for case in site.audit()["cases"]]
    assert cases == [("A0", "nodule or mass", ""), ("A1", "opacity", "")]


def test_sides_and_denials_are_counted_and_listed_worst_first(site):
    for times, side in enumerate(("left", "both", None, "right"), 1):
        site.add(times, "Small right effusion.", effusion=("present", 0.9, side))
    site.add(1, "Findings: Left effusion.\nAddendum: The effusion is on the right.", effusion=("present", 0.9, "right"))
    site.add(1, ENLARGED, heart="absent")
    audit = site.audit()
    side = audit["findings"][EFFUSION]["side"]
    assert [side[name] for name in ("opposite", "partly", "unstated", "same")] == [1, 2, 3, 5]
    assert (audit["findings"][HEART]["denied"], audit["overall"]["agreement"]["hits"]) == (1, 10)
    assert [case["kind"] for case in audit["cases"]] == ["wrong side", "denied finding", *["side differs"] * 2]
    wrong = [audit["cases"][0][name] for name in ("accession", "draft_side", "draft_sentence", "signed_sentence")]
    assert wrong == ["A0", "left", "Drafted as present.", "Small right effusion."]


def test_a_group_that_fares_worse_is_named_in_the_answer(site, capsys):
    for view, false, total in (("AP", 7, 17), ("PA", 2, 15)):
        site.add(false, NORMAL, heart="present", exam={"view": view})
        site.add(total - false, NORMAL, exam={"view": view})
    audit = site.audit()
    assert [cells(group["findings"][HEART]) for group in audit["groups"]["view"].values()] == [
        (0, 7, 0, 10),
        (0, 2, 0, 13),
    ]
    assert (
        "Where view is AP, cardiomegaly was falsely stated in 7 of 17 (41%) studies without it, "
        "against 2 of 15 (13%) elsewhere, which may be chance."
    ) in capsys.readouterr().out


def test_the_tables_columns_are_groups_but_no_name_is(site):
    site.add(12, NORMAL, {"Ward": "ICU", "Patient Name": "Doe", "Gender": "f", "Age": "081Y"}, heart="present")
    site.add(3, NORMAL, {"Ward": "icu ", "Bed": "1", "Gender": "f"}, exam={"sex": "M", "age": 39})
    site.add(20, NORMAL, {"Ward": "ED", "Age": "NaN", "View": "PA and lateral"})
    site.add(1, NORMAL, {"Ward": "Rare", "Age": "2,5E+01"})

    def sizes(audit):
        return {by: {name: group["studies"] for name, group in own.items()} for by, own in audit["groups"].items()}

    audit = site.audit()
    assert sizes(audit) == {
        "sex": {"female": 12, "male": 3, "unknown": 21},
        "age": {"under 40": 4, "80 and over": 12, "unknown": 20},
        "view": {"PA": 20, "unknown": 16},
        "ward": {"ED": 20, "ICU": 15, "other values": 1},
    }
    assert any(gap["group"] == "ICU" and gap["beyond_chance"] for gap in audit["gaps"])
    assert sizes(site.audit("--by", "BED"))["bed"] == {"1": 3, "unknown": 33}


def test_no_column_reaches_the_page_unasked_unless_it_is_known_to_be_harmless(site):
    headers = ("NHS number", "SSN", "Address", "Radiologist", "Signed by", "Phone", "Postcode", "Kürzel", "Location")
    for secret in ("SECRET-A", "SECRET-B"):
        site.add(10, NORMAL, dict.fromkeys(headers, secret) | {"Patient Class": secret[-1]})
    assert list(site.audit()["groups"]) == ["patient class"]
    assert not any("SECRET" in (site.output / name).read_text() for name in ("audit.html", "audit.json"))
    assert list(site.audit("--by", "radiologist")["groups"]["radiologist"]) == ["SECRET-A", "SECRET-B"]


def test_drift_is_flagged_in_the_week_and_the_measure_that_moved(site):
    refusal = {"reason": "negative", "failed": True}
    for week, (stated, refused, unfamiliarity) in enumerate(
        [(3, 0, 0.4), (4, 1, 0.4), (2, 0, 0.4), (5, 1, 0.4), (20, 0, 0.4), (3, 15, 0.4), (3, 0, 0.7)]
    ):
        for at in range(30):
            exam = {"date": MONDAY + timedelta(weeks=week, days=at % 7)}
            fields = {"refusal": refusal} if at >= 30 - refused else {"unfamiliarity": unfamiliarity + at / 200}
            site.add(1, NORMAL, heart="present" if at < stated else "absent", exam=exam, **fields)
    weeks = site.audit()["weeks"]
    assert [(week["studies"], week["is_baseline"]) for week in weeks] == [(30, True)] * 3 + [(30, False)] * 4
    assert [set(week["drift"]) for week in weeks[3:]] == [set(), {HEART, "agreement"}, {"refused"}, {"unfamiliarity"}]
    assert (weeks[5]["start"], weeks[5]["refused"]["value"], weeks[5]["stated"][HEART]["value"]) == (
        "2026-02-09",
        0.5,
        0.2,
    )
    period = site.audit("--since", "2026-01-12", "--until", "2026-01-25")
    assert (period["counts"]["studies"], period["counts"]["rows_without_result"]) == (60, 0)
