"""One destination's part of the queue: what it is owed, and what it has had."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from radcarve.node.database import Database


@dataclass(frozen=True)
class Parcel:
    """The results of one job that one destination has yet to confirm."""

    job: str
    attempts: int
    unsent: tuple[str, ...]


class Outbox:
    """The `Spool` opens and closes deliveries, since that changes the job too. All between is done here."""

    def __init__(self, database: Database, destination: str) -> None:
        self._database, self.destination = database, destination

    def jobs(self) -> list[str]:
        """Those that wait."""
        query = "SELECT job FROM deliveries WHERE waiting AND destination = ?"
        return [job for (job,) in self._database.run(query, self.destination)]

    def count(self, failed: bool = False) -> int:
        """How many jobs wait, or with `failed` how many of them wait for another try."""
        query = "SELECT count(*) FROM deliveries WHERE waiting AND destination = ? AND attempts >= ?"
        return int(self._database.run(query, self.destination, failed)[0][0])

    def longest_wait(self) -> float:
        """The seconds since the oldest waiting job was received, or 0 without one."""
        query = "SELECT min(received) FROM deliveries JOIN jobs ON id = job WHERE waiting AND destination = ?"
        oldest = self._database.run(query, self.destination)[0][0]
        return 0.0 if oldest is None else max(self._database.steady_time() - oldest, 0.0)

    def next(self, in_hand: Collection[str], attempts_below: float = math.inf) -> Parcel | None:
        """Of those that are due, the one that has failed least, and of those the one that has been due longest."""
        rows = self._database.run(
            "SELECT job, attempts, unsent FROM deliveries WHERE waiting AND destination = ?"
            f" AND job NOT IN ({', '.join('?' * len(in_hand))}) AND (attempts = 0 OR (attempts < ? AND due <= ?))"
            " ORDER BY attempts, due LIMIT 1",
            self.destination,
            *in_hand,
            attempts_below,
            self._database.steady_time(),
        )
        return Parcel(rows[0][0], rows[0][1], tuple(rows[0][2].split())) if rows else None

    def set_attempts(self, job: str, attempts: int, delay: float = 0) -> None:
        """Also sends the job to the back."""
        self._update(job, "attempts = ?, due = ?", attempts, self._database.steady_time() + delay)

    def set_unsent(self, job: str, roles: Sequence[str]) -> None:
        """Record the roles that are still to be sent, in the order to send them."""
        self._update(job, "unsent = ?", " ".join(roles))

    def lacks(self, results: str, roles: Sequence[str]) -> list[str]:
        """Those of `roles` that no job with the fingerprint `results` has sent here, or is still to send."""
        query = "SELECT waiting, deliveries.unsent FROM deliveries JOIN jobs ON id = job"
        rows = self._database.run(f"{query} WHERE results = ? AND destination = ?", results, self.destination)
        return [role for role in roles if all(not waiting and role in unsent.split() for waiting, unsent in rows)]

    def _update(self, job: str, changes: str, *values: object) -> None:
        statement = f"UPDATE deliveries SET {changes} WHERE job = ? AND destination = ?"
        self._database.run(statement, *values, job, self.destination)
