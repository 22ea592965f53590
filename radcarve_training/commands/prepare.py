"""`radcarve prepare`"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from radcarve.cli import fetching
from radcarve.errors import RadCarveError

if TYPE_CHECKING:
    from radcarve_training.data.splits import SplitList

KINDS = {
    "table": ("reports:read_table", "a CSV or workbook of reports, by file name, accession number or study UID"),
    "labels": ("labels:read_labels", "a CSV of finding labels and lesion boxes"),
    "outlines": ("anatomy:read_outlines", "a CSV of images and masks of the lungs and heart"),
    "boxes": ("anatomy:read_boxes", "JSON Lines of images and the boxes of some regions"),
    "laterals": (
        "reports:read_laterals",
        "a CSV of lateral images, or their folder with --splits, for the input check",
    ),
    "imagenome": ("imagenome:read_imagenome", "Chest ImaGenome's folder, with MIMIC-CXR as --images"),
    "padchest-gr": ("reports:read_padchest", "PadChest-GR's folder, for its test split"),
    "openi": ("reports:read_openi", "Open-i's folder of XML reports"),
    "nih": ("nih:read_nih", "NIH ChestX-ray14's folder"),
    "rsna": ("nih:read_rsna", "the RSNA Pneumonia Detection Challenge's folder"),
    "wingspan": ("anatomy:read_wingspan", "the Extended Wingspan repository's folder"),
    "covid-lungs": ("anatomy:read_covid_lungs", "the folder of the lung boxes on the COVID-19 image data collection"),
}
"""Each kind's reader in `radcarve_training.data.readers`, by name so that the help imports nothing, and its SOURCE."""
_REPORTS, _LABELS = ("table", "padchest-gr", "openi"), ("labels", "nih", "rsna")
_OWN_PATIENTS = ("table", "labels", "outlines", "boxes")
_READER_OPTIONS = {
    "accession_prefix": ("table",),
    "mined": ("labels",),
    "exhaustive": ("labels",),
    "reports": ("imagenome",),
    "as_published": ("imagenome",),
}
_OPTIONS = _READER_OPTIONS | {"corrections": _REPORTS, "vocabulary": (*_REPORTS, *_LABELS, "imagenome")}
"""The kinds that take each option. Those that take a vocabulary state findings, and their corpus carries it."""
_STARTER_LISTS = {
    "laterals": "openi-laterals.csv",
    "openi": "openi.csv",
    "nih": "nih.csv",
    "rsna": "rsna.csv",
    "wingspan": "wingspan.csv",
    "covid-lungs": "lung-boxes.csv",
}


def register(subparsers: Any) -> None:
    """Add the command to `radcarve`."""
    parser = subparsers.add_parser(
        "prepare",
        help="check source data and turn it into a corpus",
        description="Check source data and turn it into a corpus for `radcarve train` and `radcarve evaluate`.",
        epilog="kinds, and what SOURCE is for each:\n"
        + "\n".join(f"  {name:13}{source}" for name, (_, source) in KINDS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("kind", choices=KINDS, metavar="KIND", help="one of the kinds below")
    parser.add_argument("source", type=Path, metavar="SOURCE", help="the table, list or folder")
    parser.add_argument(
        "--images",
        metavar="DIR_OR_URL",
        help="where its paths start (default: SOURCE, or its folder), "
        "or for a table the DICOMweb address to fetch its studies from",
    )
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="OUT", help="the corpus folder")
    parser.add_argument(
        "--vocabulary", type=Path, action="append", default=[], metavar="FILE", help="extend the vocabulary"
    )
    parser.add_argument(
        "--splits",
        metavar="FILE",
        help="keep only the images in this CSV of image and split, or in the starter's list with `starter` "
        "(default for labels, nih and rsna: a splits.csv beside the source)",
    )
    parser.add_argument(
        "--corrections",
        type=Path,
        metavar="FILE",
        help="your corrected copy of OUT/findings.csv, which overrules the reading of the reports",
    )
    parser.add_argument(
        "--keep",
        action="append",
        default=[],
        metavar="COLUMN",
        help="keep this column as an attribute, besides harmless ones such as view, age and sex",
    )
    parser.add_argument_group("table").add_argument(
        "--accession-prefix",
        default="",
        metavar="TEXT",
        help="a prefix of the accession numbers to ignore, such as RXH",
    )
    labels = parser.add_argument_group("labels")
    labels.add_argument("--mined", action="store_true", help="a program made the labels from reports")
    labels.add_argument(
        "--exhaustive",
        action="store_true",
        help="a finding that an image's rows do not name is absent, and a boxed finding has a box for every lesion",
    )
    imagenome = parser.add_argument_group("imagenome")
    imagenome.add_argument(
        "--reports", type=Path, metavar="PATH", help="MIMIC-CXR's reports, zipped or not (default: --images)"
    )
    imagenome.add_argument("--as-published", action="store_true", help="keep comparisons and redaction marks")
    fetching.add_login(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    """Write the corpus, and print what it holds."""
    from radcarve.language.vocabulary import load_vocabulary
    from radcarve.util.progress import track
    from radcarve_training.data.corpus import FINDINGS, CorpusManifest, has_edited_findings, screened, write_corpus
    from radcarve_training.data.corrections import Corrections
    from radcarve_training.data.readers.source import Source

    for option, kinds in _OPTIONS.items():
        if getattr(args, option) and args.kind not in kinds:
            takers = f"kinds {', '.join(kinds)}" if len(kinds) > 1 else f"kind {kinds[0]}"
            raise RadCarveError(f"--{option.replace('_', '-')} applies to the {takers} alone")
    written = args.output / FINDINGS
    if has_edited_findings(args.output) and (not args.corrections or args.corrections.resolve() != written.resolve()):
        raise RadCarveError(
            f"{written} has been edited, and would be written over. "
            f"Hand it back with --corrections {written}, or move it away"
        )
    folder = args.source if args.source.is_dir() else args.source.parent
    vocabulary, splits = load_vocabulary(*args.vocabulary), _split_list(args, folder)
    corrections = Corrections(args.corrections, vocabulary) if args.corrections else None
    notes = [f"The images and their splits are those of {splits.path}."] if splits else []
    options = {name: getattr(args, name) for name in _READER_OPTIONS}
    images, fetched = _images(args) or folder, fetching.is_address(args.images)
    source = Source(args.source, images, vocabulary, splits, notes, fetched, **options)
    items = resolve_name(f"radcarve_training.data.readers.{KINDS[args.kind][0]}")(source)
    items = splits.apply(items) if splits else items
    items = screened(corrections.apply(items) if corrections else items, args.keep, notes, args.kind in _OWN_PATIENTS)
    manifest = CorpusManifest(kind=args.kind, vocabulary=vocabulary if args.kind in _OPTIONS["vocabulary"] else None)
    stats = write_corpus(track(items, "Reading"), manifest, args.output)
    if corrections:
        notes.append(
            f"{corrections.path} changed or added {corrections.changed_labels:,} labels and removed "
            f"{corrections.removed_labels:,}, in {corrections.changed_images:,} images."
        )
    splits_held = ", ".join(f"{count:,} {split}" for split, count in stats["splits"].items())
    print(f"{args.output}: {stats['images']:,} images ({splits_held})")
    for line in _summary(stats, args.output, notes):
        print(f"  {line}".rstrip())
    return 0


def _images(args: argparse.Namespace) -> Path | None:
    """The folder that --images names, or the one that its studies are fetched into."""
    from radcarve.util.files import make_private_folder

    if fetching.is_address(args.images):
        if args.kind != "table":
            raise RadCarveError("--images may be a DICOMweb address for the kind table alone")
        make_private_folder(args.output)
        fetching.fetch_listed(args.images, args.source, args)
        return Path(args.output, fetching.FETCHED)
    fetching.refuse_login(args)
    if args.images and not Path(args.images).is_dir():
        raise RadCarveError(f"--images {args.images} is not a folder")
    return Path(args.images) if args.images else None


def _split_list(args: argparse.Namespace, folder: Path) -> "SplitList | None":
    from radcarve_training.data.splits import STARTER_SPLITS, SplitList

    if args.splits is None:
        beside = folder / "splits.csv"
        return SplitList(beside) if args.kind in _LABELS and beside.is_file() and beside != args.source else None
    if args.splits == "starter" and args.kind not in _STARTER_LISTS:
        raise RadCarveError(
            f"the starter has no split list for the kind {args.kind}, only for {', '.join(_STARTER_LISTS)}"
        )
    return SplitList(STARTER_SPLITS / _STARTER_LISTS[args.kind] if args.splits == "starter" else Path(args.splits))


def _summary(stats: dict[str, Any], output: Path, notes: list[str]) -> Iterator[str]:
    if stats["findings"] and "labels" not in stats:
        yield f"{'images with':24}{'present':>9}{'absent':>9}{'by people':>11}{'boxed':>9}"
        for name, counts in stats["findings"].items():
            yield "{:24}{present:>9,}{absent:>9,}{people:>11,}{boxed:>9,}".format(name, **counts)
        if never := [name for name, counts in stats["findings"].items() if not counts["absent"]]:
            yield f"No image is known to be free of {', '.join(never)}; training and evaluation need some that are."
    else:
        yield f"{stats['boxes']:,} boxes, {stats['statements']:,} statements, {stats['units']:,} units"
    if "labels" in stats:
        yield f"{stats['labels']:,} labels: see {output / 'findings.csv'}, which you can correct for --corrections"
    if stats["unlinked"]:
        yield f"{stats['unlinked']:,} sentences are listed with a reason: see {output / 'unlinked.csv'}"
    if stats["skipped"]:
        yield f"{stats['skipped']:,} rows were skipped: see {output / 'skipped.csv'}"
    yield from notes
    if "words" in stats:
        understood, missed, outside = (stats["words"][name] for name in ("understood", "not understood", "outside"))
        if outside:
            yield f"{outside:,} words were outside Findings and Impression, as the history is, and were not read."
        share = 1000 * understood // max(understood + missed, 1) / 10
        yield f"Understood {share:g}% of Findings and Impression: {understood:,} of {understood + missed:,} words."
