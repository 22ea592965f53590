"""The home page in Chromium at laptop size. The viewer is a blank page here, so that OHIF need not load."""

import threading

import pytest
import uvicorn
from fastapi import FastAPI, Response
from playwright.sync_api import expect

from label_app.queue.drafter import Drafter
from label_app.server.annotators import Users, current
from label_app.server.guard import Guard, login_routes
from label_app.store.versions import Versions
from radcarve.bundle.folder import load_bundle, save_bundle
from tests.label_app.browser import browsing
from tests.label_app.server import Server, write_phantoms
from tests.label_app.workspaces import finish, open_workspace
from tests.node.peers import LOOPBACK, free_port, wait_for
from tests.tiny import tiny_network

DEEP = "/".join(["a_long_folder_name_with_no_space"] * 6)
NAME_OF_TAB = "import('/panel/api.js').then((api) => api.nameOfThisTab())"
LOGINS = [{"username": name, "password": "a test password"} for name in ("first", "second")]
EDEMA = [{"id": 101, "regions": ["right lung", "left lung"], "text": "Pulmonary edema."}]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """It has two labels, and the only revision of a third has one key changed."""
    folder = tmp_path_factory.mktemp("home")
    save_bundle(tiny_network(folder / "model", finding_head={"components": 32, "width": 8}), folder / "model", "t", "0")
    write_phantoms(folder / "studies" / DEEP, 4)
    workspace = open_workspace(folder, folder / "model", validation_size=0)
    *labelled, damaged, _ = workspace.catalogue.studies
    drafter = Drafter(workspace)
    for study in (*labelled, damaged):
        finish(workspace, drafter, study)
    path = workspace.labels.path(damaged, 1)
    path.write_text(path.read_text().replace('"annotator"', '"annotater"'))
    with Server(folder, folder / "studies", "--validation-size", 0, "--hunt", "edema") as running:
        running.labelled, running.damaged = labelled, workspace.catalogue[damaged].name
        yield running


@pytest.fixture(scope="module")
def context(program, server):
    with browsing(program, server) as context:
        context.route("**/ohif/label?*", lambda route: route.fulfill(body="<p>viewer", content_type="text/html"))
        yield context


@pytest.fixture
def page(context, server):
    with context.new_page() as page:
        page.set_viewport_size({"width": 1366, "height": 650})
        page.goto(server.url)
        yield page


def test_a_damaged_label_is_named_by_its_image_and_a_long_path_keeps_to_its_column(server, page):
    cells = page.locator("#damaged td")
    expect(cells).to_have_text([server.damaged, "revision 1 of its label is unreadable; the study is to do again"])
    expect(page.locator("#labels tr")).to_have_count(2)
    path, *others = (cell.bounding_box() for cell in page.locator("#labels tr:first-child td").all())
    assert path["width"] < 400 and min(box["width"] for box in others) > 150
    assert page.evaluate("document.documentElement.scrollWidth") <= 1366


def test_home_follows_the_hunt_a_correction_and_a_rollback(server, page):
    expect(page.locator(".rc-progress")).to_contain_text("Hunting for edema. The labels have it in 0 of the 25")
    assert server.save(server.case(server.labelled[0])["edit"] | {"units": EDEMA}, by="second").ok
    expect(page.locator("#labels tr").first).to_contain_text("second")
    expect(page.locator("#examples tr", has_text="edema")).to_contain_text("in 1 of the 25")
    expect(page.locator(".rc-progress")).to_contain_text("in 1 of the 25")

    versions, headless = Versions(server.workspace), server.workspace.parent / "headless"
    save_bundle(tiny_network(headless), headless, "headless", "0")
    versions.add(headless, load_bundle(headless)[1], "imported")
    expect(page.locator(".rc-model")).to_contain_text("Model 2")
    expect(page.locator("#examples tr")).to_have_count(0)
    versions.roll_back()
    expect(page.locator("#examples tr", has_text="edema")).to_be_visible()
    expect(page.locator(".rc-progress")).to_contain_text("Hunting for edema")


def test_links_open_under_the_name_on_the_page_until_it_logs_out(server, context, page):
    name, link = page.get_by_label("Your name"), page.locator("#labels a").first
    name.fill("last reader")
    page.reload()
    expect(name).to_have_value("last reader")
    name.fill("this reader")
    with context.expect_page() as opened:
        link.click(modifiers=["Control"])
    with opened.value as tab:
        tab.wait_for_url("**/ohif/label?*")
        assert tab.evaluate(NAME_OF_TAB) == "this reader"
    link.click()
    page.wait_for_url("**/ohif/label?*")
    assert page.evaluate(NAME_OF_TAB) == "this reader"

    page.goto(server.url)
    page.get_by_role("link", name="Log out").click()
    expect(name).to_be_focused()
    link.click()
    expect(name).to_have_value("")
    assert (page.url, page.evaluate(NAME_OF_TAB)) == (f"{server.url}/", "")


@pytest.fixture
def with_logins(server, tmp_path):
    """The address of the real guard in front of the same server, which is quicker than to start a second one."""
    users, front, port = Users(tmp_path / "users"), FastAPI(), free_port()
    for login in LOGINS:
        users.add(*login.values())
    front.include_router(login_routes(users))
    front.get("/radcarve/status")(lambda: server.status() | {"user": current()})

    @front.get("/{path:path}")
    def pass_on(path: str):
        answer = server.request("GET", f"/{path}")
        return Response(answer.content, answer.status_code, media_type=answer.headers["Content-Type"])

    running = uvicorn.Server(uvicorn.Config(Guard(front, users), LOOPBACK, port, log_config=None, ws="none"))
    threading.Thread(target=running.run, daemon=True).start()
    wait_for(lambda: running.started)
    yield f"http://{LOOPBACK}:{port}"
    running.should_exit = True


def test_after_a_logout_the_browser_asks_for_a_password_again(context, with_logins):
    with context.browser.new_page() as page:
        page.set_default_timeout(120_000)
        logins = list(LOGINS)
        devtools = page.context.new_cdp_session(page)

        def log_in(event):
            answer = {"response": "ProvideCredentials", **logins.pop(0)}
            devtools.send("Fetch.continueWithAuth", {"requestId": event["requestId"], "authChallengeResponse": answer})

        devtools.on("Fetch.authRequired", log_in)
        devtools.on(
            "Fetch.requestPaused", lambda e: devtools.send("Fetch.continueRequest", {"requestId": e["requestId"]})
        )
        devtools.send("Fetch.enable", {"handleAuthRequests": True})
        page.goto(with_logins)
        page.get_by_role("link", name="Log out first").click()
        expect(page.get_by_role("link", name="Log out second")).to_be_visible()
