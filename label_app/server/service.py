"""Putting the server together, and running it."""

import io
import json
import logging
import os
import socket
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import uvicorn
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from filelock import FileLock, Timeout
from pydantic import ValidationError

import label_app.server
import radcarve
from label_app.errors import Conflict, NotFound, PacsError, in_plain_words
from label_app.learning.readiness import finding_to_hunt
from label_app.server.annotators import Users
from label_app.server.guard import Guard, is_loopback
from label_app.settings import LabelSettings
from label_app.store.versions import Versions
from radcarve.bundle.folder import STARTER
from radcarve.errors import InputRejected, RadCarveError
from radcarve.net.settings import Tls

_STATUSES = {NotFound: 404, Conflict: 409, InputRejected: 422, PacsError: 502}
_ERRORS = (RadCarveError, ValidationError, RequestValidationError, OSError)


@dataclass(frozen=True)
class Listening:
    host: str
    port: int
    users: Users | None
    tls: Tls | None

    @property
    def address(self) -> str:
        return f"[{self.host}]" if ":" in self.host else self.host

    def open(self) -> socket.socket:
        if not is_loopback(self.address) and not (self.users and self.tls):
            raise RadCarveError(f"--host {self.host} lets other machines in, so it needs --users and --certificate")
        if self.users and not self.users.read():
            raise RadCarveError(f"{self.users.path} lists nobody; add a user with --add-user")
        try:
            family = socket.AF_INET6 if ":" in self.host else socket.AF_INET
            listener = socket.create_server((self.host, self.port), family=family)
        except (OSError, OverflowError) as error:
            cause = str(getattr(error, "strerror", error)).partition(" (while")[0]
            raise RadCarveError(f"cannot listen on {self.address} port {self.port}: {cause}") from None
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return listener


def serve(settings: LabelSettings, model: Path | None, listening: Listening) -> None:
    """Returns when SIGINT or SIGTERM has stopped it."""
    with listening.open() as listener, _claim(settings.workspace):
        import_model(Versions(settings.workspace), model, settings.device)
        url = f"http{'s' if listening.tls else ''}://{listening.address}:{listener.getsockname()[1]}/"
        tls = listening.tls or Tls()
        config = uvicorn.Config(
            Guard(_build(settings, listening.users, url), listening.users),
            log_level="warning",
            access_log=False,
            proxy_headers=False,
            ws="none",
            timeout_graceful_shutdown=10,
            ssl_certfile=tls.certificate,
            ssl_keyfile=tls.key,
        )
        uvicorn.Server(config).run([listener])


def _claim(workspace: Path) -> Any:
    try:
        workspace.mkdir(parents=True, exist_ok=True, mode=0o700)
        return FileLock(workspace / "server.lock", timeout=0).acquire()
    except Timeout:
        raise RadCarveError(f"another server is using the workspace {workspace}") from None
    except OSError as error:
        raise RadCarveError(f"cannot use the workspace {workspace}: {error.strerror}") from None


def import_model(versions: Versions, model: Path | None, device: str | None) -> None:
    """Serve `model`, unless one that was trained from it serves: a restart must keep what training made."""
    if versions.all() and not model:
        return
    info = radcarve.load(model, device).info
    known = next((version for version in versions.all() if version.model == info), None)
    if known is None:
        versions.add(model or STARTER, info, "imported")
    elif known == versions.serving():
        return
    elif known == versions.base():
        print(
            f"--model is version {known.number} of this workspace. Version {versions.serving().number} was trained "
            f"from it, and still serves; `radcarve label --rollback {known.number}` goes back to it."
        )
    else:
        versions.roll_back(known.number)
        print(f"--model is version {known.number} of this workspace, which now serves again.")


def _build(settings: LabelSettings, users: Users | None, url: str) -> FastAPI:
    _configure_monai_label(settings)
    with redirect_stdout(io.StringIO()):  # It prints its CORS setting, which the guard overrules.
        from monailabel.app import app as stock
    from monailabel.interfaces.utils.app import app_instance

    from label_app.server.guard import login_routes
    from label_app.server.overview import overview_routes
    from label_app.server.routes import editing_routes
    from label_app.server.stock import StockRoutes
    from label_app.server.viewer import mount_viewer

    app = app_instance()
    hunted = None if settings.hunt is None else finding_to_hunt(app.drafter.model, settings.hunt)
    app.workspace.refresh()
    if not app.workspace.catalogue.studies:
        causes = Counter(each.code for each in app.workspace.catalogue.left_out)
        found = ", ".join(f"{count:,} {code}" for code, count in causes.items()) or "no file, or no CR or DX instance"
        raise RadCarveError(f"--studies holds no radiograph to label: {found}")
    model = app.drafter.model.info

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        app.server_mode(True)
        app.on_init_complete()
        count = len(app.workspace.catalogue.studies)
        print(f"Studies: {count:,}. Model: {model.title}. Workspace: {settings.workspace}")
        print(f"Open {url} in a browser. Ctrl-C stops the server.", flush=True)
        yield
        app.shut_down()

    server = FastAPI(lifespan=lifespan, openapi_url=None)
    for each in (server, stock):
        for error in _ERRORS:
            each.add_exception_handler(error, _explain)
    server.include_router(overview_routes(app, users is not None, hunted))
    server.include_router(editing_routes(app))
    server.include_router(login_routes(users))
    mount_viewer(server, app.drafter)
    server.mount("/", StockRoutes(stock, app))
    return server


def _configure_monai_label(settings: LabelSettings) -> None:
    """It reads these when imported, and hands them on to its training process."""
    options = {
        "APP_DIR": str(Path(label_app.server.__file__).parent),
        "STUDIES": "radcarve",
        "APP_CONF": json.dumps({"settings": settings.model_dump_json(exclude_none=True)}),
        "API_STR": "",
        **dict.fromkeys(("AUTH_ENABLE", "SESSIONS", "AUTO_UPDATE_SCORING", "TRACKING_ENABLED"), "false"),
    }
    os.environ.update({f"MONAI_LABEL_{name}": value for name, value in options.items()})
    os.environ.setdefault("PYTHONPATH", "")
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(message)s")


def _explain(_: Request, error: Exception) -> JSONResponse:
    if isinstance(error, OSError):
        return JSONResponse({"detail": f"the server cannot use its disk: {error.strerror}"}, 507)
    invalid: Any = error
    detail = str(error) if isinstance(error, RadCarveError) else in_plain_words(invalid.errors())
    return JSONResponse({"detail": detail.encode(errors="replace").decode()}, _STATUSES.get(type(error), 400))
