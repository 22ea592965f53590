"""OHIF, from MONAI Label's own wheel, with our panel and as much of DICOMweb as it needs to show one image.

A viewer gets the pixels that the model saw, made square, with nothing of the source's header. OHIF shows black for some
real headers, such as one with a PixelSpacing of 0, and cannot open PNG or JPEG at all.
"""

import re
import secrets
from importlib.resources import files
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import numpy as np
from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.responses import FileResponse, HTMLResponse, RedirectResponse
from fastapi.staticfiles import StaticFiles
from numpy.typing import NDArray
from PIL import Image
from pydicom import Dataset, uid

from label_app.errors import NotFound
from label_app.queue.drafter import Drafter
from radcarve.errors import RadCarveError
from radcarve.imaging.radiograph import Radiograph

_LONGEST = 3072
_WHITE = 4095


def study_uid(study: str) -> str:
    return f"2.25.{int(study, 16)}"


def _study_of(viewer_uid: str) -> str:
    number = viewer_uid.removeprefix("2.25.")
    if not (number.isascii() and number.isdigit() and len(number) < 40):
        raise NotFound("no study has that UID")
    return f"{int(number):024x}"


def _shape(radiograph: Radiograph) -> tuple[int, int]:
    height, width = radiograph.info.rows * radiograph.pixel_aspect, radiograph.info.columns
    scale = min(1, _LONGEST / max(height, width))
    return max(1, round(height * scale)), max(1, round(width * scale))


def pixels(radiograph: Radiograph) -> NDArray[np.uint16]:
    """12 bits, little-endian. It spans the source exactly, so a box maps by its fractions of width and height."""
    resized = Image.fromarray(radiograph.pixels).resize(_shape(radiograph)[::-1], Image.Resampling.BILINEAR)
    return (np.asarray(resized) * _WHITE).round().astype("<u2")


def _header(study: str, radiograph: Radiograph) -> Dataset:
    dataset, (rows, columns) = Dataset(), _shape(radiograph)
    attributes = {
        "SOPClassUID": uid.ComputedRadiographyImageStorage,
        "StudyInstanceUID": study_uid(study),
        "SeriesInstanceUID": f"{study_uid(study)}.1",
        "SOPInstanceUID": f"{study_uid(study)}.2",
        "PatientID": study,
        "Modality": "CR",
        "SeriesNumber": 1,
        "InstanceNumber": 1,
        "Rows": rows,
        "Columns": columns,
        "SamplesPerPixel": 1,
        "PhotometricInterpretation": "MONOCHROME2",
        "BitsAllocated": 16,
        "BitsStored": 12,
        "HighBit": 11,
        "PixelRepresentation": 0,
        "WindowCenter": (_WHITE + 1) // 2,
        "WindowWidth": _WHITE + 1,
    }
    for keyword, value in attributes.items():
        setattr(dataset, keyword, value)
    return dataset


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
            drafter.radiograph(drafter.workspace.catalogue[_study_of(uid)].id)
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
        study = _study_of(uid)
        return [_header(study, drafter.radiograph(study)).to_json_dict()]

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
        boundary, content = secrets.token_hex(16), pixels(drafter.radiograph(_study_of(uid)))
        start = f"--{boundary}\r\nContent-Type: application/octet-stream; transfer-syntax=1.2.840.10008.1.2.1\r\n\r\n"
        return Response(
            start.encode() + content.tobytes() + f"\r\n--{boundary}--".encode(),
            media_type=f'multipart/related; type="application/octet-stream"; boundary={boundary}',
        )

    return router
