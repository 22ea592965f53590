"""What every request must pass: its origin, its login and its size."""

import base64
import ipaddress
from typing import Annotated
from urllib.parse import unquote, urlsplit

from fastapi import APIRouter, Form, HTTPException, Response
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from label_app.server import annotators
from radcarve.errors import RadCarveError

MAX_BODY = 2**20
_OPEN = ("/auth/", "/auth/token")
_LOGGED_OUT = "radcarve-logged-out"
"""A browser forgets a password only when it is refused, so the request that has this cookie is refused, once."""
_HEADERS = {
    # OHIF needs inline scripts, eval for its codecs, and workers from blobs. No source is another host.
    "Content-Security-Policy": "default-src 'self' blob: data: 'unsafe-inline' 'unsafe-eval'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    def __init__(self, app: ASGIApp, users: annotators.Users | None) -> None:
        self.app, self.users = app, users

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return

        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                headers.setdefault("Cache-Control", "no-store")
            await send(message)

        headers = Headers(scope=scope)
        app, name = self._refusal(scope, headers), unquote(headers.get("x-annotator", ""))
        if not app and self.users:
            name, app = await run_in_threadpool(_login, self.users, scope["path"], headers)
        annotators.asking.set(name)
        await (app or self.app)(scope, receive, send_guarded)

    def _refusal(self, scope: Scope, headers: Headers) -> ASGIApp | None:
        host, origin = headers.get("host", ""), headers.get("origin")
        # Without a login, a page could point its own name at this machine and so become the same origin.
        if not self.users and not is_loopback(host):
            return JSONResponse({"detail": "call this server by localhost or a loopback address"}, 403)
        elsewhere = headers.get("sec-fetch-site", "none") not in ("none", "same-origin")
        link = scope["method"] == "GET" and scope["path"] == "/" and headers.get("sec-fetch-mode") == "navigate"
        if (origin is not None and origin.partition("://")[2] != host) or (elsewhere and not link):
            return JSONResponse({"detail": "other web origins cannot call this server"}, 403)
        if "transfer-encoding" in headers:
            return JSONResponse({"detail": "give the request a Content-Length"}, 411)
        if int(headers.get("content-length", 0)) > MAX_BODY:
            return JSONResponse({"detail": f"a request can be at most {MAX_BODY} bytes"}, 413)
        return None


def _login(users: annotators.Users, path: str, headers: Headers) -> tuple[str, Response | None]:
    """The user's name, or the answer that refuses them."""
    scheme, _, credentials = headers.get("authorization", "").partition(" ")
    leaving = _LOGGED_OUT in headers.get("cookie", "")
    try:
        name, _, password = base64.b64decode(credentials).decode().partition(":")
        if scheme.lower() == "basic" and not leaving and users.verify(name, password):
            return name, None
    except RadCarveError:
        return "", JSONResponse({"detail": "nobody can log in: the server cannot read its users file"}, 503)
    except ValueError:
        pass
    challenge = {"WWW-Authenticate": 'Basic realm="RadCarve", charset="UTF-8"'}
    refusal = JSONResponse({"detail": "log in with your name and password"}, 401, challenge)
    if leaving:
        refusal.delete_cookie(_LOGGED_OUT)
    return "", None if path in _OPEN else refusal


def is_loopback(host: str) -> bool:
    """`host` is as in a URL, with or without a port."""
    try:
        name = urlsplit(f"//{host}").hostname or ""
        return name == "localhost" or ipaddress.ip_address(name).is_loopback
    except ValueError:
        return False


def login_routes(users: annotators.Users | None) -> APIRouter:
    """The routes that MONAI Label's standard client calls. Its token is HTTP Basic credentials."""
    router = APIRouter(prefix="/auth")

    @router.get("/")
    def enabled() -> dict[str, bool]:
        return {"enabled": users is not None}

    @router.post("/token")
    def token(username: Annotated[str, Form()], password: Annotated[str, Form()]) -> dict[str, str]:
        if not users or not users.verify(username, password):
            raise HTTPException(401, "wrong name or password")
        return {"token_type": "Basic", "access_token": base64.b64encode(f"{username}:{password}".encode()).decode()}

    @router.post("/logout")
    def logout(response: Response) -> dict[str, str]:
        if users:
            response.set_cookie(_LOGGED_OUT, "1", httponly=True, samesite="strict")
        return {}

    @router.get("/token/valid")
    def valid() -> dict[str, str]:
        return {"username": annotators.current()}

    return router
