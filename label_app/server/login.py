"""The login routes that MONAI Label's standard client calls. Its token is HTTP Basic credentials."""

import base64
from typing import Annotated

from fastapi import APIRouter, Form, HTTPException

from label_app import annotators


def login_routes(users: annotators.Users | None) -> APIRouter:
    router = APIRouter(prefix="/auth")

    @router.get("/")
    def enabled() -> dict[str, bool]:
        return {"enabled": users is not None}

    @router.post("/token")
    def token(username: Annotated[str, Form()], password: Annotated[str, Form()]) -> dict[str, str]:
        if not users or not users.verify(username, password):
            raise HTTPException(401, "wrong name or password")
        return {"token_type": "Basic", "access_token": base64.b64encode(f"{username}:{password}".encode()).decode()}

    @router.get("/token/valid")
    def valid() -> dict[str, str]:
        return {"username": annotators.current()}

    return router
