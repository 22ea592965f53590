"""A page in headless Chromium."""

from contextlib import contextmanager

from playwright.sync_api import sync_playwright

_OUTSIDE = """() => [...document.querySelectorAll("main *")]
    .filter(each => each.getBoundingClientRect().right > innerWidth + 1).map(each => each.outerHTML.slice(0, 80))"""


@contextmanager
def opened(path, program):
    """The page may load nothing else."""
    with sync_playwright() as playwright:
        page, requests = playwright.chromium.launch(executable_path=program("chromium")).new_page(), []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(path.as_uri())
        assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
        yield page


def overflowing(page):
    """What sticks out past the right edge on a phone, on a tablet, or within the margins of A4."""
    found = []
    for media, width in (("screen", 360), ("screen", 768), ("print", 700)):
        page.emulate_media(media=media)
        page.set_viewport_size({"width": width, "height": 800})
        found += [(media, width, element) for element in page.evaluate(_OUTSIDE)]
    return found
