"""Both viewers' sessions play saving_cases.json against the real server."""

import json
import os
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from label_app.slicer.radcarve_slicer import editing
from label_app.slicer.radcarve_slicer.client import Client, ServerError
from label_app.slicer.radcarve_slicer.saving import Shelf
from label_app.slicer.radcarve_slicer.session import Session
from tests.label_app.server import Server, write_phantoms
from tests.label_app.workspaces import give_drafts_text

HERE = Path(__file__).parent
CASES = json.loads((HERE / "saving_cases.json").read_text())["cases"]


@pytest.fixture(scope="module")
def server(tmp_path_factory, tiny):
    folder = tmp_path_factory.mktemp("saving")
    studies = write_phantoms(folder / "studies", 2 * len(CASES))
    give_drafts_text(folder, tiny, validation_size=0)
    with Server(folder, studies, "--model", tiny, "--validation-size", 0, "--strategy", "random") as running:
        running.free = list(running.studies())
        yield running
    assert "Traceback" not in running.log.read_text()


class Unreliable(Client):
    """Its queue is empty, so that a window stays on its study."""

    network = "up"

    def call(self, method, path, content=None, patience=None):
        if self.network == "down":
            raise ServerError("down")
        answer = {} if path.startswith("/activelearning") else super().call(method, path, content, 240)
        if self.network == "mute" and path.endswith("save"):
            raise ServerError("mute")
        return answer


def by_id(edit):
    return sorted(edit["units"], key=lambda unit: unit["id"])


def texts(edit, count=None):
    return [unit["text"] for unit in by_id(edit)[:count]]


def play(session, server, step):
    study, annotator = session.case["study"], session.case["annotator"]
    match step:
        case ["is", state]:
            assert session.state == state
        case ["type", at, text]:
            session.change(editing.set_text(session.edit, by_id(session.edit)[at]["id"], text))
        case ["delete", at]:
            session.change(editing.remove(session.edit, by_id(session.edit)[at]["id"]))
        case ["lacks", text]:
            assert text not in texts(session.edit)
        case ["flush" | "revert" as action]:
            getattr(session, action)()
        case ["network", state]:
            session.client.network = state
        case ["fill"]:
            session.shelf.folder.write_text("a file where the folder would be")
        case ["shelved", count]:
            assert len(session.shelf.all()) == count
        case ["shows", *wanted]:
            assert texts(session.edit, len(wanted)) == wanted
        case ["has", text]:
            assert text in texts(session.edit)
        case ["warned", words]:
            assert words in f"{session.case['company']} {session.review['warnings'].get('0')}"
        case ["restore"]:
            session.compare(session.case["aside"][0]["edit"])
        case ["accept"]:
            session.message = ""
            session.submit()
            if "again" in session.message:
                session.submit()
        case ["combine", *side]:
            differences = session.saving.comparison["differences"]
            session.combine({each["key"]: side[0] if side else each["choice"] for each in differences})
        case ["offered"]:
            assert (
                server.call("POST", "/activelearning/random", by=annotator, json={"corrections": True})["id"] == study
            )
        case ["label", revision, *wanted]:
            label = server.label(study)
            assert (label["revision"], label["annotator"], texts(label, len(wanted))) == (revision, annotator, wanted)
        case _:
            assert step == ["reload"]


@pytest.mark.parametrize("name", CASES)
def test_in_slicer(name, server, tmp_path):
    study, windows = server.free.pop(), {}
    for window, *step in CASES[name]:
        if window not in windows or step == ["reload"]:
            annotator = f"{window.split()[0]} {study}"
            windows[window] = Session(Unreliable(server.url, annotator), Shelf(tmp_path / annotator))
            windows[window].open(study)
        with suppress(ServerError):
            play(windows[window], server, step)


def test_in_ohif(server, program):
    studies = " ".join(server.free.pop() for _ in CASES)
    environment = {**os.environ, "RADCARVE_URL": server.url, "RADCARVE_STUDIES": studies}
    command = [program("node"), "--test", HERE / "saving.test.mjs"]
    result = subprocess.run(command, capture_output=True, text=True, env=environment)
    assert result.returncode == 0, result.stdout
