"""`radcarve label`"""

import argparse
import getpass
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from label_app import DEFAULT_STRATEGY, DEFAULT_VALIDATION_SIZE, STRATEGIES
from radcarve.cli.report import add_precision
from radcarve.errors import RadCarveError

if TYPE_CHECKING:
    from label_app.settings import LabelSettings


def register(subparsers: argparse._SubParsersAction) -> None:
    parser = subparsers.add_parser(
        "label",
        help="correct region sets in OHIF or 3D Slicer, and retrain",
        description="Start a MONAI Label server with RadCarve's app, and OHIF with its panel.",
    )
    add = parser.add_argument
    add("--studies", metavar="DIR_OR_URL", help="a folder of DICOM or picture files, or a DICOMweb root")
    add(
        "--workspace",
        type=Path,
        default=Path("radcarve-labels"),
        metavar="DIR",
        help="for labels and models (default: %(default)s)",
    )
    add("--model", type=Path, metavar="DIR", help="the model to start from (default: the starter)")
    add("--device", help="cpu, cuda, cuda:1, ... (default: cuda if there is one)")
    add_precision(parser)
    add("--findings", metavar="SOURCE", help="draft from the findings of an installed source, such as torchxrayvision")
    queue = parser.add_mutually_exclusive_group().add_argument
    queue(
        "--strategy",
        choices=[name for name in STRATEGIES if name != "hunt"],
        default=DEFAULT_STRATEGY,
        help="for the next study (default: %(default)s)",
    )
    queue("--hunt", metavar="FINDING", help="give first the studies that are likeliest to have this finding")
    add("--train-every", type=int, metavar="N", help="start training after each N new labels")
    add(
        "--validation-size",
        type=int,
        default=DEFAULT_VALIDATION_SIZE,
        metavar="N",
        help="studies set aside to judge models (default: %(default)s)",
    )
    add("--pacs", type=Path, metavar="FILE", help="YAML for the PACS that labels go to on request")

    add = parser.add_argument_group("network").add_argument
    add("--port", type=int, default=8000, metavar="N", help="(default: %(default)s)")
    add("--host", default="127.0.0.1", help="any but a loopback address needs --users and --certificate")
    add("--users", type=Path, metavar="FILE", help="who may log in")
    add("--certificate", type=Path, metavar="FILE", help="in PEM, for HTTPS")
    add("--key", type=Path, metavar="FILE", help="its key, if that is not in the same file")

    add = parser.add_argument_group("in place of starting the server").add_mutually_exclusive_group().add_argument
    add("--versions", action="store_true", help="list the workspace's models")
    add(
        "--rollback",
        type=int,
        nargs="?",
        const=False,
        metavar="N",
        help="serve the model before this one, or version N",
    )
    add("--export", type=Path, metavar="OUT", help="write the labels of --studies as a corpus")
    add("--add-user", metavar="NAME", help="ask for a password, and put the user in --users")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    if not find_spec("monailabel"):
        raise RadCarveError("labelling needs the `label` extra; docs/labelling.md says how to install it")
    args.workspace = args.workspace.expanduser().resolve()
    if args.add_user is not None:
        _add_user(args)
    elif args.versions or args.rollback is not None:
        _versions(args)
    elif args.export:
        _export(args)
    else:
        _serve(args)
    return 0


def _serve(args: argparse.Namespace) -> None:
    from pydantic import ValidationError

    from label_app.server.annotators import Users
    from radcarve.net.settings import Tls
    from radcarve.util.record import explain

    settings = _settings(args)
    try:
        tls = Tls(certificate=args.certificate, key=args.key) if args.certificate or args.key else None
    except ValidationError as error:
        raise RadCarveError(explain(error)) from None

    from label_app.server.service import Listening, serve

    serve(settings, args.model, Listening(args.host, args.port, Users(args.users) if args.users else None, tls))


def _settings(args: argparse.Namespace) -> "LabelSettings":
    from pydantic import ValidationError

    from label_app.errors import predicate
    from label_app.settings import LabelSettings, locate_studies, read_pacs

    if not args.studies:
        raise RadCarveError("give --studies: a folder of images, or a DICOMweb URL")
    pacs = read_pacs(args.pacs) if args.pacs else None
    studies = locate_studies(args.studies, pacs)
    if isinstance(studies, Path) and studies.is_relative_to(args.workspace):
        raise RadCarveError("the studies cannot be inside the workspace; give another --workspace")
    options = {
        name: getattr(args, name)
        for name in ("workspace", "device", "precision", "findings", "hunt", "train_every", "validation_size")
    }
    options["strategy"] = args.strategy if args.hunt is None else "hunt"
    try:
        return LabelSettings(studies=studies, pacs=pacs or (None if isinstance(studies, Path) else studies), **options)
    except ValidationError as error:
        problem = error.errors()[0]
        raise RadCarveError(f"--{str(problem['loc'][0]).replace('_', '-')} {predicate(problem)}") from None


def _versions(args: argparse.Namespace) -> None:
    from label_app.store.versions import Versions

    versions = Versions(args.workspace)
    serving = (
        versions.serving() if args.versions else versions.roll_back(None if args.rollback is False else args.rollback)
    )
    for each in versions.all():
        state = "serves" if each == serving else ""
        print(
            f"{each.number:3} {state:6} {each.time:%Y-%m-%d %H:%M} {each.model.name} {each.model.version}: {each.note}"
        )


def _export(args: argparse.Namespace) -> None:
    from label_app.learning.samples import export
    from label_app.store.workspace import Workspace
    from radcarve.util.program import silence_dicom_libraries

    silence_dicom_libraries()
    stats = export(Workspace(_settings(args)), args.export)
    print(f"{args.export}: {stats['splits']['train']:,} train and {stats['splits']['val']:,} val labels")
    if stats["skipped"]:
        print(f"  {stats['skipped']:,} were left out: see {args.export / 'skipped.csv'}")


def _add_user(args: argparse.Namespace) -> None:
    from label_app.server.annotators import Users

    if not args.users:
        raise RadCarveError("give --users, the file to put the user in")
    password = getpass.getpass() if sys.stdin.isatty() else sys.stdin.readline().rstrip("\r\n")
    try:
        Users(args.users).add(args.add_user, password)
    except OSError as error:
        raise RadCarveError(f"cannot write {args.users}: {error.strerror}") from None
    print(f"{args.add_user} is in {args.users}")
