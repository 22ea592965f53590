"""`radcarve serve`."""

import argparse
import os
import threading
from pathlib import Path


def register(subparsers: argparse._SubParsersAction, model: Path | None = None) -> None:
    """Add the command. `model` is the bundle for a config that names none, in place of the starter."""
    parser = subparsers.add_parser(
        "serve",
        help="run a DICOM node that returns reports to a PACS",
        description="Receive radiographs by C-STORE, and return their reports by C-STORE or STOW-RS.",
        epilog="SIGTERM or Ctrl-C stops it with exit code 0. The next start finishes whatever is queued.",
    )
    parser.add_argument("config", type=Path, metavar="CONFIG", help="the node's YAML file")
    parser.add_argument("--check", action="store_true", help="check the file, print every setting, and exit")
    parser.set_defaults(run=run, model=model)


def run(args: argparse.Namespace) -> int:
    """Serve until a signal comes, and return the exit code."""
    from radcarve.batch.signals import stop_on_signals

    with stop_on_signals() as stop:
        import yaml

        from monai_app.node.config import read_config

        config = read_config(args.config)
        if args.model and not config.model.path:
            config = config.model_copy(update={"model": config.model.model_copy(update={"path": args.model})})
        if args.check:
            print(
                yaml.safe_dump(config.model_dump(mode="json", exclude_none=True), sort_keys=False),
                end="",
            )
            return 0

        from monai_app.node import logs
        from monai_app.node.service import Node

        logs.set_up()
        with Node(config) as node:
            while not stop.signal:
                node.watch(0.2)
    # All is on disk by now, but Python would wait for pynetdicom's threads, and they for a peer that has stalled.
    deadline = threading.Timer(2, os._exit, [0])
    deadline.daemon = True
    deadline.start()
    return 0
