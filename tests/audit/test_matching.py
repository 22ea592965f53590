import pytest

from tests.audit.sites import ENLARGED, HEART, NORMAL, cells


def test_every_study_and_row_is_compared_or_listed_with_its_reason(site):
    for accession in ("00123", "BY-UID", "UNSIGNED", "TWICE", "CONFLICT", "EMPTY", "GERMAN", "007", "07"):
        site.draft(accession, heart="present")
    site.draft("REUSED", study_uid="1.1")
    site.draft("REUSED", study_uid="1.2")
    site.draft("REFUSED", refusal={"reason": "rotated", "failed": True})
    site.sign("other", ENLARGED, **{"Study Instance UID": f"1.2.{int.from_bytes(b'BY-UID')}"})
    for accession in ("123", "twice", "TWICE", "CONFLICT", "7", "REUSED", "REFUSED", "1.23E+15", "NOWHERE"):
        site.sign(accession, ENLARGED)
    for accession, report in (("CONFLICT", NORMAL), ("EMPTY", ""), ("GERMAN", "Herz deutlich vergrößert.")):
        site.sign(accession, report)
    audit = site.audit()
    assert cells(audit["findings"][HEART]) == (3, 0, 0, 0)
    assert list(audit["counts"].values()) == [12, 3, 1, 5, 3, 4]
    assert [(case["accession"], case["kind"], case["note"][:24]) for case in audit["cases"]] == [
        ("REFUSED", "no draft", "rotated"),
        ("CONFLICT", "unusable report", "lines 6, 12 give it diff"),
        ("EMPTY", "unusable report", "the report is empty"),
        ("GERMAN", "unusable report", "no sentence of the repor"),
        *((accession, "no signed report", "") for accession in ("UNSIGNED", "007", "07", "REUSED", "REUSED")),
        ("7", "no result", "more than one study has "),
        ("REUSED", "no result", "2 studies have that acce"),
        ("1.23E+15", "no result", "a spreadsheet has rounde"),
        ("NOWHERE", "no result", "no result has that acces"),
    ]


def test_a_study_counts_once_whatever_was_sent_of_it(site):
    site.draft("TWO FRONTALS", heart="present")
    site.draft("TWO FRONTALS", heart="absent")
    site.draft("TWO FRONTALS", refusal={"reason": "lateral-view", "failed": False})
    site.draft("RESENT", heart="present", image="1.1")
    site.draft("RESENT", heart="absent", image="1.1")
    site.draft("RESENT", image="1.1", refusal={"reason": "uid-clash", "failed": True})
    site.sign("TWO FRONTALS", ENLARGED)
    site.sign("RESENT", NORMAL)
    audit = site.audit()
    assert (cells(audit["findings"][HEART]), audit["counts"]["studies"], audit["refusals"]) == ((1, 0, 0, 1), 2, {})


def test_no_cell_of_the_cases_is_a_formula(site):
    site.draft("=1+1")
    site.sign("=1+1", "@SUM(A1) the heart is enlarged.")
    [case] = site.audit()["cases"]
    assert (case["accession"], case["signed_sentence"]) == ("'=1+1", "'@SUM(A1) the heart is enlarged.")


def test_a_reviewers_notes_in_the_cases_are_not_written_over(site, capsys):
    site.add(1, ENLARGED)
    assert site.audit() == site.audit()
    with (site.output / "cases.csv").open("a") as file:
        file.write("the radiologist was right")
    assert site.run() == 2
    assert "has been edited" in capsys.readouterr().err
    assert (site.output / "cases.csv").read_text().endswith("was right")


@pytest.mark.parametrize(
    ("row", "draft", "options", "message"),
    [
        ({"accession": "XR1"}, {}, [], "no result has that accession. The first draft has the accession '1'"),
        ({"report": ""}, {}, [], "on line 2, the report is empty"),
        ({}, {}, ["--since", "2030-01-01"], "none in that period"),
        ({"ward": "ED"}, {}, ["--by", "wards"], "the table's columns are accession, report, ward"),
        ({}, {"findings": {"gremlin": {"status": "present"}}}, [], "give --vocabulary"),
    ],
)
def test_a_wrong_turn_is_named(site, capsys, row, draft, options, message):
    site.draft("1", **draft)
    site.rows.append({"accession": "1", "report": NORMAL} | row)
    assert site.run(*options) == 2
    assert message in capsys.readouterr().err
    assert not site.output.exists()
