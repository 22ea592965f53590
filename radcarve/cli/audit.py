"""`radcarve audit`"""

import argparse
import gc
from contextlib import suppress
from datetime import date
from pathlib import Path
from textwrap import indent
from typing import Any

from radcarve.errors import RadCarveError
from radcarve.util.keys import PREFIX_OPTION


def register(subparsers: Any) -> None:
    """Add the command to `radcarve`."""
    parser = subparsers.add_parser(
        "audit",
        help="compare one model or several with your radiologists' signed reports",
        description="Compare any model's results with the signed reports: for each finding, by group and by week. "
        "Several models are compared on the studies that they share. Writes OUT/audit.html for a committee, "
        "OUT/review.html for a radiologist, OUT/audit.json and OUT/cases.csv. It needs no model and no images.",
    )
    add = parser.add_argument
    source = "an output folder, a node's queue folder, or a table of another system's findings or reports"
    add("sources", type=Path, nargs="+", metavar="SOURCE", help=source)
    table = (
        "a CSV or workbook with an accession, UID or image column, and the report's text or a column for each finding"
    )
    add("--reports", type=Path, required=True, metavar="TABLE", help=table)
    add("-o", "--output", type=Path, required=True, metavar="OUT", help="the output folder")
    verdicts = "the verdicts that review.html saved, or a copy of cases.csv that has them"
    add("--verdicts", type=Path, action="append", default=[], metavar="FILE", help=verdicts)
    for measure in ("sensitivity", "specificity"):
        target = f"give each finding's threshold for this {measure} (default: %(default)s)"
        add(f"--{measure}", type=_rate, default=0.9, metavar="RATE", help=target)
    add(
        "--site", type=Path, metavar="FILE", help="a site file whose thresholds replace 0.5 for tables of probabilities"
    )
    add(PREFIX_OPTION, default="", metavar="TEXT", help="what stands before the accession numbers on one side only")
    add(
        "--by",
        action="append",
        default=[],
        metavar="COLUMN",
        help="also give the figures for each value of this column, whose values then appear on the page",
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
    from radcarve.audit import answer, folder
    from radcarve.audit.results import Targets
    from radcarve.audit.run import AuditSettings, run_audit
    from radcarve.language.vocabulary import load_vocabulary
    from radcarve.util.program import silence_dicom_libraries

    silence_dicom_libraries()
    # An audit keeps millions of small objects to its end, and each full collection walks through them all.
    gc.set_threshold(100_000)
    vocabulary, thresholds = load_vocabulary(*args.vocabulary), {}
    if args.site:
        from radcarve.api.site_file import read_site

        if all(source.is_dir() for source in args.sources):
            raise RadCarveError("--site sets the thresholds of tables; for RadCarve's drafts, report again with it")
        thresholds = read_site(args.site, vocabulary, vocabulary.findings).thresholds
    targets = Targets(sensitivity=args.sensitivity, specificity=args.specificity)
    settings = AuditSettings(
        vocabulary, args.uncertain, args.by, args.since, args.until, args.accession_prefix, targets, thresholds
    )
    joint = run_audit(args.sources, args.reports, args.output, args.verdicts, settings)
    print(answer.headline(joint))
    for each in answer.opening(joint):
        print(f"  {each.topic}: {indent(each.text, '    ').lstrip()}")
    for note in answer.notes(joint):
        print(f"  {note}")
    print(f"Open {args.output / folder.PAGE}. A radiologist can judge each disagreement in {folder.REVIEW}, beside it.")
    return 0


def _rate(text: str) -> float:
    with suppress(ValueError):
        if 0 < (rate := float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)) <= 1:
            return rate
    raise argparse.ArgumentTypeError(f"{text!r} is not a rate such as 0.95 or 95%")


def _day(text: str) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a day in the form 2026-01-31") from None
