"""Keeps the lasting record of each result and refusal, and publishes what the last week's come to.

The records are plain files, which an audit can read while the node runs.
"""

import logging
import math
import shutil
import statistics
import threading
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from radcarve.audit.drafts import DAY, RECORDS, read_stored, record_files
from radcarve.audit.studies import STATED
from radcarve.errors import RadCarveError
from radcarve.node.config import Queue
from radcarve.node.spool import hashed, received_at
from radcarve.report.audit_record import AuditRecord
from radcarve.util.files import make_private_folder, write_atomically

WINDOW = timedelta(days=7)
_log = logging.getLogger(__name__)


class Records(Collector):
    """The rates come from the records, so a restart does not reset them. An image counts once, by its latest."""

    def __init__(self, settings: Queue) -> None:
        self._days, self._folder = settings.record_days, settings.folder / RECORDS
        self._recent: dict[object, AuditRecord] = {}
        self._lock = threading.Lock()
        try:
            for path in record_files(settings.folder, (datetime.now(UTC) - WINDOW).date()):
                self._note(read_stored(path, AuditRecord))
        except RadCarveError:  # Its message may quote the record.
            _log.warning("the rates leave out records that cannot be read; `radcarve audit` names the first")

    def keep(self, job: str, record: AuditRecord) -> None:
        """The record is on disk when this returns. Keeping a job's again replaces it."""
        if self._days:
            make_private_folder(self._folder)
            write_atomically(self._path(job), f"{record.model_dump_json(exclude_none=True)}\n".encode())
        self._note(record)

    def withdraw(self, job: str, instance: str | None) -> None:
        """Delete the job's record, and leave the image with this hash out of the rates."""
        self._path(job).unlink(missing_ok=True)
        with self._lock:
            self._recent.pop(instance, None)

    def expire(self) -> None:
        """Delete each day whose records are all older than `record_days`."""
        first = (datetime.now(UTC) - timedelta(days=self._days)).date().isoformat()
        for day in (each for each in self._folder.glob(DAY) if each.name < first):
            shutil.rmtree(day)
        with self._lock:
            self._recent = {image: record for image, record in self._recent.items() if _is_recent(record)}

    def collect(self) -> Iterator[Metric]:
        """The week's rates, for Prometheus. A rate over no images is NaN."""
        with self._lock:
            recent = list(self._recent.values())
        failed = [each.refusal.failed for each in recent if each.refusal]
        refused, drafts = {"failed": failed.count(True), "skipped": failed.count(False)}, len(recent) - len(failed)
        yield _gauge("images", "Images", "outcome", {"reported": drafts, **refused})
        rates = {outcome: _share(count, len(recent)) for outcome, count in refused.items()}
        yield _gauge("refusal_rate", "Share of the images that got no draft", "outcome", rates)
        said = Counter((name, each.status in STATED) for record in recent for name, each in record.findings.items())
        rates = {name: said[name, True] / drafts for name, _ in sorted(said)}
        yield _gauge("finding_rate", "Share of the drafts that state a finding, even as possible", "finding", rates)
        distances = [each.unfamiliarity for each in recent if each.unfamiliarity is not None]
        median = statistics.median(distances) if distances else math.nan
        yield _gauge("unfamiliarity_median", "How unlike the training images the drafted ones look", None, {"": median})
        share = _share(sum(distance > 1 for distance in distances), len(distances))
        yield _gauge("unfamiliar_rate", "Share of the drafts whose unfamiliarity is above 1", None, {"": share})

    def _path(self, job: str) -> Path:
        return self._folder / received_at(job).date().isoformat() / f"{job}.json"

    def _note(self, record: AuditRecord | None) -> None:
        if record and _is_recent(record):
            with self._lock:
                self._recent[hashed(record.image) or object()] = record


def _is_recent(record: AuditRecord) -> bool:
    return record.received is not None and record.received > datetime.now(UTC) - WINDOW


def _share(part: int, whole: int) -> float:
    return part / whole if whole else math.nan


def _gauge(name: str, meaning: str, label: str | None, values: dict[str, float]) -> GaugeMetricFamily:
    gauge = GaugeMetricFamily(f"radcarve_recent_{name}", f"{meaning}, over 7 days", labels=[label] if label else [])
    for key, value in values.items():
        gauge.add_metric([key] if label else [], value)
    return gauge
