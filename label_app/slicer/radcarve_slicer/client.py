"""The server's routes."""

from __future__ import annotations

import base64
import json
import ssl
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote, urlencode, urlsplit
from urllib.request import HTTPSHandler, ProxyHandler, Request, build_opener

import numpy as np

QUICK, SLOW = 10, 120
"""How many seconds an answer may take. The longer wait is for those that need the model or the PACS."""


class ServerError(Exception):
    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message[:1].upper() + message[1:] + ("" if message.endswith((".", "?")) else "."))
        self.status = status


class Client:
    def __init__(self, url: str, annotator: str, password: str = "", authority: str = "") -> None:
        """`authority` is a PEM file with a certificate authority to trust, beside the system's."""
        self.url = url.strip().rstrip("/")
        if urlsplit(self.url).scheme not in ("http", "https"):
            raise ServerError("give the server's address as it printed it, such as http://127.0.0.1:8000")
        if not annotator.strip():
            raise ServerError("give your name, for the labels")
        self._headers = {"X-Annotator": quote(annotator)}
        if password:
            self._headers["Authorization"] = "Basic " + base64.b64encode(f"{annotator}:{password}".encode()).decode()
        context = ssl.create_default_context()
        try:
            if authority := authority.strip().strip('"'):
                context.load_verify_locations(authority)
        except OSError as error:
            cause = "it holds no certificate in PEM" if isinstance(error, ssl.SSLError) else error.strerror
            raise ServerError(f"cannot use the certificate authority {authority}: {cause}") from None
        # Patient data goes through no proxy from the environment.
        self._opener = build_opener(ProxyHandler({}), HTTPSHandler(context=context))

    def call(self, method: str, path: str, content: object = None, patience: float = QUICK) -> Any:
        body = None if content is None else json.dumps(content).encode()
        return self._json(method, path, body, "application/json", patience)

    def describe(self, study: str, regions: list[str], boxes: dict[str, Any]) -> Any:
        form = urlencode({"params": json.dumps({"regions": regions, "boxes": boxes})}).encode()
        return self._json("POST", f"/infer/describe?image={study}", form, "application/x-www-form-urlencoded", SLOW)

    def pixels(self, study: str) -> np.ndarray:
        content, headers = self._request("GET", f"/radcarve/studies/{study}/pixels", None, "application/json", SLOW)
        return np.frombuffer(content, "<u2").reshape(int(headers["X-Rows"]), int(headers["X-Columns"]))

    def _json(self, method: str, path: str, body: bytes | None, kind: str, patience: float) -> Any:
        try:
            return json.loads(self._request(method, path, body, kind, patience)[0])
        except ValueError:
            raise ServerError(f"{self.url} does not answer as a RadCarve server does") from None

    def _request(self, method: str, path: str, body: bytes | None, kind: str, patience: float) -> tuple[bytes, Any]:
        request = Request(self.url + path, body, {**self._headers, "Content-Type": kind}, method=method)
        try:
            with self._opener.open(request, timeout=patience) as response:
                return response.read(), response.headers
        except HTTPError as error:
            try:
                detail = str(json.load(error)["detail"])
            except (ValueError, KeyError, TypeError):
                detail = f"HTTP status {error.code}"
            raise ServerError(detail, error.code) from None
        except (OSError, ValueError, HTTPException) as error:
            cause = getattr(error, "reason", error)
            if isinstance(cause, ssl.SSLCertVerificationError):
                advice = "If your hospital signs its own certificates, give its certificate authority's file"
                raise ServerError(
                    f"the server's certificate is not trusted ({cause.verify_message}). {advice}"
                ) from None
            raise ServerError(f"{self.url} does not answer ({cause})") from None
