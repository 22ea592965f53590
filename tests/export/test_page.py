import numpy as np
import pytest
from playwright.sync_api import expect

from radcarve.export.outline import NO_SENTENCES
from radcarve.export.pictures.overlay import Film
from radcarve.export.pictures.page import render_page
from radcarve.export.text import draft_text
from radcarve.imaging.radiograph import Notice
from radcarve.report.record import DISCLAIMER, Finding, Sentence, Withheld
from radcarve.report.site import Site
from tests.export.reports import FRACTIONS, LESIONS, MODEL, make_report, normal, with_lesions
from tests.imaging.variants import INSTANCE


@pytest.fixture
def show(open_page, radiograph, tmp_path):
    def show(**changes):
        report, path = make_report(radiograph, **changes), tmp_path / "report.html"
        path.write_text(render_page(Film(report, radiograph)), encoding="utf-8")
        return open_page(path)

    return show


def lit(page):
    return [box.get_attribute("data-region") for box in page.locator(".region.lit").all()]


def fractions(page, selector):
    film, box = page.locator("img").bounding_box(), page.locator(f"{selector} .line").first.bounding_box()
    x, y = (box["x"] - film["x"]) / film["width"], (box["y"] - film["y"]) / film["height"]
    return [x, y, x + box["width"] / film["width"], y + box["height"] / film["height"]]


@pytest.mark.parametrize("width", [1400, 400])
def test_pointing_lights_up_the_regions(show, width):
    page = show()
    page.set_viewport_size({"width": width, "height": 900})
    assert lit(page) == []
    page.get_by_role("button", name="small right effusion").hover()
    assert lit(page) == ["right lower lung zone", "right costophrenic angle"]
    expect(page.locator("[data-region='cardiac silhouette']")).to_have_css("opacity", "0")
    expect(page.locator("[data-region='right lower lung zone']")).to_have_css("opacity", "1")
    np.testing.assert_allclose(fractions(page, ".region.lit"), FRACTIONS["right lower lung zone"], atol=0.01)
    right, left = (page.get_by_text(f"patient's {side}").bounding_box()["x"] for side in ("right", "left"))
    assert right < left
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    page.mouse.move(0, 0)
    assert lit(page) == []


def test_a_normal_sentence_has_boxes_only_when_it_is_pointed_at(show, radiograph):
    page = show(**normal(radiograph))
    assert page.locator(".mark").count() == 0
    page.get_by_role("button", name="No consolidation").hover()
    assert lit(page) == ["right lung", "left lung"]


def test_a_sentence_lights_the_lesions_that_it_states_wherever_they_lie(show, radiograph):
    changes = with_lesions(radiograph)
    # The pneumothorax's box lies outside its sentence's region and inside the nodules', and a nodule inside its own.
    nodules, pneumothorax, heart = changes["sentences"]
    changes["sentences"] = (nodules, pneumothorax.model_copy(update={"regions": ("right lung",)}), heart)
    page = show(**changes)
    page.get_by_role("button", name="Possible left pneumothorax").hover()
    assert page.locator(".tag.lit text").all_text_contents() == ["2 Possible pneumothorax"]
    expect(page.locator(".lesion:not(.possible)").first).to_have_css("opacity", "0")
    expect(page.locator(".lesion.possible")).to_have_css("opacity", "1")
    np.testing.assert_allclose(fractions(page, ".lesion.lit"), LESIONS["pneumothorax"][0], atol=0.01)
    page.get_by_role("button", name="Nodules in both").hover()
    assert page.locator(".tag.lit text").all_text_contents() == ["1 Nodule or mass"] * 2


def test_the_keyboard_does_the_same(show, radiograph):
    page = show(**normal(radiograph))
    for key in ("Tab", "Tab"):
        page.keyboard.press(key)
    assert lit(page) == ["right lung", "left lung"]
    for key in ("ArrowDown", "Enter", "Shift+Tab", "Shift+Tab"):
        page.keyboard.press(key)
    assert lit(page) == ["right costophrenic angle"]
    expect(page.get_by_role("button", pressed=True)).to_contain_text("No pleural effusion")
    page.keyboard.press("Escape")
    assert lit(page) == []


@pytest.mark.parametrize("has_clipboard", [True, False])
def test_the_button_copies_the_sites_text(show, radiograph, has_clipboard):
    site = Site(template=f"Ours, {has_clipboard}: {{{{ impression }}}}")
    page = show(site=site)
    if not has_clipboard:
        page.evaluate("Object.defineProperty(navigator, 'clipboard', {})")
    page.get_by_role("button", name="Copy text").click()
    expect(page.locator("#copy")).to_have_text("Copied")
    page.evaluate("document.body.append(Object.assign(document.createElement('textarea'), {id: 'pasted'}))")
    page.locator("#pasted").press("Control+V")
    expect(page.locator("#pasted")).to_have_value(draft_text(make_report(radiograph, site=site)))


def test_the_page_has_the_impression_the_cautions_and_the_provenance(show, radiograph):
    page, study = show(**with_lesions(radiograph), priority=("pneumothorax",)), "Accession SYNTHETIC-A, 2020-06-01"
    assert page.title().startswith(f"RadCarve draft: {study}")
    expect(page.locator(".impression")).to_contain_text("Nodules in both lungs. The heart is enlarged. Possible left")
    text = page.locator("article").inner_text()
    for expected in (DISCLAIMER, study, INSTANCE, MODEL.sha256, "magnified", "PRIORITY: pneumothorax", "left apical"):
        assert expected in text
    assert "rib fracture" not in text
    page.get_by_text("All 2 findings").click()
    assert "rib fracture" in page.locator("article").inner_text()
    assert NO_SENTENCES in show(sentences=()).locator("article").inner_text()


def test_print_has_every_abnormal_box_and_all_that_was_not_assessed(show, radiograph):
    page = show(**with_lesions(radiograph))
    page.get_by_role("button", name="heart is enlarged").click()
    page.emulate_media(media="print")
    expect(page.locator(".lesion.possible")).to_have_css("opacity", "1")
    assert "rib fracture" in page.locator("article").inner_text()


def test_text_stays_text(show, radiograph):
    markup = "</textarea></script><i>\"'{{ 7*7 }}</i>&amp;"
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
    assert page.locator("article").text_content().count(markup) == 11
    assert markup in page.locator(".tag text").all_text_contents()


def test_a_mirrored_image_gets_no_confident_side_marker(show):
    caption = show(warnings=(Notice(code="orientation", message="Look."),)).locator("figcaption").inner_text()
    assert "R?" in caption and "L?" in caption and "patient's" not in caption
