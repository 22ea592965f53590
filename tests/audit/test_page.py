from datetime import date

from tests.audit.sites import ENLARGED, NORMAL, write_table
from tests.scoring.pages import opened, overflowing


def test_the_page_opens_with_the_answer_folds_what_is_too_rare_and_fits_paper_and_a_phone(site, program):
    markup = "<b id=planted>{{ 1 + 1 }}</b>"
    site.add(12, ENLARGED, {"ward": markup}, heart=("present", 0.9), exam={"date": date(2026, 1, 5)})
    site.add(12, NORMAL, {"ward": "W" * 120}, heart=("present", 0.5), exam={"date": date(2026, 1, 12)})
    site.add(1, "Left effusion.")
    site.audit()
    with opened(site.output / "audit.html", program) as page:
        assert page.locator(".headline").inner_text().startswith("In 25 studies, the radiologists reported 13 findings")
        assert page.locator("#findings tbody th").all_inner_texts() == ["Abnormal study", "Cardiomegaly"]
        assert page.locator(".seldom").inner_text().endswith("Pleural effusion: 0 of 1 found, 0 false.")
        assert page.locator(".weeks td.flagged").first.inner_text() == "⚑ agreement"
        page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
        text = page.locator("main").inner_text()
        assert markup in text
        assert not any(private in text for private in ("A11", "The heart is", "Drafted as"))
        assert overflowing(page) == []

        rows = [{"accession": f"A{at}", "cardiomegaly": 0.9 - at / 30} for at in range(25)]
        site.audit(sources=[site.queue, write_table(site.folder / "a vendor with a very long name.csv", rows)])
        page.reload()
        assert page.locator(".headline").inner_text().startswith("a vendor with a very long name is better than queue")
        assert overflowing(page) == []
