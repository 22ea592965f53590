"""The destinations' part of the queue: what each is owed, and what it may hold.

A delivery is about a subject. For a PACS that is one image's job, and for a RIS or a FHIR server it is a study.
"""

from collections.abc import Collection, Sequence
from enum import IntEnum
from typing import Any, Literal

from pydantic import TypeAdapter

from radcarve.export.dicom.source import Source
from radcarve.export.messages.message import Message
from radcarve.node.database import Row
from radcarve.node.spool import Spool

Delivery = Row
"""A row of the table `deliveries`."""
State = Literal["waiting", "aside", "done"]
OBJECTS, MESSAGES = TypeAdapter(list[Source]), TypeAdapter(list[Message])
"""The two forms of a delivery's `held`."""


class Withdrawal(IntEnum):
    """How much of what a destination holds is to be taken back. The greater goes first."""

    NONE = 0
    PART = 1
    """Another result takes its place."""
    ALL = 2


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
    """`Studies` opens and restarts deliveries, and a `Dispatcher` or the operator moves them on."""

    def __init__(self, spool: Spool) -> None:
        self._spool, self._database, self._clock = spool, spool.database, spool.database.clock

    def select(self, condition: str, *values: object) -> list[Delivery]:
        return self._database.run(f"SELECT * FROM deliveries own WHERE {condition}", *values)

    def unfinished(self) -> list[Delivery]:
        """Those that wait or are set aside, each destination's oldest first."""
        return self.select("state != 'done' ORDER BY destination, opened")

    def destinations(self) -> set[str]:
        """The names of those with an unfinished delivery."""
        query = "SELECT DISTINCT destination FROM deliveries WHERE state != 'done'"
        return {name for (name,) in self._database.run(query)}

    def count(self, destination: str, state: State = "waiting", condition: str = "1") -> int:
        query = f"SELECT count(*) FROM deliveries WHERE destination = ? AND state = ? AND {condition}"
        return self._database.value(query, destination, state)

    def longest_wait(self, destination: str) -> float:
        """The seconds for which its oldest delivery has waited, or 0 without one."""
        query = "SELECT min(opened) FROM deliveries WHERE destination = ? AND state = 'waiting'"
        return self._database.age(query, destination)

    def lacks(self, destination: str, results: str, roles: Sequence[str]) -> list[str]:
        """Those of `roles` that no job with the digest `results` has sent there, or is still to send."""
        query = "SELECT deliveries.state = 'done', deliveries.unsent FROM jobs CROSS JOIN deliveries ON subject = id"
        rows = self._database.run(f"{query} WHERE results = ? AND destination = ?", results, destination)
        return [role for role in roles if all(done and role in unsent.split() for done, unsent in rows)]

    def next(self, destination: str, in_hand: Collection[Delivery], attempts_below: float) -> Delivery | None:
        """Of those that are due, the one that has failed least, and of those the one that has been due longest."""
        busy = [each.lane or each.subject for each in in_hand] + [each.subject for each in in_hand]
        marks = ", ".join("?" * len(busy))
        found = self.select(
            f"destination = ? AND state = 'waiting' AND due <= ? AND attempts < ? AND subject NOT IN ({marks})"
            f" AND ifnull(lane, '') NOT IN ({marks}) AND subject NOT IN ({_UNSETTLED})"
            f" AND NOT EXISTS ({_BEHIND_A_WITHDRAWAL}) ORDER BY attempts, withdrawal DESC, due, rowid LIMIT 1",
            *(destination, self._clock.steady(), attempts_below, *busy, *busy),
        )
        return found[0] if found else None

    def open(self, subject: str | None, destination: str, kind: str, state: State, **columns: object) -> None:
        """Add a delivery of this format, unless it is there."""
        columns |= {"subject": subject, "destination": destination, "format": kind, "state": state}
        self._database.insert("deliveries", opened=self._clock.steady(), due=self._clock.steady(), **columns)

    def update(self, delivery: Delivery, even_if_changed: bool = False, **columns: object) -> bool:
        """False, and nothing is set, if its subject has changed since `delivery` was read."""
        key = ("subject", "destination", "format", *(() if even_if_changed else ("version",)))
        return self._database.update("deliveries", {column: delivery[column] for column in key}, **columns)

    def restart(self, delivery: Delivery, state: State, **columns: Any) -> bool:
        """An `update` to a new state, which overtakes a try in hand and forgets the failures."""
        now = self._clock.steady()
        columns = {"attempts": 0, "refusals": 0, "cause": None, "due": now} | columns
        if delivery.state == "done":
            columns["opened"] = now
        if state == "done":
            columns["withdrawal"] = Withdrawal.NONE
        return self.update(delivery, state=state, version=delivery.version + 1, **columns)

    def move(self, delivery: Delivery, state: State, **columns: object) -> bool:
        """A `restart` that brings the subject's jobs in line at once."""
        with self._database.transaction():
            moved = self.restart(delivery, state, **columns)
            self._spool.settle(delivery.subject)
        return moved
