"""What the commands that take a DICOMweb address share."""

import argparse
import sys
from pathlib import Path
from urllib.parse import urlsplit

from radcarve.errors import RadCarveError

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
        raise RadCarveError(f"--{given[0].replace('_', '-')} needs a DICOMweb address, such as https://pacs/dicom-web")


def fetch_listed(address: str, table: Path, args: argparse.Namespace) -> tuple[list[Path], int]:
    """Fetch the table's studies into the output folder. Returns their folders, and how many rows got nothing."""
    import logging
    import ssl

    from radcarve.net.client import authorization, connect
    from radcarve.net.fetch import fetch_row
    from radcarve.util.keys import KEY_COLUMNS, KEYS
    from radcarve.util.privacy import silence_dicom_libraries
    from radcarve.util.tables import read_rows

    if bool(args.username) != bool(args.password_file) or (args.username and args.token_file):
        raise RadCarveError("give either --username and --password-file, or --token-file")
    try:
        context = ssl.create_default_context(cafile=args.ca)
    except OSError as error:
        raise RadCarveError(f"--ca {args.ca} cannot be read as a certificate in PEM: {error.strerror}") from None
    url, rows = _root(address), list(read_rows(table, KEY_COLUMNS, required=[tuple(KEYS)]))
    silence_dicom_libraries()
    logging.getLogger("dicomweb_client").setLevel(logging.ERROR)
    folders: dict[Path, None] = {}
    missing = 0
    login = authorization(args.username, args.password_file, args.token_file)
    with connect(url, login, context, _TIMEOUT_SECONDS) as client:
        for number, row in enumerate(rows, 1):
            fetched = fetch_row(client, row, args.output / FETCHED)
            folders |= dict.fromkeys(fetched.folders)
            missing += fetched.problem is not None
            outcome = f"fetched {fetched.new_files} file(s)" if fetched.new_files else "fetched earlier"
            print(f"study {number} of {len(rows)} (line {row.line}): {fetched.problem or outcome}", file=sys.stderr)
    if not folders:
        raise RadCarveError(f"none of the {len(rows)} studies in {table} could be fetched")
    print(f"{len(rows) - missing} of {len(rows)} listed studies are in {args.output / FETCHED}")
    return list(folders), missing


def _root(address: str) -> str:
    try:
        parts = urlsplit(address)
        is_root = parts.hostname and parts.port != 0 and not parts.query and not parts.fragment
    except ValueError:
        is_root = False
    if not is_root:
        raise RadCarveError("give the DICOMweb root, such as https://pacs.example.org/dicom-web")
    if parts.username or parts.password:
        raise RadCarveError("give the login with --username and --password-file, and not in the address")
    return parts.geturl().rstrip("/").removesuffix("/studies")
