"""The whole loop: real OHIF in headless Chromium, the real server, and the starter model."""

import io

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from tests.label_app.server import Server
from tests.monai_app.node.ohif import FLAGS
from tests.monai_app.node.peers import chest, make_image, save

ROWS, COLUMNS = 360, 602
HOUSE_STYLE = [
    {"id": 101, "regions": ["trachea"], "text": "The trachea is midline."},
    {"id": 102, "regions": ["right clavicle"], "text": "Right clavicle fracture."},
]
"""Sets that the starter does not plan, so that a model which has learnt them must win."""
CARD = ".rc-card.rc-active"


@pytest.fixture
def server(tmp_path):
    """Each image has pixels 1.6 times as high as wide, and a name that would be markup."""
    (tmp_path / "studies").mkdir()
    for index in range(9):
        # No pixel is black, so that the image's edges can be found on the screen.
        pixels = np.asarray(Image.fromarray(chest(640 + index).astype(np.float32)).resize((COLUMNS, ROWS)))
        window = {"WindowCenter": 2048, "WindowWidth": 4096, "PixelSpacing": [0.8, 0.5]}
        image = make_image((pixels.clip(0, 4095) * 0.9 + 300).astype(np.uint16), PatientID=str(index), **window)
        save(image, tmp_path / f"studies/<img src=x>{index}.dcm")
    with Server(tmp_path, tmp_path / "studies", "--validation-size", 2, "--strategy", "random") as running:
        yield running


@pytest.fixture
def page(program, server):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"), args=FLAGS)
        page, faults = browser.new_page(viewport={"width": 1400, "height": 850}), []
        page.set_default_timeout(120_000)
        expect.set_options(timeout=120_000)
        page.on("pageerror", faults.append)
        page.on("request", lambda sent: sent.url.startswith((server.url, "blob:", "data:")) or faults.append(sent.url))
        yield page
        assert faults == []


def opened(page, other_than=""):
    page.wait_for_selector(f'.rc-panel[data-study]:not([data-study="{other_than}"], .rc-busy) .rc-primary:enabled')
    return page.get_attribute(".rc-panel", "data-study")


def image_on_screen(page):
    """From source pixels to the screen's, measured on a screenshot and not by the panel's own mapping."""
    hidden = ".rc-overlay, .ViewportOverlay, .viewport-overlay { display: none }"
    screen = np.asarray(Image.open(io.BytesIO(page.screenshot(style=hidden))).convert("RGB")).astype(int)
    view = page.locator("canvas.cornerstone-canvas").bounding_box()
    inside = np.zeros(screen.shape[:2], bool)
    inside[int(view["y"]) : int(view["y"] + view["height"]), int(view["x"]) : int(view["x"] + view["width"])] = True
    grey = inside & (np.ptp(screen, axis=2) == 0) & (screen[..., 0] > 8)
    (left, *_, right), (top, *_, bottom) = (np.flatnonzero(grey.sum(axis=axis) > 200) for axis in (0, 1))
    assert (bottom - top) / (right - left) == pytest.approx(1.6 * ROWS / COLUMNS, rel=0.01)
    assert screen[grey].std() > 30
    scale = np.array([(right + 1 - left) / COLUMNS, (bottom + 1 - top) / ROWS])
    return lambda x, y: np.array([left, top]) + scale * (x, y)


def drag(page, start, end):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=3)
    page.mouse.up()


def test_correct_restart_reopen_and_train(server, page):
    page.goto(server.url)
    page.get_by_label("Your name").fill("first")
    page.get_by_role("button", name="Open the next study").click()
    study = opened(page)
    draft, to_screen = server.case(study)["edit"], image_on_screen(page)
    expect(page.locator(".rc-title span")).to_contain_text("<img src=x>")
    expect(page.locator(".rc-card")).to_have_count(len(draft["units"]))

    # A new unit: one region typed, one clicked, and one taken back.
    page.keyboard.press("n")
    page.keyboard.type("heart\n")
    x0, y0, x1, y1 = draft["boxes"]["right clavicle"]
    page.mouse.click(*to_screen(x0 + 0.15 * (x1 - x0), (y0 + y1) / 2))
    expect(page.locator(f"{CARD} .rc-chip")).to_have_text(["right clavicle×", "cardiac silhouette×"])
    page.keyboard.press("z")
    expect(page.locator(".rc-overlay .rc-active")).to_have_count(1)

    heart = draft["boxes"]["cardiac silhouette"]
    target = to_screen(*heart[2:]) + np.array([37, -23])
    drag(page, to_screen(*heart[2:]), target)
    page.keyboard.press("e")
    page.keyboard.type("Left basilar opacity.\n")
    expect(page.locator(CARD)).to_contain_text("the set has no left region")
    page.keyboard.press("Enter")
    expect(page.locator(".rc-message")).to_contain_text("Check the warning")
    page.keyboard.press("g")
    expect(page.locator(f"{CARD} textarea")).not_to_have_value("Left basilar opacity.")
    text = page.input_value(f"{CARD} textarea")
    assert "heart" in text.lower() or "cardi" in text.lower()
    opened(page)
    page.keyboard.press("Enter")
    second = opened(page, other_than=study)

    label = server.label(study)
    assert label["units"] == [*draft["units"], {"id": 101, "regions": ["cardiac silhouette"], "text": text}]
    stored = label["boxes"]["cardiac silhouette"]
    assert stored[:2] == heart[:2] and np.abs(to_screen(*stored[2:]) - target).max() <= 2

    page.keyboard.press("d")
    expect(page.locator(".rc-title small")).to_have_text("saved")
    left = page.locator(".rc-card").count()
    server.process.kill()
    server.process.wait()
    server.start()
    page.reload()
    assert opened(page) == second
    assert page.locator(".rc-card").count() == left < len(server.case(second, by="other")["edit"]["units"])

    page.get_by_role("link", name="Home").click()
    page.locator("#labels a").click()
    assert opened(page) == study
    page.keyboard.press(str(len(label["units"])))
    expect(page.locator(f"{CARD} textarea")).to_have_value(text)
    handle = page.locator('.rc-overlay [data-corner="2"]').bounding_box()
    assert np.abs(np.array([handle["x"] + handle["width"] / 2, handle["y"] + handle["height"] / 2]) - target).max() <= 2

    while other := server.next():
        assert server.save({**server.case(other)["edit"], "units": HOUSE_STYLE}).ok
    first_model = server.status()["model"]
    page.get_by_role("button", name="Train", exact=True).click()
    expect(page.get_by_role("button", name="Cancel training")).to_be_visible()
    assert server.trained()["state"] == "replaced", server.status()
    expect(page.locator(".rc-model")).to_contain_text("Model 2")
    report = server.call("POST", f"/infer/report?image={study}")["report"]
    assert report["model"]["sha256"] == server.status()["model"]["sha256"] != first_model["sha256"]
    assert ["trachea"] in [unit["regions"] for unit in report["units"]]

    page.keyboard.press("Enter")
    expect(page.locator(".rc-message")).to_contain_text("The queue is empty")
