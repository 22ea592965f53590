"""`radcarve prepare`"""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from radcarve.cli import fetching
from radcarve.errors import RadCarveError

if TYPE_CHECKING:
    from radcarve.language.vocabulary import Vocabulary
    from radcarve_training.data.corrections import Corrections
    from radcarve_training.data.readers.common import Item
    from radcarve_training.data.splits import SplitList

_READERS = "radcarve_training.data.readers"


@dataclass(frozen=True)
class SourceKind:
    """A kind of source that `prepare` reads, with its reader and options."""

    source: str
    """What SOURCE is, for the help."""
    reader: str
    """The function that reads it, by name so that the help imports nothing. It takes the source and the images."""
    takes: tuple[str, ...] = ()
    """What else the reader takes: options, the split list, and `notes`, a list of lines to print at the end."""
    has_findings: bool = False
    """It states findings, in reports or as labels, so its corpus carries the vocabulary."""
    links_reports: bool = False
    """The linker reads its reports, so it has a findings.csv that can be corrected."""
    starter_splits: str | None = None
    """The list that `--splits starter` means."""
    finds_splits: bool = False
    """A splits.csv beside the source is used by default."""


KINDS = {
    "table": SourceKind(
        "a CSV or workbook of reports, by file name, accession number or study UID",
        f"{_READERS}.table:read_table",
        ("vocabulary", "fetched", "accession_prefix", "notes"),
        has_findings=True,
        links_reports=True,
    ),
    "labels": SourceKind(
        "a CSV of finding labels and lesion boxes",
        f"{_READERS}.labels:read_labels",
        ("vocabulary", "splits", "notes", "mined", "exhaustive"),
        has_findings=True,
        finds_splits=True,
    ),
    "outlines": SourceKind("a CSV of images and masks of the lungs and heart", f"{_READERS}.anatomy:read_outlines"),
    "boxes": SourceKind("JSON Lines of images and the boxes of some regions", f"{_READERS}.anatomy:read_boxes"),
    "laterals": SourceKind(
        "a CSV of lateral images, or their folder with --splits, for the input check",
        f"{__name__}:_read_laterals",
        ("splits",),
        starter_splits="openi-laterals.csv",
    ),
    "imagenome": SourceKind(
        "Chest ImaGenome's folder, with MIMIC-CXR as --images",
        f"{__name__}:_read_imagenome",
        ("vocabulary", "notes", "reports", "as_published"),
        has_findings=True,
    ),
    "padchest-gr": SourceKind(
        "PadChest-GR's folder, for its test split",
        f"{_READERS}.reports:read_padchest",
        ("vocabulary",),
        has_findings=True,
        links_reports=True,
    ),
    "openi": SourceKind(
        "Open-i's folder of XML reports",
        f"{_READERS}.reports:read_openi",
        ("vocabulary", "splits"),
        has_findings=True,
        links_reports=True,
        starter_splits="openi.csv",
    ),
    "nih": SourceKind(
        "NIH ChestX-ray14's folder",
        f"{_READERS}.nih:read_nih",
        ("splits", "notes"),
        has_findings=True,
        starter_splits="nih.csv",
        finds_splits=True,
    ),
    "rsna": SourceKind(
        "the RSNA Pneumonia Detection Challenge's folder",
        f"{_READERS}.nih:read_rsna",
        ("splits",),
        has_findings=True,
        starter_splits="rsna.csv",
        finds_splits=True,
    ),
    "wingspan": SourceKind(
        "the Extended Wingspan repository's folder",
        f"{_READERS}.anatomy:read_wingspan",
        ("splits",),
        starter_splits="wingspan.csv",
    ),
    "covid-lungs": SourceKind(
        "the folder of the lung boxes on the COVID-19 image data collection",
        f"{_READERS}.anatomy:read_covid_lungs",
        ("splits",),
        starter_splits="lung-boxes.csv",
    ),
}
_OWN_KINDS = ("table", "labels", "outlines", "boxes")
"""The kinds that hold a user's own patients."""
_OWN_OPTIONS = ("accession_prefix", "mined", "exhaustive", "reports", "as_published")
"""Each applies only to the kinds that take it."""


def register(subparsers: Any) -> None:
    """Add the command to `radcarve`."""
    parser = subparsers.add_parser(
        "prepare",
        help="check source data and turn it into a corpus",
        description="Check source data and turn it into a corpus for `radcarve train` and `radcarve evaluate`.",
        epilog="kinds, and what SOURCE is for each:\n"
        + "\n".join(f"  {name:13}{kind.source}" for name, kind in KINDS.items()),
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
    from radcarve_training.data.corpus import CorpusManifest, write_corpus
    from radcarve_training.data.privacy import screened

    kind = KINDS[args.kind]
    for option in _OWN_OPTIONS:
        if getattr(args, option) and option not in kind.takes:
            owner = next(name for name, each in KINDS.items() if option in each.takes)
            raise RadCarveError(f"--{option.replace('_', '-')} applies to the kind {owner} alone")
    if args.vocabulary and not kind.has_findings:
        raise RadCarveError(f"--vocabulary applies to reports and labels, and the kind {args.kind} has none")
    folder = args.source if args.source.is_dir() else args.source.parent
    vocabulary = load_vocabulary(*args.vocabulary) if kind.has_findings else None
    splits, corrections = _split_list(args, folder), _corrections(args, vocabulary)
    notes = [f"The images and their splits are those of {splits.path}."] if splits else []
    images, fetched = _images(args) or folder, fetching.is_address(args.images)
    given = vars(args) | {"vocabulary": vocabulary, "splits": splits, "notes": notes, "fetched": fetched}
    items = resolve_name(kind.reader)(args.source, images, **{name: given[name] for name in kind.takes})
    manifest = CorpusManifest(kind=args.kind, vocabulary=vocabulary)
    items = splits.apply(items) if splits else items
    items = screened(corrections.apply(items) if corrections else items, args.keep, notes, args.kind in _OWN_KINDS)
    stats = write_corpus(track(items, "Reading"), manifest, args.output)
    if corrections:
        notes.append(
            f"{corrections.path} changed or added {corrections.changed_labels:,} labels and removed "
            f"{corrections.removed_labels:,}, in {corrections.changed_images:,} images."
        )
    for line in _summary(stats, args.output):
        print(line)
    for note in (*notes, *_understanding(stats)):
        print(f"  {note}".rstrip())
    return 0


def _images(args: argparse.Namespace) -> Path | None:
    """The folder that --images names, or the one that its studies are fetched into."""
    from radcarve.util.files import make_private_folder

    if fetching.is_address(args.images):
        if "fetched" not in KINDS[args.kind].takes:
            raise RadCarveError("--images may be a DICOMweb address for the kind table alone")
        make_private_folder(args.output)
        fetching.fetch_listed(args.images, args.source, args)
        return Path(args.output, fetching.FETCHED)
    fetching.refuse_login(args)
    if args.images and not Path(args.images).is_dir():
        raise RadCarveError(f"--images {args.images} is not a folder")
    return Path(args.images) if args.images else None


def _corrections(args: argparse.Namespace, vocabulary: "Vocabulary | None") -> "Corrections | None":
    """The corrections to apply. It refuses to write over a findings.csv whose edits would be lost."""
    from radcarve_training.data.corpus import FINDINGS, has_edited_findings
    from radcarve_training.data.corrections import Corrections

    if args.corrections and not (vocabulary and KINDS[args.kind].links_reports):
        kinds = ", ".join(name for name, each in KINDS.items() if each.links_reports)
        raise RadCarveError(f"--corrections applies to the kinds {kinds} alone")
    written = args.output / FINDINGS
    if has_edited_findings(args.output) and (not args.corrections or args.corrections.resolve() != written.resolve()):
        raise RadCarveError(
            f"{written} has been edited, and would be written over. "
            f"Hand it back with --corrections {written}, or move it away"
        )
    return Corrections(args.corrections, vocabulary) if args.corrections and vocabulary else None


def _understanding(stats: dict[str, Any]) -> Iterator[str]:
    if "words" not in stats:
        return
    understood, missed, outside = (stats["words"][name] for name in ("understood", "not understood", "outside"))
    if outside:
        yield f"{outside:,} words were outside Findings and Impression, as the history is, and were not read."
    share = 1000 * understood // max(understood + missed, 1) / 10
    yield f"Understood {share:g}% of Findings and Impression: {understood:,} of {understood + missed:,} words."


def _split_list(args: argparse.Namespace, folder: Path) -> "SplitList | None":
    from radcarve_training.data.splits import STARTER_SPLITS, SplitList

    kind, beside = KINDS[args.kind], folder / "splits.csv"
    if args.splits is None:
        return SplitList(beside) if kind.finds_splits and beside.is_file() and beside != args.source else None
    if args.splits != "starter":
        return SplitList(Path(args.splits))
    if not kind.starter_splits:
        listed = ", ".join(name for name, each in KINDS.items() if each.starter_splits)
        raise RadCarveError(f"the starter has no split list for the kind {args.kind}, only for {listed}")
    return SplitList(STARTER_SPLITS / kind.starter_splits)


def _summary(stats: dict[str, Any], output: Path) -> Iterator[str]:
    splits = ", ".join(f"{count:,} {split}" for split, count in stats["splits"].items())
    yield f"{output}: {stats['images']:,} images ({splits})"
    if stats["findings"] and "labels" not in stats:
        yield f"  {'images with':24}{'present':>9}{'absent':>9}{'by people':>11}{'boxed':>9}"
        for name, counts in stats["findings"].items():
            yield "  {:24}{present:>9,}{absent:>9,}{people:>11,}{boxed:>9,}".format(name, **counts)
        if never := [name for name, counts in stats["findings"].items() if not counts["absent"]]:
            yield f"  No image is known to be free of {', '.join(never)}; training and evaluation need some that are."
    else:
        yield f"  {stats['boxes']:,} boxes, {stats['statements']:,} statements, {stats['units']:,} units"
    if "labels" in stats:
        yield f"  {stats['labels']:,} labels: see {output / 'findings.csv'}, which you can correct for --corrections"
    if stats["unlinked"]:
        yield f"  {stats['unlinked']:,} sentences are listed with a reason: see {output / 'unlinked.csv'}"
    if stats["skipped"]:
        yield f"  {stats['skipped']:,} rows were skipped: see {output / 'skipped.csv'}"


def _read_laterals(source: Path, images: Path, splits: "SplitList | None") -> "Iterator[Item]":
    """A split list is itself a table of the lateral images in a folder."""
    from radcarve_training.data.readers.table import read_laterals

    return read_laterals(splits.path if splits and source.is_dir() else source, images)


def _read_imagenome(
    source: Path, images: Path, vocabulary: "Vocabulary", notes: list[str], reports: Path | None, as_published: bool
) -> "Iterator[Item]":
    from radcarve_training.data.readers.imagenome import Imagenome
    from radcarve_training.data.readers.published import PublishedCounts

    tally = PublishedCounts()
    yield from Imagenome(images, reports or images, None if as_published else vocabulary, tally).read(source)
    notes += ["", f"{'':40}{'here':>10}{'published':>11}"]
    for name, value, published in tally.rows():
        notes.append(f"{name:40}{value:>10,}{published:>11,}{'' if value == published else '  differs'}")
