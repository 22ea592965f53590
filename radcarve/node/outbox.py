"""One destination's part of the queue: what it is owed, and what it may hold.

A delivery is about a subject. For a PACS that is one image's job, and for a RIS or a FHIR server it is a study.
"""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, fields
from enum import IntEnum
from typing import Literal

from pydantic import TypeAdapter

from radcarve.export.dicom.source import Source
from radcarve.export.messages.message import Message
from radcarve.node.database import Database
from radcarve.node.spool import Spool

State = Literal["waiting", "aside", "done"]
OBJECTS, MESSAGES = TypeAdapter(list[Source]), TypeAdapter(list[Message])
"""The two forms of `Delivery.held`."""


class Withdrawal(IntEnum):
    """How much of what a destination holds is to be taken back. The greater goes first."""

    NONE = 0
    PART = 1
    """Another result takes its place."""
    ALL = 2


@dataclass(frozen=True)
class Delivery:
    """A row of the table `deliveries`, as it was when it was read. database.py explains the columns."""

    subject: str
    format: str
    job: str
    version: int
    state: State
    cause: str | None
    attempts: int
    refusals: int
    unsent: str
    lane: str | None
    taken: float | None
    withdrawal: int
    untracked: bool
    held: str | None
    content: str | None
    edition: int
    confirmed: int
    repeats: int


_COLUMNS = ", ".join(field.name for field in fields(Delivery))
# An image that has yet to be analysed may add to a study, or take an earlier image out of one.
_UNSETTLED = """
    SELECT study FROM jobs WHERE state = 'received' AND study NOT NULL
    UNION SELECT old.id FROM jobs new JOIN jobs old USING (instance) WHERE new.state = 'received'
    UNION SELECT old.study FROM jobs new JOIN jobs old USING (instance)
        WHERE new.state = 'received' AND old.study NOT NULL
"""
# A RIS may keep one result for an accession number, so a withdrawal must not arrive after the right patient's draft.
_BEHIND_A_WITHDRAWAL = """
    SELECT 1 FROM deliveries first WHERE first.lane = own.lane AND +first.destination = own.destination
    AND +first.state = 'waiting' AND first.withdrawal > own.withdrawal
"""


class Outbox:
    """`Studies` opens deliveries. All that happens to one from then on is done here."""

    def __init__(self, spool: Spool, destination: str) -> None:
        self._spool, self.destination = spool, destination
        self._database: Database = spool.database

    def count(self, state: State = "waiting", failed: bool = False, withdrawals: bool = False) -> int:
        """How many deliveries are in this state, or only those that have failed, or that take something back."""
        query = (
            "SELECT count(*) FROM deliveries WHERE destination = ? AND state = ? AND attempts >= ? AND withdrawal >= ?"
        )
        return int(self._database.run(query, self.destination, state, failed, withdrawals)[0][0])

    def longest_wait(self) -> float:
        """The seconds for which the oldest delivery has waited, or 0 without one."""
        query = "SELECT min(opened) FROM deliveries WHERE destination = ? AND state = 'waiting'"
        return self._database.since(self._database.run(query, self.destination)[0][0])

    def unfinished(self) -> list[Delivery]:
        """Those that wait or are set aside, the oldest first."""
        return self._select("state IN ('waiting', 'aside') ORDER BY opened")

    def stale(self, before: float) -> list[Delivery]:
        """The waiting messages for studies from before this time, which have nothing to take back."""
        return self._select("state = 'waiting' AND taken < ? AND NOT withdrawal", before)

    def next(self, in_hand: Collection[Delivery], attempts_below: float = math.inf) -> Delivery | None:
        """Of those that are due, the one that has failed least, and of those the one that has been due longest."""
        busy = [each.lane or each.subject for each in in_hand] + [each.subject for each in in_hand]
        marks = ", ".join("?" * len(busy))
        found = self._select(
            f"state = 'waiting' AND due <= ? AND attempts < ? AND subject NOT IN ({marks})"
            f" AND ifnull(lane, '') NOT IN ({marks}) AND subject NOT IN ({_UNSETTLED})"
            f" AND NOT EXISTS ({_BEHIND_A_WITHDRAWAL}) ORDER BY attempts, withdrawal DESC, due, rowid LIMIT 1",
            self._database.clock.steady(),
            attempts_below,
            *busy * 2,
        )
        return found[0] if found else None

    def update(self, delivery: Delivery, /, **columns: object) -> bool:
        """False, and nothing is changed, if the subject has changed since `delivery` was read."""
        return self._update(delivery, f"version = {delivery.version}", columns)

    def note_held(self, delivery: Delivery, /, **columns: object) -> None:
        """Record what the destination holds, even if the subject has changed meanwhile."""
        self._update(delivery, "1", columns)

    def postpone(self, delivery: Delivery, delay: float, **columns: object) -> None:
        """Make it due after `delay` seconds, behind those that are due before."""
        self.update(delivery, due=self._database.clock.steady() + delay, **columns)

    def move(self, delivery: Delivery, state: State, cause: str | None = None, **columns: object) -> bool:
        """Finish it, set it aside for a cause, or have it wait again. False if its subject has changed meanwhile."""
        columns |= {"state": state, "cause": cause, "attempts": 0, "refusals": 0, "version": delivery.version + 1}
        if state == "done":
            columns["withdrawal"] = Withdrawal.NONE
        with self._database.transaction():
            moved = self.update(delivery, due=self._database.clock.steady(), **columns)
            self._spool.settle(delivery.subject)
        return moved

    def lacks(self, results: str, roles: Sequence[str]) -> list[str]:
        """Those of `roles` that no job with the digest `results` has sent here, or is still to send."""
        query = "SELECT deliveries.state = 'done', deliveries.unsent FROM jobs CROSS JOIN deliveries ON subject = id"
        rows = self._database.run(f"{query} WHERE results = ? AND destination = ?", results, self.destination)
        return [role for role in roles if all(done and role in unsent.split() for done, unsent in rows)]

    def _update(self, delivery: Delivery, condition: str, columns: dict[str, object]) -> bool:
        changes, key = (
            ", ".join(f"{name} = ?" for name in columns),
            (delivery.subject, self.destination, delivery.format),
        )
        where = f"subject = ? AND destination = ? AND format = ? AND {condition}"
        return self._database.change(f"UPDATE deliveries SET {changes} WHERE {where}", *columns.values(), *key) > 0

    def _select(self, condition: str, *values: object) -> list[Delivery]:
        query = f"SELECT {_COLUMNS} FROM deliveries own WHERE destination = ? AND {condition}"
        return [Delivery(*row) for row in self._database.run(query, self.destination, *values)]
