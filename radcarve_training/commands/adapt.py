"""`radcarve adapt`"""

import argparse
from pathlib import Path
from typing import Any

from radcarve.cli import fetching
from radcarve.errors import RadCarveError
from radcarve.version import __version__
from radcarve_training.commands import prepare
from radcarve_training.commands.train import add_machine_arguments, cache_of, model_of


def register(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "adapt",
        help="tune a model on your reports, and say whether it is better",
        description="Tune a model on your reports, and compare it with the old one on patients whom neither has seen. "
        "It writes OUT/model, OUT/verdict.json and OUT/verdict.html. Run the same command again to resume.",
    )
    parser.add_argument(
        "table", type=Path, metavar="TABLE", help="a CSV or workbook of reports, by file name, accession or study UID"
    )
    parser.add_argument(
        "--images", metavar="DIR_OR_URL", help="their folder (default: the table's), or a DICOMweb address"
    )
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="OUT", help="the run's folder")
    parser.add_argument(
        "--from", dest="initial", default="starter", metavar="MODEL", help="the old model's folder (default: starter)"
    )
    parser.add_argument(
        "--encoder", metavar="NAME", help="read findings with this DINOv2 or ViT: a Hugging Face id, or a folder"
    )
    parser.add_argument("--recipe", help="a YAML file that extends adapt, or adapt-encoder")
    add_machine_arguments(parser)
    reading = parser.add_argument_group("reading the table, as for `radcarve prepare table`")
    reading.add_argument("--vocabulary", type=Path, action="append", default=[], metavar="FILE", help="your own words")
    reading.add_argument("--corrections", type=Path, metavar="FILE", help="your copy of OUT/corpus/findings.csv")
    reading.add_argument("--accession-prefix", default="", metavar="TEXT", help="a prefix to ignore, such as RXH")
    fetching.add_login(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from radcarve.bundle.folder import STARTER
    from radcarve.util.files import make_private_folder
    from radcarve_training.data.corpus import Corpus
    from radcarve_training.runs.adapting import PAGE, Adaptation

    if not args.table.is_file():
        raise RadCarveError(f"the table {args.table} is not a file")
    adaptation = Adaptation(model_of(args.initial) or STARTER, args.output, args.encoder, args.recipe, args.device)
    try:
        make_private_folder(args.output)
        corpus = Corpus(_prepare(args))
        assert corpus.manifest.vocabulary
        outcome = adaptation.run(list(corpus.samples()), corpus.manifest.vocabulary, cache_of(args))
    except OSError as error:
        raise RadCarveError(f"cannot use {error.filename or args.output}: {error.strerror}") from error
    print("", outcome, *outcome.changes, *outcome.notes, sep="\n")
    print(f"The evidence is in {args.output / PAGE}, and the new model in {args.output / 'model'}")
    return 0


def _prepare(args: argparse.Namespace) -> Path:
    """The table as a corpus. One that was made of the same files is used again, since it opens every image."""
    from radcarve_training.data.corpus import has_edited_findings

    folder = args.output / "corpus"
    stamp = folder / "source.txt"
    sources = None if fetching.is_address(args.images) else _fingerprint(args)
    if sources and stamp.is_file() and stamp.read_text() == sources and not has_edited_findings(folder):
        print(f"{folder}: prepared earlier from the same files", flush=True)
        return folder
    stamp.unlink(missing_ok=True)
    commands = argparse.ArgumentParser()
    prepare.register(commands.add_subparsers())
    defaults = vars(commands.parse_args(["prepare", "table", "TABLE", "-o", "OUT"]))
    prepare.run(argparse.Namespace(**defaults | vars(args) | {"source": args.table, "output": folder}))
    print(flush=True)
    stamp.write_text(sources or "")
    return folder


def _fingerprint(args: argparse.Namespace) -> str:
    """Of the name, size and time of every file that the corpus is made from."""
    from radcarve_training.engine.checkpoint import fingerprint

    ours = [folder.resolve() for folder in (args.output, args.cache) if folder]
    images = Path(args.images or args.table.parent).resolve().rglob("*")
    files = [
        args.table,
        args.corrections,
        *args.vocabulary,
        *(p for p in images if not any(map(p.is_relative_to, ours))),
    ]
    stats = ((str(path.resolve()), path.stat()) for path in files if path and path.is_file())
    listing = sorted((name, each.st_size, each.st_mtime_ns) for name, each in stats)
    return fingerprint(__version__, args.accession_prefix, listing)
