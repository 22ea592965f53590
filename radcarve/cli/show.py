"""`radcarve show`: list an output folder's drafts, or find one and print it."""

from __future__ import annotations

import argparse
from collections.abc import Mapping
from pathlib import Path, PurePath
from typing import TYPE_CHECKING

from radcarve.errors import RadCarveError

if TYPE_CHECKING:
    from radcarve.results.index import Listing
    from radcarve.results.summary import Entry


def register(subparsers: argparse._SubParsersAction) -> None:
    description = "list the drafts in an output folder, or find one and print it"
    parser = subparsers.add_parser("show", help=description, description=f"{description.capitalize()}.")
    parser.add_argument("output", type=Path, metavar="OUT", help="an output folder, or a node's shadow folder")
    parser.add_argument("name", nargs="?", metavar="NAME", help="an accession number, a file's name or an image's UID")
    parser.add_argument("--full", action="store_true", help="print every draft's text and paths")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from radcarve.report.record import DISCLAIMER
    from radcarve.results.index import DAMAGED, list_drafts
    from radcarve.results.summary import SOMETHING_FAILED, Summary

    try:
        drafts = list_drafts(args.output)
    except OSError as error:
        raise RadCarveError(f"cannot read the folder {args.output}: {error.strerror}") from None
    summary = Summary.read(args.output) if not drafts or (args.output / "summary.json").exists() else None
    unreported = [entry for entry in summary.inputs if entry.status != "reported"] if summary else []
    if args.name is not None:
        drafts, unreported = _find(args.name, drafts, unreported)
    whole = all(draft.headline != DAMAGED for draft in drafts)
    if args.full or args.name:
        for draft in drafts:
            _print(f"{draft.source or draft.name}, drafted {draft.drafted} by {draft.headline.model or 'a model'}")
            whole &= print_draft(draft.files, args.output)
    elif drafts:
        print(DISCLAIMER)
        _print_briefly(drafts)
    for entry in unreported:
        _print(f"{entry.source}: {entry.status} ({entry.reason}: {entry.message})")
    if args.name is None:
        print(f"{len(drafts)} draft{'s' * (len(drafts) != 1)}." + (f" The last run: {summary}." if summary else ""))
    return 0 if whole else SOMETHING_FAILED


def print_entry(entry: Entry, output: Path) -> None:
    """The draft of a file that has just been reported."""
    print_draft(entry.outputs or {}, output)
    if entry.message:
        print(f"{entry.message}\n")


def print_draft(files: Mapping[str, str], output: Path) -> bool:
    """A draft's text, where `report.json` was written, and its paths. False when that file cannot be read."""
    from radcarve.export.text import draft_text
    from radcarve.report.record import ReportRecord
    from radcarve.results.index import DAMAGED

    if "json" in files:
        try:
            print(f"\n{draft_text(ReportRecord.model_validate_json((output / files['json']).read_bytes()))}")
        except (OSError, ValueError):
            _print(f"{output / files['json']}: {DAMAGED.impression}")
            return False
    for name, relative in files.items():
        _print(f"{name:>10}  {output / relative}")
    print()
    return True


def _find(name: str, drafts: list[Listing], unreported: list[Entry]) -> tuple[list[Listing], list[Entry]]:
    """Only a whole name matches, since a part of an accession number may be another patient's."""
    wanted = PurePath(name.strip().casefold()).parts

    def matches(source: str | None, *keys: str | None) -> bool:
        path = PurePath((source or "").casefold())
        names = (path.stem, *(key.casefold() for key in keys if key))
        return bool(wanted) and (path.parts[-len(wanted) :] == wanted or name.strip().casefold() in names)

    found = [each for each in drafts if matches(each.source, each.headline.accession, each.headline.image, each.name)]
    entries = [each for each in unreported if matches(f"{each.root}/{each.source}", _accession(each))]
    if not (found or entries):
        raise RadCarveError(f"no draft has the accession number, file name or image UID {name!r}")
    return sorted(found, key=lambda each: -each.changed), entries


def _accession(entry: Entry) -> str | None:
    return entry.record.exam.accession if entry.record else None


def _print_briefly(drafts: list[Listing]) -> None:
    names = [each.file_name or each.name for each in drafts]
    accessions = [each.headline.accession or "" for each in drafts]
    name_width, accession_width = (min(max(map(len, column)), 32) for column in (names, accessions))
    for name, accession, draft in zip(names, accessions, drafts, strict=True):
        line = draft.headline
        words = "[PRIORITY] " * bool(line.priority) + "[WARNING] " * bool(line.warnings) + line.impression
        _print("  ".join(filter(None, (name.ljust(name_width), accession.ljust(accession_width), words))))


def _print(line: str) -> None:
    """So that a file's name cannot send escape sequences to the terminal."""
    from radcarve.export.text import printable

    print(printable(line))
