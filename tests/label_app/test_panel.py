"""Each way of losing work, and the panel's other mishaps, in one browser tab. The studies come from Orthanc."""

import json

import numpy as np
import pytest
import requests
from playwright.sync_api import expect

from label_app.server.viewer import study_uid
from radcarve.export.dicom.objects import encode
from tests.label_app.browser import CARD, browsing, drag, image_on_screen, make_chest, opened, state_is
from tests.label_app.server import Server
from tests.node.orthanc import PROGRAM, Orthanc, private_network
from tests.node.peers import LOOPBACK, wait_for

SAVE, QUEUE = "**/radcarve/save", "**/activelearning/*"
BOXES = {"spine": [280, 10, 320, 350], "trachea": [285, 5, 315, 90], "left costophrenic angle": [570, 300, 600, 340]}
LESIONS = [[60, 100, 120, 140], [400, 100, 460, 140], [400, 200, 460, 240]]


@pytest.fixture(scope="module")
def server(tmp_path_factory, tiny, program):
    program(PROGRAM)
    folder = tmp_path_factory.mktemp("panel")
    with private_network(), Orthanc(folder / "orthanc") as pacs, requests.Session() as http:
        http.trust_env = False
        for index in range(17):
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
        "regions": {region: {"box": box, "score": 1} for region, box in BOXES.items()},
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
    page.keyboard.type(f"{number}e")
    page.keyboard.press("Control+a")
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
    expect(page.locator(f"{CARD} textarea")).to_have_value("Mine.")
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
    page.keyboard.type("p\n")
    other.click()
    mine.click()
    page.get_by_role("button", name="Keep what is ticked").click()
    expect(page.locator(f"{CARD} textarea")).to_have_value("One")

    page.get_by_text("Your versions that were set aside").click()
    page.get_by_role("button", name="Compare that of").click()
    page.get_by_role("button", name="Keep what is ticked").click()
    expect(page.locator(".rc-message")).to_contain_text("Combined")
    page.get_by_role("button", name="Accept and next").click()
    state_is(page, "submitted")
    assert texts(server.label(study))[:3] == ["Mine.", "Theirs.", "Their third."]


def test_a_correction_is_submitted_with_an_empty_queue_and_goes_to_the_pacs(page, server, study):
    page.keyboard.press("Enter")
    expect(page.locator(".rc-message")).to_contain_text("The queue is empty")
    write(page, 1, "Corrected.")
    expect(page.locator(".rc-state")).to_have_text("draft saved, not submitted")
    expect(page.get_by_role("button", name="Send to PACS")).to_be_hidden()
    assert study in [each["study"] for each in server.call("GET", "/radcarve/unsubmitted")]
    page.keyboard.press("Enter")
    state_is(page, "submitted")
    assert (server.label(study)["revision"], texts(server.label(study))[0]) == (2, "Corrected.")
    page.get_by_role("button", name="Send to PACS").click()
    expect(page.locator(".rc-message")).to_contain_text("Revision 2 is in the PACS")
    assert [series for _, series, _ in server.pacs.instances() if series > 9000] == [9001, 9005]


def test_an_accept_whose_answer_is_lost_is_no_conflict(page, server, study):
    page.route(SAVE, lambda route: (route.fetch(), route.abort()))
    page.keyboard.press("Enter")
    expect(page.locator(".rc-message")).to_contain_text("Not confirmed yet")
    page.unroute(SAVE)
    state_is(page, "submitted")
    expect(page.locator(".rc-message")).to_be_hidden()
    assert server.label(study)["revision"] == 1


def test_a_second_tab_overwrites_nothing_and_takes_neither_the_study_nor_the_credit(page, server, study):
    other = page.context.new_page()
    other.goto(link(server, study))
    opened(other)
    write(other, 2, "Other tab.")
    state_is(other, "draft")
    page.bring_to_front()
    write(page, 1, "This tab.")
    expect(page.locator(".rc-comparison")).to_contain_text("Your other draft")
    page.get_by_role("button", name="Keep what is ticked").click()
    state_is(page, "draft")

    enter(other, server, "second", study)
    expect(other.locator(".rc-panel")).to_contain_text("This study is held for first")
    other.close()
    expect(page.locator(".rc-panel")).to_contain_text("second has also opened this study")
    assert server.next(by="second") != study
    page.keyboard.press("Enter")
    state_is(page, "submitted")
    assert (server.label(study)["annotator"], texts(server.label(study))) == (
        "first",
        ["This tab.", "Other tab.", "Three"],
    )


def test_enter_accepts_nothing_from_the_skip_reason_or_ohifs_menus(page, server, study):
    saves = []
    page.route(SAVE, lambda route: (saves.append(route.request.post_data_json), route.continue_()))
    opener = page.get_by_role("button").first
    opener.click()
    expect(page.get_by_role("menu")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.locator(".rc-message")).to_contain_text("The keys are with the viewer's menus")
    # On a busy machine, OHIF's menu takes the focus before it heeds Escape.
    wait_for(lambda: page.keyboard.press("Escape") or not page.locator("[role=menu][data-state=open]").count())
    expect(page.get_by_role("menu")).to_be_hidden()
    expect(opener).to_be_focused()
    page.keyboard.press("Escape")
    page.keyboard.type("xblurred")
    page.keyboard.press("Control+Enter")
    if page.get_by_label("Reason").is_visible():
        page.keyboard.press("Enter")
    state_is(page, "submitted")
    assert [save["edit"]["skip_reason"] for save in saves] == ["blurred"]


def test_a_validation_label_without_text_is_warned_of_and_c_copies_the_last(tab, server):
    first, second = server.blind
    go_to(tab, first)
    tab.keyboard.press("n")
    tab.keyboard.type("aorta\n")
    tab.keyboard.press("Escape")
    tab.keyboard.press("Enter")
    expect(tab.locator(".rc-message")).to_contain_text("Check the warning")
    expect(tab.locator(".rc-panel")).to_contain_text("No unit has any text")
    tab.keyboard.press("Enter")
    state_is(tab, "submitted")
    go_to(tab, second)
    tab.keyboard.press("c")
    expect(tab.locator(".rc-chip")).to_have_text(["aortic arch×"])


def test_the_wheel_zooms_about_the_mouse_and_names_stay_in_view(page):
    to_screen, view = image_on_screen(page), page.locator("canvas.cornerstone-canvas").bounding_box()
    page.keyboard.press("3")
    name = page.locator(".rc-overlay .rc-active text").bounding_box()
    assert name["x"] + name["width"] <= view["x"] + view["width"]

    page.keyboard.press("2")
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
    assert page.context.faults == []


def test_lesions_are_accepted_moved_deleted_and_drawn_and_units_merged(page, server, study):
    to_screen = image_on_screen(page)
    page.keyboard.type("aad")
    drag(page, to_screen(430, 200), to_screen(450, 210))
    page.keyboard.type("leffus\n")
    drag(page, to_screen(100, 330), to_screen(40, 280))
    page.keyboard.type("1m")
    page.locator(".rc-card textarea").nth(1).click()
    page.keyboard.press("e")
    page.keyboard.type(" Nodules. Right effusion.")
    page.keyboard.press("Control+Enter")
    expect(page.locator(".rc-message")).to_contain_text("Check the warning")
    page.keyboard.press("Control+Enter")
    state_is(page, "submitted")
    label = server.label(study)
    assert texts(label) == ["One. Two. Nodules. Right effusion.", "Three"]
    assert label["changes"]["lesions"] == {"1": "accepted", "2": "rejected", "3": "changed", "101": "added"}
    assert [each["finding"] for each in label["lesions"]] == ["nodule", "nodule", "pleural effusion"]
    wanted = [LESIONS[0], [420, 210, 480, 250], [40, 280, 100, 330]]
    assert np.abs(np.array([each["box"] for each in label["lesions"]]) - wanted).max() <= 2.5


def test_the_queue_goes_by_the_annotators_choice_and_its_list_takes_the_keys(page):
    choice = page.locator(".rc-queue select")
    choice.select_option(label="one that the model is unsure of")
    choice.press("d")
    expect(page.locator(".rc-card")).to_have_count(3)
    page.keyboard.press("Escape")
    with page.expect_request("**/activelearning/uncertainty"):
        page.keyboard.press("Enter")
    state_is(page, "submitted")


def test_a_hung_server_leaves_the_panel_alive(page, server, study):
    page.route(SAVE, lambda route: None, times=1)
    page.keyboard.press("Enter")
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
    tab.keyboard.press("Enter")
    tab.unroute("**/frames/1")
    tab.get_by_role("button", name="Try again").click()
    assert opened(tab) == study and server.case(study)["label"] is None
    tab.context.faults.clear()  # OHIF raises for the image.
