from datetime import date

from tests.audit.sites import ENLARGED, NORMAL
from tests.scoring.pages import opened, overflowing


def test_the_page_opens_with_the_answer_and_fits_paper_and_a_phone(site, program):
    markup = "<b id=planted>{{ 1 + 1 }}</b>"
    site.add(12, ENLARGED, {"ward": markup}, heart=("present", 0.9), exam={"date": date(2026, 1, 5)})
    site.add(12, NORMAL, {"ward": "W" * 120}, heart=("present", 0.5), exam={"date": date(2026, 1, 12)})
    site.audit()
    with opened(site.output / "audit.html", program) as page:
        assert page.locator(".headline").inner_text().startswith("In 24 studies, the radiologists reported 12 findings")
        assert page.locator("#findings tbody tr").last.locator("td").first.inner_text().startswith("too few")
        assert page.locator("#weeks td.flagged").first.inner_text() == "⚑ drift"
        text = page.locator("main").inner_text()
        assert markup in text
        assert not any(private in text for private in ("A11", "The heart is", "Drafted as"))
        assert overflowing(page) == []
