"""`radcarve serve`."""

import argparse
import os
import threading
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from radcarve.errors import RadCarveError

if TYPE_CHECKING:
    from radcarve.node.config import Queue


def register(subparsers: argparse._SubParsersAction, model: Path | None = None) -> None:
    """Add the command. `model` is the bundle for a config that names none, in place of the starter."""
    parser = subparsers.add_parser(
        "serve",
        help="run a DICOM node that delivers reports to a PACS, a RIS or a FHIR server",
        description="Receive radiographs by C-STORE, and deliver their reports by C-STORE, STOW-RS, FHIR or MLLP.",
        epilog="SIGTERM or Ctrl-C stops it with exit code 0. The next start finishes whatever is queued.",
    )
    parser.add_argument("config", type=Path, metavar="CONFIG", help="the node's YAML file")
    instead = parser.add_mutually_exclusive_group()
    instead.add_argument("--check", action="store_true", help="check the file, print every setting, and exit")
    instead.add_argument(
        "--give-up",
        nargs="+",
        metavar=("DESTINATION", "JOB"),
        help="with the node stopped: drop these jobs, or all, from what a destination is owed, and exit",
    )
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
            print(
                yaml.safe_dump(config.model_dump(mode="json", exclude_none=True), sort_keys=False),
                end="",
            )
            return 0
        if args.give_up:
            _give_up(config.queue, args.give_up[0], args.give_up[1:])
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


def _give_up(queue: "Queue", destination: str, jobs: list[str]) -> None:
    from radcarve.node.spool import Spool

    with closing(Spool(queue)) as spool:
        waiting = spool.outbox(destination).jobs()
        if not waiting:
            others = ", ".join(sorted(spool.owed_destinations())) or "no destination"
            raise RadCarveError(f"nothing waits for {destination!r}; the queue owes results to {others}")
        if unknown := [job for job in jobs if job not in waiting]:
            raise RadCarveError(f"no job {unknown[0]!r} waits for {destination}; give an id from the log")
        for job in jobs or waiting:
            spool.close_delivery(job, destination)
            print(f"{job}: given up for {destination}; to deliver it after all, send its image again")
