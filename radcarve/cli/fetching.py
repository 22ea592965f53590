"""What the commands that take a DICOMweb address share."""

import argparse
import logging
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from radcarve.errors import RadCarveError
from radcarve.util.keys import KEY_COLUMNS, KEYS, rounded_keys, rounding_problem, split_accessions
from radcarve.util.program import silence_dicom_libraries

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
    """Fetch the table's studies into the output folder. Returns their folders, and how many studies are not whole."""
    from radcarve.net.dicomweb import open_client
    from radcarve.net.fetch import Fetched, Fetcher
    from radcarve.util.tables import read_rows

    server, rows = _server(address, args), list(read_rows(table, KEY_COLUMNS, required=[tuple(KEYS)]))
    silence_dicom_libraries()
    logging.getLogger("dicomweb_client").setLevel(logging.ERROR)
    keys: dict[tuple[str, str], int] = {}
    for row in rows:  # One with no key goes on with the report of the row above.
        for column in [column for column in KEYS if row[column]][:1]:
            prefix = getattr(args, "accession_prefix", None) or ""
            for key in split_accessions(row[column], prefix) if column == "accession" else [row[column]]:
                keys.setdefault((column, key), row.line)
    rounded, folders, missing = rounded_keys(key for _, key in keys), dict[Path, None](), 0
    with open_client(server) as client:
        fetcher = Fetcher(client, args.output / FETCHED)
        for number, ((column, key), line) in enumerate(keys.items(), 1):
            try:
                fetched = Fetched(problem=rounding_problem(column)) if key in rounded else fetcher.fetch(column, key)
            except RadCarveError as error:
                raise RadCarveError(f"{error}. Run the same command again to go on from here") from None
            folders |= dict.fromkeys(fetched.folders)
            missing += fetched.problem is not None
            print(f"study {number} of {len(keys)} (row {line}): {fetched}", file=sys.stderr)
    if not folders:
        raise RadCarveError(f"none of the {len(keys)} studies in {table} could be fetched")
    print(f"{len(keys) - missing} of {len(keys)} listed studies are in {args.output / FETCHED}")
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
