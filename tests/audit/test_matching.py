import pytest

from tests.audit.sites import ENLARGED, HEART, NORMAL, cells, write_table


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
        ("CONFLICT", "unusable report", "rows 6, 12 give it diffe"),
        ("EMPTY", "unusable report", "the report is empty"),
        ("GERMAN", "unusable report", "the report is not in the"),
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


@pytest.mark.parametrize("has_key", [True, False])
def test_patients_who_share_a_study_uid_stay_apart(site, has_key):
    for at in range(12):
        if at != 5:
            exam = {"study": f"patient {at}"} if has_key else {}
            site.draft(f"A{at}", heart="present" if at % 2 else "absent", study_uid="1.2", exam=exam)
        site.sign(f"A{at}", ENLARGED if at % 2 else NORMAL, **{"study uid": "1.2"})
    audit = site.audit()
    assert cells(audit["findings"][HEART]) == (5, 0, 0, 6)
    assert [(case["accession"], case["kind"]) for case in audit["cases"]] == [("A5", "no result")]


def test_keys_that_name_different_studies_match_neither(site):
    site.add(1, NORMAL)
    site.draft("ONE", study_uid="1.1", exam={"study": "1"})
    site.draft("TWO", study_uid="1.2", exam={"study": "2"})
    site.draft("ONLY", study_uid="9.9", exam={"study": "3"})
    site.sign("ONE", ENLARGED, **{"study uid": "1.2"})
    for accession in ("OTHER", "ANOTHER"):
        site.sign(accession, ENLARGED, **{"study uid": "9.9"})
    audit = site.audit()
    assert (audit["counts"]["compared"], audit["counts"]["rows_without_result"]) == (1, 3)
    assert "are of different studies" in audit["cases"][3]["note"]


def test_a_rounded_accession_does_not_find_the_study_that_has_that_number(site):
    site.add(1, NORMAL)
    site.draft("1234567890123450", heart="present")
    site.sign("1234567890123450", ENLARGED)
    audit = site.audit()
    assert audit["counts"]["compared"] == 1 and "has rounded" in audit["cases"][-1]["note"]


def test_a_prefix_is_named_and_then_ignored_and_a_row_is_the_spreadsheets(site, capsys):
    for accession in ("1001", "1002"):
        site.draft(accession)
        site.sign(f"XR{accession}", f"FINDINGS:\n{ENLARGED}\n\nIMPRESSION:\nCardiomegaly.")
    assert site.run() == 2 and "--accession-prefix XR" in capsys.readouterr().err
    cases = site.audit("--accession-prefix", "XR")["cases"]
    assert [(case["accession"], case["table_line"]) for case in cases] == [("1001", "2"), ("1002", "3")]


def test_files_that_share_a_name_are_told_apart_by_their_folders(site):
    rows = [{"file": f"{at}/series/IM0001", HEART: at % 2} for at in range(20)]
    site.rows = [
        {"path": f"D:\\films\\{at}\\series\\im0001.dcm", "report": (NORMAL, ENLARGED)[at % 2]} for at in range(20)
    ]
    site.rows.append({"path": "IM0001", "report": NORMAL})
    audit = site.audit(sources=[write_table(site.folder / "theirs.csv", rows)])
    assert cells(audit["findings"][HEART]) == (10, 0, 0, 10)
    assert [case["note"] for case in audit["cases"]] == ["20 studies have that image; give the whole path"]


def test_no_cell_of_the_cases_is_a_formula(site):
    site.draft("=1+1")
    site.sign("=1+1", "@SUM(A1) the heart is enlarged.")
    [case] = site.audit()["cases"]
    assert (case["accession"], case["signed_sentence"]) == ("'=1+1", "'@SUM(A1) the heart is enlarged.")


@pytest.mark.parametrize(
    ("row", "draft", "options", "message"),
    [
        ({"accession": "XR1"}, {}, [], "no result has that accession. The first draft has the accession '1'"),
        ({"report": ""}, {}, [], "in row 2, the report is empty"),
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
