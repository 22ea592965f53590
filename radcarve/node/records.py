"""Keeps the lasting record of each result and refusal, and publishes what the last week's come to."""

import logging
import math
import statistics
import threading
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from radcarve.audit.record_store import RecordStore
from radcarve.errors import RadCarveError
from radcarve.node.config import Queue
from radcarve.node.spool import hashed, received_at
from radcarve.report.audit_record import AuditRecord

WINDOW = timedelta(days=7)
_OUTCOMES = ("reported", "failed", "skipped")
_log = logging.getLogger(__name__)


class _Seen(NamedTuple):
    """All that the rates need of a record."""

    received: datetime
    outcome: str
    stated: dict[str, bool]
    unfamiliarity: float | None


class Records(Collector):
    """The rates come from the records, so a restart does not reset them. An image counts once, by its latest."""

    def __init__(self, settings: Queue) -> None:
        self._days, self._store = settings.record_days, RecordStore(settings.folder)
        self._recent: dict[object, _Seen] = {}
        self._lock = threading.Lock()
        try:
            for record in self._store.read(since=(datetime.now(UTC) - WINDOW).date()):
                self._note(record)
        except RadCarveError:
            # Its message may quote the record.
            _log.warning("the rates leave out records that cannot be read; `radcarve audit` names the first")

    def keep(self, job: str, record: AuditRecord) -> None:
        """The record is on disk when this returns. Keeping a job's again replaces it."""
        if self._days:
            self._store.folder.mkdir(mode=0o700, exist_ok=True)
            self._store.write(job, record)
        self._note(record)

    def withdraw(self, job: str, instance: str | None) -> None:
        """Delete the job's record, and leave the image with this hash out of the rates."""
        self._store.withdraw(job, received_at(job))
        with self._lock:
            self._recent.pop(instance, None)

    def expire(self) -> None:
        """Delete the records that are older than `record_days`."""
        now = datetime.now(UTC)
        self._store.expire(self._days, now)
        with self._lock:
            self._recent = {image: seen for image, seen in self._recent.items() if seen.received > now - WINDOW}

    def collect(self) -> Iterator[Metric]:
        """The week's rates, for Prometheus. A rate over no images is NaN."""
        with self._lock:
            recent = list(self._recent.values())
        outcomes = Counter(seen.outcome for seen in recent)
        scored = Counter(name for seen in recent for name in seen.stated)
        stated = Counter(name for seen in recent for name in seen.stated if seen.stated[name])
        distances = [seen.unfamiliarity for seen in recent if seen.unfamiliarity is not None]
        yield _gauge("images", "Images", "outcome", {outcome: outcomes[outcome] for outcome in _OUTCOMES})
        rates = {name: stated[name] / outcomes["reported"] for name in sorted(scored)}
        yield _gauge(
            "finding_rate", "Share of the drafts that state a finding as present or possible", "finding", rates
        )
        rates = {outcome: _share(outcomes[outcome], len(recent)) for outcome in _OUTCOMES[1:]}
        yield _gauge("refusal_rate", "Share of the images that got no draft", "outcome", rates)
        median = statistics.median(distances) if distances else math.nan
        yield _gauge("unfamiliarity_median", "How unlike the training images the drafted ones look", None, {"": median})
        share = _share(sum(distance > 1 for distance in distances), len(distances))
        yield _gauge("unfamiliar_rate", "Share of the drafts whose unfamiliarity is above 1", None, {"": share})

    def _note(self, record: AuditRecord) -> None:
        if record.received is None or record.received <= datetime.now(UTC) - WINDOW:
            return
        outcome = "reported" if record.refusal is None else "failed" if record.refusal.failed else "skipped"
        stated = {name: each.status in ("present", "possible") for name, each in record.findings.items()}
        with self._lock:
            self._recent[hashed(record.image) or object()] = _Seen(
                record.received, outcome, stated, record.unfamiliarity
            )


def _share(part: int, whole: int) -> float:
    return part / whole if whole else math.nan


def _gauge(name: str, meaning: str, label: str | None, values: dict[str, float]) -> GaugeMetricFamily:
    gauge = GaugeMetricFamily(f"radcarve_recent_{name}", f"{meaning}, over 7 days", labels=[label] if label else [])
    for key, value in values.items():
        gauge.add_metric([key] if label else [], value)
    return gauge
