"""Who is asking: their name for this request, and the users file that vouches for it."""

import getpass
import hashlib
import hmac
import secrets
import unicodedata
from contextvars import ContextVar
from pathlib import Path

import bcrypt

from radcarve.errors import RadCarveError
from radcarve.files import write_atomically

asking: ContextVar[str | None] = ContextVar("annotator", default=None)
"""The user who logged in or, without a users file, the name in the X-Annotator header."""


def current(client_id: object = None) -> str:
    """Failing that, the standard client's `client_id`, and failing that whoever runs the server."""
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

    def read(self) -> dict[str, str]:
        try:
            lines = [line.strip() for line in self.path.read_text("utf-8-sig").splitlines()]
        except (OSError, UnicodeError) as error:
            cause = error.strerror if isinstance(error, OSError) else "it is not UTF-8"
            raise RadCarveError(f"cannot read the users file {self.path}: {cause}") from None
        users = {}
        for number, line in enumerate(lines, 1):
            if line and not line.startswith("#"):
                name, _, hashed = line.partition(":")
                if not hashed.startswith("$2") or len(hashed) != 60:
                    raise RadCarveError(f"{self.path}, line {number}: give name:hash, with a bcrypt hash")
                users[check_name(name)] = hashed
        return users

    def add(self, name: str, password: str) -> None:
        if ":" in name or name.lstrip().startswith("#"):
            raise RadCarveError("a user's name can neither hold a colon nor start with #")
        if not 8 <= len(password.encode()) <= 72:
            raise RadCarveError("a password is 8 to 72 bytes long")
        users = self.read() if self.path.exists() else {}
        users[check_name(name)] = bcrypt.hashpw(password.encode(), bcrypt.gensalt()).decode()
        write_atomically(self.path, "".join(f"{user}:{hashed}\n" for user, hashed in users.items()).encode())
        self.path.chmod(0o600)

    def verify(self, name: str, password: str) -> bool:
        """bcrypt is slow by design, and a page makes dozens of requests, so a success is remembered."""
        hashed = self.read().get(unicodedata.normalize("NFC", name))
        if hashed is None or len(password.encode()) > 72:
            return False
        token = hmac.digest(self._key, f"{hashed}{password}".encode(), hashlib.sha256)
        if token not in self._verified and bcrypt.checkpw(password.encode(), hashed.encode()):
            self._verified.add(token)
        return token in self._verified
