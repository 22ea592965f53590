"""`radcarve label` as a user starts it, and its routes as a client calls them."""

import json
import subprocess
import sys
from urllib.parse import quote

import requests
from PIL import Image

from tests.node.peers import LOOPBACK, free_port, wait_for
from tests.phantoms import phantom

COMMAND = [sys.executable, "-m", "radcarve", "label"]


def write_phantoms(folder, count):
    """PNG files that are wider than they are high."""
    folder.mkdir(parents=True, exist_ok=True)
    for index in range(count):
        Image.fromarray(phantom(index)[0]).resize((180, 128)).save(folder / f"{index}.png")
    return folder


class Server:
    def __init__(self, folder, studies, *options):
        self.workspace, self.log, self.port = folder / "workspace", folder / "server.log", free_port()
        self.options = ["--studies", studies, "--workspace", self.workspace, "--port", self.port, *options]
        self.url = f"http{'s' if '--certificate' in options else ''}://{LOOPBACK}:{self.port}"

    def __exit__(self, *_):
        self.stop()

    def start(self):
        with self.log.open("w") as log:
            self.process = subprocess.Popen([*COMMAND, *map(str, self.options)], stdout=log, stderr=log)
        wait_for(lambda: self.process.poll() is not None or "Open " in self.log.read_text())
        assert self.process.poll() is None, self.log.read_text()
        return self

    __enter__ = start

    def stop(self):
        self.process.terminate()
        self.process.wait(60)

    def request(self, method, path, by="first", headers=(), **options):
        with requests.Session() as session:
            session.trust_env = False
            headers = {"X-Annotator": quote(by), **dict(headers)}
            return session.request(method, self.url + path, headers=headers, timeout=240, **options)

    def call(self, method, path, **options):
        response = self.request(method, path, **options)
        assert response.ok, response.text
        return response.json()

    def next(self, by="first", strategy="random"):
        return self.call("POST", f"/activelearning/{strategy}", by=by, json={}).get("id")

    def case(self, study, by="first"):
        return self.call("GET", f"/radcarve/studies/{study}", by=by)

    def save(self, edit, tag="final", by="first"):
        path = f"/datastore/label?image={edit['study']}&tag={tag}"
        return self.request("PUT", path, by=by, files={"label": ("label.json", json.dumps(edit))})

    def label(self, study, tag="final"):
        return self.call("GET", f"/datastore/label?label={study}&tag={tag}")

    def studies(self):
        """Each study's info, by id."""
        objects = self.call("GET", "/datastore/?output=all")["objects"]
        return {study: entry["image"]["info"] for study, entry in objects.items()}

    def status(self):
        return self.call("GET", "/radcarve/status")

    def trained(self):
        """Waits for the training process to end."""
        wait_for(lambda: self.call("GET", "/train/")["status"] not in ("SUBMITTED", "RUNNING"), seconds=900, pause=1)
        return self.status()["training"]
