"""The `radcarve` command.

Subcommands come from the entry-point group `radcarve.commands`, so that the core imports none of the packages above
it. Each is `register(subparsers)`, which adds a parser with `set_defaults(run=function)`.
"""

import argparse
import io
import os
import signal
import sys
from collections.abc import Sequence
from importlib.metadata import entry_points

from radcarve.errors import RadCarveError
from radcarve.version import __version__

WRONG_USAGE = 2
_BROKEN_PIPE = 141


def main(argv: Sequence[str] | None = None, parser: argparse.ArgumentParser | None = None) -> int:
    """Run the command that the arguments name, and return its exit code. `parser` stands in for the usual one."""
    args = (parser or build_parser()).parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A path or a sentence that the terminal cannot encode must not change the exit code.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        code = int(args.run(args))
        sys.stdout.flush()
        return code
    except RadCarveError as error:
        print(f"radcarve: error: {error}", file=sys.stderr)
        return WRONG_USAGE
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:  # As after `| head`. Python would fail again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _BROKEN_PIPE


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="radcarve",
        description="Draft chest radiograph reports with every sentence tied to its anatomical regions. "
        "For research use only.",
    )
    parser.add_argument("--version", action="version", version=f"radcarve {__version__}")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    commands = {entry.name: entry for entry in entry_points(group="radcarve.commands")}
    for name, entry in sorted(commands.items()):
        try:
            entry.load()(subparsers)
        except ImportError as error:
            _register_unavailable(subparsers, name, error)
    return parser


def _register_unavailable(subparsers: argparse._SubParsersAction, name: str, error: ImportError) -> None:
    """One command that cannot be imported must not take the others with it."""

    def run(_: argparse.Namespace) -> int:
        raise RadCarveError(f"the {name} command cannot be loaded: {error}")

    # No prefix character that a user can type, so that the command's own options all land in `arguments`.
    parser = subparsers.add_parser(name, help="(cannot be loaded)", add_help=False, prefix_chars="\0")
    parser.add_argument("arguments", nargs="*")
    parser.set_defaults(run=run)
