import numpy as np
import pytest
from PIL import ImageColor
from playwright.sync_api import expect, sync_playwright

from radcarve.export.outline import NO_SENTENCES, Outline
from radcarve.export.pictures.page import render_page
from radcarve.imaging.radiograph import Notice
from radcarve.report.record import DISCLAIMER, ONE_IMAGE, Finding, Sentence, Withheld
from tests.export.reports import FRACTIONS, LESIONS, MODEL, make_report, with_lesions
from tests.imaging.variants import INSTANCE


@pytest.fixture(scope="module")
def browser(program):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"))


@pytest.fixture
def show(browser, radiograph, tmp_path):
    page, path, problems = browser.new_page(), tmp_path / "report.html", []
    page.on("pageerror", problems.append)
    page.on("console", problems.append)
    page.on("request", lambda request: request.url == path.as_uri() or problems.append(request.url))

    def show(**changes):
        path.write_text(render_page(make_report(radiograph, **changes), radiograph), encoding="utf-8")
        page.goto(path.as_uri())
        return page

    yield show
    page.close()
    assert problems == []


def lit(page):
    return [box.get_attribute("data-region") for box in page.locator(".box.lit").all()]


@pytest.mark.parametrize("width", [1400, 400])
def test_pointing_lights_up_the_regions(show, width):
    page = show()
    page.set_viewport_size({"width": width, "height": 900})
    assert lit(page) == []
    page.get_by_text("small right effusion").hover()
    assert lit(page) == ["right lower lung zone", "right costophrenic angle"]
    expect(page.locator("[data-region='left lung']")).to_have_css("opacity", "0")
    expect(page.locator("[data-region='right lower lung zone']")).to_have_css("opacity", "1")
    film, box = page.locator("img").bounding_box(), page.locator(".box.lit").first.bounding_box()
    x, y = (box["x"] - film["x"]) / film["width"], (box["y"] - film["y"]) / film["height"]
    drawn = [x, y, x + box["width"] / film["width"], y + box["height"] / film["height"]]
    np.testing.assert_allclose(drawn, FRACTIONS["right lower lung zone"], atol=0.005)
    assert (
        page.get_by_text("patient's right").bounding_box()["x"] < page.get_by_text("patient's left").bounding_box()["x"]
    )
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    page.mouse.move(0, 0)
    assert lit(page) == []


def test_lesions_are_drawn_and_can_be_pointed_at(show, radiograph):
    page = show(**with_lesions(radiograph))
    assert page.locator(".tag text").all_text_contents() == [
        "B. Possible pneumothorax, left",
        "A. Nodule or mass, both sides",
        "A",
    ]
    page.get_by_role("button", name="Possible pneumothorax").hover()
    expect(page.locator(".lesion:not(.possible)").first).to_have_css("opacity", "0")
    expect(page.locator(".lesion.possible")).to_have_css("opacity", "1")
    film, box = page.locator("img").bounding_box(), page.locator(".lesion.lit .line").bounding_box()
    x, y = (box["x"] - film["x"]) / film["width"], (box["y"] - film["y"]) / film["height"]
    drawn = [x, y, x + box["width"] / film["width"], y + box["height"] / film["height"]]
    np.testing.assert_allclose(drawn, LESIONS["pneumothorax"][0], atol=0.01)
    page.get_by_role("button", name="written by rule").hover()
    assert lit(page) == ["left lung"]
    assert page.locator(".tag.lit text").all_text_contents() == ["B. Possible pneumothorax, left", "A"]


def test_the_findings_that_are_not_urgent_are_folded_away(show):
    page = show(not_assessed=("scoliosis", "kyphosis", "scarring", "granuloma", "pneumothorax"))
    expect(page.get_by_text("This report does not rule out: pneumothorax.")).to_be_visible()
    expect(page.get_by_text("kyphosis")).to_be_hidden()
    page.get_by_text("4 other findings").click()
    expect(page.get_by_text("kyphosis")).to_be_visible()


def test_the_keyboard_does_the_same(show):
    page = show()
    for key in ("Tab", "Tab"):
        page.keyboard.press(key)
    assert lit(page) == ["upper mediastinum", "cardiac silhouette"]
    for key in ("ArrowDown", "Enter", "Shift+Tab", "Shift+Tab"):
        page.keyboard.press(key)
    assert lit(page) == ["right lung", "left lung"]
    expect(page.get_by_role("button", pressed=True)).to_contain_text("No pneumothorax")
    page.keyboard.press("Escape")
    assert lit(page) == []


def test_every_caution_is_shown(show):
    text = show(sentences=()).locator("article").inner_text()
    for expected in (DISCLAIMER, NO_SENTENCES, MODEL.sha256, "magnified", "review: left apical zone", "rib fracture"):
        assert expected in text


def test_the_page_says_which_study_and_image_it_is(show):
    page, study = show(), "Accession SYNTHETIC-A, 2020-06-01, female, 60 years"
    assert page.title() == f"RadCarve draft report: {study}"
    assert f"{study}\n\nRead from one image: PA, id {INSTANCE}. {ONE_IMAGE}" in page.locator("article").inner_text()


def test_in_print_each_box_has_its_number_and_colour(show, radiograph):
    page = show(**with_lesions(radiograph), not_assessed=("scoliosis", "kyphosis", "scarring", "granuloma", "edema"))
    page.get_by_role("button", name="heart is enlarged").click()
    page.emulate_media(media="print")
    film, numbers = page.locator("img").bounding_box(), page.locator(".on-paper b").all()
    passages = Outline.of(make_report(radiograph, **with_lesions(radiograph))).marked
    expected = [(passage, region) for passage in passages for region in passage.boxes]
    for number, (passage, region) in zip(numbers, expected, strict=True):
        assert number.inner_text() == passage.label
        expect(number).to_have_css("background-color", f"rgb{ImageColor.getrgb(passage.colour)}")
        # Without this a browser prints no background, unless the user ticks a box.
        expect(number).to_have_css("print-color-adjust", "exact")
        place, (x0, y0, x1, y1) = number.bounding_box(), FRACTIONS[region]
        assert x0 < (place["x"] + place["width"] / 2 - film["x"]) / film["width"] < x1
        assert y0 < (place["y"] + place["height"] / 2 - film["y"]) / film["height"] < y1
    expect(page.locator(".lesion.possible")).to_have_css("opacity", "1")
    assert "kyphosis" in page.locator("article").inner_text()


def test_text_stays_text(show, radiograph):
    markup = "</script><i>\"'{{ 7*7 }}</i>&amp;"
    page = show(
        image=radiograph.info.model_copy(update={"id": markup}),
        model=MODEL.model_copy(update={"name": markup}),
        sentences=(Sentence(text=markup, units=(1,)),),
        warnings=(Notice(code=markup, message=markup),),
        withheld=(Withheld(text=markup, unit=1, rule=markup),),
        not_assessed=(markup,),
        findings=(Finding(name=markup, status="present", probability=1, boxes=[(0, 0, 9, 9)]),),
    )
    assert page.locator("i").count() == 0
    assert page.locator("article").text_content().count(markup) == 8
    assert page.locator("svg text").text_content() == f"A. {markup}"


def test_a_mirrored_image_gets_no_confident_side_marker(show):
    caption = show(warnings=(Notice(code="orientation", message="Look."),)).locator("figcaption").inner_text()
    assert "R?" in caption and "L?" in caption and "patient's" not in caption
