"""`radcarve prepare`"""

import argparse
from pathlib import Path
from typing import Any

from radcarve.errors import RadCarveError

_KINDS = {
    "table": "a CSV of reports, by file name, accession number or study UID",
    "imagenome": "Chest ImaGenome's folder, with MIMIC-CXR as --images",
    "padchest-gr": "PadChest-GR's folder, for its test split",
    "openi": "Open-i's folder of XML reports",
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
    parser.add_argument("source", type=Path, metavar="SOURCE", help="the table, list or folder")
    parser.add_argument(
        "--images", type=Path, metavar="DIR", help="where its paths start (default: SOURCE, or its folder)"
    )
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="OUT", help="the corpus folder")
    parser.add_argument(
        "--vocabulary", type=Path, action="append", default=[], metavar="FILE", help="extend the linker's vocabulary"
    )
    imagenome = parser.add_argument_group("imagenome")
    imagenome.add_argument("--reports", type=Path, metavar="DIR", help="MIMIC-CXR's reports (default: --images)")
    imagenome.add_argument("--as-published", action="store_true", help="keep comparisons and redaction marks")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from radcarve.language.vocabulary import load_vocabulary
    from radcarve_training.data.corpus import CorpusManifest, write_corpus
    from radcarve_training.data.readers.anatomy import read_boxes, read_outlines
    from radcarve_training.data.readers.imagenome import Imagenome
    from radcarve_training.data.readers.openi import read_openi
    from radcarve_training.data.readers.padchest import read_padchest
    from radcarve_training.data.readers.published import Tally
    from radcarve_training.data.readers.table import read_laterals, read_table
    from radcarve_training.progress import track

    if args.images and not args.images.is_dir():
        raise RadCarveError(f"--images {args.images} is not a folder")
    if args.kind != "imagenome" and (args.reports or args.as_published):
        raise RadCarveError("--reports and --as-published apply to the kind imagenome alone")
    images, tally = args.images or (args.source if args.source.is_dir() else args.source.parent), Tally()
    linked = {"table": read_table, "padchest-gr": read_padchest, "openi": read_openi}
    if args.kind in (*linked, "imagenome"):
        vocabulary = load_vocabulary(*args.vocabulary)
        manifest = CorpusManifest(kind=args.kind, vocabulary=vocabulary)
        imagenome = Imagenome(images, args.reports or images, None if args.as_published else vocabulary, tally)
        items = (
            linked[args.kind](args.source, images, vocabulary) if args.kind in linked else imagenome.read(args.source)
        )
    elif args.vocabulary:
        raise RadCarveError(f"--vocabulary applies to reports, and the kind {args.kind} has none")
    else:
        reader = {"outlines": read_outlines, "boxes": read_boxes, "laterals": read_laterals}[args.kind]
        manifest, items = CorpusManifest(kind=args.kind), reader(args.source, images)
    stats = write_corpus(track(items, "Reading"), manifest, args.output)

    splits = ", ".join(f"{count:,} {split}" for split, count in stats["splits"].items())
    print(f"{args.output}: {stats['images']:,} images ({splits})")
    print(f"  {stats['boxes']:,} boxes, {stats['statements']:,} statements, {stats['units']:,} units")
    if stats["unlinked"]:
        print(f"  {stats['unlinked']:,} sentences were not linked: see {args.output / 'unlinked.csv'}")
    if stats["skipped"]:
        print(f"  {stats['skipped']:,} rows were skipped: see {args.output / 'skipped.csv'}")
    if args.kind == "imagenome":
        print(f"\n  {'':40}{'here':>10}{'published':>11}")
        for name, value, published in tally.rows():
            print(f"  {name:40}{value:>10,}{published:>11,}{'' if value == published else '  differs'}")
    return 0
