"""How to reach a peer: its address, TLS and login. The node, fetching and the label app all take these."""

import base64
import ipaddress
import re
import ssl
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from radcarve.errors import RadCarveError
from radcarve.util.record import Record

_SECTIONS = ("queue", "listen", "destinations", "delivery", "retry", "model", "results", "monitoring", "tls")


def _matching(pattern: str, advice: str) -> AfterValidator:
    def check(value: str) -> str:
        if not re.fullmatch(pattern, value, re.ASCII):
            raise ValueError(f"{advice}, not {value!r}")
        return value

    return AfterValidator(check)


def _readable(problem: str) -> AfterValidator:
    def check(path: Path) -> Path:
        try:
            path.open("rb").close()
        except OSError as error:
            raise ValueError(problem.format(path=path, cause=error.strerror)) from None
        return path

    return AfterValidator(check)


def _beside_config(path: Path, info: ValidationInfo) -> Path:
    return ((info.context or Path.cwd()) / path.expanduser()).absolute()


_title = _matching(r"[ -\[\]-~]{1,16}", "an AE title is 1 to 16 ASCII characters without a backslash")
AETitle = Annotated[str, AfterValidator(str.strip), _title]
Port = Annotated[int, Field(ge=1, le=65535)]
Seconds = Annotated[float, Field(gt=0, le=86400)]
Location = Annotated[Path, AfterValidator(_beside_config)]
File = Annotated[Location, _readable("cannot read {path}: {cause}")]
_SecretFile = Annotated[Location, _readable("give the path of a file that holds it; that one cannot be read ({cause})")]
"""The path is not repeated, since someone may have given the secret itself in its place."""
_URI = "a URI, such as urn:oid:1.2.3 or https://hospital.example.org/mrn"
_System = Annotated[str, _matching(r"[a-zA-Z][\w+.-]*:\S+", f"a system is {_URI}")]
_Host = Annotated[str, _matching(r"[\w.-]+|([\da-fA-F.]*:){2,}[\da-fA-F.]*", "give a host name or an IP address alone")]
_Designator = Annotated[str, _matching(r"(?!.*[|~\\&])[ -~]{1,227}", "give ASCII text without any of | ~ \\ &")]
"""HL7's data type HD: a name, or a name, an id and its type with ^ between them."""


class Section(Record):
    """A mapping in a config file."""

    @model_validator(mode="before")
    @classmethod
    def _fill_empty_sections(cls, content: Any) -> Any:
        """A section with every line commented out has its defaults, so a bare `tls:` still means TLS."""
        if not isinstance(content, dict):
            return content
        return {key: {} if value is None and key in _SECTIONS else value for key, value in content.items()}


class Tls(Section):
    """The files for one side of a TLS connection, in PEM."""

    certificate: File | None = None
    key: File | None = None
    """Left out when it is in the certificate's file."""
    ca: File | None = None
    """Who may have signed the peer's certificate. A listener that has this demands one from every caller."""

    def context(self, server: bool) -> ssl.SSLContext:
        """For TLS 1.2 or later, as a listener or as a caller."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER if server else ssl.PROTOCOL_TLS_CLIENT)
        context.minimum_version = ssl.TLSVersion.TLSv1_2
        if self.certificate:
            # An empty password, or OpenSSL would wait for one on the terminal.
            context.load_cert_chain(self.certificate, self.key, password="")
        if self.ca:
            context.load_verify_locations(self.ca)
            context.verify_mode = ssl.CERT_REQUIRED
        elif not server:
            context.load_default_certs()
        return context

    @model_validator(mode="after")
    def _loads(self) -> Self:
        if self.key and not self.certificate:
            raise ValueError("a key needs its certificate")
        try:
            self.context(server=True)
        except ssl.SSLError as error:
            raise ValueError(
                f"the files must be PEM, and the key unencrypted and the certificate's own ({error.reason or error})"
            ) from None
        return self


class _Destination(Section):
    """What every kind of peer has."""

    format: ClassVar[Literal["dicom", "hl7", "fhir"]]

    protocol: str
    tls: Tls | None = None
    timeout_seconds: Seconds = 60
    max_connections: int | None = Field(default=None, gt=0)
    """How many deliveries can be under way, in place of `delivery.max_connections`."""


class WebServer(_Destination):
    """A destination that is reached by HTTP."""

    _wanted_url: ClassVar[str]
    _below_root: ClassVar[str]
    """An address that people know the server by, and may give in place of its root."""

    url: str
    username: str | None = None
    password_file: _SecretFile | None = None
    token_file: _SecretFile | None = None

    def authorization(self) -> dict[str, str]:
        """The HTTP header for the login, if there is one. Its file is read each time, so that it can be renewed."""
        if self.token_file:
            return {"Authorization": f"Bearer {_secret(self.token_file)}"}
        if not self.password_file:
            return {}
        try:
            credentials = f"{self.username}:{_secret(self.password_file)}".encode("latin-1")
        except UnicodeError:
            raise RadCarveError("the username must be in Latin-1 characters") from None
        return {"Authorization": f"Basic {base64.b64encode(credentials).decode()}"}

    @field_validator("url")
    @classmethod
    def _is_a_root(cls, value: str) -> str:
        if "@" in value:
            raise ValueError("put credentials in username and password_file, not in the URL")
        try:
            parts = urlsplit(value)
            is_root = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:  # Its message quotes the URL.
            is_root = False
        if not is_root or parts.query or parts.fragment:
            raise ValueError(f"give {cls._wanted_url}")
        return value.rstrip("/").removesuffix(cls._below_root)

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if bool(self.username) != bool(self.password_file) or (self.username and self.token_file):
            raise ValueError("give either username and password_file, or token_file")
        url = urlsplit(self.url)
        if self.tls and url.scheme != "https":
            raise ValueError("tls is set, but the url is not https")
        if (self.password_file or self.token_file) and url.scheme != "https" and not _is_this_machine(url.hostname):
            raise ValueError("plain http would show the login to the network, so give an https address")
        return self


class CStore(_Destination):
    """A PACS that is reached by DICOM's own protocol."""

    format = "dicom"

    protocol: Literal["c-store"]
    ae_title: AETitle
    host: _Host
    port: Port
    honours_rejection_notes: bool = False
    """It hides what an IHE IOCM note rejects, so no one need delete a withdrawn result by hand."""


class StowRs(WebServer):
    """A DICOMweb server."""

    format = "dicom"
    _wanted_url = "the DICOMweb root, such as https://pacs.example.org/dicom-web"
    _below_root = "/studies"

    protocol: Literal["stow-rs"]
    honours_rejection_notes: bool = False


class Fhir(WebServer):
    """A FHIR R4 server that takes transactions."""

    format = "fhir"
    _wanted_url = "the FHIR server's base, such as https://ehr.example.org/fhir"
    _below_root = "/metadata"

    protocol: Literal["fhir"]
    max_connections: int = Field(default=1, gt=0)
    """Two transactions at once can each find that the Device is not there yet, and each create it."""
    patient_system: _System | dict[str, _System] | None = None
    accession_system: _System | dict[str, _System] | None = None
    patient_reference: bool = False


class Mllp(_Destination):
    """A RIS, a reporting system or an interface engine that takes HL7 version 2."""

    format = "hl7"

    protocol: Literal["mllp"]
    host: _Host
    port: Port
    max_connections: int = Field(default=1, gt=0)
    """Many receivers serve one connection at a time."""
    sending_application: _Designator | None = None
    sending_facility: _Designator | None = None
    receiving_application: _Designator | None = None
    receiving_facility: _Designator | None = None
    processing_id: Literal["P", "T", "D"] | None = None


def _in_lower_case(settings: Any) -> Any:
    """A destination's unchecked settings, with a protocol that was written as MLLP or C-STORE put right."""
    if isinstance(settings, dict) and isinstance(settings.get("protocol"), str):
        return settings | {"protocol": settings["protocol"].lower()}
    return settings


Destination = Annotated[CStore | StowRs | Fhir | Mllp, Field(discriminator="protocol"), BeforeValidator(_in_lower_case)]


def pacs_in(content: dict[str, Any]) -> Any:
    """The unchecked settings of the first DICOM destination in a node's file. Any other mapping is given back."""
    named = content.get("destinations")
    found = map(_in_lower_case, [content.get("destination"), *(named.values() if isinstance(named, dict) else ())])
    others = ("fhir", "mllp")
    return next((each for each in found if isinstance(each, dict) and each.get("protocol") not in others), content)


def _is_this_machine(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def _secret(path: Path) -> str:
    try:
        secret = path.read_text("utf-8-sig").strip()
    except (OSError, UnicodeError):
        raise RadCarveError(f"{path} cannot be read as UTF-8 text") from None
    # An HTTP library would quote a header that it cannot send.
    if not secret.isprintable() or max(secret, default="") > "\xff":
        raise RadCarveError(f"{path} must hold one line, in Latin-1 characters")
    return secret
