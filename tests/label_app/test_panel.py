"""Each way of losing work or storing a wrong label, in one browser tab of a laptop. The studies come from Orthanc."""

import io
import json
import re

import numpy as np
import pytest
import requests
from PIL import Image
from playwright.sync_api import expect

from label_app.server.viewer import study_uid
from radcarve.export.dicom.objects import encode
from tests.label_app.browser import accept, browsing, drag, image_on_screen, make_chest, opened, press, state_is
from tests.label_app.server import Server
from tests.node.orthanc import PROGRAM, Orthanc, private_network
from tests.node.peers import LOOPBACK, wait_for

SAVE, QUEUE = "**/radcarve/save", "**/activelearning/*"
BOXES = {"spine": [280, 10, 320, 350], "trachea": [285, 5, 315, 90], "left costophrenic angle": [570, 300, 600, 340]}
LUNGS = {"right lung": [30, 15, 270, 340], "left lung": [330, 15, 590, 340]}
LUNGS["right costophrenic angle"] = [20, 300, 50, 340]
LESIONS = [[60, 100, 120, 140], [400, 100, 460, 140], [400, 200, 460, 240]]


@pytest.fixture(scope="module")
def server(tmp_path_factory, tiny, program):
    program(PROGRAM)
    folder = tmp_path_factory.mktemp("panel")
    with private_network(), Orthanc(folder / "orthanc") as pacs, requests.Session() as http:
        http.trust_env = False
        for index in range(20):
            http.post(f"http://{LOOPBACK}:{pacs.http_port}/instances", encode(make_chest(index))).raise_for_status()
        options = ("--model", tiny, "--validation-size", 2, "--strategy", "random")
        with Server(folder, pacs.stow_rs["url"], *options) as running:
            running.pacs, studies = pacs, running.studies()
            running.blind = [study for study, info in studies.items() if info["blind"]]
            running.free = [study for study in studies if study not in running.blind]
            yield running


@pytest.fixture(scope="module")
def tab(program, server):
    """The queue is empty for it, so that it stays on a study that it has accepted."""
    with browsing(program, server) as context:
        page = context.new_page()
        page.route(QUEUE, lambda route: route.fulfill(json={}))
        enter(page, server, "first", server.free.pop())
        yield page


@pytest.fixture
def study(server):
    """Its draft has three units and three lesion boxes, whatever the model's random weights wrote."""
    study = server.free.pop()
    path = server.workspace / "drafts" / server.case(study)["edit"]["draft"] / f"{study}.json"
    draft = json.loads(path.read_text())
    draft["report"] |= {
        "regions": {region: {"box": box, "score": 1} for region, box in (BOXES | LUNGS).items()},
        "units": [{"id": n, "regions": [each], "existence": n / 4, "text": ""} for n, each in enumerate(BOXES, 1)],
        "sentences": [{"text": text, "units": [n]} for n, text in enumerate(("One", "Two", "Three"), 1)],
        "findings": [{"name": "nodule", "status": "possible", "probability": 0.5, "boxes": LESIONS}],
        "warnings": [],
    }
    path.write_text(json.dumps(draft))
    return study


@pytest.fixture
def page(tab, study):
    go_to(tab, study)
    yield tab
    tab.unroute(SAVE)


def link(server, study):
    return f"{server.url}/ohif/label?StudyInstanceUIDs={study_uid(study)}"


def enter(page, server, name, study):
    page.goto(f"{server.url}/?then={study_uid(study)}")
    page.get_by_label("Your name").fill(name)
    page.get_by_role("button", name="Open the study").click()
    assert opened(page) == study


def go_to(page, study):
    """Without loading OHIF again."""
    page.evaluate("study => radcarve.session.open(study)", study)
    assert opened(page) == study


def write(page, number, text):
    press(page, f"Alt+{number}", "Alt+e", "Control+a")
    page.keyboard.insert_text(text)
    page.keyboard.press("Escape")


def texts(edit):
    return [unit["text"] for unit in edit["units"]]


def changed(edit, at, text):
    return edit | {"units": [unit | {"text": text} if n == at else unit for n, unit in enumerate(edit["units"])]}


def test_an_edit_is_kept_through_a_reload_and_sent_by_itself(page, server, study):
    page.route(SAVE, lambda route: route.abort())
    write(page, 1, "Mine.")
    expect(page.locator(".rc-state")).to_have_text("kept in this browser")
    page.context.asked.clear()
    page.reload()
    assert opened(page) == study and page.context.asked == ["beforeunload"]
    expect(page.get_by_label("Text", exact=True).first).to_have_value("Mine.")
    state_is(page, "kept")
    page.unroute(SAVE)
    state_is(page, "draft")
    assert texts(server.case(study)["edit"])[0] == "Mine."


def test_a_conflict_shows_both_and_keeps_both(page, server, study):
    theirs = changed(changed(server.case(study)["edit"], 1, "Theirs."), 2, "Their third.")
    assert server.save(theirs, by="second").ok
    write(page, 1, "Mine.")
    state_is(page, "conflict")
    go_to(page, server.free[0])
    assert server.call("POST", "/activelearning/random", json={"corrections": True})["id"] == study
    go_to(page, study)
    mine, other = (page.locator(".rc-comparison label", has_text=text) for text in ("Mine.", "One"))
    assert mine.bounding_box()["y"] == other.bounding_box()["y"] and mine.locator("input").is_checked()
    expect(page.locator(".rc-comparison")).to_contain_text("Revision 1 by second")
    press(page, "Alt+p", "Enter")
    other.click()
    mine.click()
    page.get_by_role("button", name="Keep what is ticked").click()
    expect(page.get_by_label("Text", exact=True).first).to_have_value("One")

    page.get_by_text("Your versions that were set aside").click()
    page.get_by_role("button", name="Compare that of").click()
    page.get_by_role("button", name="Keep what is ticked").click()
    expect(page.locator(".rc-message")).to_contain_text("Combined")
    page.get_by_role("button", name="Accept and next").click()
    state_is(page, "submitted")
    assert texts(server.label(study))[:3] == ["Mine.", "Theirs.", "Their third."]


def test_a_correction_is_submitted_with_an_empty_queue_and_goes_to_the_pacs(page, server, study):
    accept(page)
    expect(page.locator(".rc-message")).to_contain_text("The queue is empty")
    write(page, 1, "Corrected.")
    expect(page.locator(".rc-state")).to_have_text("draft saved, not submitted")
    expect(page.get_by_role("button", name="Send to PACS")).to_be_hidden()
    assert study in [each["study"] for each in server.call("GET", "/radcarve/unsubmitted")]
    accept(page)
    state_is(page, "submitted")
    assert (server.label(study)["revision"], texts(server.label(study))[0]) == (2, "Corrected.")
    page.get_by_role("button", name="Send to PACS").click()
    expect(page.locator(".rc-message")).to_contain_text("Revision 2 is in the PACS")
    assert server.save(changed(server.case(study)["edit"], 0, "Never on this screen."), by="second").ok
    page.get_by_role("button", name="Send to PACS").click()
    expect(page.locator(".rc-message.rc-error")).to_contain_text("evision 3")
    assert [series for _, series, _ in server.pacs.instances() if series > 9000] == [9001, 9005]


def test_an_accept_whose_answer_is_lost_is_no_conflict(page, server, study):
    page.route(SAVE, lambda route: (route.fetch(), route.abort()))
    accept(page)
    expect(page.locator(".rc-message")).to_contain_text("Not confirmed yet")
    page.unroute(SAVE)
    state_is(page, "submitted")
    expect(page.locator(".rc-message")).to_be_hidden()
    assert server.label(study)["revision"] == 1


def test_a_second_tab_overwrites_nothing_and_takes_neither_the_study_nor_the_credit(page, server, study):
    write(page, 3, "Both tabs start with this.")
    state_is(page, "draft")
    other = page.context.new_page()
    other.goto(link(server, study))
    opened(other)
    press(other, "Alt+3", "Delete")
    write(other, 2, "Other tab.")
    state_is(other, "draft")
    page.bring_to_front()
    write(page, 1, "This tab.")
    expect(page.locator(".rc-comparison")).to_contain_text("Your other draft")
    page.get_by_role("button", name="Keep what is ticked").click()
    state_is(page, "draft")

    enter(other, server, "second", study)
    expect(other.locator(".rc-side-panel")).to_contain_text("This study is held for first")
    other.close()
    expect(page.locator(".rc-side-panel")).to_contain_text("second has also opened this study")
    assert server.next(by="second") != study
    accept(page)
    state_is(page, "submitted")
    assert (server.label(study)["annotator"], texts(server.label(study))) == ("first", ["This tab.", "Other tab."])


def test_home_in_another_tab_leaves_a_half_typed_sentence_alone(page, server, study):
    page.route(SAVE, lambda route: route.abort())
    write(page, 1, "Half a sen")
    state_is(page, "kept")
    home = page.context.new_page()
    with home.expect_response("**/radcarve/unsubmitted*"):
        home.goto(server.url)
    home.close()
    assert server.case(study)["place"] == "untouched"
    write(page, 1, "Half a sentence.")
    page.unroute(SAVE)
    accept(page)
    state_is(page, "submitted")
    assert texts(server.label(study)) == ["Half a sentence.", "Two", "Three"]


def test_typing_is_never_a_command(page, server, study):
    before, sentence = server.case(study)["edit"], "and 3 nodes, dense, by the spine x 2"
    for picking in ("Escape", "Alt+1", "Alt+o"):
        press(page, picking)
        page.keyboard.type(sentence)
        expect(page.get_by_label("Finding", exact=True)).to_have_value(sentence)
        press(page, "Escape")
    page.keyboard.type("dxp\n")
    expect(page.locator(".rc-message")).to_contain_text("Not added")
    accept(page)
    expect(page.get_by_label("Finding", exact=True)).to_have_value("dxp ")
    state_is(page, "untouched")

    press(page, "Escape", "Alt+n")
    page.keyboard.type("trachea\nDeviated, and displaced.\n\n")
    state_is(page, "draft")
    new = {"id": 101, "regions": ["trachea"], "text": "Deviated, and displaced."}
    assert server.case(study)["edit"] == before | {"units": [*before["units"], new]}
    assert server.case(study)["label"] is None

    press(page, "Alt+x")
    page.keyboard.type("blurred\n")
    state_is(page, "submitted")
    assert server.label(study)["skip_reason"] == "blurred"


def test_the_mouse_changes_only_what_is_shown_as_picked(page, server, study):
    to_screen, before = image_on_screen(page), server.case(study)["edit"]
    spine = to_screen(300, 250)
    page.mouse.click(*spine)
    expect(page.locator(".rc-message")).to_contain_text("Pick a card first")
    drag(page, to_screen(90, 100), to_screen(110, 130))
    expect(page.locator(".rc-overlay .rc-lesion.rc-active")).to_have_count(1)
    page.mouse.click(*spine)
    press(page, "Alt+2", "Space")
    expect(page.locator(".rc-outline")).to_have_count(0)
    page.mouse.click(*spine)
    press(page, "Space")
    state_is(page, "untouched")

    # A region's handle is brought under a proposal's edge, and taken from there.
    drag(page, to_screen(*BOXES["trachea"][2:]), to_screen(400, 120))
    drag(page, to_screen(400, 120), to_screen(340, 150))
    page.mouse.dblclick(*spine)
    press(page, "Alt+3")
    page.get_by_label("Text", exact=True).first.dblclick(position={"x": 12, "y": 10})
    page.keyboard.type("Typed")
    page.get_by_label("Delete the box for nodule").first.dblclick()
    state_is(page, "draft")
    edit = server.case(study)["edit"]
    assert edit["boxes"]["trachea"] == pytest.approx([285, 5, 340, 150], abs=2.5)
    assert (texts(edit), set(edit["units"][1]["regions"])) == (["Typed", "Two", "Three"], {"trachea", "spine"})
    assert edit["lesions"] == before["lesions"][1:]


def test_five_cards_and_their_warning_fit_a_laptop_in_a_radiologists_words(page, server, study):
    for region, text in (("trachea", "Midline."), ("spine", "Opacity at the right base.")):
        press(page, "Alt+n")
        page.keyboard.type(f"{region}\n{text}\n")
    page.get_by_role("button", name="Accept and next").dblclick(delay=200)
    expect(page.locator(".rc-message")).to_contain_text("check the warning")
    expect(page.locator(".rc-warnings")).to_contain_text("Card 5: The text is about the right side")
    for part in page.locator(".rc-card, .rc-warnings, .rc-message, .rc-tools, .rc-who").all():
        expect(part).to_be_in_viewport(ratio=0.99)
    assert server.case(study)["label"] is None
    assert not re.search(r"\b(units?|sets?|planner|restart)\b|\d%", page.inner_text(".rc-side-panel"), re.IGNORECASE)


def test_a_missed_finding_takes_four_actions_and_what_was_not_assessed_stays_unknown(page, server, study):
    to_screen = image_on_screen(page)
    write(page, 1, "No pneumothorax.")
    page.keyboard.type("small left pneumothorax")
    expect(page.locator(".rc-chosen")).to_contain_text("Replaces “No pneumothorax.”")
    press(page, "Enter")
    expect(page.locator(".rc-message")).to_contain_text("Drag on the image")
    drag(page, to_screen(480, 20), to_screen(560, 80))
    accept(page)
    state_is(page, "submitted")
    label = server.label(study)
    assert texts(label) == ["Two", "Three", "Small left pneumothorax."]
    assert label["units"][-1]["regions"] == ["left lung"] and not label["reviewed"]["rest"]
    (drawn,) = (each for each in label["lesions"] if each["accepted"])
    assert drawn["finding"] == "pneumothorax" and drawn["box"] == pytest.approx([480, 20, 560, 80], abs=2.5)
    expect(page.locator(".rc-unknown")).to_contain_text(re.compile("stay unknown:.*edema"))
    expect(page.locator(".rc-unknown")).not_to_contain_text("pneumothorax")

    # Without a side, the sentence waits for its box.
    page.keyboard.type("effusion\n")
    expect(page.locator(".rc-message")).to_contain_text("The box gives its side")
    drag(page, to_screen(40, 280), to_screen(100, 330))
    expect(page.get_by_label("Text", exact=True).last).to_have_value(re.compile("right", re.IGNORECASE))
    opened(page)
    page.keyboard.type("pneumothorax\n")  # The text has it already, so it gets only the box.
    expect(page.locator(".rc-message")).to_contain_text("The box gives its side")
    drag(page, to_screen(540, 150), to_screen(580, 260))
    expect(page.get_by_label("Finding", exact=True)).to_have_value("")
    opened(page)
    press(page, "=")
    accept(page)
    expect(page.locator(".rc-label")).to_contain_text("Revision 2")
    label = server.label(study)
    assert label["reviewed"]["rest"] and texts(label)[2:] == ["Small left pneumothorax.", "Right effusion."]
    assert [each["finding"] for each in label["lesions"][3:]] == ["pneumothorax", "pleural effusion", "pneumothorax"]


def test_a_contradiction_from_a_merge_is_mended_and_the_conflict_draws_both_boxes(page, server, study):
    theirs = changed(server.case(study)["edit"], 0, "No pleural effusion.")
    assert server.save(theirs | {"boxes": BOXES | LUNGS | {"trachea": [285, 5, 315, 150]}}, by="second").ok
    write(page, 3, "Moderate left pleural effusion.")
    state_is(page, "conflict")
    mine, other = (page.locator(f".rc-overlay .rc-{whose} .rc-outline").bounding_box() for whose in ("mine", "theirs"))
    assert other["height"] / mine["height"] == pytest.approx(145 / 85, rel=0.05)
    page.get_by_role("button", name="Keep what is ticked").click()
    expect(page.get_by_role("button", name="Replace “No pleural effusion.”")).to_be_visible()
    for said in ("Enter again replaces the denial", "The denial is gone"):
        accept(page)
        expect(page.locator(".rc-message")).to_contain_text(said)
    accept(page)
    state_is(page, "submitted")
    assert texts(server.label(study)) == ["Two", "Moderate left pleural effusion."]


def test_a_validation_label_without_text_is_warned_of_and_c_copies_the_last(tab, server):
    first, second = server.blind
    go_to(tab, first)
    press(tab, "Alt+n")
    tab.keyboard.type("aorta\n")
    tab.keyboard.press("Escape")
    accept(tab)
    expect(tab.locator(".rc-message")).to_contain_text("check the warning")
    expect(tab.locator(".rc-warnings")).to_contain_text("has any text")
    accept(tab)
    state_is(tab, "submitted")
    go_to(tab, second)
    press(tab, "Alt+c")
    expect(tab.locator(".rc-chip")).to_have_text(["aortic arch×"])


def test_the_wheel_zooms_about_the_mouse_and_the_view_is_inverted_and_reset(page):
    to_screen, view = image_on_screen(page), page.locator("canvas.cornerstone-canvas").bounding_box()
    press(page, "Alt+3")
    name = page.locator(".rc-overlay .rc-active text").bounding_box()
    assert name["x"] + name["width"] <= view["x"] + view["width"]

    press(page, "Alt+2")
    outline, corner = page.locator(".rc-overlay .rc-active .rc-outline"), to_screen(*BOXES["trachea"][2:])
    before = outline.get_attribute("points")
    page.mouse.move(*corner)
    page.mouse.wheel(0, -300)
    expect(outline).not_to_have_attribute("points", before)
    was, now = (
        np.array([each.split(",") for each in p.split()], float) for p in (before, outline.get_attribute("points"))
    )
    assert np.ptp(now, axis=0) == pytest.approx(1.52 * np.ptp(was, axis=0), rel=0.01)
    assert now[2] == pytest.approx(was[2], abs=2)

    def middle():
        clip = {"x": view["width"] / 2 - 100, "y": 200, "width": 60, "height": 60}
        return np.asarray(Image.open(io.BytesIO(page.screenshot(clip=clip))).convert("L")).mean()

    press(page, "Alt+v")
    expect(outline).to_have_attribute("points", before)
    plain = middle()
    press(page, "Alt+i")
    wait_for(lambda: middle() == pytest.approx(255 - plain, abs=8) != plain)
    press(page, "Alt+v")
    wait_for(lambda: middle() == plain)
    assert page.context.faults == []


def test_lesions_are_accepted_moved_and_deleted_and_units_merged(page, server, study):
    to_screen = image_on_screen(page)
    press(page, "Alt+a", "Alt+a", "Delete")
    page.mouse.click(*to_screen(430, 200))
    drag(page, to_screen(430, 200), to_screen(450, 210))
    press(page, "Alt+1", "Alt+m")
    page.locator(".rc-card textarea").nth(1).click()
    press(page, "Alt+e")
    page.keyboard.type(" Nodules.")
    accept(page, "Control+Enter")
    state_is(page, "submitted")
    label = server.label(study)
    assert texts(label) == ["One. Two. Nodules.", "Three"]
    assert label["changes"]["lesions"] == {"1": "accepted", "2": "rejected", "3": "changed"}
    wanted = [LESIONS[0], [420, 210, 480, 250]]
    assert np.abs(np.array([each["box"] for each in label["lesions"]]) - wanted).max() <= 2.5


def test_a_hung_server_leaves_the_panel_alive(page, server, study):
    page.route(SAVE, lambda route: None, times=1)
    accept(page)
    expect(page.locator(".rc-message")).to_contain_text("The server does not answer")
    state_is(page, "submitted")


def test_an_unknown_study_and_a_failed_image_each_have_a_way_on(tab, server, study):
    home = tab.context.new_page()
    home.goto(link(server, "123"))
    expect(home.locator("#message")).to_contain_text("no such study")
    expect(home.get_by_role("button", name="Open the next study")).to_be_enabled()
    home.close()

    tab.route("**/frames/1", lambda route: route.abort())
    tab.evaluate("study => radcarve.session.open(study)", study)
    expect(tab.get_by_role("alert").filter(has_text="The image")).to_be_visible()
    accept(tab)
    tab.unroute("**/frames/1")
    tab.get_by_role("button", name="Try again").click()
    assert opened(tab) == study and server.case(study)["label"] is None
    tab.context.faults.clear()  # OHIF raises for the image.


def test_a_logout_in_another_tab_saves_the_edit_and_leaves_no_name_to_label_under(page, server, study):
    write(page, 1, "Mine.")
    home = page.context.new_page()
    home.goto(server.url + page.get_by_role("link", name="Log out").get_attribute("href"))
    expect(page.get_by_label("Your name")).to_have_value("")
    home.close()
    assert texts(server.case(study)["edit"])[0] == "Mine."
    enter(page, server, "first", study)
