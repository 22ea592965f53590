"""Who is asking: their name for this request, and the users file that vouches for it."""

import getpass
import hashlib
import hmac
import logging
import re
import secrets
import unicodedata
from contextlib import suppress
from contextvars import ContextVar
from pathlib import Path

import bcrypt

from radcarve.errors import RadCarveError
from radcarve.util.files import read_text, write_atomically

_USER = re.compile(r"([^#:][^:]*):\s*(\$2[abxy]\$\d\d\$[./A-Za-z0-9]{53})")
log = logging.getLogger(__name__)

asking: ContextVar[str | None] = ContextVar("annotator", default=None)
"""The user who logged in or, without a users file, the name in the X-Annotator header."""


def current(client_id: object = None) -> str:
    """The annotator who is `asking`; failing that the standard client's `client_id`, or whoever runs the server."""
    return check_name(asking.get() or (str(client_id) if client_id else getpass.getuser()))


def check_name(name: str) -> str:
    name = " ".join(unicodedata.normalize("NFC", name).split())
    if not 0 < len(name) <= 64 or not name.isprintable():
        raise RadCarveError("an annotator's name is 1 to 64 printable characters")
    return name


class Users:
    """A file of `name:hash` lines with bcrypt hashes, as `htpasswd -B` writes it. Changes count at once."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._key = secrets.token_bytes(32)
        self._verified: set[bytes] = set()
        self._reported: set[str] = set()

    def read(self) -> dict[str, str]:
        """Each user's hash. A line that makes no sense is logged once, and shuts out nobody else."""
        users = {}
        for number, line in enumerate(read_text(self.path).splitlines(), 1):
            if user := _user_of(line):
                users[user[0]] = user[1]
            elif line.strip() and not line.lstrip().startswith("#") and line not in self._reported:
                self._reported.add(line)
                log.warning("%s, line %d is ignored: give name:hash, with a bcrypt hash", self.path, number)
        return users

    def add(self, name: str, password: str) -> None:
        """Add the user, or change their password. Every other line stays as it is."""
        if ":" in name or name.lstrip().startswith("#"):
            raise RadCarveError("a user's name can neither hold a colon nor start with #")
        if not 8 <= len(password.encode()) <= 72:
            raise RadCarveError("a password is 8 to 72 bytes long")
        name, lines = check_name(name), read_text(self.path).splitlines() if self.path.exists() else []
        lines = [line for line in lines if not (user := _user_of(line)) or user[0] != name]
        lines.append(f"{name}:{bcrypt.hashpw(password.encode(), bcrypt.gensalt()).decode()}")
        write_atomically(self.path, "".join(f"{line}\n" for line in lines).encode())
        self.path.chmod(0o600)

    def verify(self, name: str, password: str) -> bool:
        """bcrypt is slow by design, and a page makes dozens of requests, so a success is remembered."""
        hashed = self.read().get(unicodedata.normalize("NFC", name))
        if hashed is None or len(password.encode()) > 72:
            return False
        token = hmac.digest(self._key, f"{hashed}{password}".encode(), hashlib.sha256)
        with suppress(ValueError):  # The hash was mistyped.
            if token not in self._verified and bcrypt.checkpw(password.encode(), hashed.encode()):
                self._verified.add(token)
        return token in self._verified


def _user_of(line: str) -> tuple[str, str] | None:
    match = _USER.fullmatch(line.strip())
    with suppress(RadCarveError):
        return match and (check_name(match[1]), match[2])
    return None
