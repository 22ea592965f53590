"""`radcarve show`."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from radcarve.errors import RadCarveError

if TYPE_CHECKING:
    from radcarve.batch.summary import Entry


def register(subparsers: argparse._SubParsersAction) -> None:
    description = "print the reports in an output folder, and why other files have none"
    parser = subparsers.add_parser("show", help=description, description=f"{description.capitalize()}.")
    parser.add_argument("output", type=Path, metavar="OUT", help="a folder that holds a summary.json")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from radcarve.batch.summary import Summary

    summary = Summary.read(args.output)
    for entry in summary.inputs:
        # repr, so that a file name cannot send escape sequences to the terminal.
        print(f"{entry.source!r}: {entry.status}" + (f" ({entry.reason}: {entry.message})" if entry.reason else ""))
        if entry.outputs:
            print_entry(entry, args.output)
    print(f"{summary}.")
    return 0


def print_entry(entry: "Entry", output: Path) -> None:
    """A reported file's text, when `report.json` was written, and its paths."""
    from radcarve.export.text import plain_text
    from radcarve.reporting.report import Report

    outputs = entry.outputs or {}
    if "json" in outputs:
        path = output / outputs["json"]
        try:
            print(f"\n{plain_text(Report.model_validate_json(path.read_bytes()))}\n")
        except (FileNotFoundError, ValueError):
            raise RadCarveError(f"{path} is missing or damaged; delete its folder and report the image again") from None
    for name, relative in outputs.items():
        print(f"{name:>10}  {output / relative}")
    print(f"{entry.message}\n" if entry.message else "")
