"""What several sections of the node's config file are made of."""

import re
import ssl
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, ValidationInfo, model_validator

from radcarve.util.record import Record


def _ae_title(value: str) -> str:
    if not re.fullmatch(r"[ -\[\]-~]{1,16}", value.strip()):
        raise ValueError(f"an AE title is 1 to 16 ASCII characters without a backslash, not {value!r}")
    return value.strip()


def _beside_config(path: Path, info: ValidationInfo) -> Path:
    return ((info.context or Path.cwd()) / path.expanduser()).absolute()


def _readable(path: Path) -> Path:
    try:
        path.open("rb").close()
    except OSError as error:
        raise ValueError(f"cannot read {path}: {error.strerror}") from None
    return path


AETitle = Annotated[str, AfterValidator(_ae_title)]
Port = Annotated[int, Field(ge=1, le=65535)]
Seconds = Annotated[float, Field(gt=0, le=86400)]
Location = Annotated[Path, AfterValidator(_beside_config)]
File = Annotated[Location, AfterValidator(_readable)]

_SECTIONS = ("queue", "listen", "destinations", "delivery", "retry", "model", "results", "monitoring", "tls")


class Section(Record):
    @model_validator(mode="before")
    @classmethod
    def _fill_empty_sections(cls, content: Any) -> Any:
        """A section with every line commented out has its defaults, so a bare `tls:` still means TLS."""
        if not isinstance(content, dict):
            return content
        return {key: {} if value is None and key in _SECTIONS else value for key, value in content.items()}


class Tls(Section):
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
