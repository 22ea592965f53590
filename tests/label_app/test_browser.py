"""The whole loop: real OHIF in headless Chromium, the real server, and the starter model."""

import numpy as np
import pytest
from playwright.sync_api import expect

from label_app.store.versions import Versions
from tests.label_app.browser import CARD, accept, browsing, drag, image_on_screen, make_chest, opened, press, state_is
from tests.label_app.server import Server
from tests.node.peers import save

HOUSE_STYLE = [
    {"id": 101, "regions": ["trachea"], "text": "The trachea is midline."},
    {"id": 102, "regions": ["right clavicle"], "text": "Right clavicle fracture."},
    {"id": 103, "regions": ["right lung", "left lung"], "text": "Nodules or masses in both mid and lower lung zones."},
]
"""Sets that the starter does not plan, so that a model which has learnt them must win.

They state the masses that the head finds in every image. Otherwise the planner would learn them for other images alone.
"""


@pytest.fixture
def server(tmp_path):
    """Each image has a name that would be markup."""
    (tmp_path / "studies").mkdir()
    for index in range(9):
        save(make_chest(index), tmp_path / f"studies/<img src=x>{index}.dcm")
    with Server(tmp_path, tmp_path / "studies", "--validation-size", 2, "--strategy", "random") as running:
        yield running


@pytest.fixture
def page(program, server):
    with browsing(program, server) as context:
        yield context.new_page()


def test_correct_restart_reopen_and_train(server, page):
    page.goto(server.url)
    page.get_by_label("Your name").fill("first")
    page.get_by_role("button", name="Open the next study").click()
    study = opened(page)
    draft, to_screen = server.case(study)["edit"], image_on_screen(page)
    expect(page.locator(".rc-name")).to_contain_text("<img src=x>")
    expect(page.locator(".rc-card")).to_have_count(len(draft["units"]))

    # A new unit: one region typed, one clicked, and one taken back.
    press(page, "Alt+n")
    page.keyboard.type("heart\n")
    x0, y0, x1, y1 = draft["boxes"]["right clavicle"]
    page.mouse.click(*to_screen(x0 + 0.15 * (x1 - x0), (y0 + y1) / 2))
    expect(page.locator(f"{CARD} .rc-chip")).to_have_text(["right clavicle×", "cardiac silhouette×"])
    press(page, "Alt+z")
    expect(page.locator(".rc-overlay .rc-active")).to_have_count(1)

    heart = draft["boxes"]["cardiac silhouette"]
    target = to_screen(*heart[2:]) + np.array([-37, -23])
    drag(page, to_screen(*heart[2:]), target)
    press(page, "Alt+e")
    page.keyboard.type("Left basilar opacity.\n")
    expect(page.locator(".rc-warnings")).to_contain_text("no left region")
    accept(page)
    expect(page.locator(".rc-message")).to_contain_text("check the warning")
    press(page, "Alt+g")
    expect(page.locator(f"{CARD} textarea")).not_to_have_value("Left basilar opacity.")
    text = page.input_value(f"{CARD} textarea")
    assert "heart" in text.lower() or "cardi" in text.lower()
    opened(page)
    accept(page)
    second = opened(page, other_than=study)

    label = server.label(study)
    assert label["units"] == [*draft["units"], {"id": 101, "regions": ["cardiac silhouette"], "text": text}]
    stored = label["boxes"]["cardiac silhouette"]
    assert stored[:2] == heart[:2] and np.abs(to_screen(*stored[2:]) - target).max() <= 2

    # One edit that the server has, and one made after it was killed.
    press(page, "Alt+1", "Delete")
    state_is(page, "draft")
    server.process.kill()
    server.process.wait()
    press(page, "Alt+1", "Delete")
    expect(page.locator(".rc-message")).to_contain_text("kept in this browser")
    left = page.locator(".rc-card").count()
    page.goto("about:blank")
    server.start()
    page.goto(server.url)
    page.locator("#drafts a").click()
    assert opened(page) == second
    assert page.locator(".rc-card").count() == left == len(server.case(second, by="other")["edit"]["units"]) - 2

    page.get_by_role("link", name="Home").click()
    page.locator("#labels a").click()
    assert opened(page) == study
    press(page, "ArrowUp")
    expect(page.locator(f"{CARD} textarea")).to_have_value(text)
    handle = page.locator('.rc-overlay [data-corner="2"]').bounding_box()
    assert np.abs(np.array([handle["x"] + handle["width"] / 2, handle["y"] + handle["height"] / 2]) - target).max() <= 2

    while other := server.next():
        assert server.save({**server.case(other)["edit"], "units": HOUSE_STYLE}).ok
    first_model = server.status()["model"]
    page.get_by_text("Queue and training").click()
    page.get_by_role("button", name="Train", exact=True).dblclick(delay=100)
    expect(page.get_by_role("button", name="Cancel training")).to_be_visible()
    expect(page.locator(".rc-status")).not_to_contain_text("already running")
    assert server.trained()["state"] == "replaced", server.status()
    expect(page.locator(".rc-model")).to_contain_text("Model 2")
    report = server.call("POST", f"/infer/report?image={study}")["report"]
    assert report["model"]["sha256"] == server.status()["model"]["sha256"] != first_model["sha256"]
    assert ["trachea"] in [unit["regions"] for unit in report["units"]]

    page.locator(".rc-queue select").select_option(label="hunt for fracture (19 to find)")
    with page.expect_request("**/activelearning/hunt") as asked:
        accept(page)
    assert asked.value.post_data_json["finding"] == "fracture"
    expect(page.locator(".rc-message")).to_contain_text("The queue is empty")

    Versions(server.workspace).roll_back()
    expect(page.locator(".rc-training")).to_contain_text("made version 2, but version 1 serves now")
    page.get_by_role("link", name="Home").click()
    expect(page.locator("#examples tr", has_text="fracture")).to_contain_text("in 6 of the 25 patients")
