"""An output folder's index page, and `radcarve show`."""

import json
import shutil

import pytest
from playwright.sync_api import expect

from radcarve import cli
from radcarve.imaging.exam import Exam
from radcarve.results.index import INDEX, list_drafts, write_index
from tests.export import conftest
from tests.export.reports import make_report, normal, with_lesions

browser, open_page, radiograph = conftest.browser, conftest.open_page, conftest.radiograph
MARKUP = "<i>\x1b&amp;</template>.dcm"
KEY = {"digest": "", "image": "", "pixels": None, "study": None, "setup": ""}


@pytest.fixture
def output(tmp_path, radiograph):
    """Three drafts, of which the last run made only the one without a note, and an image that failed."""
    drafts = {
        "a": ("/scans/one/chest.dcm", "A12", with_lesions(radiograph) | {"priority": ("pneumothorax",)}),
        "b": (f"/scans/{MARKUP}", "A123", normal(radiograph)),
        "c": (None, "B7", {}),
    }
    output = tmp_path / "out"
    for letter, (source, accession, changes) in drafts.items():
        (folder := output / (letter * 20)).mkdir(parents=True)
        report = make_report(radiograph, **changes, exam=Exam(accession=accession))
        (folder / "report.json").write_text(report.model_dump_json())
        (folder / "report.html").write_text(f"<title>{accession}</title>")
        if source:
            (folder / ".result.json").write_text(json.dumps({"source": source, "key": KEY}))
    (output / ("d" * 20)).mkdir()
    (output / ("d" * 20) / "not-analysed.dcm").touch()
    entries = [
        {"source": "two/chest.dcm", "status": "reported", "outputs": {"json": f"{'c' * 20}/report.json"}},
        {"source": "bad.dcm", "status": "failed", "reason": "truncated", "message": "it ends early"},
    ]
    summary = {"schema_version": 1, "complete": True, "inputs": [{"root": "scans"} | each for each in entries]}
    (output / "summary.json").write_text(json.dumps(summary))
    return output


def test_the_page_lists_filters_and_links_every_draft(output, open_page):
    write_index(output)
    page = open_page(output / INDEX)
    links = page.get_by_role("link")
    expect(links).to_have_count(3)
    expect(page.locator("tbody tr").first).to_contain_text("PRIORITY: pneumothorax Nodules in both lungs.")
    expect(page.get_by_text("1 failed")).to_be_visible()
    assert page.locator("i").count() == 0
    page.get_by_label("With a finding").check()
    expect(links).to_have_text(["A12", "B7"])
    page.get_by_label("Filter").fill("EFFUSION two/")
    expect(links).to_have_text(["B7"])
    links.click()
    expect(page).to_have_title("B7")


def test_a_shadow_folder_is_listed_and_a_long_list_is_filtered_whole(tmp_path, radiograph, open_page):
    report = make_report(radiograph, exam=Exam(accession="NUMBER")).model_dump_json()
    for number in range(210):
        (tmp_path / f"job{number}.report.json").write_text(report.replace("NUMBER", f"N{number:03}"))
    write_index(tmp_path)
    page = open_page(tmp_path / INDEX)
    expect(page.get_by_role("link")).to_have_count(200)
    last = list_drafts(tmp_path)[-1]
    page.get_by_label("Filter").fill(last.headline.accession)
    expect(page.get_by_role("link")).to_have_attribute("href", f"./{last.name}.report.json")
    page.get_by_label("Filter").clear()
    page.get_by_text("Show more").click()
    expect(page.get_by_role("link")).to_have_count(210)


def test_only_what_changed_is_read_again_and_a_name_outlives_its_summary(output):
    write_index(output)
    (output / "summary.json").unlink()
    # Writing into a file leaves its folder's time alone, so this shows whether it is read.
    (output / ("a" * 20) / "report.json").write_text("{")
    shutil.rmtree(output / ("b" * 20))
    (output / ("c" * 20) / "report.txt").touch()
    first, second = list_drafts(output)
    assert first.headline.priority and (second.source, "txt" in second.files) == ("scans/two/chest.dcm", True)


def test_another_programs_index_is_left_alone(output):
    (output / INDEX).write_text("mine")
    write_index(output)
    assert (output / INDEX).read_text() == "mine"


def test_show_gives_a_line_for_each_draft_of_every_run(output, capsys):
    assert cli.main(["show", str(output)]) == 0
    _, first, *others, failed, totals = capsys.readouterr().out.splitlines()
    assert first.split()[:3] == ["chest.dcm", "A12", "[PRIORITY]"] and "Nodules in both lungs." in first
    assert len(others) == 2 and "\x1b" not in "".join(others)
    assert failed == "bad.dcm: failed (truncated: it ends early)" and totals.startswith("3 drafts.")


@pytest.mark.parametrize(
    ("name", "found"),
    [("a12", ["A12"]), ("two/chest.dcm", ["B7"]), ("chest", ["A12", "B7"]), ("bad.dcm", []), ("A1", None), ("", None)],
)
def test_show_finds_a_draft_by_a_whole_name(output, capsys, name, found):
    assert cli.main(["show", str(output), name]) == (2 if found is None else 0)
    printed = capsys.readouterr().out
    assert sorted(line.split()[1] for line in printed.splitlines() if line.startswith("Accession")) == (found or [])
    assert ("truncated" in printed) == (name == "bad.dcm")


def test_a_damaged_draft_is_named_and_hides_no_other(output, capsys):
    (output / ("a" * 20) / "report.json").write_text("{")
    (output / ".index.json").write_text('{"drafts": 5}')
    assert cli.main(["show", str(output), "--full"]) == 1
    printed = capsys.readouterr().out
    assert "damaged" in printed and printed.count("IMPRESSION") == 2
