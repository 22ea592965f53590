"""A reviewer's verdicts: on the page, in cases.csv, and in a later audit."""

import pytest
from playwright.sync_api import sync_playwright

from tests.audit.sites import ENLARGED, HEART, NORMAL, cells, write_table
from tests.training.evaluation.trials import picture


@pytest.fixture
def disputed(site):
    """Two misses, and then two false findings."""
    site.add(2, ENLARGED)
    site.add(2, NORMAL, heart="present")
    return site


def type_in(site, verdicts, path=None, **others):
    cases = site.audit()["cases"]
    for case, verdict in zip(cases, verdicts, strict=False):
        case |= {"verdict": verdict, **others}
    return write_table(path or site.output / "cases.csv", cases)


def test_typed_verdicts_correct_the_reference_and_every_later_audit_keeps_them(disputed):
    typed = type_in(disputed, ["Draft", "the signed report was wrong", "reading", "unsure"], mine="a note").read_text()
    for audit in (disputed.audit(), disputed.audit("--by", "report")):
        assert cells(audit["findings"][HEART]) == (0, 2, 2, 0)
        assert cells(audit["adjudicated"]["findings"][HEART]) == (1, 1, 1, 1)
        assert [case["verdict"] for case in audit["cases"]] == ["draft", "report", "reading", "unsure"]
    assert [path.read_text() for path in disputed.output.glob("cases-edited-*.csv")] == [typed]

    # A report that has been amended is another case, and the first comes back with its verdict.
    disputed.rows[2]["report"], kept = ENLARGED, disputed.rows[2]["report"]
    assert disputed.audit()["adjudicated"]["verdicts"] == {"draft": 1, "report": 1, "reading": 0, "unsure": 1}
    disputed.rows[2]["report"] = kept
    assert disputed.audit()["adjudicated"]["verdicts"]["reading"] == 1


def test_a_corrected_report_is_corrected_for_every_model(disputed):
    file = type_in(disputed, ["", "", "report"], disputed.folder / "mine.csv")
    silent = write_table(disputed.folder / "silent.csv", [{"accession": f"A{at}", HEART: 0.1} for at in range(4)])
    models = disputed.audit("--verdicts", file, sources=[disputed.queue, silent])["models"]
    assert [cells(own["adjudicated"]["findings"][HEART]) for own in models.values()] == [(1, 1, 2, 0), (0, 0, 3, 1)]


def test_nothing_is_written_over_that_cannot_be_read_as_verdicts(disputed, capsys):
    file = type_in(disputed, ["report"], disputed.folder / "theirs.csv")
    cases = disputed.audit()["cases"]
    for change, options, message in (
        ({"note": "the radiologist was right"}, [], "has been edited, but has no `verdict`"),
        ({"verdict": "agree"}, [], "row 2: the verdict is 'agree'; write what was wrong"),
        ({"verdict": "draft"}, ["--verdicts", file], "settle it in one of them"),
    ):
        typed = write_table(disputed.output / "cases.csv", [cases[0] | change, *cases[1:]]).read_bytes()
        assert disputed.run(*options) == 2 and message in capsys.readouterr().err
        assert (disputed.output / "cases.csv").read_bytes() == typed


def test_the_page_takes_verdicts_by_keyboard_keeps_them_and_saves_them(disputed, program):
    markup = "The heart is enlarged. </script><b id=planted>x</b>"
    disputed.rows[0]["report"] = markup
    picture(disputed.queue / "shadow/000001.overlay.png")
    (disputed.queue / "shadow/000001.report.json").write_text("{}")
    assert disputed.audit()["cases"][0]["draft"] == "../queue/shadow/000001.report.json"
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program("chromium")).new_page()
        page.goto((disputed.output / "review.html").as_uri())
        assert page.locator("#statements p").first.inner_text() == markup
        assert page.locator("#statements mark").first.inner_text() == "The heart is enlarged."
        assert page.locator("#views img").evaluate("image => image.decode().then(() => image.naturalWidth)") == 100
        page.keyboard.type('c=1 "portable", rotated\n213')
        page.reload()
        assert page.locator("#progress").inner_text() == "Case 4 of 4; 3 judged"
        assert "No picture" in page.locator("#views").inner_text()
        with page.expect_download() as download:
            page.keyboard.press("s")
        download.value.save_as(file := disputed.folder / "verdicts.csv")
        audit = disputed.audit("--verdicts", file)
        assert [case["verdict"] for case in audit["cases"]] == ["report", "draft", "reading", ""]
        assert audit["cases"][0]["comment"] == '\'=1 "portable", rotated'

        type_in(disputed, ["unsure"])
        disputed.audit()
        page.reload()
        page.keyboard.press("n")
        for _ in range(3):
            page.keyboard.press("ArrowLeft")
        assert page.locator("[data-verdict][aria-pressed=true]").inner_text().endswith("Cannot tell")
