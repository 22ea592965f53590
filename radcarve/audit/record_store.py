"""A node's audit records on disk. They are plain files, which an audit can read while the node runs."""

import shutil
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime, timedelta
from pathlib import Path

from pydantic import ValidationError

from radcarve.errors import RadCarveError
from radcarve.report.audit_record import AuditRecord
from radcarve.util.files import write_atomically
from radcarve.util.record import explain


class RecordStore:
    """`records/YYYY-MM-DD/NAME.json` inside a queue folder, by the day on which the image was received."""

    def __init__(self, queue: Path) -> None:
        self.folder = queue / "records"

    def write(self, name: str, record: AuditRecord) -> None:
        """Writing a record again under its name replaces it."""
        if record.received is None:
            raise ValueError("a stored record must say when it was received")
        write_atomically(self._path(name, record.received), f"{record.model_dump_json(exclude_none=True)}\n".encode())

    def withdraw(self, name: str, received: datetime) -> None:
        """Delete a record, if it is there."""
        self._path(name, received).unlink(missing_ok=True)

    def paths(self, since: date | None = None) -> Iterator[Path]:
        """The file of every record from that day on, by day and then by name."""
        try:
            for folder in [folder for day, folder in self._days() if day >= (since or day)]:
                with suppress(FileNotFoundError):  # It expired meanwhile.
                    yield from sorted(path for path in folder.iterdir() if path.match("[!.]*.json"))
        except OSError as error:
            raise RadCarveError(f"cannot read {error.filename}: {error.strerror}") from None

    def named(self, since: date | None = None) -> Iterator[tuple[str, AuditRecord]]:
        """Every record from that day on, with its name."""
        for path in self.paths(since):
            try:
                yield path.stem, AuditRecord.model_validate_json(path.read_bytes())
            except FileNotFoundError:
                continue
            except OSError as error:
                raise RadCarveError(f"cannot read {path}: {error.strerror}") from None
            except ValidationError as error:
                raise RadCarveError(f"{path} is not a record that this version can read: {explain(error)}") from None

    def read(self, since: date | None = None) -> Iterator[AuditRecord]:
        """Every record from that day on."""
        return (record for _, record in self.named(since))

    def expire(self, days: float, now: datetime) -> None:
        """Delete each day whose records are all more than `days` old."""
        for day, folder in self._days():
            if day < (now - timedelta(days=days)).date():
                shutil.rmtree(folder)

    def _path(self, name: str, received: datetime) -> Path:
        return self.folder / received.date().isoformat() / f"{name}.json"

    def _days(self) -> list[tuple[date, Path]]:
        days = []
        for folder in self.folder.iterdir() if self.folder.is_dir() else ():
            with suppress(ValueError):
                days.append((date.fromisoformat(folder.name), folder))
        return sorted(days)
