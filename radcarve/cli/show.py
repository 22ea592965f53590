"""`radcarve show`."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from radcarve.results.summary import Entry


def register(subparsers: argparse._SubParsersAction) -> None:
    description = "print the reports in an output folder, and why other files have none"
    parser = subparsers.add_parser("show", help=description, description=f"{description.capitalize()}.")
    parser.add_argument("output", type=Path, metavar="OUT", help="a folder that holds a summary.json")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from radcarve.results.summary import SOMETHING_FAILED, Summary

    output = args.output
    summary = Summary.read(output)
    unread = 0
    for entry in summary.inputs:
        # repr, so that a file name cannot send escape sequences to the terminal.
        print(f"{entry.source!r}: {entry.status}" + (f" ({entry.reason}: {entry.message})" if entry.reason else ""))
        if entry.outputs and not print_entry(entry, output):
            unread += 1
    print(f"{summary}.", flush=True)
    return SOMETHING_FAILED if unread else 0


def print_entry(entry: "Entry", output: Path) -> bool:
    """A reported file's text, when `report.json` was written, and its paths. False when that cannot be read."""
    from radcarve.export.text import draft_text
    from radcarve.report.record import ReportRecord

    outputs = entry.outputs or {}
    if "json" in outputs:
        path = output / outputs["json"]
        try:
            report = ReportRecord.model_validate_json(path.read_bytes())
        except (OSError, ValueError):
            print(f"{path} is missing, unreadable or damaged; delete it and report the image again\n")
            return False
        print(f"\n{draft_text(report)}")
    for name, relative in outputs.items():
        print(f"{name:>10}  {output / relative}")
    print(f"{entry.message}\n" if entry.message else "")
    return True
