"""The server's routes."""

from __future__ import annotations

import base64
import json
import secrets
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote, urlsplit
from urllib.request import ProxyHandler, Request, build_opener

import numpy as np


class ServerError(Exception):
    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message[:1].upper() + message[1:])
        self.status = status


class Client:
    def __init__(self, url: str, annotator: str, password: str = "") -> None:
        self.url = url.strip().rstrip("/")
        if urlsplit(self.url).scheme not in ("http", "https"):
            raise ServerError("give the server's address as it printed it, such as http://127.0.0.1:8000")
        if not annotator.strip():
            raise ServerError("give your name, for the labels")
        self._headers = {"X-Annotator": quote(annotator)}
        if password:
            self._headers["Authorization"] = "Basic " + base64.b64encode(f"{annotator}:{password}".encode()).decode()

    def call(self, method: str, path: str, content: object = None) -> Any:
        body = None if content is None else json.dumps(content).encode()
        return json.loads(self._request(method, path, body, "application/json")[0])

    def send_form(self, method: str, path: str, field: str, content: object, as_file: bool = False) -> Any:
        boundary, name = secrets.token_hex(16), f'name="{field}"' + ('; filename="label.json"' if as_file else "")
        body = f"--{boundary}\r\nContent-Disposition: form-data; {name}\r\n\r\n{json.dumps(content)}\r\n--{boundary}--"
        return json.loads(self._request(method, path, body.encode(), f"multipart/form-data; boundary={boundary}")[0])

    def pixels(self, study: str) -> np.ndarray:
        content, headers = self._request("GET", f"/radcarve/studies/{study}/pixels", None, "application/json")
        return np.frombuffer(content, "<u2").reshape(int(headers["X-Rows"]), int(headers["X-Columns"]))

    def _request(self, method: str, path: str, body: bytes | None, kind: str) -> tuple[bytes, Any]:
        request = Request(self.url + path, body, {**self._headers, "Content-Type": kind}, method=method)
        try:
            # Patient data goes through no proxy from the environment.
            with build_opener(ProxyHandler({})).open(request, timeout=300) as response:
                return response.read(), response.headers
        except HTTPError as error:
            try:
                detail = str(json.load(error)["detail"])
            except (ValueError, KeyError, TypeError):
                detail = f"HTTP status {error.code}"
            raise ServerError(detail, error.code) from None
        except (OSError, ValueError, HTTPException) as error:
            raise ServerError(f"{self.url} does not answer ({getattr(error, 'reason', error)})") from None
