"""`radcarve serve`."""

import argparse
import os
import threading
from pathlib import Path


def register(subparsers: argparse._SubParsersAction, model: Path | None = None) -> None:
    """Add the command. `model` is the bundle for a config that names none, in place of the starter."""
    parser = subparsers.add_parser(
        "serve",
        help="run a DICOM node that delivers reports to a PACS, a RIS or a FHIR server",
        description="Receive radiographs by C-STORE, and deliver their reports by C-STORE, STOW-RS, FHIR or MLLP.",
        epilog="SIGTERM or Ctrl-C stops it with exit code 0. The next start finishes whatever is queued. "
        "--list, --retry, --drop and --give-up work while the node runs.",
    )
    parser.add_argument("config", type=Path, metavar="CONFIG", help="the node's YAML file")
    instead = parser.add_mutually_exclusive_group()
    instead.add_argument("--check", action="store_true", help="check the file, print every setting, and exit")
    instead.add_argument("--list", action="store_true", help="list what waits or is set aside, and exit")
    for option, meaning in (
        ("--retry", "try again these jobs, or all that are set aside for a destination"),
        ("--drop", "drop these jobs, or all that are set aside for a destination"),
        ("--give-up", "drop these jobs, or all that wait or are set aside for a destination"),
    ):
        instead.add_argument(option, nargs="+", metavar=("DESTINATION", "JOB"), help=f"{meaning}, and exit")
    parser.set_defaults(run=run, model=model)


def run(args: argparse.Namespace) -> int:
    """Serve until a signal comes, and return the exit code."""
    from radcarve.util.program import stop_on_signals

    with stop_on_signals() as stop:
        import yaml

        from radcarve.node.config import read_config

        config = read_config(args.config)
        if args.model and not config.model.path:
            config = config.model_copy(update={"model": config.model.model_copy(update={"path": args.model})})
        if args.check:
            if config.site or config.findings:  # Only loading shows that a site fits the model, or that a source works.
                from radcarve.node.analyst import Analyst

                Analyst(config).start()
            print(yaml.safe_dump(config.model_dump(mode="json", exclude_none=True), sort_keys=False), end="")
            return 0
        if args.list or args.retry or args.drop or args.give_up:
            from radcarve.node.operating import operate

            operate(config, args)
            return 0

        from radcarve.node import logs
        from radcarve.node.service import Node

        logs.set_up()
        with Node(config) as node:
            while not stop.signal:
                node.watch(0.2)
    # All is on disk by now, but Python would wait for pynetdicom's threads, and they for a peer that has stalled.
    deadline = threading.Timer(2, os._exit, [0])
    deadline.daemon = True
    deadline.start()
    return 0
