"""What an operator can do to the queue, whether or not the node is running."""

import argparse
from contextlib import closing

from radcarve.errors import RadCarveError
from radcarve.export.messages.message import Message
from radcarve.export.text import printable
from radcarve.node.config import NodeConfig
from radcarve.node.outbox import OBJECTS, Delivery, Outbox
from radcarve.node.records import Records
from radcarve.node.spool import Spool
from radcarve.node.studies import Studies
from radcarve.node.upgrade import finish_upgrade


def operate(config: NodeConfig, args: argparse.Namespace) -> None:
    """Carry out `radcarve serve` with --list, --retry, --drop or --give-up."""
    if not (config.queue.folder / "queue.sqlite3").exists():
        raise RadCarveError(f"there is no queue in {config.queue.folder}, or only the node's user can read it")
    with closing(Spool(config.queue)) as spool:
        finish_upgrade(spool, Studies(config, spool, Records(config.queue)))
        outbox = Outbox(spool)
        if args.list:
            _list(spool, outbox.unfinished())
            return
        destination, *jobs = args.retry or args.drop or args.give_up
        with spool.database.transaction():
            for delivery in _choose(spool, outbox.unfinished(), destination, jobs, only_aside=not args.give_up):
                if args.retry:
                    outbox.move(delivery, "waiting")
                    print(f"{delivery.job}: to be tried again for {destination}")
                elif delivery.withdrawal:
                    outbox.move(delivery, "done", held=None, content=None, untracked=False)
                    print(f"{delivery.job}: dropped; the node takes it that {destination} no longer shows this result")
                else:
                    outbox.move(delivery, "done")
                    print(f"{delivery.job}: given up for {destination}; to deliver it after all, send its image again")


def _choose(spool: Spool, unfinished: list[Delivery], name: str, jobs: list[str], only_aside: bool) -> list[Delivery]:
    if not (own := [each for each in unfinished if each.destination == name]):
        others = ", ".join(sorted({each.destination for each in unfinished})) or "no destination"
        raise RadCarveError(f"nothing waits for {name!r}; the queue owes results to {others}")
    if not jobs:
        if chosen := [each for each in own if each.state == "aside" or not only_aside]:
            return chosen
        raise RadCarveError(f"nothing is set aside for {name}; to act on a result that still waits, name its job")
    # Any job of a study stands for the study's message.
    subjects = {job: {job, *(each.study for each in spool.jobs("id = ?", job))} for job in jobs}
    if unknown := [job for job in jobs if not any(each.subject in subjects[job] for each in own)]:
        raise RadCarveError(f"no job {unknown[0]!r} waits for {name}; give an id from --list or the log")
    return [each for each in own if any(each.subject in named for named in subjects.values())]


def _list(spool: Spool, unfinished: list[Delivery]) -> None:
    """Unlike the log, this names the patient, since a result that is to be withdrawn by hand must be found."""
    for each in sorted(unfinished, key=lambda each: each.state == "aside"):
        kind, state = "withdrawal" if each.withdrawal else "result", each.state.replace("aside", "SET ASIDE")
        print(f"{each.destination} {each.job}: {kind}, {state}" + (f": {each.cause}" if each.cause else ""))
        described = spool.jobs("(id = ?1 OR study = ?1) AND message NOT NULL", each.subject)
        if described and (each.state == "aside" or each.withdrawal):
            message = Message.model_validate_json(described[-1].message)
            print(printable(f"    patient ID {message.order.patient.value or 'none'}; {message.study_line}"))
        if each.withdrawal and each.format == "dicom":
            for held in OBJECTS.validate_json(each.held or "[]"):
                print(f"    series {held.series_uid}")
    aside = sum(each.state == "aside" for each in unfinished)
    print(f"{spool.count('received')} to analyse, {len(unfinished) - aside} waiting, {aside} set aside")
