"""What the commands that take a DICOMweb address share."""

import argparse
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from radcarve.errors import RadCarveError

if TYPE_CHECKING:
    from radcarve.net.settings import StowRs

FETCHED = "fetched"
"""The folder for the images, inside the output folder."""
_LOGIN = ("username", "password_file", "token_file", "ca")
_TIMEOUT_SECONDS = 120


def is_address(argument: object) -> bool:
    """Whether an argument names a server, and not a file."""
    return isinstance(argument, str) and argument.lower().startswith(("http://", "https://"))


def add_login(parser: argparse.ArgumentParser) -> argparse._ArgumentGroup:
    """Add the options for reaching a server."""
    group = parser.add_argument_group("with a DICOMweb address")
    group.add_argument("--username", metavar="NAME", help="with --password-file")
    group.add_argument("--password-file", type=Path, metavar="FILE", help="holds the password")
    group.add_argument("--token-file", type=Path, metavar="FILE", help="holds a bearer token")
    group.add_argument("--ca", type=Path, metavar="FILE", help="the server's certificate authority, in PEM")
    return group


def refuse_login(args: argparse.Namespace, *others: str) -> None:
    """Raise RadCarveError for an option that needs an address, when there is none."""
    if given := [name for name in (*others, *_LOGIN) if getattr(args, name)]:
        raise RadCarveError(f"{_option(given[0])} needs a DICOMweb address, such as https://pacs/dicom-web")


def fetch_listed(address: str, table: Path, args: argparse.Namespace) -> tuple[list[Path], int]:
    """Fetch the table's studies into the output folder. Returns their folders, and how many rows got nothing."""
    import logging

    from radcarve.net.dicomweb import open_client
    from radcarve.net.fetch import fetch_row
    from radcarve.util.keys import KEY_COLUMNS, KEYS
    from radcarve.util.program import silence_dicom_libraries
    from radcarve.util.tables import read_rows

    server, rows = _server(address, args), list(read_rows(table, KEY_COLUMNS, required=[tuple(KEYS)]))
    silence_dicom_libraries()
    logging.getLogger("dicomweb_client").setLevel(logging.ERROR)
    folders: dict[Path, None] = {}
    missing = 0
    with open_client(server) as client:
        for number, row in enumerate(rows, 1):
            try:
                fetched = fetch_row(client, row, args.output / FETCHED)
            except RadCarveError as error:
                raise RadCarveError(f"{error}. Run the same command again to go on from here") from None
            folders |= dict.fromkeys(fetched.folders)
            missing += fetched.problem is not None
            outcome = f"fetched {fetched.new_files} file(s)" if fetched.new_files else "fetched earlier"
            print(f"study {number} of {len(rows)} (line {row.line}): {fetched.problem or outcome}", file=sys.stderr)
    if not folders:
        raise RadCarveError(f"none of the {len(rows)} studies in {table} could be fetched")
    print(f"{len(rows) - missing} of {len(rows)} listed studies are in {args.output / FETCHED}")
    return list(folders), missing


def _server(address: str, args: argparse.Namespace) -> "StowRs":
    from pydantic import ValidationError

    from radcarve.net.settings import StowRs
    from radcarve.util.record import explain

    given = {name: value for name in _LOGIN if (value := getattr(args, name))}
    if "ca" in given:
        given["tls"] = {"ca": given.pop("ca")}
    try:
        return StowRs(protocol="stow-rs", url=address, timeout_seconds=_TIMEOUT_SECONDS, **given)
    except ValidationError as error:
        problem = re.sub(r"^url: ", "", re.sub(r"\btls(\.ca)?\b", "ca", explain(error)))
        options = re.sub(rf"(?<![\w/.])({'|'.join(_LOGIN)})\b", lambda name: _option(name[0]), problem)
        raise RadCarveError(options) from None


def _option(name: str) -> str:
    return f"--{name.replace('_', '-')}"
