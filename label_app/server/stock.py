"""MONAI Label's own routes: those that the app needs, without the options that reach past it."""

import asyncio
import json
import re
from typing import Any
from urllib.parse import urlencode

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from label_app.errors import NotFound
from label_app.server.main import TRAINER, LabelApp
from radcarve.errors import RadCarveError

_ROUTES = {
    "GET": r"/(info|datastore|train|scoring)/|/datastore/(image|label)(/info)?",
    "HEAD": r"/datastore/(image|label)",
    "POST": rf"/(infer|activelearning)/\w+|/train/({TRAINER})?|/scoring/(uncertainty)?",
    "PUT": r"/datastore/label",
    "DELETE": r"/datastore/label|/(train|scoring)/",
}
_PARAMETERS = ("image", "label", "id", "tag", "all", "check_if_running", "check_sum")


class StockRoutes:
    """Each request runs in a thread, since these routes do their work on the event loop and would block all others."""

    def __init__(self, stock: ASGIApp, app: LabelApp) -> None:
        self.stock, self.app = stock, app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        path = scope["path"] + ("/" if scope["path"] in ("/info", "/datastore", "/train", "/scoring") else "")
        if not re.fullmatch(_ROUTES.get(request.method, "(?!)"), path):
            raise NotFound("this server has no such route; docs/reference/labelling.md lists those that it has")
        allowed = (*_PARAMETERS, *(["output"] if path == "/datastore/" else []))
        query = urlencode([(name, value) for name, value in request.query_params.items() if name in allowed])
        # The length is this request's own, and CORS would answer to an Origin.
        headers = [(name, value) for name, value in scope["headers"] if name in (b"host", b"content-type")]
        body = await request.body() if request.method in ("POST", "PUT") else b""
        if path.startswith(("/infer/", "/datastore/")) and request.method in ("POST", "PUT"):
            await _check_form(request)
        elif path.startswith("/activelearning/"):
            _object(body or b"{}", "the body")
            body, headers = body or b"{}", [(b"content-type", b"application/json")]
        else:
            # MONAI Label puts a task's parameters into its environment, PYTHONPATH among them. Ours take none.
            body, headers = b"{}", [(b"content-type", b"application/json")]
        kept = {key: scope[key] for key in ("type", "http_version", "method", "scheme", "server", "client")}
        inner = {**kept, "path": path, "query_string": query.encode(), "headers": headers}

        def run() -> Response:
            return asyncio.run(self._call(inner, body))

        starts_training = request.method == "POST" and path.startswith("/train/")
        response = await run_in_threadpool(lambda: self.app.start_training(run) if starts_training else run())
        await response(scope, receive, send)

    async def _call(self, scope: Scope, body: bytes) -> Response:
        sent: list[Message] = []
        incoming: asyncio.Queue[Message] = asyncio.Queue()
        incoming.put_nowait({"type": "http.request", "body": body})

        async def send(message: Message) -> None:
            sent.append(message)

        await self.stock(scope, incoming.get, send)
        response = Response(b"".join(message.get("body", b"") for message in sent[1:]), sent[0]["status"])
        response.raw_headers = list(sent[0]["headers"])
        return response


async def _check_form(request: Request) -> None:
    async with request.form() as form:
        _object(form.get("params") or "{}", "params")
        uploads = {name: value for name, value in form.multi_items() if isinstance(value, UploadFile)}
    if request.method == "POST" and (uploads or not request.query_params.get("image")):
        raise RadCarveError("name a study with ?image=ID; inference takes no uploaded file")
    if any(len(upload.filename or "") > 200 or "\0" in (upload.filename or "") for upload in uploads.values()):
        raise RadCarveError("give the label's file a shorter, plainer name")


def _object(content: Any, what: str) -> None:
    try:
        if isinstance(json.loads(content), dict):
            return
    except (ValueError, TypeError, RecursionError):
        pass
    raise RadCarveError(f"{what} must be a JSON object")
