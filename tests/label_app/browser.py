"""Real OHIF in headless Chromium."""

import io
from contextlib import contextmanager

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from tests.node.ohif import FLAGS
from tests.node.peers import chest, make_image

ROWS, COLUMNS = 360, 602
LAPTOP = {"width": 1366, "height": 650}
CARD = ".rc-card.rc-active"


def make_chest(index):
    """Its pixels are 1.6 times as high as wide. None is black, so that its edges can be found on the screen."""
    pixels = np.asarray(Image.fromarray(chest(640 + index).astype(np.float32)).resize((COLUMNS, ROWS)))
    window = {"WindowCenter": 2048, "WindowWidth": 4096, "PixelSpacing": [0.8, 0.5]}
    pixels = (pixels.clip(0, 4095) * 0.9 + 300).astype(np.uint16)
    return make_image(pixels, PatientID=str(index), SeriesNumber=1, **window)


@contextmanager
def browsing(program, server):
    """A browser that agrees to each question, and lists them in `asked`. No page may raise, or call another host."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"), args=FLAGS)
        context = browser.new_context(viewport=LAPTOP)
        context.faults, context.asked = [], []
        context.set_default_timeout(120_000)
        expect.set_options(timeout=120_000)
        own = (server.url, "blob:", "data:")
        context.on("weberror", lambda event: context.faults.append(event.error))
        context.on("request", lambda sent: sent.url.startswith(own) or context.faults.append(sent.url))
        context.on("dialog", lambda dialog: (context.asked.append(dialog.type), dialog.accept()))
        yield context
        assert context.faults == []


def opened(page, other_than=""):
    """The study that the page shows, once it can be accepted."""
    ready = f'.rc-panel[data-study]:not([data-study="{other_than}"], .rc-busy) .rc-tools .rc-primary:enabled'
    page.wait_for_selector(ready, state="attached")
    return page.get_attribute(".rc-panel[data-study]", "data-study")


def state_is(page, state):
    expect(page.locator(".rc-panel[data-study]:not(.rc-busy)")).to_have_attribute("data-state", state)


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def accept(page, key="Enter"):
    """Once the panel is at rest, and late enough not to be taken for a double press."""
    page.wait_for_selector(".rc-side-panel:not(.rc-busy)")
    page.wait_for_timeout(450)
    page.keyboard.press(key)


def image_on_screen(page):
    """From source pixels to the screen's, measured on a screenshot and not by the panel's own mapping."""
    hidden = ".rc-overlay, .rc-view, .ViewportOverlay, .viewport-overlay { display: none }"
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
