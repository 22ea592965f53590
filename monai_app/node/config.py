"""The node's one config file."""

import ipaddress
import re
import ssl
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from radcarve.batch.layout import EXPLAINED_SKIPS
from radcarve.errors import RadCarveError
from radcarve.export.settings import ExportSettings
from radcarve.language.files import read_mapping
from radcarve.record import Record, explain


def _ae_title(value: str) -> str:
    if not re.fullmatch(r"[ -\[\]-~]{1,16}", value.strip()):
        raise ValueError(f"an AE title is 1 to 16 ASCII characters without a backslash, not {value!r}")
    return value.strip()


def _host(value: str) -> str:
    if not re.fullmatch(r"[\w.-]+|[0-9a-fA-F.]*:[0-9a-fA-F.]*:[0-9a-fA-F:.]*", value, re.ASCII):
        raise ValueError(f"give a host name or an IP address alone, not {value!r}")
    return value


def _address(value: str) -> str:
    return str(ipaddress.ip_address("127.0.0.1" if value == "localhost" else value))


def _network(value: str) -> str:
    return str(ipaddress.ip_network("127.0.0.1" if value == "localhost" else value))


def _url(value: str) -> str:
    parts = urlsplit(value)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0 or parts.query:
        raise ValueError("give the DICOMweb root, such as https://pacs.example.org/dicom-web")
    if parts.username or parts.password:
        raise ValueError("put credentials in username and password_file, not in the URL")
    return value.rstrip("/").removesuffix("/studies")


def _beside_config(path: Path, info: ValidationInfo) -> Path:
    return ((info.context or Path.cwd()) / path.expanduser()).absolute()


def _readable(path: Path) -> Path:
    try:
        path.open("rb").close()
    except OSError as error:
        raise ValueError(f"cannot read {path}: {error.strerror}") from None
    return path


def _listed(value: object) -> object:
    return [item.strip() for item in value.split(",")] if isinstance(value, str) else value


AETitle = Annotated[str, AfterValidator(_ae_title)]
Address = Annotated[str, AfterValidator(_address)]
Port = Annotated[int, Field(ge=1, le=65535)]
Seconds = Annotated[float, Field(gt=0, le=86400)]
Location = Annotated[Path, AfterValidator(_beside_config)]
File = Annotated[Location, AfterValidator(_readable)]

_SECTIONS = ("queue", "listen", "delivery", "retry", "model", "results", "monitoring", "tls")


class _Section(Record):
    @model_validator(mode="before")
    @classmethod
    def _fill_empty_sections(cls, content: Any) -> Any:
        """A section with every line commented out has its defaults, so a bare `tls:` still means TLS."""
        if not isinstance(content, dict):
            return content
        return {key: {} if value is None and key in _SECTIONS else value for key, value in content.items()}


class Tls(_Section):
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


class Caller(_Section):
    ae_title: AETitle | None = None
    address: Annotated[str, AfterValidator(_network)] | None = None
    """An IP address or a network."""

    def is_at(self, address: str) -> bool:
        """Whether the caller may connect from this IP address."""
        return self.address is None or ipaddress.ip_address(address) in ipaddress.ip_network(self.address)

    @field_validator("ae_title", "address", mode="before")
    @classmethod
    def _is_not_blank(cls, value: object) -> object:
        if value is None:
            raise ValueError("give a value, or leave the key out to allow any")
        return value

    @model_validator(mode="after")
    def _names_someone(self) -> Self:
        if not (self.ae_title or self.address):
            raise ValueError("a caller needs an ae_title, an address or both")
        return self


class Listen(_Section):
    ae_title: AETitle = "RADCARVE"
    host: Address = "127.0.0.1"
    port: Port = 11112
    allowed_callers: tuple[Caller, ...] = ()
    max_associations: int = Field(default=10, ge=1)
    tls: Tls | None = None

    @model_validator(mode="after")
    def _is_guarded(self) -> Self:
        if not self.allowed_callers and not ipaddress.ip_address(self.host).is_loopback:
            raise ValueError(f"other machines can reach {self.host}, so list the allowed_callers")
        if self.tls and not self.tls.certificate:
            raise ValueError("tls needs the node's certificate")
        return self


class CStore(_Section):
    protocol: Literal["c-store"]
    ae_title: AETitle
    host: Annotated[str, AfterValidator(_host)]
    port: Port
    tls: Tls | None = None
    timeout_seconds: Seconds = 60


class StowRs(_Section):
    protocol: Literal["stow-rs"]
    url: Annotated[str, AfterValidator(_url)]
    username: str | None = None
    password_file: File | None = None
    token_file: File | None = None
    tls: Tls | None = None
    timeout_seconds: Seconds = 60

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if bool(self.username) != bool(self.password_file) or (self.username and self.token_file):
            raise ValueError("give either username and password_file, or token_file")
        if self.tls and urlsplit(self.url).scheme != "https":
            raise ValueError("tls is set, but the url is not https")
        return self


class DeliverySettings(_Section):
    max_connections: int = Field(default=8, ge=1)
    """More than one is opened only to overtake a delivery that is taking long."""


class Retry(_Section):
    first_seconds: Seconds = 5
    max_seconds: Seconds = 300

    def delay(self, failures: int) -> float:
        """The seconds to wait after this many failures in a row."""
        return min(self.first_seconds * 2 ** min(failures - 1, 32), self.max_seconds)


class Queue(_Section):
    folder: Location
    max_images: int = Field(default=10_000, ge=1)
    """Waiting for analysis or delivery."""
    min_free_mb: int = Field(default=1024, ge=0)
    keep_hours: float = Field(default=24, ge=0)
    """How long a finished image stays on disk."""
    remember_days: float = Field(default=90, gt=0)
    """How long a resend is recognised."""


class ModelSettings(_Section):
    path: Location | None = None
    device: str | None = None
    precision: Literal["exact", "fast"] = "exact"
    timeout_seconds: Seconds = 300


class Results(ExportSettings, _Section):
    send: Annotated[tuple[Literal["sr", "narrative", "sc"], ...], BeforeValidator(_listed), Field(min_length=1)] = (
        "sr",
        "narrative",
        "sc",
    )
    explain_skips: Annotated[tuple[str, ...], BeforeValidator(_listed)] = EXPLAINED_SKIPS
    """Reasons for a skip that get a "not analysed" SR, as every failure does."""

    def export_settings(self) -> ExportSettings:
        """Only these go into the result UIDs, which so equal those of `radcarve report`."""
        return ExportSettings(**self.model_dump(include=set(ExportSettings.model_fields)))


class Monitoring(_Section):
    host: Address = "127.0.0.1"
    port: Port = 11180


class NodeConfig(_Section):
    schema_version: Literal[1]
    queue: Queue
    listen: Listen = Listen()
    destination: Annotated[CStore | StowRs, Field(discriminator="protocol")] | None = None
    shadow: bool = False
    delivery: DeliverySettings = DeliverySettings()
    retry: Retry = Retry()
    model: ModelSettings = ModelSettings()
    results: Results = Results()
    monitoring: Monitoring = Monitoring()

    @model_validator(mode="after")
    def _results_go_somewhere(self) -> Self:
        if not self.destination and not self.shadow:
            raise ValueError("give a destination, or set shadow: true to keep the results without sending them")
        to = self.destination
        if isinstance(to, CStore) and to.port == self.listen.port and to.ae_title == self.listen.ae_title:
            raise ValueError("the destination has the node's own AE title and port; give those of the PACS")
        return self


def read_config(path: Path) -> NodeConfig:
    """Paths in the file are relative to its folder."""
    try:
        return NodeConfig.model_validate(read_mapping(path, "config"), context=path.parent)
    except ValidationError as error:
        raise RadCarveError(f"config {path}: {explain(error)}") from None
