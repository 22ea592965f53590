"""The options of `radcarve label`, as the server and its training process both read them."""

from pathlib import Path
from typing import Annotated

from pydantic import Field, NonNegativeInt, PositiveInt, TypeAdapter, ValidationError

from label_app import DEFAULT_STRATEGY, DEFAULT_VALIDATION_SIZE
from radcarve.errors import RadCarveError
from radcarve.findings.sources import SourceName
from radcarve.net.settings import CStore, StowRs, pacs_in
from radcarve.util.files import read_mapping
from radcarve.util.record import Record, explain

Pacs = Annotated[CStore | StowRs, Field(discriminator="protocol")]


class LabelSettings(Record):
    studies: StowRs | Path
    workspace: Path
    pacs: Pacs | None = None
    """Where a label goes on request."""
    device: str | None = None
    precision: str = "exact"
    """The precision of the drafts. Training compares its models in exact."""
    findings: SourceName | None = None
    """Another model, whose findings the drafts state. Training neither uses nor changes it."""
    strategy: str = DEFAULT_STRATEGY
    """One of STRATEGIES."""
    hunt: str | None = None
    """The finding to hunt for, where a request names none."""
    train_every: PositiveInt | None = None
    validation_size: NonNegativeInt = DEFAULT_VALIDATION_SIZE


def read_pacs(path: Path) -> CStore | StowRs:
    """A file with the keys of the node's `destination`, or a node's whole config."""
    content = read_mapping(path, "PACS file")
    try:
        return TypeAdapter(Pacs).validate_python(pacs_in(content), context=path.parent)
    except ValidationError as error:
        raise RadCarveError(f"PACS file {path}: {explain(error)}") from None


def locate_studies(source: str, pacs: CStore | StowRs | None) -> StowRs | Path:
    """A DICOMweb root takes the PACS file's credentials when that names the same URL."""
    if "://" not in source:
        if not Path(source).expanduser().is_dir():
            raise RadCarveError(f"--studies {source} is neither a folder nor a DICOMweb URL")
        return Path(source).expanduser().resolve()
    try:
        server = StowRs(protocol="stow-rs", url=source)
    except ValidationError as error:
        raise RadCarveError(f"--studies {explain(error)}") from None
    return pacs if isinstance(pacs, StowRs) and pacs.url == server.url else server
