"""The settings of each kind of destination."""

import re
from typing import Annotated, Any, ClassVar, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, PositiveInt, field_validator, model_validator

from radcarve.export.formats import NOT_ANALYSED
from radcarve.export.settings import ROLES
from radcarve.node.config.common import AETitle, File, Port, Seconds, Section, Tls

PACS = "pacs"
"""The name of a file's lone `destination`, and of the one that a queue of format 1 owes its results to."""
_DICOM_ROLES = (*ROLES, NOT_ANALYSED)


def _host(value: str) -> str:
    if not re.fullmatch(r"[\w.-]+|[0-9a-fA-F.]*:[0-9a-fA-F.]*:[0-9a-fA-F:.]*", value, re.ASCII):
        raise ValueError(f"give a host name or an IP address alone, not {value!r}")
    return value


def _name(value: str) -> str:
    if not re.fullmatch(r"\w[\w.-]{0,31}", value, re.ASCII):
        raise ValueError("a destination's name is 1 to 32 ASCII letters, digits, dots, hyphens or underscores")
    return value


def _designator(value: str) -> str:
    if not re.fullmatch(r"[ -~]{1,227}", value) or set(value) & set("|~\\&"):
        raise ValueError(f"give ASCII text without any of | ~ \\ &, not {value!r}")
    return value


Name = Annotated[str, AfterValidator(_name)]
_Host = Annotated[str, AfterValidator(_host)]
_Designator = Annotated[str, AfterValidator(_designator)]
"""HL7's data type HD: a name, or a name, an id and its type with ^ between them."""


class _Destination(Section):
    carries: ClassVar[tuple[str, ...]]
    """The roles of the results that the protocol can carry."""

    protocol: str
    tls: Tls | None = None
    timeout_seconds: Seconds = 60
    max_connections: PositiveInt | None = None
    """In place of `delivery.max_connections`."""


class WebServer(_Destination):
    """A destination that is reached by HTTP."""

    _wanted_url: ClassVar[str]
    _below_root: ClassVar[str]
    """An address that people know the server by, and may give in place of its root."""

    url: str
    username: str | None = None
    password_file: File | None = None
    token_file: File | None = None

    @field_validator("url")
    @classmethod
    def _is_a_root(cls, value: str) -> str:
        parts = urlsplit(value)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0 or parts.query:
            raise ValueError(f"give {cls._wanted_url}")
        if parts.username or parts.password:
            raise ValueError("put credentials in username and password_file, not in the URL")
        return value.rstrip("/").removesuffix(cls._below_root)

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if bool(self.username) != bool(self.password_file) or (self.username and self.token_file):
            raise ValueError("give either username and password_file, or token_file")
        if self.tls and urlsplit(self.url).scheme != "https":
            raise ValueError("tls is set, but the url is not https")
        return self


class CStore(_Destination):
    """A PACS that is reached by DICOM's own protocol."""

    carries = _DICOM_ROLES

    protocol: Literal["c-store"]
    ae_title: AETitle
    host: _Host
    port: Port


class StowRs(WebServer):
    """A DICOMweb server."""

    carries = _DICOM_ROLES
    _wanted_url = "the DICOMweb root, such as https://pacs.example.org/dicom-web"
    _below_root = "/studies"

    protocol: Literal["stow-rs"]


class Fhir(WebServer):
    """A FHIR R4 server that takes transactions."""

    carries = ("fhir",)
    _wanted_url = "the FHIR server's base, such as https://ehr.example.org/fhir"
    _below_root = "/metadata"

    protocol: Literal["fhir"]
    max_connections: PositiveInt = 1
    """Two transactions at once can each find that the Device is not there yet, and each create it."""


class Mllp(_Destination):
    """A RIS, a reporting system or an interface engine that takes HL7 version 2."""

    carries = ("hl7",)

    protocol: Literal["mllp"]
    host: _Host
    port: Port
    max_connections: PositiveInt = 1
    """Many receivers serve one connection at a time."""
    sending_application: _Designator | None = None
    sending_facility: _Designator | None = None
    receiving_application: _Designator | None = None
    receiving_facility: _Designator | None = None
    processing_id: Literal["P", "T", "D"] | None = None


def in_lower_case(settings: Any) -> Any:
    """A destination's unchecked settings, with a protocol that was written as MLLP or C-STORE put right."""
    if isinstance(settings, dict) and isinstance(settings.get("protocol"), str):
        return settings | {"protocol": settings["protocol"].lower()}
    return settings


Destination = Annotated[CStore | StowRs | Fhir | Mllp, Field(discriminator="protocol"), BeforeValidator(in_lower_case)]
