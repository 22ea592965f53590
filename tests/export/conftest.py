import pytest
from playwright.sync_api import sync_playwright

from radcarve.imaging.loader import load
from tests.imaging.variants import save


@pytest.fixture
def radiograph(tmp_path):
    return load(save(tmp_path / "chest.dcm"))


@pytest.fixture(scope="module")
def browser(program):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"))


@pytest.fixture
def open_page(browser):
    """Opens a file, and fails the test if the page logs anything or asks the network for anything."""
    page, problems = browser.new_page(), []
    page.on("pageerror", problems.append)
    page.on("console", problems.append)
    page.on("request", lambda request: request.url.startswith("file:") or problems.append(request.url))
    yield lambda path: page.goto(path.as_uri()) and page
    page.close()
    assert problems == []
