"""Stock OHIF in headless Chromium, in front of a DICOMweb server on loopback."""

import json
import subprocess
import tarfile
import tempfile
import threading
from contextlib import contextmanager, suppress
from functools import partial
from http.client import HTTPConnection
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.conftest import ROOT
from tests.node.peers import LOOPBACK

VERSION = "3.13.2"
_CONFIG = {
    "routerBasename": "/",
    "extensions": [],
    "modes": [],
    "showStudyList": False,
    "investigationalUseDialog": {"option": "never"},
    "defaultDataSourceName": "pacs",
    "dataSources": [
        {
            "namespace": "@ohif/extension-default.dataSourcesModule.dicomweb",
            "sourceName": "pacs",
            "configuration": {
                "name": "pacs",
                **dict.fromkeys(("qidoRoot", "wadoRoot", "wadoUriRoot"), "/dicom-web"),
                "imageRendering": "wadors",
                "thumbnailRendering": "wadors",
                "enableStudyLazyLoad": True,
                "omitQuotationForMultipartRequest": True,
            },
        }
    ],
}
FLAGS = [
    "--use-angle=swiftshader",
    "--enable-unsafe-swiftshader",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
    "--no-proxy-server",
    f"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE {LOOPBACK}",
]


def unpack_ohif():
    """The built viewer from npm, kept under build/."""
    folder = ROOT / "build" / f"stock-ohif-{VERSION}"
    if not folder.is_dir():
        folder.parent.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            subprocess.run(["npm", "pack", "--silent", f"@ohif/app@{VERSION}"], cwd=scratch, check=True)
            with tarfile.open(next(Path(scratch).glob("*.tgz"))) as archive:
                archive.extractall(scratch, (item for item in archive if not item.name.endswith(".map")), filter="data")
            dist = Path(scratch) / "package" / "dist"
            # The stock one points at public servers.
            for stock in dist.glob("app-config.js*"):
                stock.unlink()
            dist.rename(folder)
    (folder / "app-config.js").write_text(f"window.config = {json.dumps(_CONFIG)};")
    return folder


class _Handler(SimpleHTTPRequestHandler):
    """The viewer's files, with DICOMweb on the same origin."""

    def __init__(self, pacs_port, *args, **options):
        self._pacs_port = pacs_port
        with suppress(ConnectionError):
            super().__init__(*args, **options)

    def do_GET(self):
        if not self.path.startswith("/dicom-web/"):
            self.path = "/index.html" if self.path.startswith("/viewer") else self.path
            super().do_GET()
            return
        pacs = HTTPConnection(LOOPBACK, self._pacs_port)
        pacs.request("GET", self.path, headers={name: self.headers[name] for name in ("Accept", "Host")})
        with pacs.getresponse() as answer:
            self.send_response(answer.status)
            self.send_header("Content-Type", answer.getheader("Content-Type", ""))
            self.end_headers()
            self.wfile.write(answer.read())
        pacs.close()

    def log_message(self, *_):
        pass


@contextmanager
def open_study(dist, chromium, pacs_port, study_uid):
    handler = partial(_Handler, pacs_port, directory=dist)
    with ThreadingHTTPServer((LOOPBACK, 0), handler) as server, sync_playwright() as playwright:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            browser = playwright.chromium.launch(executable_path=chromium, args=FLAGS)
            page = browser.new_page(viewport={"width": 1400, "height": 900}, service_workers="block")
            page.set_default_timeout(300_000)
            # Otherwise a guided tour covers the image.
            page.add_init_script("localStorage.setItem('shownTours', JSON.stringify(['basicViewerTour']))")
            page.goto(f"http://{LOOPBACK}:{server.server_port}/viewer?StudyInstanceUIDs={study_uid}")
            yield page
        finally:
            server.shutdown()
