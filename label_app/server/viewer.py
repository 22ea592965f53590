"""OHIF, from MONAI Label's own wheel, with our panel and as much of DICOMweb as it needs to show one image."""

import re
import secrets
from importlib.resources import files
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.responses import FileResponse, HTMLResponse, RedirectResponse
from fastapi.staticfiles import StaticFiles

from label_app import rendition
from label_app.drafter import Drafter
from radcarve.errors import RadCarveError

_PANEL = Path(__file__).resolve().parent.parent / "ohif"
_REMOTE = r'<link [^>]*href="https://[^>]*>|<script [^>]*init-service-worker[^>]*></script>'


class _Files(StaticFiles):
    def file_response(self, *args: Any, **options: Any) -> Response:
        response = super().file_response(*args, **options)
        response.headers["Cache-Control"] = "no-cache"
        return response


def mount_viewer(server: FastAPI, drafter: Drafter) -> None:
    ohif = Path(str(files("monailabel") / "endpoints/static/ohif"))
    page = re.sub(_REMOTE, "", (ohif / "index.html").read_text("utf-8")).replace("OHIF Viewer<", "RadCarve<")
    page = page.replace("</head>", '<link rel="stylesheet" href="/panel/panel.css"></head>')
    style = re.sub(r"@import url\([^)]*https://[^)]*\);", "", (ohif / "app.bundle.css").read_text("utf-8"))
    server.get("/ohif/app.bundle.css")(lambda: Response(style, media_type="text/css"))
    server.get("/")(lambda: FileResponse(_PANEL / "home.html"))

    @server.get("/ohif/label")
    def viewer(request: Request) -> Response:
        """OHIF has no page for a study that it cannot show, so the home page says why."""
        uid = request.query_params.get("StudyInstanceUIDs", "")
        try:
            drafter.radiograph(drafter.workspace.catalogue[rendition.study_of(uid)].id)
        except RadCarveError:
            return RedirectResponse(f"/?{urlencode({'then': uid})}")
        return HTMLResponse(page)

    server.get("/ohif/notfoundstudy")(lambda: RedirectResponse("/"))
    server.get("/ohif/index.html")(lambda: HTMLResponse(page))
    # The stock one names public servers.
    server.get("/ohif/app-config.js")(lambda: FileResponse(_PANEL / "app-config.js"))
    server.include_router(_dicomweb(drafter))
    server.mount("/ohif", _Files(directory=ohif))
    server.mount("/panel", _Files(directory=_PANEL))


def _dicomweb(drafter: Drafter) -> APIRouter:
    router = APIRouter(prefix="/dicom-web/studies")

    def described(uid: str) -> list[dict[str, Any]]:
        study = rendition.study_of(uid)
        return [rendition.header(study, drafter.radiograph(study)).to_json_dict()]

    @router.get("")
    def studies(request: Request) -> list[dict[str, Any]]:
        uid = request.query_params.get("StudyInstanceUID")
        return described(uid) if uid else []

    @router.get("/{uid}/series")
    @router.get("/{uid}/series/{series}/metadata")
    def series(uid: str) -> list[dict[str, Any]]:
        return described(uid)

    @router.get("/{uid}/series/{series}/instances/{instance}/frames/1")
    def frame(uid: str) -> Response:
        boundary, content = secrets.token_hex(16), rendition.pixels(drafter.radiograph(rendition.study_of(uid)))
        start = f"--{boundary}\r\nContent-Type: application/octet-stream; transfer-syntax=1.2.840.10008.1.2.1\r\n\r\n"
        return Response(
            start.encode() + content.tobytes() + f"\r\n--{boundary}--".encode(),
            media_type=f'multipart/related; type="application/octet-stream"; boundary={boundary}',
        )

    return router
