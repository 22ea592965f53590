"""The node's one config file."""

import ipaddress
import re
from itertools import combinations
from pathlib import Path
from typing import Annotated, Literal, Self, get_args

from pydantic import AfterValidator, BeforeValidator, Field, ValidationError, field_validator, model_validator

from radcarve.api.outcome import EXPLAINED_SKIPS
from radcarve.errors import RadCarveError
from radcarve.export.formats import NOT_ANALYSED
from radcarve.export.settings import ExportSettings
from radcarve.findings.sources import SourceName
from radcarve.net.settings import AETitle, CStore, Destination, Fhir, File, Location, Mllp, Port, Seconds, Section, Tls
from radcarve.util.files import read_mapping
from radcarve.util.record import explain

PACS = "pacs"
"""The name of a file's lone `destination`, and of the one that a queue of format 1 owes its results to."""


def _address(value: str) -> str:
    return str(ipaddress.ip_address("127.0.0.1" if value == "localhost" else value))


def _network(value: str) -> str:
    return str(ipaddress.ip_network("127.0.0.1" if value == "localhost" else value))


def _name(value: str) -> str:
    if not re.fullmatch(r"\w[\w.-]{0,31}", value, re.ASCII):
        raise ValueError("a destination's name is 1 to 32 ASCII letters, digits, dots, hyphens or underscores")
    return value


def _listed(value: object) -> object:
    return [item.strip() for item in value.split(",")] if isinstance(value, str) else value


Address = Annotated[str, AfterValidator(_address)]
Name = Annotated[str, AfterValidator(_name)]
OptionalRole = Literal["sr", "narrative", "sc"]
_OPTIONAL_ROLES = get_args(OptionalRole)


class Caller(Section):
    """Who may send images. A key that is left out allows any."""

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


class Listen(Section):
    """How the node receives."""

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


class DeliverySettings(Section):
    """When results go to the destinations."""

    max_connections: int = Field(default=8, ge=1)
    """The most connections to one destination. A second is opened only to overtake a delivery that is slow."""
    quiet_seconds: float = Field(default=30, ge=0, le=86400)
    """A study's message waits until nothing has changed in the study for this long."""
    max_age_days: float = Field(default=2, gt=0)
    """An older study gets no message, since its report has probably been signed."""
    max_refusals: int = Field(default=12, ge=1)
    """A result that is refused this often is set aside."""


class Retry(Section):
    """How long to wait after a failure."""

    first_seconds: Seconds = 5
    max_seconds: Seconds = 300

    def delay(self, failures: int) -> float:
        """The seconds to wait after this many failures in a row."""
        return min(self.first_seconds * 2 ** min(failures - 1, 32), self.max_seconds)


class Queue(Section):
    """Where images, results and records are kept, and for how long."""

    folder: Location
    max_images: int = Field(default=10_000, ge=1)
    """How many images may wait that have not yet reached any destination."""
    min_free_mb: int = Field(default=1024, ge=0)
    keep_hours: float = Field(default=24, ge=0)
    """How long a finished image stays on disk."""
    remember_days: float = Field(default=90, gt=0)
    """How long a resend is recognised, and a result can be withdrawn."""
    shadow_days: float = Field(default=90, gt=0)
    """How long the results of shadow mode are kept."""
    record_days: int = Field(default=400, ge=0, le=36500)
    """How long the record of each result is kept for `radcarve audit`. With 0 none is written."""


class ModelSettings(Section):
    """The model, and how it is run."""

    path: Location | None = None
    device: str | None = None
    precision: Literal["exact", "fast"] = "exact"
    timeout_seconds: Seconds = 300


class Results(ExportSettings, Section):
    """What a PACS gets, and in which series."""

    send: Annotated[tuple[OptionalRole, ...], BeforeValidator(_listed), Field(min_length=1)] = _OPTIONAL_ROLES
    """What a DICOM destination gets for a report."""
    explain_skips: Annotated[tuple[str, ...], BeforeValidator(_listed)] = EXPLAINED_SKIPS
    """Reasons for a skip that get a "not analysed" SR, as every failure does."""

    @property
    def roles(self) -> tuple[str, ...]:
        """The objects that a PACS is to get."""
        return (*self.send, NOT_ANALYSED)

    def export_settings(self) -> ExportSettings:
        """Only these go into the result UIDs, which so equal those of `radcarve report`."""
        return ExportSettings(**self.model_dump(include=set(ExportSettings.model_fields)))


class Monitoring(Section):
    """Where /health and /metrics are served."""

    host: Address = "127.0.0.1"
    port: Port = 11180


class NodeConfig(Section):
    """The whole file."""

    schema_version: Literal[1]
    queue: Queue
    listen: Listen = Listen()
    destination: Destination | None = None
    """Short for an entry of `destinations` that is named PACS."""
    destinations: dict[Name, Destination] = {}
    shadow: bool = False
    site: File | None = None
    findings: SourceName | None = None
    """Another model, whose findings the drafts state."""
    delivery: DeliverySettings = DeliverySettings()
    retry: Retry = Retry()
    model: ModelSettings = ModelSettings()
    results: Results = Results()
    monitoring: Monitoring = Monitoring()

    @property
    def routes(self) -> dict[str, Destination]:
        """Every destination, by its name."""
        return ({PACS: self.destination} if self.destination else {}) | self.destinations

    @property
    def message_routes(self) -> dict[str, Fhir | Mllp]:
        """The destinations that get a message for each study."""
        return {name: to for name, to in self.routes.items() if isinstance(to, Fhir | Mllp)}

    @field_validator("destinations", mode="before")
    @classmethod
    def _are_named(cls, value: object) -> object:
        if not isinstance(value, dict) or "protocol" in value:
            raise ValueError("give each destination under a name of your choice, as in `ris: {protocol: mllp, ...}`")
        return value

    @model_validator(mode="after")
    def _results_go_somewhere(self) -> Self:
        if not self.routes and not self.shadow:
            raise ValueError("give a destination, or set shadow: true to keep the results without sending them")
        if self.destination and PACS in self.destinations:
            raise ValueError(f"`destination` is short for `destinations.{PACS}`, so give only one of the two")
        for (name, to), (other, again) in combinations(self.routes.items(), 2):
            if to == again:
                raise ValueError(f"the destinations {name} and {other} are the same, and would get each result twice")
        for name, to in self.routes.items():
            if isinstance(to, CStore) and to.port == self.listen.port and to.ae_title == self.listen.ae_title:
                raise ValueError(f"the destination {name} has the node's own AE title and port; give those of the PACS")
        return self


def read_config(path: Path) -> NodeConfig:
    """Paths in the file are relative to its folder."""
    try:
        return NodeConfig.model_validate(read_mapping(path, "config"), context=path.parent)
    except ValidationError as error:
        raise RadCarveError(f"config {path}: {explain(error)}") from None
