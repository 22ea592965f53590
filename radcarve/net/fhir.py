"""Posting a transaction Bundle to a FHIR R4 server (https://hl7.org/fhir/R4/http.html#transaction).

The Bundle's entries are conditional on their identifiers, so posting it again creates nothing.
"""

import json
import re
from contextlib import suppress

from pydantic import BaseModel, ValidationError

from radcarve.net.exchange import Refused, Unconfirmed
from radcarve.net.settings import Fhir
from radcarve.net.web import failure_for, post

_HEADERS = {"Accept": "application/fhir+json", "Content-Type": "application/fhir+json; charset=utf-8"}


class _Issue(BaseModel):
    severity: str = "error"
    code: str = ""


class _Response(BaseModel):
    status: str | int
    outcome: "_Answer | None" = None


class _Entry(BaseModel):
    response: _Response


class _Answer(BaseModel):
    """The little that is needed of a Bundle or an OperationOutcome. A server's faults elsewhere do not matter."""

    resourceType: str = ""
    type: str = ""
    entry: list[_Entry] = []
    issue: list[_Issue] = []

    def errors(self) -> str:
        """The codes of the issues, to follow a status. Their text may name the patient."""
        codes = {issue.code for issue in self.issue if issue.severity in ("fatal", "error")}
        named = sorted({code if re.fullmatch(r"[a-z-]{1,20}", code) else "unknown" for code in codes})
        return f", with an OperationOutcome of type {', '.join(named)}" if named else ""


def transact(destination: Fhir, bundle: bytes) -> None:
    """Return once the server has confirmed that it holds every resource of the Bundle."""
    count = len(json.loads(bundle)["entry"])
    status, body = post(destination, "", _HEADERS, bundle)
    answer = _Answer()
    with suppress(ValidationError):
        answer = _Answer.model_validate_json(body.decode("utf-8-sig", "replace"))
    if status >= 400:
        raise failure_for(status, answer.errors())
    if answer.errors():
        raise Refused(f"HTTP status {status}{answer.errors()}")
    # A proxy's login page answers 200 too, and a server that files the Bundle as a document answers with the Bundle.
    if answer.type not in ("transaction-response", "batch-response") or len(answer.entry) != count:
        raise Unconfirmed("the answer is not a transaction-response for the Bundle; is the url the server's base?")
    # A server that runs a transaction as a batch answers 200, and has the failures in the entries.
    for entry in answer.entry:
        code = re.match(r"[0-9]{3}\b", str(entry.response.status))
        if not code or not code[0].startswith("2"):
            errors = entry.response.outcome.errors() if entry.response.outcome else ""
            raise Refused(f"an entry has {f'status {code[0]}' if code else 'no status code'}{errors}")
