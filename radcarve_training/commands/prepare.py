"""`radcarve prepare`"""

import argparse
from pathlib import Path
from typing import Any

from radcarve.errors import RadCarveError

_KINDS = {
    "table": "a CSV of frontal images and their free-text reports",
    "outlines": "a CSV of images and masks of the lungs and heart",
    "boxes": "JSON Lines of images and the boxes of some regions",
    "laterals": "a CSV of lateral images, for the input check",
}


def register(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "prepare",
        help="check source data and turn it into a corpus",
        description="Check source data and turn it into a corpus for `radcarve train` and `radcarve evaluate`.",
    )
    parser.add_argument(
        "kind", choices=_KINDS, metavar="KIND", help="; ".join(f"{kind}: {what}" for kind, what in _KINDS.items())
    )
    parser.add_argument("source", type=Path, metavar="SOURCE", help="the table or list")
    parser.add_argument("--images", type=Path, metavar="DIR", help="where its paths start (default: SOURCE's folder)")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="OUT", help="the corpus folder")
    parser.add_argument(
        "--vocabulary", type=Path, action="append", default=[], metavar="FILE", help="extend the linker's vocabulary"
    )
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from radcarve.language.vocabulary import load_vocabulary
    from radcarve_training.corpus import Manifest, write_corpus
    from radcarve_training.progress import track
    from radcarve_training.readers.anatomy import read_boxes, read_outlines
    from radcarve_training.readers.table import read_laterals, read_table

    if args.images and not args.images.is_dir():
        raise RadCarveError(f"--images {args.images} is not a folder")
    images = args.images or args.source.parent
    if args.kind == "table":
        vocabulary = load_vocabulary(*args.vocabulary)
        manifest, items = Manifest(kind="table", vocabulary=vocabulary), read_table(args.source, images, vocabulary)
    elif args.vocabulary:
        raise RadCarveError(f"--vocabulary applies to reports, and the kind {args.kind} has none")
    else:
        reader = {"outlines": read_outlines, "boxes": read_boxes, "laterals": read_laterals}[args.kind]
        manifest, items = Manifest(kind=args.kind), reader(args.source, images)
    stats = write_corpus(track(items, "Reading"), manifest, args.output)

    splits = ", ".join(f"{count:,} {split}" for split, count in stats["splits"].items())
    print(f"{args.output}: {stats['images']:,} images ({splits})")
    print(f"  {stats['boxes']:,} boxes, {stats['statements']:,} statements, {stats['units']:,} units")
    if stats["unlinked"]:
        print(f"  {stats['unlinked']:,} sentences were not linked: see {args.output / 'unlinked.csv'}")
    if stats["skipped"]:
        print(f"  {stats['skipped']:,} rows were skipped: see {args.output / 'skipped.csv'}")
    return 0
