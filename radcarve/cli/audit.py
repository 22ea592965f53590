"""`radcarve audit`"""

import argparse
from datetime import date
from pathlib import Path
from textwrap import indent
from typing import Any


def register(subparsers: Any) -> None:
    """Add the command to `radcarve`."""
    parser = subparsers.add_parser(
        "audit",
        help="compare drafts with your radiologists' signed reports",
        description="Compare drafts with the signed reports: for each finding, by group and by week. "
        "Writes OUT/audit.html, OUT/audit.json and OUT/cases.csv. It needs no model and no images.",
    )
    add = parser.add_argument
    add("results", type=Path, nargs="+", metavar="RESULTS", help="an output folder, or a node's queue folder")
    table = "a CSV or workbook with an accession or study UID column, and the report's text"
    add("--reports", type=Path, required=True, metavar="TABLE", help=table)
    add("-o", "--output", type=Path, required=True, metavar="OUT", help="the output folder")
    add(
        "--by",
        action="append",
        default=[],
        metavar="COLUMN",
        help="also give the figures for each value of this column",
    )
    add(
        "--uncertain",
        choices=("present", "absent", "exclude"),
        default="present",
        help="how a finding counts when the radiologist was uncertain of it (default: %(default)s)",
    )
    add("--since", type=_day, metavar="DAY", help="leave out studies before this day, such as 2026-01-31")
    add("--until", type=_day, metavar="DAY", help="leave out studies after this day")
    add("--vocabulary", type=Path, action="append", default=[], metavar="FILE", help="extend the vocabulary")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    """Write the audit, and print its answer."""
    from radcarve.audit import answer
    from radcarve.audit.run import CASES, PAGE, RESULTS, Settings, run_audit
    from radcarve.language.vocabulary import load_vocabulary
    from radcarve.util.program import silence_dicom_libraries

    silence_dicom_libraries()
    settings = Settings(args.uncertain, args.by, args.since, args.until)
    audit = run_audit(args.results, args.reports, args.output, load_vocabulary(*args.vocabulary), settings)
    print(answer.headline(audit))
    for line in (*(f"{point.topic}: {point.text}" for point in answer.points(audit)), *audit.notes):
        print(indent(line, "  "))
    print(f"Open {args.output / PAGE}. Beside it, {CASES} lists each disagreement, and {RESULTS} has every figure.")
    return 0


def _day(text: str) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a day in the form 2026-01-31") from None
